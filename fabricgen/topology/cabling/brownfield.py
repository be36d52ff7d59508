"""A fabric that the inventory lists in full: its devices, and the structure of its cables."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from fabricgen.errors import InputError, Problem
from fabricgen.intent.catalogue.lookup import EntryT, entry, find
from fabricgen.intent.fabric_types import DRIVENETS
from fabricgen.intent.inventory.records import DeviceRecord
from fabricgen.intent.profile import HOST_OS, systems_for
from fabricgen.intent.schema.root import Fabric, Intent
from fabricgen.ordering import commonest
from fabricgen.spelling import did_you_mean
from fabricgen.topology.facts import refuse, role_in
from fabricgen.topology.model import SWITCH_ROLES, Device, Role, Topology
from fabricgen.topology.physical.racks import Block, Item, around, group_blocks, item
from fabricgen.topology.sizing.slots import CONTROLLER_MODEL, cluster_name

LEAF_ROLES = (Role.LEAF, Role.NCP)


def listed_devices(intent: Intent) -> list[Device]:
    """In the inventory's order. Rows with a role of no fabric device, such as PDUs, are skipped."""
    devices, counts, problems = [], Counter[Role](), list[Problem]()
    for record in intent.inventory.devices:
        try:
            if record.role is None:
                fix = f"give one of: {', '.join(Role)}"
                raise InputError(record.problem(f"{record.name} has no role", fix))
            if role := role_in(record.role):
                devices.append(_device(intent, record, role, counts[role]))
                counts[role] += 1
        except InputError as error:
            problems += error.problems
    refuse(problems)
    if not counts[Role.SERVER] or not intent.inventory.cables:
        cause = "a complete inventory needs at least one GPU server and one cable"
        raise InputError(intent.problem(cause, "list them, or remove `complete`", "inventory"))
    _set_planes(intent, devices)
    return devices


def _device(intent: Intent, record: DeviceRecord, role: Role, index: int) -> Device:
    hardware, fabric = intent.hardware, intent.fabric

    def known(entries: Sequence[EntryT], name: str, what: str) -> EntryT:
        if found := find(entries, name):
            return found
        fix = did_you_mean(name, [other.id for other in entries])
        raise InputError(record.problem(f"the catalogue has no {what} {name!r}", fix))

    if role in SWITCH_ROLES:
        usual = entry(hardware.switches, fabric.switch)
        default = usual.fabric_switch if role is Role.NCF else usual.id
        switch = known(hardware.switches, record.model or default or usual.id, "switch")
        os = (record.os or fabric.os).lower()
        scheduled = fabric.is_scheduled
        if os not in switch.os or scheduled != (role in (Role.NCP, Role.NCF)):
            cause = f"{record.name} cannot be a {role} on {os}: {switch.id} runs {switch.os[0]}"
            raise InputError(record.problem(cause, "correct its `role`, `model` or `os`"))
        cluster = intent.name if scheduled else None
        return Device(record.name, role, switch.id, os, index, cluster=cluster)
    model, nic = CONTROLLER_MODEL, intent.nic
    if role is Role.SERVER:
        groups = intent.server_groups
        ends = list(accumulate(group.count for group in groups[:-1]))
        group = groups[bisect_right(ends, index)]
        model, nic = group.model, group.nic
    server = known(hardware.servers, record.model or model, "server")
    if role is Role.NCC:
        return Device(
            record.name, role, server.id, _controller_os(fabric), index, cluster=intent.name
        )
    if role is Role.SERVER and server.id != model:
        fitting = (n for n in server.nics if fabric.type in entry(hardware.nics, n).fabrics)
        nic = next(fitting, nic)
    nic = known(hardware.nics, record.nic or nic, "NIC").id
    return Device(record.name, role, server.id, HOST_OS, index, nic=nic)


def _controller_os(fabric: Fabric) -> str:
    """A controller runs its cluster's OS, even if the inventory lists one beside another fabric."""
    return fabric.os if fabric.is_scheduled else systems_for(DRIVENETS.name)[0]


def components(names: Iterable[str], links: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Those of the names that the links join, in the order of the names."""
    import networkx

    order = {name: position for position, name in enumerate(names)}
    graph: networkx.Graph[str] = networkx.Graph()
    graph.add_nodes_from(order)
    graph.add_edges_from((a, b) for a, b in links if a in order and b in order)
    parts = [sorted(part, key=order.__getitem__) for part in networkx.connected_components(graph)]
    return sorted(parts, key=lambda part: order[part[0]])


def _set_planes(intent: Intent, devices: list[Device]) -> None:
    """Unless stated, the separate fabrics fall on the planes in the order of their switches."""
    planes, records = intent.fabric.planes, {r.name: r for r in intent.inventory.devices}
    switches = {device.name.lower(): device for device in devices if device.is_switch}
    links = ((c.a_device.lower(), c.b_device.lower()) for c in intent.inventory.cables)
    fabrics = components(switches, links)
    islands = max(1, len(fabrics) // planes)
    for number, fabric in enumerate(fabrics):
        members = [switches[name] for name in fabric]
        stated = (p for switch in members if (p := records[switch.name].plane) is not None)
        plane = next(stated, min(number // islands, planes - 1))
        if plane >= planes:
            cause = f"plane {plane} does not exist: the fabric has {planes}, counted from 0"
            raise InputError(records[members[0].name].problem(cause, "set `fabric.planes`"))
        for switch in members:
            switch.plane = plane
            switch.cluster = switch.cluster and cluster_name(
                intent, plane, number % islands, islands
            )
    controllers = [device for device in devices if device.role is Role.NCC]
    for ncc in controllers if fabrics else ():
        first = switches[fabrics[ncc.index * len(fabrics) // len(controllers)][0]]
        ncc.plane, ncc.cluster = first.plane, first.cluster


def infer_structure(topology: Topology) -> None:
    """Rails, groups and pods, by majority, so that one wrong cable does not change them."""
    records = {record.name: record for record in topology.intent.inventory.devices}
    for switch in topology.switches():
        ports = switch.ports.values()
        down = [port.split for port in ports if port.cable.b is port]
        switch.split = commonest(down or [port.split for port in ports]) or 1
        rails = [port.peer.rail for port in ports if port.peer.rail is not None]
        rail = commonest(rails)
        links = Counter(port.peer.device for port in ports if port.peer.rail is not None)
        is_shared = 2 * sum(count > 1 for count in links.values()) >= len(links)
        switch.rail = rail if not is_shared and 2 * rails.count(rail or 0) > len(rails) else None
        if records[switch.name].rail is not None:
            switch.rail = records[switch.name].rail
    _infer_groups(topology)
    _infer_pods(topology)
    for switch in topology.switches():
        if (pod := records[switch.name].pod) is not None:
            switch.pod = pod
    for host in topology.hosts():
        leaves = [topology.peer_device(port) for port in host.ports.values()]
        host.pod = commonest(leaf.pod for leaf in leaves) or 0
        if host.role is not Role.SERVER and leaves:
            host.group = leaves[0].group


def _infer_groups(topology: Topology) -> None:
    servers = [host for host in topology.hosts() if host.role is Role.SERVER]
    leaves_of = {s.name: tuple(port.peer.device for port in s.ports.values()) for s in servers}
    owner: dict[str, str] = {}
    for leaves, _ in Counter(leaves_of.values()).most_common():
        owned = [owner[leaf] for leaf in leaves if leaf in owner]
        unowned = [leaf for leaf in leaves if leaf not in owner]
        if unowned:
            joined = commonest(owned) if len(owned) >= len(unowned) else None
            owner |= dict.fromkeys(unowned, joined or unowned[0])
    numbers: dict[str | None, int] = {}
    for server in servers:
        if key := commonest(owner[leaf] for leaf in leaves_of[server.name]):
            server.group = numbers.setdefault(key, len(numbers))
    for leaf in topology.switches():
        if leaf.role in LEAF_ROLES:
            leaf.group = numbers.get(owner.get(leaf.name), len(numbers))


def _is_top_tier(topology: Topology, switch: Device) -> bool:
    peers = (topology.peer_device(port).role for port in switch.ports.values())
    return switch.role is Role.CORE or (switch.role is Role.NCF and Role.NCP not in peers)


def _infer_pods(topology: Topology) -> None:
    links = [(cable.a.device, cable.b.device) for cable in topology.cables]
    switches = [switch.name for switch in topology.switches()]
    fabric_of = {n: i for i, part in enumerate(components(switches, links)) for n in part}
    lower = (name for name in switches if not _is_top_tier(topology, topology.devices[name]))
    pods = Counter[int]()
    for pod in components(lower, links):
        for name in pod:
            topology.devices[name].pod = pods[fabric_of[name]]
        pods[fabric_of[pod[0]]] += 1


def rack_item(topology: Topology, device: Device) -> Item:
    models = topology.switch_models if device.is_switch else topology.server_models
    return item(device.role, device.index, models[device.model])


def described_blocks(topology: Topology) -> Iterator[Block]:
    """The same floor plan as a design's, for the devices whose racks the inventory leaves open."""
    groups: dict[int, dict[int, tuple[list[Item], list[Item]]]] = defaultdict(dict)
    spines, top, others = defaultdict(list), [], []
    for device in topology.devices.values():
        placed = rack_item(topology, device)
        if device.role in (Role.SERVER, *LEAF_ROLES):
            groups[device.pod].setdefault(device.group, ([], []))[device.is_switch].append(placed)
        elif not device.is_switch:
            others.append(placed)
        elif _is_top_tier(topology, device):
            top.append(placed)
        else:
            spines[device.pod].append(placed)
    pods = [
        around(spines[pod], [group_blocks(*members) for members in groups[pod].values()])
        for pod in sorted({*groups, *spines})
    ]
    yield from around(top, pods)
    yield Block(others)
