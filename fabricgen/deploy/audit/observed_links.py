"""Turn LLDP neighbours and an ibnetdiscover dump into links between the plan's own names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from fabricgen.deploy.changes.targets import owner
from fabricgen.deploy.observers import switch_port_name
from fabricgen.formats.ibnetdiscover import IbNode
from fabricgen.formats.lldp import Neighbor, is_mac, mac_digits
from fabricgen.topology.cabling.subnets import port_number
from fabricgen.topology.model import Device, Topology


class DevicePort(NamedTuple):
    """One end of a link, by the plan's names where the plan has them."""

    device: str
    port: str
    """Empty when the neighbour gave only a MAC address."""

    def __str__(self) -> str:
        return f"{self.device} {self.port}".strip()


@dataclass(slots=True)
class ObservedLinks:
    """The links that the devices report, from LLDP or from a dump of the subnet."""

    far_ends: dict[DevicePort, DevicePort] = field(default_factory=dict)
    """What each port sees."""
    reporting: set[str] = field(default_factory=set)
    """Devices whose silence on a port means that the port has no link."""
    speeds_gbps: dict[DevicePort, float] = field(default_factory=dict)
    unknown_reporters: list[str] = field(default_factory=list)
    """Files named after no device of the plan."""
    duplicate_reports: list[tuple[str, str, str]] = field(default_factory=list)
    """A device, and the names of two reports that are both its own."""


class _PlannedNames:
    """Finds the plan's name for what a neighbour calls a device or a port.

    A device may be named in any letter case, with a domain, or only by its MAC. A port may be
    named by an alias or an abbreviation.
    """

    def __init__(self, topology: Topology, aliases: Callable[[str], Mapping[str, str]]) -> None:
        self._aliases = cache(aliases)
        self._devices: dict[str, list[Device]] = {}
        for device in topology.devices.values():
            keys = {device.name.lower(), owner(device).lower(), mac_digits(device.mac or "")}
            for key in keys - {""}:
                self._devices.setdefault(key, []).append(device)

    def devices(self, name: str, chassis_id: str = "") -> list[Device]:
        """Return the device of this name or MAC, or all the boxes of the cluster of this name."""
        macs = [mac_digits(text) for text in (name, chassis_id) if is_mac(text)]
        keys = (name.lower(), name.lower().partition(".")[0], *macs)
        return next((self._devices[key] for key in keys if key in self._devices), [])

    def port(self, devices: list[Device], port_id: str, description: str = "") -> DevicePort:
        """Return the port, on one of these devices, that LLDP's port id or description names."""
        first = devices[0]
        texts = [text for text in (port_id, description) if text and not is_mac(text)]
        names = {text: self._spelled_as_planned(first, text) for text in texts}
        for name in names.values():
            for device in devices:
                if name in device.ports:
                    return DevicePort(device.name, name)
        # A description of several words is the operator's text, not the port's name.
        unplanned = (name for text, name in names.items() if " " not in text)
        return DevicePort(first.name, next(unplanned, ""))

    def _spelled_as_planned(self, device: Device, text: str) -> str:
        if device.is_host:
            return text
        return switch_port_name(device.os, text, self._aliases(device.name))


def add_lldp(
    seen: ObservedLinks,
    topology: Topology,
    reports: Mapping[str, list[Neighbor]],
    aliases: Callable[[str], Mapping[str, str]],
) -> None:
    """Add each device's LLDP neighbours. `aliases` gives a device's ports by their aliases."""
    names = _PlannedNames(topology, aliases)
    reporters: dict[str, str] = {}
    for reporter, neighbors in reports.items():
        if not (boxes := names.devices(reporter)):
            seen.unknown_reporters.append(reporter)
            continue
        for box in boxes:
            if reporters.setdefault(box.name, reporter) != reporter:
                seen.duplicate_reports.append((box.name, reporters[box.name], reporter))
        seen.reporting.update(box.name for box in boxes)
        for neighbor in neighbors:
            near = names.port(boxes, neighbor.local_port)
            if far_boxes := names.devices(neighbor.name, neighbor.chassis_id):
                far = names.port(far_boxes, neighbor.port, neighbor.port_description)
                # A NIC's firmware may speak LLDP beside its host; the fuller report wins.
                earlier = seen.far_ends.get(near)
                if far.port or earlier is None or earlier.device not in topology.devices:
                    seen.far_ends[near] = far
            else:
                unplanned = DevicePort(neighbor.name or neighbor.chassis_id, neighbor.port)
                seen.far_ends.setdefault(near, unplanned)


def add_infiniband(seen: ObservedLinks, topology: Topology, nodes: Mapping[str, IbNode]) -> None:
    """Add the links of a dump. A node is found by its GUID, or else by its description."""
    names = _PlannedNames(topology, lambda device: {})
    real = [device for device in topology.devices.values() if not device.placeholder_guids]
    switches = {device.guid: device for device in real if device.guid and device.is_switch}
    hcas = {p.guid: DevicePort(p.device, p.name) for d in real for p in d.ports.values() if p.guid}
    by_number = {
        (port.device, port_number(port)): port.name
        for device in topology.switches()
        for port in device.ports.values()
    }

    def end(node: IbNode, number: int) -> DevicePort:
        if (link := node.links.get(number)) and link.port_guid in hcas:
            return hcas[link.port_guid]
        name, _, rest = node.own_name.partition(" ")
        box = switches.get(node.guid or 0) or next(iter(names.devices(name)), None)
        if box is None:
            return DevicePort(f"{node.description} ({node.id})", f"port {number}")
        if node.is_switch:
            return DevicePort(box.name, by_number.get((box.name, number), f"port {number}"))
        ports = (port.name for port in box.ports.values() if rest in (port.rdma_device, port.name))
        return DevicePort(box.name, next(ports, ""))

    for node in nodes.values():
        if node.is_switch:
            seen.reporting.add(end(node, 0).device)
        for number, link in node.links.items():
            near = end(node, number)
            if near.port:
                seen.far_ends[near] = end(nodes[link.peer], link.peer_port)
                if link.speed_gbps:
                    seen.speeds_gbps[near] = link.speed_gbps
