"""From the reported links to one list of cables, with a warning for each disagreement."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from fabricgen.adopt.discovery import (
    DiscoveredLink,
    Discovery,
    LinkEnd,
    Node,
    ReportedLink,
    name_key,
    shown,
)
from fabricgen.adopt.importer import importer_of
from fabricgen.adopt.other_networks import SWITCH_MANAGEMENT_PORT
from fabricgen.deploy.observers import observer_of, switch_port_name
from fabricgen.formats.lldp import is_mac, mac_digits
from fabricgen.intent.identifiers import PORT_NAME_PATTERN
from fabricgen.intent.names import plain_name
from fabricgen.network.model import End, Interface
from fabricgen.phrases import amount, lowest_of

# For a device without a config, whose OS is not known
_LOOKS_LIKE_A_SWITCH = re.compile(r"(Ethernet|Et|swp|etp|(et|xe|ge)-)\d.*|Eth\d+/\d.*")


def is_named_like_a_switch_port(port: str) -> bool:
    """Return whether some switch OS names its ports so."""
    return _LOOKS_LIKE_A_SWITCH.fullmatch(port) is not None


def add_wires(discovery: Discovery, links: list[ReportedLink]) -> None:
    """Add a wire for each reported link of a known switch, in the devices' own spelling."""
    by_mac = {mac_digits(n.identity.mac): n for n in discovery.nodes.values() if n.identity.mac}

    def known(end: LinkEnd) -> Node | None:
        macs = (mac_digits(text) for text in (end.device, end.chassis) if is_mac(text))
        return discovery.find(end.device) or next(filter(None, map(by_mac.get, macs)), None)

    wires: list[DiscoveredLink] = []
    strangers: dict[str, None] = {}
    outside = 0
    for link in links:
        sides = [(known(end), end) for end in (link.near, link.far)]
        switch_ports = [end.port for node, end in sides if node and not node.is_host]
        unknown_switches = [
            end for node, end in sides if node is None and _LOOKS_LIKE_A_SWITCH.fullmatch(end.port)
        ]
        is_management = any(map(SWITCH_MANAGEMENT_PORT.fullmatch, switch_ports))
        if is_management or not (switch_ports or unknown_switches):
            outside += 1
        elif unknown_switches:
            strangers |= dict.fromkeys(end.device or end.chassis for end in unknown_switches)
        else:
            a, b = (_end(node or discovery.add(_host_name(end)), end) for node, end in sides)
            wires.append(_wire(discovery, link, a, b))
    discovery.connect(wires)

    _warn_of_renamed_hosts(discovery, links)
    if outside:
        discovery.notes.inferred.append(
            f"{amount(outside, 'link')} on management ports, or to no switch here, are left out."
        )
    if strangers:
        discovery.notes.warnings.append(
            f"There is no config for {lowest_of(strangers)}, whose ports are named like a "
            "switch's: left out, with those cables."
        )


def _wire(discovery: Discovery, link: ReportedLink, a: End, b: End) -> DiscoveredLink:
    """Make the wire. What the link says of its ends' racks goes to their nodes."""
    facts = dict(link.facts)
    for side, end in (("a", a), ("b", b)):
        rack, unit = facts.pop(f"{side}_rack", ""), facts.pop(f"{side}_unit", None)
        if rack:
            discovery.nodes[end.device].facts.setdefault("rack", rack)
            discovery.nodes[end.device].facts.setdefault("rack_unit", unit)
    speed_gbps, missing = facts.pop("speed_gbps", None), facts.pop("missing", False)
    return DiscoveredLink(
        a, b, link.source, link.observed, speed_gbps=speed_gbps, facts=facts, missing=missing
    )


def _warn_of_renamed_hosts(discovery: Discovery, links: list[ReportedLink]) -> None:
    renamed = []
    for name in {end.device for link in links for end in (link.near, link.far)}:
        if is_mac(name) or not re.search(r"[^A-Za-z0-9.-]", name):
            continue
        node = discovery.find(name)
        if node is None or node.is_host:
            renamed.append(name)
    if renamed:
        discovery.notes.warnings.append(
            f"Names hold only letters, digits and hyphens, so {lowest_of(map(repr, renamed))} "
            "in the cabling cannot be kept as written."
        )


def _host_name(seen: LinkEnd) -> str:
    is_named = plain_name(seen.device) and not is_mac(seen.device)
    return (
        seen.device if is_named else f"host-{mac_digits(seen.device or seen.chassis or seen.port)}"
    )


def _end(node: Node, seen: LinkEnd) -> End:
    """A host's port is left empty where only its MAC address is known."""
    texts = [text for text in (seen.port, seen.description) if text and not is_mac(text)]
    if node.is_host:
        usable = (t for t in texts if re.fullmatch(PORT_NAME_PATTERN, t) and len(t) <= 15)
        return End(node.name, next(usable, "").replace("/", "-"))
    if seen.in_lab:
        return _switch_end(node, observer_of(node.os).port_of_lab(seen.port))
    return _switch_end(node, texts[0]) if texts else End(node.name, "")


def _switch_end(switch: Node, port: str) -> End:
    return End(switch.name, switch_port_name(switch.os, port, switch.identity.aliases))


def reconcile(discovery: Discovery, reporting: Collection[str]) -> None:
    """Keep one wire on each port, and mark as missing those that LLDP should have seen.

    What a device has seen outranks what a list says, and then addresses decide. `reporting` holds
    the `name_key` of each device that has listed its neighbours.
    """
    merged = _merged(discovery)
    taken: dict[End, DiscoveredLink] = {}
    for wire in sorted(
        merged, key=lambda wire: _support(discovery, wire, merged[wire]), reverse=True
    ):
        if wire.a.device == wire.b.device:
            discovery.notes.warnings.append(f"{wire} ({wire.source}) is a loop, so it is left out.")
        elif rival := next((taken[end] for end in wire.ends if end in taken), None):
            discovery.notes.warnings.append(
                f"The ends disagree: {wire.source} has {wire}, but {rival.source} has {rival}, "
                "which is taken."
            )
        else:
            taken |= {end: wire for end in wire.ends if end.port}
    kept = set(taken.values())
    discovery.connect(wire for wire in merged if wire in kept)
    for wire in discovery.wires:
        if not wire.observed and not wire.missing and _is_silent(discovery, wire, reporting):
            wire.missing = True
            discovery.notes.warnings.append(
                f"{wire} is in {wire.source}, but no neighbour is seen there: taken as missing."
            )
    for node in discovery.hosts():
        if not node.wires:
            discovery.remove(node)


def _merged(discovery: Discovery) -> dict[DiscoveredLink, int]:
    """Each distinct wire, with the number of devices that saw it."""
    by_end: dict[End, list[DiscoveredLink]] = defaultdict(list)
    witnesses: dict[DiscoveredLink, int] = {}

    # Those that name both ports come first, and take in those that do not.
    for wire in sorted(discovery.wires, key=lambda wire: not (wire.a.port and wire.b.port)):
        same = next((w for end in wire.ends for w in by_end[end] if _is_same(w, wire)), None)
        if same:
            same.facts = wire.facts | same.facts
            same.speed_gbps = same.speed_gbps or wire.speed_gbps
            same.observed |= wire.observed
            same.missing &= not wire.observed
        elif any(not end.port and not discovery.nodes[end.device].is_host for end in wire.ends):
            discovery.notes.warnings.append(
                f"{wire} ({wire.source}) lacks a port, so it is left out."
            )
            continue
        else:
            for end in wire.ends:
                if end.port:
                    by_end[end].append(wire)
            witnesses[wire] = 0
        if wire.observed:
            witnesses[same or wire] += 1
    return witnesses


def _is_same(one: DiscoveredLink, other: DiscoveredLink) -> bool:
    def agree(x: End, y: End) -> bool:
        """An end without a port may be any port of its device."""
        return x.device == y.device and (x.port == y.port or not x.port or not y.port)

    straight = agree(one.a, other.a) and agree(one.b, other.b)
    return straight or (agree(one.a, other.b) and agree(one.b, other.a))


def _support(
    discovery: Discovery, wire: DiscoveredLink, witnesses: int
) -> tuple[bool, bool, int, bool, bool]:
    """Rank a wire among those that want the same port. The highest is kept."""
    a, b = (discovery.interface(end) for end in wire.ends)
    paired = bool(a and b and {p.network for p in a.addresses} & {p.network for p in b.addresses})
    described = any(
        name_key(far.device) in _words(discovery.nodes[near.device], near.port)
        for near, far in (wire.ends, wire.ends[::-1])
    )
    # A NIC's firmware speaks LLDP too, under no name.
    is_named = not any(end.device.startswith("host-") and not end.port for end in wire.ends)
    return not wire.missing, is_named, witnesses, paired, described


def _words(switch: Node, port: str) -> list[str]:
    return re.split(r"[^\w./-]+|_", switch.identity.descriptions.get(port, "").lower())


def _is_silent(discovery: Discovery, wire: DiscoveredLink, reporting: Collection[str]) -> bool:
    """A port that is shut sees nobody, and many servers run no LLDP agent."""
    if any((port := discovery.interface(end)) and not port.up for end in wire.ends):
        return False
    for near, far in (wire.ends, wire.ends[::-1]):
        node, peer = discovery.nodes[near.device], discovery.nodes[far.device]
        speaks = not peer.is_host or node.is_subnet_managed or any(w.observed for w in peer.wires)
        if not node.is_host and name_key(node.name) in reporting and speaks:
            return True
    return False


def links_in_configs(discovery: Discovery) -> list[ReportedLink]:
    """Return the neighbours that the configs plan, for a folder that has no other cabling."""
    links, tables = [], set()
    for switch in discovery.switches():
        table = importer_of(switch.os).neighbor_table
        for port, far in switch.identity.planned_neighbors.items():
            source = f"the {table} of {switch.name}"
            links.append(ReportedLink(LinkEnd(switch.name, port), LinkEnd(*far), source))
            tables.add(table)
    if links:
        discovery.notes.assumed.append(
            "There is no cable list and no LLDP output: the cables are taken to be as the "
            f"configs' {' and '.join(sorted(tables))} tables plan them."
        )
    return links


def _ports_set_up_for_a_link(switch: Node) -> Iterator[tuple[End, Interface]]:
    if switch.router is None:
        return
    neighbors = (neighbor for bgp in switch.router.bgp.values() for neighbor in bgp.neighbors)
    unnumbered = {neighbor.interface for neighbor in neighbors}
    for name, port in switch.router.interfaces.items():
        is_routed = not port.vlan and (port.addresses or name in unnumbered)
        # A cluster's router has the ports of all its boxes, but a box only its own descriptions.
        is_own = not switch.router.scheduled or name in switch.identity.descriptions
        if port.up and is_routed and is_own:
            yield End(switch.name, name), port


def find_missing(discovery: Discovery) -> None:
    """Add a `missing` wire for each port that is set up for a link and has no cable.

    A port whose far end neither its subnet nor its description shows only gets a warning.
    """
    cabled = {end for wire in discovery.wires for end in wire.ends}
    idle = {
        end: port
        for switch in discovery.switches()
        for end, port in _ports_set_up_for_a_link(switch)
        if end not in cabled
    }
    by_subnet = defaultdict(list)
    for end, port in idle.items():
        by_subnet[port.addresses[0].network if port.addresses else end].append(end)
    missing, unexplained = [], []
    for ends in by_subnet.values():
        far = ends[1] if len(ends) == 2 else _described_end(discovery, ends[0], idle)
        if cabled.issuperset(ends):
            continue
        if far is None or far in cabled or far.device == ends[0].device:
            unexplained += ends
            continue
        cabled |= {ends[0], far}
        missing.append(DiscoveredLink(ends[0], far, "the configs", missing=True))
        discovery.notes.warnings.append(f"{missing[-1]} is configured, but has no cable.")
    discovery.connect([*discovery.wires, *missing])
    if ports := [shown(end) for end in unexplained if end not in cabled]:
        discovery.notes.warnings.append(
            f"No cable is known on {lowest_of(ports)}, though set up for one: left out of the plan."
        )


def _described_end(discovery: Discovery, end: End, idle: Collection[End]) -> End | None:
    switch = discovery.nodes[end.device]
    words = [word for word in _words(switch, end.port) if word]
    for index, word in enumerate(words):
        if (peer := discovery.find(word)) is None or peer is switch:
            continue
        if not peer.is_host:
            ends = (_switch_end(peer, text) for text in words[index + 1 :])
            return next((far for far in ends if far in idle), None)
        # The NIC that the description names, if other servers have one of that name.
        nics = {port.lower(): port for host in discovery.hosts() for port in host.port_names()}
        return next(
            (End(peer.name, nics[text]) for text in words[index + 1 :] if text in nics), None
        )
    return None
