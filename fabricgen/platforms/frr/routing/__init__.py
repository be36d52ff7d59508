"""frr.conf, read into a Router."""
