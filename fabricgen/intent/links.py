"""At what speed a NIC and a switch can be joined, and how the switch's cages must be split."""

from math import ceil
from typing import NamedTuple

from fabricgen.intent.catalogue.hardware import NicModel, SwitchModel
from fabricgen.intent.fabric_types import FabricKind
from fabricgen.intent.profile import profile_of

SPEEDS_GBPS = (1600, 800, 400, 200, 100)


class PortMode(NamedTuple):
    """The speed of a port, and how many such ports share a cage."""

    speed_gbps: int
    split: int


def nic_port_gbps(nic: NicModel, kind: FabricKind, planes: int) -> int:
    """Return the top speed of each of the NIC's ports when it is split across the planes."""
    limit = nic.speed_gbps if kind.subnet_managed else nic.ethernet_port_gbps
    return min(nic.speed_gbps // planes, limit or nic.speed_gbps)


def port_mode(switch: SwitchModel, os: str, speed_gbps: int, lane_gbps: int) -> PortMode | None:
    """Return the split that gives the most ports of this speed, with lanes up to `lane_gbps`."""
    lanes = ceil(speed_gbps / min(lane_gbps, switch.lane_gbps))
    for split in reversed(switch.splits_on(os)):
        has_lanes = switch.lanes_per_cage // split >= lanes
        if has_lanes and profile_of(os).can_run_speed(switch, split, speed_gbps):
            return PortMode(speed_gbps, split)
    return None


def fastest_host_mode(
    switch: SwitchModel, os: str, nic: NicModel, limit_gbps: int
) -> PortMode | None:
    """Return the fastest mode, up to the limit, in which the NIC and the switch can be joined."""
    speeds = (s for s in (*SPEEDS_GBPS, *profile_of(os).slower_speeds_gbps) if s <= limit_gbps)
    return next(filter(None, (port_mode(switch, os, s, nic.lane_gbps) for s in speeds)), None)


def uplink_mode(switch: SwitchModel, os: str, host_split: int, speed_gbps: int) -> PortMode | None:
    """Return the mode of uplinks of this speed beside host ports of this split, if there is one."""
    if switch.fabric_cages:  # A scheduled fabric has cages of its own, which are never split.
        return PortMode(speed_gbps, 1) if speed_gbps == switch.cage_gbps else None
    mode = port_mode(switch, os, speed_gbps, switch.lane_gbps)
    if mode is None or not profile_of(os).can_mix_splits(switch, host_split, mode.split):
        return None
    return mode
