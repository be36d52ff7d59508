"""Lets `napalm.get_network_driver("sonic")` find fabricgen's driver for SONiC."""

from fabricgen.platforms.sonic.driver import SonicDriver

__all__ = ["SonicDriver"]
