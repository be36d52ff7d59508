"""Addresses and ASNs."""
