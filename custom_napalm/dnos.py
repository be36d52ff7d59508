"""Lets `napalm.get_network_driver("dnos")` find fabricgen's driver for DriveNets DNOS."""

from fabricgen.platforms.dnos.driver import DnosDriver

__all__ = ["DnosDriver"]
