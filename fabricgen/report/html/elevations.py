"""Rack elevations: one for each different way in which a rack is filled."""

from dataclasses import dataclass

from fabricgen.topology.model import Device, Topology
from fabricgen.topology.physical.racks import rack_item

_MOST_LAYOUTS = 12


@dataclass(frozen=True, slots=True)
class Slot:
    """One device in a rack."""

    name: str
    model: str
    unit: int
    """The lowest one that it takes, from 1."""
    units: int
    is_switch: bool


@dataclass(frozen=True, slots=True)
class Elevation:
    """The front view of a rack."""

    racks: tuple[str, ...]
    """The racks that look like this; the slots carry the names of the first."""
    slots: tuple[Slot, ...]
    power_kw: float


def rack_elevations(topology: Topology) -> tuple[list[Elevation], int]:
    """The commonest layouts, and the number of racks that none of them shows."""
    racks: dict[str, list[Device]] = {}
    for device in topology.devices.values():
        if device.rack and device.rack_unit:
            racks.setdefault(device.rack, []).append(device)
    layouts: dict[frozenset[tuple[int | None, str, str]], list[str]] = {}
    for rack, devices in racks.items():
        layout = frozenset((d.rack_unit, d.model, d.role.value) for d in devices)
        layouts.setdefault(layout, []).append(rack)
    common = sorted(layouts.values(), key=len, reverse=True)
    shown = [_elevation(topology, alike, racks[alike[0]]) for alike in common[:_MOST_LAYOUTS]]
    return shown, sum(map(len, common[_MOST_LAYOUTS:]))


def _elevation(topology: Topology, racks: list[str], devices: list[Device]) -> Elevation:
    slots, power_w = [], 0
    for device in devices:
        model = (topology.switch_models if device.is_switch else topology.server_models)[
            device.model
        ]
        size = rack_item(device.role, device.index, model)
        power_w += size.power_w
        unit = device.rack_unit or 1
        slots.append(Slot(device.name, device.model, unit, size.units, device.is_switch))
    return Elevation(tuple(racks), tuple(slots), power_w / 1000)
