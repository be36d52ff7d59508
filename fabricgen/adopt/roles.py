"""Tiers, planes and wiring, from the cables."""

import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise

from fabricgen.adopt.discovery import Discovery, Facts, Node
from fabricgen.adopt.importer import importers_in_use
from fabricgen.errors import InputError, Problem
from fabricgen.intent.equipment import PLANE_COUNTS
from fabricgen.intent.scalars import format_ratio
from fabricgen.ordering import commonest, natural_key
from fabricgen.phrases import amount, lowest_of
from fabricgen.topology.cabling.brownfield import components
from fabricgen.topology.facts import role_in
from fabricgen.topology.model import HOST_ROLES, SWITCH_ROLES, Role

_TIERS = (Role.LEAF, Role.SPINE, Role.CORE)
_HEIGHTS = {Role.LEAF: 1, Role.NCP: 1, Role.SPINE: 2, Role.NCF: 2, Role.CORE: 3}
_HOST_WORDS = {
    Role.STORAGE: re.compile(r"stor|nfs|lustre|weka|vast|ceph|\b(oss|mds)\b"),
    Role.MANAGER: re.compile(r"\b(sm|ufm|opensm)\b"),
    Role.CPU: re.compile(
        r"cpu|login|\bhead|mgmt|manage|^hca\b"
        r"|\b(oob|dhcp|dns|ntp|pxe|bastion|jump\w*|support|admin|monitor\w*|provision\w*)\b"
    ),
}
_PLANE_IN_NAME = re.compile(r"(?:rail|nic)\d+p(\d)")
_USUAL_GPUS = 8


def _named_role(discovery: Discovery, node: Node) -> Role | None:
    return role_in(re.sub(r"[\d-]+", "-", node.name.lower()))


def _stated_role(discovery: Discovery, node: Node, among: Iterable[Role]) -> Role | None:
    role = role_in(discovery.stated(node, "role") or "")
    return role if role in set(among) else None


def assign_roles(discovery: Discovery) -> None:
    """Give each node its role and plane, and turn each wire so that `a` is nearer the hosts."""
    if idle := [switch for switch in discovery.switches() if not switch.wires]:
        names = lowest_of(switch.name for switch in idle)
        discovery.notes.warnings.append(f"No cable leads to {names}: left out, with its config.")
    for switch in idle:
        discovery.remove(switch)
    if not discovery.wires:
        cause = "no cable joins two of the devices that are here"
        raise InputError(Problem(cause, "check that the cabling names them as their configs do"))
    if not discovery.hosts():
        discovery.notes.warnings.append(
            "No cable leads to a server, so the checks of servers are skipped and nothing can be "
            "simulated. List the servers' cables too, or run LLDP on the servers."
        )
    _host_roles(discovery)
    for importer in importers_in_use(discovery):
        importer.adjust_hosts(discovery)
    _switch_roles(discovery)
    for importer in importers_in_use(discovery):
        importer.adjust_roles(discovery)
    for wire in discovery.wires:
        lower, upper = (_height(discovery, discovery.nodes[end.device]) for end in wire.ends)
        if lower > upper:
            wire.a, wire.b = wire.b, wire.a
    _planes(discovery)
    counts = Counter(node.role for node in discovery.nodes.values())
    listed = ", ".join(amount(counts[role], role) for role in Role if counts[role])
    discovery.notes.inferred.append(f"Roles: {listed}.")


def _height(discovery: Discovery, node: Node) -> int:
    """0 for a host, and 1 to 3 for the tiers of switches."""
    above_ncfs = node.role is Role.NCF and all(p.role is Role.NCF for p in discovery.peers(node))
    return _HEIGHTS[Role.CORE] if above_ncfs else _HEIGHTS.get(node.role, 0)


def _host_roles(discovery: Discovery) -> None:
    """By name; else a host with few links, and named unlike the GPU servers, has no GPUs."""
    undecided = []
    for host in discovery.hosts():
        words = re.sub(r"[\d-]+", " ", host.name.lower())
        named = next((role for role, word in _HOST_WORDS.items() if word.search(words)), None)
        if role := _stated_role(discovery, host, HOST_ROLES) or ("gpu" not in words and named):
            host.role = role
        else:
            undecided.append(host)
    if not undecided and all(host.role is not Role.SERVER for host in discovery.hosts()):
        undecided = discovery.hosts()
    most = max((len(host.wires) for host in undecided), default=0)
    stems = {_stem(host) for host in undecided if len(host.wires) > max(most / 4, min(1, most - 1))}
    if any(switch.is_subnet_managed for switch in discovery.switches()):
        # Servers with one NIC are common there, so its importer counts the links itself.
        stems = set(map(_stem, undecided))
    for host in undecided:
        host.role = Role.SERVER if _stem(host) in stems else Role.CPU
    if few := [host.name for host in undecided if host.role is Role.CPU]:
        discovery.notes.assumed.append(
            f"{lowest_of(few)}: taken to have no GPUs, for having few NICs."
        )


def _stem(node: Node) -> str:
    return re.sub(r"\d+", "", node.name.lower())


def _switch_roles(discovery: Discovery) -> None:
    """Find the leaves, and then give each other switch its tier by its distance from them."""
    switches = [switch for switch in discovery.switches() if not switch.is_in_cluster]
    neighbors = {
        switch: {peer for peer in discovery.peers(switch) if not peer.is_host}
        for switch in switches
    }
    leaves = _leaves_with_gpus(discovery, neighbors) or _leaves_without_servers(
        discovery, neighbors
    )
    roles = dict.fromkeys(leaves, Role.LEAF)
    for switch in switches:
        named = _named_role(discovery, switch)
        has_hosts = any(peer.is_host for peer in discovery.peers(switch))
        # A leaf that has no servers yet is cabled to the same spines as another leaf.
        is_twin = named not in SWITCH_ROLES and any(
            neighbors[switch] == neighbors[leaf] for leaf in leaves
        )
        if stated := _stated_role(discovery, switch, _TIERS):
            roles[switch] = stated
        elif named is Role.LEAF and switch.router and not switch.router.bgp:
            roles[switch] = Role.LEAF  # It only bridges, so it hangs below the leaves.
        elif neighbors[switch].isdisjoint(leaves) and (has_hosts or named is Role.LEAF or is_twin):
            roles[switch] = Role.LEAF

    for lower, upper in pairwise(_TIERS):
        below = {switch for switch in roles if roles[switch] is lower}
        for switch in switches:
            if neighbors[switch] & below:
                roles.setdefault(switch, upper)
    if beyond := [switch.name for switch in switches if switch not in roles]:
        discovery.notes.assumed.append(
            f"{lowest_of(beyond)}: far from every server, taken as cores."
        )
    for switch in switches:
        switch.role = roles.get(switch, Role.CORE)


def _leaves_with_gpus(discovery: Discovery, neighbors: dict[Node, set[Node]]) -> set[Node]:
    """A stray server does not make a leaf of a spine, whose neighbours have more of them."""
    gpu_links = {
        switch: sum(peer.is_host and peer.role is Role.SERVER for peer in discovery.peers(switch))
        for switch in neighbors
    }
    leaves = set()
    for switch, peers in neighbors.items():
        with_more = [peer for peer in peers if gpu_links.get(peer, 0) > gpu_links[switch]]
        if gpu_links[switch] and len(with_more) < 2:
            leaves.add(switch)
    return leaves


def _leaves_without_servers(discovery: Discovery, neighbors: dict[Node, set[Node]]) -> set[Node]:
    """Go by the names, or else by the shape: a spine has more neighbours than any of its leaves."""
    roles = {switch: _named_role(discovery, switch) for switch in neighbors}
    spines = {switch for switch, role in roles.items() if role is Role.SPINE}
    if Role.LEAF in roles.values():  # Border and service leaves have names of other kinds.
        unnamed = {
            switch for switch, role in roles.items() if not role and neighbors[switch] & spines
        }
        return unnamed | {switch for switch, role in roles.items() if role is Role.LEAF}

    def rank(switch: Node) -> tuple[int, int]:
        """Of two with as many neighbours, the leaf is the one with more ports towards hosts."""
        ports = switch.router.interfaces.values() if switch.router else ()
        addressed = sum(1 for port in ports if port.up and port.addresses)
        return len(neighbors[switch]), len(switch.wires) - addressed

    leaves: set[Node] = set()
    for switch in sorted(neighbors, key=lambda switch: (rank(switch), natural_key(switch.name))):
        if neighbors[switch].isdisjoint(leaves) and roles[switch] is None:
            leaves.add(switch)
    if leaves:
        discovery.notes.assumed.append(
            f"{lowest_of(leaf.name for leaf in leaves)}: taken as the leaves, by their cables."
        )
    return leaves


def fabrics(discovery: Discovery) -> list[list[Node]]:
    """Return the sets of switches that cables join."""
    names = sorted((switch.name for switch in discovery.switches()), key=natural_key)
    links = ((wire.a.device, wire.b.device) for wire in discovery.wires)
    return [[discovery.nodes[name] for name in part] for part in components(names, links)]


def _planes(discovery: Discovery) -> None:
    """Separate fabrics are planes where NICs are named so, or outnumber a server's GPUs."""
    parts = fabrics(discovery)
    servers = [host for host in discovery.hosts() if host.role is Role.SERVER]

    def named_planes(nodes: list[Node]) -> list[int]:
        names = (wire.a.port for node in nodes for wire in node.wires if discovery.to_host(wire))
        return [int(match[1]) for name in names if (match := _PLANE_IN_NAME.fullmatch(name))]

    links = commonest(len(server.gpu_wires) for server in servers) or 0
    if numbers := named_planes(servers):
        planes = max(numbers) + 1
    else:
        planes = 1 if links % _USUAL_GPUS or not links else links // _USUAL_GPUS
    if planes == 1 or planes not in PLANE_COUNTS or len(parts) % planes:
        return
    discovery.planes = planes
    discovery.notes.inferred.append(f"Each NIC is split across {planes} planes.")
    for number, part in enumerate(parts):
        named = commonest(named_planes(part))
        for switch in part:
            switch.plane = number * planes // len(parts) if named is None else named
            switch.facts["plane"] = switch.plane


def shape(discovery: Discovery) -> tuple[str, Facts]:
    """Return the wiring, and the `fabric` keys that growth, or a design without pins, goes by."""
    servers = [host for host in discovery.hosts() if host.role is Role.SERVER]
    part_of = {switch: number for number, part in enumerate(fabrics(discovery)) for switch in part}
    leaves_of = [[discovery.nodes[wire.b.device] for wire in s.gpu_wires] for s in servers]
    leaves = commonest(len(set(own)) for own in leaves_of) or 1
    links = commonest(map(len, leaves_of)) or 1
    spanned = commonest(len({part_of[leaf] for leaf in own}) for own in leaves_of) or 1
    fabric: Facts = {}
    if spanned > discovery.planes:
        wiring = "rail-only"
    elif leaves <= discovery.planes < min(links, len(part_of)):
        wiring = "tor"
    else:
        wiring = "rail-optimized"
    if (
        wiring == "rail-optimized"
        and leaves > discovery.planes
        and links > leaves
        and not links % leaves
    ):
        fabric["rails_per_leaf"] = links // leaves
    if (ratio := max(map(_oversubscription, discovery.switches()))) > 1:
        fabric["oversubscription"] = format_ratio(ratio)
    tiers = max(_height(discovery, switch) for switch in part_of)
    discovery.notes.inferred.append(
        f"The wiring is {wiring}, in {amount(tiers, 'tier')}"
        + (f"; the worst leaf is {format_ratio(ratio)} oversubscribed." if ratio > 1 else ".")
    )
    return wiring, fabric


def _oversubscription(switch: Node) -> Fraction:
    up_gbps = sum(w.speed_gbps or 0 for w in switch.wires if w.a.device == switch.name)
    down_gbps = sum(w.speed_gbps or 0 for w in switch.wires if w.b.device == switch.name)
    return Fraction(down_gbps, up_gbps) if up_gbps and _HEIGHTS[switch.role] == 1 else Fraction(1)


def naming(discovery: Discovery) -> Facts:
    """Return the intent's `naming`: patterns that carry on each role's series of names."""
    patterns = {}
    for role in (Role.SERVER, *_TIERS):
        names = (node.name for node in discovery.nodes.values() if node.role is role)
        matches = (re.fullmatch(r"(.*?)(\d{1,9})", name) for name in names)
        series = commonest((m[1], len(m[2]) if m[2][0] == "0" else 0) for m in matches if m)
        if series and series[0] and discovery.planes == 1:
            stem, padded_digits = series
            number = f"{{n:0{padded_digits}}}" if padded_digits else "{n}"
            patterns[role.value] = stem + number
    return patterns
