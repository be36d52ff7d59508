"""Devices and cables that come, go, move or get other numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

from fabricgen.ip import format_ip
from fabricgen.topology.model import Cable, Device, Topology


@dataclass(frozen=True, slots=True)
class Altered:
    """One fact about a device, a port or a cable."""

    name: str
    what: str
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Difference:
    """The devices, or the cables, that differ between two builds."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    moved: tuple[Altered, ...]
    changed: tuple[Altered, ...]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.moved or self.changed)


def device_difference(old: Topology, new: Topology) -> Difference:
    """The devices that come, go, move to another rack, or change a fact such as their ASN."""
    moved: list[Altered] = []
    changed: list[Altered] = []
    for name, device in new.devices.items():
        if before := old.devices.get(name):
            moved += _altered(name, {"rack": _place(before)}, {"rack": _place(device)})
            changed += _altered(name, _facts(before), _facts(device))
            changed += _renumbered_ports(before, device)
    return Difference(
        tuple(name for name in new.devices if name not in old.devices),
        tuple(name for name in old.devices if name not in new.devices),
        tuple(moved),
        tuple(changed),
    )


def cable_difference(old: Topology, new: Topology) -> Difference:
    """The cables that come, go, move or change. One has moved when one of its ends stays."""
    before, after = ({_ends(cable): cable for cable in each.cables} for each in (old, new))
    gone = dict.fromkeys(ends for ends in before if ends not in after)
    gone_at = {end: ends for ends in gone for end in ends}
    come = dict.fromkeys(ends for ends in after if ends not in before)
    moved: list[Altered] = []
    for side in (0, 1):  # The end nearer the hosts first, since a NIC is the likelier to stay.
        for ends in list(come):
            if (was := gone_at.get(ends[side])) and was in gone:
                del gone[was], come[ends]
                far = was[was[0] == ends[side]]
                moved.append(Altered(ends[side], "far end", far, ends[1 - side]))
    changed = [
        change
        for ends, cable in after.items()
        if ends in before
        for change in _altered(" to ".join(ends), _cable_facts(before[ends]), _cable_facts(cable))
    ]
    added, removed = (tuple(" to ".join(ends) for ends in each) for each in (come, gone))
    return Difference(added, removed, tuple(moved), tuple(changed))


def _altered(name: str, old: dict[str, object], new: dict[str, object]) -> Iterator[Altered]:
    for what, value in new.items():
        if old[what] != value:
            yield Altered(name, what, str(old[what] or "none"), str(value or "none"))


def _place(device: Device) -> str | None:
    return device.rack and f"{device.rack} U{device.rack_unit}"


def _facts(device: Device) -> dict[str, object]:
    return {
        "role": device.role.value,
        "model": device.model,
        "os": device.os,
        "NIC": device.nic,
        "state": "drained" if device.drained else "in service",
        "tenant": device.tenant,
        "ASN": device.asn,
        "loopback": device.loopback and format_ip(device.loopback),
        "management address": device.management,
        "MAC": device.mac,
        "serial": device.serial,
        "GUID": device.guid and f"{device.guid:#018x}",
    }


def _renumbered_ports(old: Device, new: Device) -> Iterator[Altered]:
    for name, port in new.ports.items():
        if (was := old.ports.get(name)) and (was.address, was.guid) != (port.address, port.guid):
            facts: list[dict[str, object]] = [
                {"address": each.address, "GUID": each.guid and f"{each.guid:#018x}"}
                for each in (was, port)
            ]
            yield from _altered(f"{new.name} {name}", *facts)


def _ends(cable: Cable) -> tuple[str, str]:
    return f"{cable.a.device} {cable.a.name}", f"{cable.b.device} {cable.b.name}"


def _cable_facts(cable: Cable) -> dict[str, object]:
    length = f"{cable.length_m:g} m"
    return {"speed": f"{cable.a.speed_gbps}G", "length": length, "media": cable.media}
