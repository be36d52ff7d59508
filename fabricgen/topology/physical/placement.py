"""Racks for the devices; lengths, media and labels for the cables."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from fabricgen.errors import Problem
from fabricgen.intent.profile import profile_of
from fabricgen.topology.model import Cable, Device, Role, Topology
from fabricgen.topology.physical.media import MEDIA, choose_medium, stock_length_m
from fabricgen.topology.physical.racks import Key, RackLayout, Spot
from fabricgen.topology.sizing.slots import Slots

Bundle = tuple[str, int]
"""Cables that get one medium. The ports of a cage share a module, so they are in one bundle."""


def place_devices(topology: Topology, hall: RackLayout) -> dict[str, Spot]:
    """A site's own rack stands where the inventory says, or where its first device was planned."""
    inventory = topology.intent.inventory
    racks = {rack.rack: (rack.row, rack.bay) for rack in inventory.racks}
    for device in topology.devices.values():
        if device.rack:
            racks.setdefault(device.rack, hall.spots[device.role, device.index][:2])
    spots = {}
    for device in topology.devices.values():
        spot = hall.spots[device.role, device.index]
        if device.rack:
            spot = Spot(*racks[device.rack], spot.unit)
        else:
            device.rack, device.rack_unit = spot.rack, device.rack_unit or spot.unit
        spots[device.name] = spot._replace(unit=device.rack_unit or spot.unit)
    return spots


def planned_runs_m(slots: Slots, planned: list[Device], hall: RackLayout) -> dict[Bundle, float]:
    """The longest run of each bundle at `max_gpus`, so that growth changes no medium."""
    members: dict[tuple[Role, int], list[Key]] = defaultdict(list)
    design, (leaf, spine, _) = slots.design, slots.roles
    pods: dict[int, tuple[list[Key], list[Key]]] = defaultdict(lambda: ([], []))
    cores: list[Key] = []
    for device in planned:
        key = (device.role, device.index)
        if device.role in (Role.SERVER, leaf):
            members[device.role, device.group].append(key)
        if device.role is leaf:
            pods[device.pod][0].append(key)
        elif device.role is spine and device.index < design.fabrics * design.spine_slots:
            pods[device.pod][1].append(key)
        elif device.is_switch:
            cores.append(key)
    groups = [group for role, group in members if role is Role.SERVER]
    runs = {
        ("group", g): hall.longest_run_m(members[Role.SERVER, g], members[leaf, g]) for g in groups
    }
    runs |= {("pod", pod): hall.longest_run_m(*tiers) for pod, tiers in pods.items()}
    runs["core", 0] = hall.longest_run_m((key for _, keys in pods.values() for key in keys), cores)
    return runs


def measure_cables(
    topology: Topology,
    cables: list[Cable],
    hall: RackLayout,
    spots: dict[str, Spot],
    planned_m: dict[Bundle, float],
) -> None:
    """Fill in whatever the inventory did not give."""
    devices, bundles = topology.devices, defaultdict(list)
    whole_cages = _servers_that_fill_cages(topology)
    for cable in cables:
        a, lower = cable.a, devices[cable.a.device]
        if not cable.length_m:
            cable.length_m = stock_length_m(hall.run_m(spots[a.device], spots[cable.b.device]))
        if not cable.label:
            leg = f".{a.subport + 1}" if a.split > 1 else ""
            cable.label = f"{a.device}-{a.cage}{leg}"
        if a.device in whole_cages:
            bundles["server", lower.index].append(cable)
        elif lower.is_host:
            bundles["group", devices[cable.b.device].group].append(cable)
        elif lower.role in (Role.LEAF, Role.NCP):
            bundles["pod", lower.pod].append(cable)
        else:
            bundles["core", 0].append(cable)
    for bundle, members in bundles.items():
        planned = stock_length_m(planned_m.get(bundle, 0.0))
        length_m = max(planned, *(cable.length_m for cable in members))
        to_host = bundle[0] in ("server", "group")
        copper_fits = bundle[0] == "server" or (not to_host and _cage_to_cage(members))
        medium = choose_medium(length_m, _lane_gbps(topology, members[0]), to_host, copper_fits)
        for cable in members:
            cable.media = cable.media or medium.name


def _servers_that_fill_cages(topology: Topology) -> set[str]:
    """Servers wired to one switch, in cages that no other host can come to share."""
    if topology.intent.fabric.planes > 1:
        return set()
    return {
        host.name
        for host in topology.hosts()
        if host.role is Role.SERVER and _cage_to_cage([port.cable for port in host.ports.values()])
    }


def _cage_to_cage(cables: list[Cable]) -> bool:
    """Whether each upper cage is full, and filled from one device: copper cannot be re-split."""
    lowers = defaultdict(list)
    for cable in cables:
        lowers[cable.b.device, cable.b.cage, cable.b.split].append(cable.a.device)
    return all(names == names[:1] * split for (_, _, split), names in lowers.items())


def _lane_gbps(topology: Topology, cable: Cable) -> int:
    lower, upper = topology.devices[cable.a.device], topology.devices[cable.b.device]
    lane_gbps = topology.switch_models[upper.model].lane_gbps
    return min(lane_gbps, topology.nic_models[lower.nic].lane_gbps) if lower.nic else lane_gbps


def overlong_cables(topology: Topology) -> Iterator[Problem]:
    """Cables beyond their medium's reach, or beyond the switch's last row of PFC headroom."""

    @cache
    def headroom_reach(os: str, model: str, split: int, speed_gbps: int) -> tuple[float, str]:
        profile = profile_of(os)
        longest_m = profile.lossless_reach_m(topology.switch_models[model], split, speed_gbps)
        return longest_m, f"{profile.title} has PFC headroom on {model} for"

    reaches = {name: (medium.reach_m, f"{name} reaches") for name, medium in MEDIA.items()}

    def limit(device: Device, cable: Cable) -> tuple[float, str]:
        reach = reaches[cable.media]
        if not topology.intent.qos.pfc:
            return reach
        return min(reach, headroom_reach(device.os, device.model, device.split, cable.b.speed_gbps))

    for cable in topology.cables:
        limit_m, what = limit(topology.devices[cable.b.device], cable)
        if cable.length_m > limit_m:
            cause = (
                f"the cable from {cable.a.device} {cable.a.name} to {cable.b.device} is "
                f"{cable.length_m:g} m long, but {what} {limit_m:g} m at {cable.b.speed_gbps}G"
            )
            fix = "shorten it with denser racks or a squarer hall, or change the medium or switch"
            yield topology.intent.problem(cause, fix, "racks")
