"""At what speed a NIC and a switch can be joined, and how the switch's cages must be split."""

from typing import NamedTuple

from fabricgen.intent.catalogue.hardware import NicModel, SwitchModel

SPEEDS_GBPS = (1600, 800, 400, 200, 100)


class PortMode(NamedTuple):
    speed_gbps: int
    split: int


def nic_port_gbps(nic: NicModel, fabric_type: str, planes: int) -> int:
    """The fastest that each of the NIC's ports can run when it is split across the planes."""
    limit = nic.speed_gbps if fabric_type == "infiniband" else nic.ethernet_port_gbps
    return min(nic.speed_gbps // planes, limit or nic.speed_gbps)


def port_mode(switch: SwitchModel, os: str, speed_gbps: int, lane_gbps: int) -> PortMode | None:
    """The split that gives the most ports of this speed, with lanes no faster than `lane_gbps`."""
    lanes = -(-speed_gbps // min(lane_gbps, switch.lane_gbps))
    for split in reversed(switch.splits_on(os)):
        if switch.lanes_per_cage // split >= lanes and has_headroom(switch, os, split, speed_gbps):
            return PortMode(speed_gbps, split)
    return None


def fastest_host_mode(
    switch: SwitchModel, os: str, nic: NicModel, limit_gbps: int
) -> PortMode | None:
    speeds = (speed for speed in SPEEDS_GBPS if speed <= limit_gbps)
    return next(filter(None, (port_mode(switch, os, s, nic.lane_gbps) for s in speeds)), None)


def uplink_mode(switch: SwitchModel, os: str, host_split: int, speed_gbps: int) -> PortMode | None:
    """A scheduled fabric has cages of its own; elsewhere one SKU must run both splits."""
    if switch.fabric_cages:
        return PortMode(speed_gbps, 1) if speed_gbps == switch.cage_gbps else None
    mode = port_mode(switch, os, speed_gbps, switch.lane_gbps)
    sku = switch.sonic_sku(host_split) if os == "sonic" else None
    return None if mode and sku and mode.split not in sku.splits else mode


def has_headroom(switch: SwitchModel, os: str, split: int, speed_gbps: int) -> bool:
    """SONiC gives a port no PFC headroom unless its SKU has a row for the speed."""
    sku = switch.sonic_sku(split) if os == "sonic" else None
    return sku is None or any(row.speed_gbps == speed_gbps for row in sku.headroom)
