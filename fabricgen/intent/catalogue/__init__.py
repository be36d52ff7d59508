"""The hardware and model catalogue."""
