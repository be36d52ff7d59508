"""How many switches and links an intent needs."""
