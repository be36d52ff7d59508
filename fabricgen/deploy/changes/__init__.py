"""Compare configs and rate the change. Nothing here reaches a device or loads napalm."""
