"""Find the planned devices in an ibnetdiscover dump, to learn their GUIDs.

A dump knows GUIDs and cables, but its names may be missing or wrong. So matching starts from what
is certain: a known GUID, a unique name, or a set of cables that only one switch has. It then
spreads along the cables. If leaf01 is matched and its port 33 should lead to spine01, the node at
the far end of that port gets one vote to be spine01. A majority decides, so a few wrong cables are
reported and do not mislead.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from fabricgen.formats.ibnetdiscover import IbLink, IbNode
from fabricgen.topology.cabling.subnets import port_number
from fabricgen.topology.model import Device, Port, Topology

_Fingerprint = frozenset[tuple[int, int]]
"""A switch's port numbers, each with the number of the switch port that it leads to."""


@dataclass(slots=True)
class GuidMatch:
    """The GUIDs that a dump gives for a topology, and where the two differ."""

    switches: dict[str, int] = field(default_factory=dict)
    ports: dict[Port, int] = field(default_factory=dict)
    by_position: list[Port] = field(default_factory=list)
    """Adapters that do not say their name, so that a swapped cable would go unnoticed."""
    miscabled: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def announced_name(node: IbNode) -> tuple[str, str]:
    """Return the host name that a node gives itself, in lower case, and the rest, as `mlx5_0`."""
    name, _, rest = node.own_name.partition(" ")
    return name.lower().partition(".")[0], rest


def discover_guids(topology: Topology, nodes: Mapping[str, IbNode]) -> GuidMatch:
    """Match the nodes of a dump to the switches and NIC ports of the topology."""
    found, matched = GuidMatch(), _match_switches(topology, nodes)
    named = _named_adapters(topology, nodes)
    found.ports = {port: guid for port, node in named.items() if (guid := _port_guid(node))}
    port_named = {node.id: port for port, node in named.items()}
    for switch in topology.switches():
        node = matched.get(switch.name)
        if node is None or node.guid is None:
            found.missing.append(switch.name)
            continue
        found.switches[switch.name] = node.guid
        for port in switch.ports.values():
            far, link = port.peer, node.links.get(port_number(port))
            seen = nodes[link.peer] if link else None
            if link is None or seen is None:
                continue
            if topology.devices[far.device].is_switch:
                as_planned = matched.get(
                    far.device, seen
                ) is seen and link.peer_port == port_number(far)
            else:
                as_planned = not seen.is_switch and port_named.get(seen.id, far) is far
                if as_planned and far not in found.ports and (guid := _port_guid(seen, link)):
                    found.ports[far] = guid
                    found.by_position.append(far)
            if not as_planned:
                found.miscabled.append(
                    f"{switch.name} {port.name} leads to {seen.description} port {link.peer_port}, "
                    f"not to {far.device} {far.name}"
                )
    adapters = (port for host in topology.hosts() for port in host.ports.values())
    found.missing += [f"{port.device} {port.name}" for port in adapters if port not in found.ports]
    return found


def _port_guid(adapter: IbNode, towards: IbLink | None = None) -> int | None:
    own = adapter.links.get(towards.peer_port) if towards else next(iter(adapter.links.values()))
    return own.port_guid if own else None


def _named_adapters(topology: Topology, nodes: Mapping[str, IbNode]) -> dict[Port, IbNode]:
    ports = {
        (host.name.lower(), label): port
        for host in topology.hosts()
        for port in host.ports.values()
        for label in (port.name, port.rdma_device)
    }
    adapters = [node for node in nodes.values() if not node.is_switch and len(node.links) == 1]
    # Hosts cloned from one image can share a name, which then says nothing.
    uses = Counter(map(announced_name, adapters))
    return {
        ports[name]: node
        for node in adapters
        if (name := announced_name(node)) in ports and uses[name] == 1
    }


def _match_switches(topology: Topology, nodes: Mapping[str, IbNode]) -> dict[str, IbNode]:
    """From those that are certain outwards: each cable votes for the switch at its far end."""
    matched = _certain_switches(topology, nodes)
    votes: dict[str, Counter[str]] = {}
    for port, adapter in _named_adapters(topology, nodes).items():
        votes.setdefault(port.peer.device, Counter())[next(iter(adapter.links.values())).peer] += 1
    newcomers = list(matched)
    while True:
        for name in newcomers:
            for port in topology.devices[name].ports.values():
                link, far = matched[name].links.get(port_number(port)), topology.peer_device(port)
                if link and far.is_switch and nodes[link.peer].is_switch:
                    votes.setdefault(far.name, Counter())[link.peer] += 1
        taken, newcomers = {node.id for node in matched.values()}, []
        for name, tally in sorted(votes.items(), key=lambda item: -max(item[1].values())):
            id, count = tally.most_common(1)[0]
            if name not in matched and id not in taken and 2 * count > tally.total():
                matched[name] = nodes[id]
                taken.add(id)
                newcomers.append(name)
        if not newcomers:
            return matched


def _certain_switches(topology: Topology, nodes: Mapping[str, IbNode]) -> dict[str, IbNode]:
    """Those with a known GUID, their planned name, or cables that no other switch has."""
    planned, dumped = list(topology.switches()), [n for n in nodes.values() if n.is_switch]
    clues: list[tuple[list[object], list[object]]] = [
        ([None if s.placeholder_guids else s.guid for s in planned], [n.guid for n in dumped]),
        ([s.name.lower() for s in planned], [announced_name(n)[0] for n in dumped]),
        (
            [_planned_cables(topology, s) for s in planned],
            [_dumped_cables(nodes, n) for n in dumped],
        ),
    ]
    matched: dict[str, IbNode] = {}
    for ours, theirs in clues:
        here, there = Counter(ours), Counter(theirs)
        taken = {node.id for node in matched.values()}
        node_of = dict(zip(theirs, dumped, strict=True))
        for switch, clue in zip(planned, ours, strict=True):
            if (
                clue is not None
                and here[clue] == there[clue] == 1
                and node_of[clue].id not in taken
            ):
                matched.setdefault(switch.name, node_of[clue])
    return matched


def _planned_cables(topology: Topology, switch: Device) -> _Fingerprint:
    ports = (port for port in switch.ports.values() if topology.peer_device(port).is_switch)
    return frozenset((port_number(port), port_number(port.peer)) for port in ports)


def _dumped_cables(nodes: Mapping[str, IbNode], node: IbNode) -> _Fingerprint:
    links = node.links.items()
    return frozenset(
        (number, link.peer_port) for number, link in links if nodes[link.peer].is_switch
    )
