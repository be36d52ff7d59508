"""A stand-in for a server with its NICs, and the tests that need one."""
