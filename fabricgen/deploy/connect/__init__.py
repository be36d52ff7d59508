"""Log in to devices, and the base of the napalm drivers."""
