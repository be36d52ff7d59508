"""What runs on the fabric: collectives, a user's flows, scenarios and training steps."""
