"""Lay the inventory's cables and port facts over whatever is already wired.

Say the design cables gpu001 to leaf01's Ethernet0, and the inventory pins it to Ethernet4. The pin
displaces the planned cables at both of its ends: gpu001's own, and gpu002's, which had Ethernet4.
So the inventory must also say where gpu002 goes, or the build is refused. In a brownfield fabric
nothing is wired beforehand, and every cable is laid this way.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fabricgen.errors import InputError, Problem
from fabricgen.formats.ibrate import IbRate
from fabricgen.intent.inventory.records import CableRecord, PortRecord
from fabricgen.intent.profile import profile_of
from fabricgen.ip import Prefix
from fabricgen.spelling import did_you_mean
from fabricgen.topology.cabling.portfinder import PortFinder
from fabricgen.topology.cabling.wiring import plug_in, sort_ports
from fabricgen.topology.facts import DeviceNames, refuse
from fabricgen.topology.model import Cable, Device, Port, Role, Topology

_LONGEST_INTERFACE = 15
"""Linux's limit."""
_TIERS = {Role.LEAF: 1, Role.NCP: 1, Role.SPINE: 2, Role.NCF: 2, Role.CORE: 3}


class _NewCable(NamedTuple):
    record: CableRecord
    lower: Device
    a: Port
    upper: Device
    b: Port


def _device(
    topology: Topology, names: DeviceNames, record: CableRecord | PortRecord, name: str
) -> Device | None:
    """None for a device that is planned but not yet built."""
    if (known := names.find(name)) is None:
        raise InputError(record.problem(f"the design has no device {name!r}", names.fix(name)))
    return topology.devices.get(known)


def _cabled(device: Device, name: str) -> Port | None:
    ports = device.ports
    return ports.get(name) or next((p for n, p in ports.items() if n.lower() == name.lower()), None)


def _no_port(record: CableRecord | PortRecord, device: Device, name: str) -> InputError:
    fix = did_you_mean(name, device.ports) if device.ports else "list its cable"
    if device.is_host and not isinstance(record, CableRecord):
        fix += " To rename an interface, give its `planned_port`"
    return InputError(record.problem(f"{device.name} has no cabled port {name!r}", fix))


def rename_interfaces(topology: Topology, names: DeviceNames) -> None:
    """Give NIC interfaces the names that the inventory pins, all at once, so that two can swap."""
    renamed: list[tuple[Device, Port, PortRecord]] = []
    for record in topology.intent.inventory.ports:
        if record.planned_port and (host := _device(topology, names, record, record.device)):
            if not host.is_host:
                cause = f"the ports of {host.name} are named by its OS"
                raise InputError(record.problem(cause, "pin the cable to another port instead"))
            if (port := _cabled(host, record.planned_port)) is None:
                raise _no_port(record, host, record.planned_port)
            renamed.append((host, host.ports.pop(port.name), record))
    for host, port, record in renamed:
        if _cabled(host, record.port):
            cause = f"duplicate port: {host.name} already has {record.port}"
            raise InputError(record.problem(cause, "rename that one too"))
        port.name, host.ports[record.port] = record.port, port
        sort_ports(host)


class CablePins:
    """Lays the inventory's cables. Each displaces the planned cables at its two ends."""

    def __init__(self, topology: Topology, names: DeviceNames) -> None:
        self._topology, self._names = topology, names
        self._finder = PortFinder(topology)
        self._displaced: dict[Cable, CableRecord] = {}
        self._absent: set[Cable] = set()
        self._new: list[_NewCable] = []

    def apply(self) -> None:
        """Change the topology's cables. Raises InputError for pins that do not fit."""
        topology = self._topology
        refuse(self._read_all())
        refuse(self._unreplaced())
        gone = self._absent.union(self._displaced)
        topology.cables = [cable for cable in topology.cables if cable not in gone]
        for cable in gone:
            for port in (cable.a, cable.b):
                del topology.devices[port.device].ports[port.name]
        for record, lower, a, upper, b in self._new:
            self._carry_addresses(lower, a, b)
            cable = _with_facts(plug_in(lower, a, upper, b), record)
            topology.cables.append(cable)
            if record.missing:
                topology.missing_cables.append(cable)
        for device in dict.fromkeys(end for new in self._new for end in (new.lower, new.upper)):
            refuse(self._finder.settle_cages(device))
            sort_ports(device)

    def _read_all(self) -> Iterator[Problem]:
        inventory = self._topology.intent.inventory
        in_use = {end for record in inventory.cables if not record.missing for end in _ends(record)}
        for record in inventory.cables:
            if inventory.complete and record.missing:
                if not in_use.isdisjoint(_ends(record)):
                    continue  # Another cable has taken one of its ports since.
                in_use.update(_ends(record))
            try:
                self._read(record)
            except InputError as error:
                yield from error.problems

    def _read(self, record: CableRecord) -> None:
        """Note what one record changes. Nothing is changed until all have been read."""
        topology = self._topology
        lower = _device(topology, self._names, record, record.a_device)
        upper = _device(topology, self._names, record, record.b_device)
        if lower is None or upper is None:
            return
        a_name, b_name = record.a_port, record.b_port
        if _TIERS.get(lower.role, 0) > _TIERS.get(upper.role, 0):
            lower, a_name, upper, b_name = upper, b_name, lower, a_name
        if lower is upper or not upper.is_switch or lower.role is Role.NCC:
            cause = f"a fabric cable cannot join {lower.name} to {upper.name}"
            raise InputError(record.problem(cause, "list cables that end on another switch"))
        a, b = _cabled(lower, a_name), _cabled(upper, b_name)
        planned = a.cable if a and a.peer is b else None
        if record.missing and not topology.intent.inventory.complete:
            if planned is None:
                cause = "the design has no such cable, so it cannot be missing"
                raise InputError(record.problem(cause, "copy its ends from cabling.csv"))
            self._absent.add(planned)
            return
        fabric = topology.fabric_of(upper)
        usual_gbps = fabric.link_speed if lower.is_host else fabric.uplink_speed
        gbps = _stated_gbps(record) or (a.speed_gbps if a else usual_gbps)
        if planned and gbps == planned.a.speed_gbps:
            _with_facts(planned, record)
            return
        if a is None and lower.is_host and not self._finder.is_declared(lower, a_name):
            raise _no_port(record, lower, a_name)
        self._displaced |= {port.cable: record for port in (a, b) if port}
        a = self._finder.port(record, lower, a_name, gbps, upper, a)
        b = self._finder.port(record, upper, b_name, gbps, lower, b)
        self._new.append(_NewCable(record, lower, a, upper, b))

    def _unreplaced(self) -> Iterator[Problem]:
        """A pin must not silently unplug another NIC, or take an uplink away."""

        def owner(port: Port) -> tuple[str, str]:
            """Each NIC needs a cable of its own, while a switch's uplinks are all alike."""
            return port.device, port.name if self._topology.devices[port.device].is_host else ""

        gained = Counter(owner(new.a) for new in self._new)
        for cable, record in self._displaced.items():
            if cable not in self._absent:
                gained[owner(cable.a)] -= 1
            if gained[owner(cable.a)] < 0:
                a, b = cable.a, cable.b
                cause = f"this displaces the cable from {a.device} {a.name} to {b.device} {b.name}"
                yield record.problem(cause, "pin that one elsewhere, or list it as `missing`")

    def _carry_addresses(self, lower: Device, a: Port, b: Port) -> None:
        """A host link's addresses belong to the leaf's port, and an uplink's to its lower end."""
        if not self._topology.fabric_of(lower).is_ethernet:
            return
        owner, other = (b, a) if lower.is_host else (a, b)
        if owner.address:
            was_upper_end = owner.address.address % 2 == 0
            if was_upper_end != (owner is b):
                owner.address = None  # A downlink has become an uplink, or the reverse.
        other.address = far_address(owner.address) if owner.address else None


def _stated_gbps(record: CableRecord) -> int | None:
    rate = IbRate.parse(record.infiniband_rate or "")
    if rate and record.speed_gbps not in (None, rate.speed_gbps):
        cause = f"{rate} is {rate.speed_gbps}G, not {record.speed_gbps}G"
        raise InputError(record.problem(cause, "correct `infiniband_rate` or `speed_gbps`"))
    return rate.speed_gbps if rate else record.speed_gbps


def _ends(record: CableRecord) -> list[tuple[str, str]]:
    ends = ((record.a_device, record.a_port), (record.b_device, record.b_port))
    return [(device.lower(), port.lower()) for device, port in ends]


def unplug_missing_cables(topology: Topology) -> None:
    """Take the cables that the inventory lists as `missing` out of the topology.

    They are laid at first, so that their ports get addresses and growth leaves those ports free.
    """
    missing = set(topology.missing_cables)
    topology.cables = [cable for cable in topology.cables if cable not in missing]
    for port in (port for cable in missing for port in (cable.a, cable.b)):
        if device := topology.devices.get(port.device):
            device.ports.pop(port.name, None)


@contextmanager
def missing_cables_plugged_in(topology: Topology) -> Iterator[None]:
    """Give the devices the ports of their missing cables for a while, so that configs keep them."""
    devices = topology.devices
    for cable in topology.missing_cables:
        if cable.a.device not in devices:
            continue  # Its host is left out.
        for port in (cable.a, cable.b):
            devices[port.device].ports[port.name] = port
            sort_ports(devices[port.device])
    try:
        yield
    finally:
        unplug_missing_cables(topology)


def _with_facts(cable: Cable, record: CableRecord) -> Cable:
    cable.length_m, cable.media = record.length_m or 0.0, record.media or ""
    cable.label = record.label or ""
    cable.infiniband_rate = IbRate.parse(record.infiniband_rate or "")
    return cable


def far_address(address: Prefix) -> Prefix | None:
    """Return the address of the other end of a /31 or a /30, or None for any other prefix."""
    if address.length == 31:
        return Prefix(address.address ^ 1, 31)
    usable = address.length == 30 and address.address % 4 in (1, 2)
    return Prefix(address.address ^ 3, 30) if usable else None


def apply_port_facts(topology: Topology, names: DeviceNames) -> Iterator[Problem]:
    """Copy the inventory's facts and addresses to the ports, and yield what is wrong with them."""
    pinned: dict[Port, PortRecord] = {}
    cables = topology.intent.inventory.cables
    unplugged = {end for cable in cables if cable.missing for end in _ends(cable)}
    for record in topology.intent.inventory.ports:
        if (device := _device(topology, names, record, record.device)) is None:
            continue
        if (port := _cabled(device, record.port)) is None:
            if (record.device.lower(), record.port.lower()) not in unplugged:
                yield from _no_port(record, device, record.port).problems
            continue
        if device.is_host:
            port.rdma_device, port.guid = record.rdma_device or port.rdma_device, record.guid
            if len(port.name) > _LONGEST_INTERFACE or "/" in port.name:
                cause = f"Linux cannot call an interface {port.name!r}"
                yield record.problem(cause, f"use up to {_LONGEST_INTERFACE} characters, and no /")
        port.mtu, port.headroom_m = record.mtu, record.headroom_m
        port.vlan, port.numbered = record.vlan, record.numbered is not False
        if record.vlan and (objection := _why_no_vlan(topology, device, port, record)):
            yield record.problem(objection, "correct the record, or remove its `vlan`")
        if not port.numbered:
            port.address = port.peer.address = None
        if record.address:
            port.address, pinned[port] = record.address, record
    if topology.intent.fabric.is_ethernet:
        yield from _follow_pins(pinned)
    elif pinned and not topology.intent.inventory.complete:
        yield from _lone_pins(topology, pinned)


def _why_no_vlan(topology: Topology, device: Device, port: Port, record: PortRecord) -> str | None:
    if device.role is not Role.LEAF or not topology.peer_device(port).is_host:
        return "only a leaf's port to a host can be in a VLAN"
    if not profile_of(device.os).has_vlan_gateways:
        return f"fabricgen writes no VLANs for {profile_of(device.os).title}"
    if record.address is None:
        return "a port in a VLAN needs the `address` of the VLAN's gateway"
    return None


def _lone_pins(topology: Topology, pinned: dict[Port, PortRecord]) -> Iterator[Problem]:
    """IPoIB has no router, so a NIC reaches only those in its own subnet."""
    ports = (port for host in topology.hosts() for port in host.ports.values())
    members = Counter(port.address.network for port in ports if port.address)
    for port, record in pinned.items():
        if port.address and members[port.address.network] == 1:
            cause = f"no other NIC is in the subnet of {port.address}, so this one reaches none"
            yield record.problem(cause, "pin its peers too, or correct the address")


def _follow_pins(pinned: dict[Port, PortRecord]) -> Iterator[Problem]:
    for port, record in pinned.items():
        mine, peer = port.address, port.peer
        assert mine is not None
        if peer not in pinned:
            peer.address = far_address(mine)
        if peer.address is None:
            cause = f"{mine} does not say which address {peer.device} {peer.name} has"
            yield record.problem(cause, "pin that end too, or use a /31 or a host address of a /30")
        elif peer.address.network != mine.network:
            cause = (
                f"{mine} and the other end of its cable, {peer.address}, are in different subnets"
            )
            yield record.problem(cause, "correct one of them, or pin only one")
