"""Racks, cable lengths and the bill of materials."""
