"""Arista EOS: eos.cfg, as built, as typed, or as `show running-config` prints it."""
