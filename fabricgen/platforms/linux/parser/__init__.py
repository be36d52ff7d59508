"""A server's files, read into a Host."""
