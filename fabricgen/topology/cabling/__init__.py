"""Which port is cabled to which."""
