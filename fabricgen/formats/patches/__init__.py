"""How a user's patch changes a config file, for each kind of file: maps, blocks and variables."""
