"""Lets `napalm.get_network_driver("fabricgen_eos")` find the EOS driver that keeps access."""

from fabricgen.platforms.eos.napalm_driver import AccessKeepingEosDriver

__all__ = ["AccessKeepingEosDriver"]
