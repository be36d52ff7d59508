"""Lets `napalm.get_network_driver("cumulus")` find fabricgen's driver for Cumulus Linux."""

from fabricgen.platforms.cumulus.driver import CumulusDriver

__all__ = ["CumulusDriver"]
