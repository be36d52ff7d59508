"""Runs a collective on the packet engine: whole, or in samples that are scaled up."""
