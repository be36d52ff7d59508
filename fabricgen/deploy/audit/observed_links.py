"""Turn LLDP neighbours and an ibnetdiscover dump into links between the plan's own names."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from fabricgen.deploy.audit.lldp import Neighbor, mac_digits
from fabricgen.deploy.changes.targets import owner
from fabricgen.formats.ibnetdiscover import IbNode
from fabricgen.topology.cabling.subnets import port_number
from fabricgen.topology.model import Device, Topology

_MAC = re.compile(r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}", re.IGNORECASE)


class DevicePort(NamedTuple):
    device: str
    port: str
    """Empty when the neighbour gave only a MAC address."""

    def __str__(self) -> str:
        return f"{self.device} {self.port}".strip()


@dataclass(slots=True)
class ObservedLinks:
    far_ends: dict[DevicePort, DevicePort] = field(default_factory=dict)
    """What each port sees."""
    reporting: set[str] = field(default_factory=set)
    """Devices whose silence on a port means that the port has no link."""
    speeds_gbps: dict[DevicePort, float] = field(default_factory=dict)
    strangers: list[str] = field(default_factory=list)
    """Files named after no device of the plan."""
    repeated: list[tuple[str, str, str]] = field(default_factory=list)
    """A device, and the names of two reports that are both its own."""


class _Names:
    """Neighbours give names in any case, with a domain, or only a MAC; ports, by an alias."""

    def __init__(self, topology: Topology, aliases: Callable[[str], Mapping[str, str]]) -> None:
        self._aliases = cache(aliases)
        self._boxes: dict[str, list[Device]] = {}
        for device in topology.devices.values():
            for key in {
                device.name.lower(),
                owner(device).lower(),
                mac_digits(device.mac or ""),
            } - {""}:
                self._boxes.setdefault(key, []).append(device)

    def boxes(self, name: str, chassis_id: str = "") -> list[Device]:
        """Several, if the name is a cluster's."""
        macs = [mac_digits(text) for text in (name, chassis_id) if _MAC.fullmatch(text)]
        keys = (name.lower(), name.lower().partition(".")[0], *macs)
        return next((self._boxes[key] for key in keys if key in self._boxes), [])

    def end(self, boxes: list[Device], port_id: str, description: str = "") -> DevicePort:
        aliases = self._aliases(boxes[0].name)
        spellings = [
            re.sub(r"^Et(?=\d)", "Ethernet", aliases.get(text, text))
            for text in (port_id, description)
            if text and not _MAC.fullmatch(text)
        ]
        for port in spellings:
            for box in boxes:
                if port in box.ports:
                    return DevicePort(box.name, port)
        # A description of several words is the operator's text, not the port's name.
        return DevicePort(boxes[0].name, next((port for port in spellings if " " not in port), ""))


def add_lldp(
    seen: ObservedLinks,
    topology: Topology,
    reports: Mapping[str, list[Neighbor]],
    aliases: Callable[[str], Mapping[str, str]],
) -> None:
    """`aliases` gives a device's port names by their aliases."""
    names = _Names(topology, aliases)
    reporters: dict[str, str] = {}
    for reporter, neighbors in reports.items():
        if not (boxes := names.boxes(reporter)):
            seen.strangers.append(reporter)
            continue
        for box in boxes:
            if reporters.setdefault(box.name, reporter) != reporter:
                seen.repeated.append((box.name, reporters[box.name], reporter))
        seen.reporting.update(box.name for box in boxes)
        for neighbor in neighbors:
            near = names.end(boxes, neighbor.local_port)
            if far_boxes := names.boxes(neighbor.name, neighbor.chassis_id):
                far = names.end(far_boxes, neighbor.port, neighbor.port_description)
                # A NIC's firmware may speak LLDP beside its host; the fuller report wins.
                if (
                    far.port
                    or seen.far_ends.get(near, DevicePort("", "")).device not in topology.devices
                ):
                    seen.far_ends[near] = far
            else:
                stranger = DevicePort(neighbor.name or neighbor.chassis_id, neighbor.port)
                seen.far_ends.setdefault(near, stranger)


def add_infiniband(seen: ObservedLinks, topology: Topology, nodes: Mapping[str, IbNode]) -> None:
    """Nodes are known by GUID where the inventory gave one, or else by their description."""
    names = _Names(topology, lambda device: {})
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
        box = switches.get(node.guid or 0) or next(iter(names.boxes(name)), None)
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
