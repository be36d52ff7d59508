"""From the files' claims to one list of cables, naming each disagreement on the way."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from fabricgen.adopt import subnet
from fabricgen.adopt.discovery import DiscoveredLink, Discovery, Facts, Node, name_key, shown
from fabricgen.adopt.reported_links import LinkEnd, ReportedLink
from fabricgen.formats.lldp import mac_digits
from fabricgen.intent.identifiers import PORT_NAME_PATTERN
from fabricgen.intent.names import plain_name
from fabricgen.network.model import End
from fabricgen.phrases import amount, lowest_of

_MAC = re.compile(r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}", re.I)
_MANAGEMENT_PORT = re.compile(r"eth0|ma\D*\d.*|mgmt.*|console.*", re.I)
_SWITCH_PORT = re.compile(r"(?:ethernet|eth?)(\d+(?:/\d+)*)", re.I)
_LOOKS_LIKE_A_SWITCH = re.compile(r"(Ethernet|Et|swp|etp|(et|xe|ge)-)\d.*|Eth\d+/\d.*")


def lay_claims(discovery: Discovery, claims: list[ReportedLink]) -> None:
    """One wire for each claim that touches a known switch, in the devices' own spelling."""
    by_mac = {mac_digits(n.identity.mac): n for n in discovery.nodes.values() if n.identity.mac}

    def known(seen: LinkEnd) -> Node | None:
        macs = (by_mac.get(mac_digits(t)) for t in (seen.device, seen.chassis) if _MAC.fullmatch(t))
        return discovery.find(seen.device) or next(filter(None, macs), None)

    wires, outside, strangers = [], 0, dict[str, None]()
    for claim in claims:
        sides = [(known(seen), seen) for seen in (claim.near, claim.far)]
        switch_ports = [seen.port for node, seen in sides if node and not node.is_host]
        unknown = [s for n, s in sides if n is None and _LOOKS_LIKE_A_SWITCH.fullmatch(s.port)]
        if any(map(_MANAGEMENT_PORT.fullmatch, switch_ports)) or not (switch_ports or unknown):
            outside += 1
        elif unknown:
            strangers |= dict.fromkeys(seen.device or seen.chassis for seen in unknown)
        else:
            a, b = (_end(node or discovery.add(_host_name(seen)), seen) for node, seen in sides)
            facts = dict(claim.facts)
            for side, end in zip("ab", (a, b), strict=True):
                _take_rack(discovery.nodes[end.device], facts.pop(f"{side}_rack", ""), facts, side)
            speed_gbps, missing = facts.pop("speed_gbps", None), facts.pop("missing", False)
            wires.append(
                DiscoveredLink(a, b, claim.source, claim.observed, speed_gbps, facts, missing)
            )
    discovery.connect(wires)
    spelled = {seen.device for claim in claims for seen in (claim.near, claim.far)}
    odd = (n for n in spelled if re.search(r"[^A-Za-z0-9.-]", n) and not _MAC.fullmatch(n))
    hosts = (
        n
        for n in odd
        if (node := discovery.find(n) if plain_name(n) else None) is None or node.is_host
    )
    if renamed := list(hosts):
        discovery.notes.warnings.append(
            f"Names hold only letters, digits and hyphens, so {lowest_of(map(repr, renamed))} "
            "in the cabling cannot be kept as written."
        )
    if outside:
        discovery.notes.inferred.append(
            f"{amount(outside, 'link')} on management ports, or to no switch here, are left out."
        )
    if strangers:
        discovery.notes.warnings.append(
            f"There is no config for {lowest_of(strangers)}, whose ports are named like a "
            "switch's: left out, with those cables."
        )


def _host_name(seen: LinkEnd) -> str:
    is_named = plain_name(seen.device) and not _MAC.fullmatch(seen.device)
    return (
        seen.device if is_named else f"host-{mac_digits(seen.device or seen.chassis or seen.port)}"
    )


def _take_rack(node: Node, rack: str, facts: Facts, side: str) -> None:
    unit = facts.pop(f"{side}_unit", None)
    if rack:
        node.facts.setdefault("rack", rack)
        node.facts.setdefault("rack_unit", unit)


def _end(node: Node, seen: LinkEnd) -> End:
    """A host's port is left empty where only its MAC address is known."""
    texts = [text for text in (seen.port, seen.description) if text and not _MAC.fullmatch(text)]
    if node.is_host:
        usable = (t for t in texts if re.fullmatch(PORT_NAME_PATTERN, t) and len(t) <= 15)
        return End(node.name, next(usable, "").replace("/", "-"))
    return End(node.name, switch_port_name(node, texts[0]) if texts else "")


def switch_port_name(switch: Node, text: str) -> str:
    text = text.replace(" ", "")
    if alias := switch.identity.aliases.get(text.lower()):
        return alias
    if switch.os == subnet.OS and (match := subnet.SWITCH_PORT.fullmatch(text)):
        return f"P{int(match[1])}"
    return f"Ethernet{match[1]}" if (match := _SWITCH_PORT.fullmatch(text)) else text.lower()


def reconcile(discovery: Discovery, reporting: Collection[str]) -> None:
    """What a device has seen outranks what a list says; then addresses decide."""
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

    def is_same(one: DiscoveredLink, other: DiscoveredLink) -> bool:
        return any(
            all(x.device == y.device and (x == y or not (x.port and y.port)) for x, y in pairs)
            for pairs in (
                zip(one.ends, ends, strict=True) for ends in (other.ends, other.ends[::-1])
            )
        )

    # Those that name both ports come first, and take in those that do not.
    for wire in sorted(discovery.wires, key=lambda wire: not (wire.a.port and wire.b.port)):
        same = next((w for end in wire.ends for w in by_end[end] if is_same(w, wire)), None)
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
            for end in (end for end in wire.ends if end.port):
                by_end[end].append(wire)
        witnesses[same or wire] = witnesses.get(same or wire, 0) + wire.observed
    return witnesses


def _support(
    discovery: Discovery, wire: DiscoveredLink, witnesses: int
) -> tuple[bool, bool, int, bool, bool]:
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
        speaks = not peer.is_host or node.os == subnet.OS or any(w.observed for w in peer.wires)
        if not node.is_host and name_key(node.name) in reporting and speaks:
            return True
    return False


def claims_in_configs(discovery: Discovery) -> Iterator[ReportedLink]:
    """SONiC lists its planned neighbours, which is all there is without a cable list."""
    for switch in discovery.switches():
        for port, row in switch.identity.tables.get("DEVICE_NEIGHBOR", {}).items():
            far = LinkEnd(str(row.get("name", "")), str(row.get("port", "")))
            yield ReportedLink(
                LinkEnd(switch.name, port), far, f"the DEVICE_NEIGHBOR of {switch.name}"
            )


def find_missing(discovery: Discovery) -> None:
    """Ports that are set up for a link, and have no cable."""
    cabled = {end for wire in discovery.wires for end in wire.ends}
    idle = {
        End(switch.name, name): port
        for switch in discovery.switches()
        for name, port in (switch.router.interfaces if switch.router else {}).items()
        if port.up and not port.vlan and End(switch.name, name) not in cabled
        if port.addresses or name in _unnumbered_peers(switch)
        if not switch.router or not switch.router.scheduled or name in switch.identity.descriptions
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


def _unnumbered_peers(switch: Node) -> set[str | None]:
    instances = switch.router.bgp.values() if switch.router else ()
    return {neighbor.interface for bgp in instances for neighbor in bgp.neighbors}


def _described_end(discovery: Discovery, end: End, idle: Collection[End]) -> End | None:
    switch = discovery.nodes[end.device]
    words = [word for word in _words(switch, end.port) if word]
    for index, word in enumerate(words):
        if (peer := discovery.find(word)) is None or peer is switch:
            continue
        if not peer.is_host:
            ends = (End(peer.name, switch_port_name(peer, text)) for text in words[index + 1 :])
            return next((far for far in ends if far in idle), None)
        # The NIC that the description names, if other servers have one of that name.
        nics = {port.lower(): port for host in discovery.hosts() for port in host.port_names()}
        return next(
            (End(peer.name, nics[text]) for text in words[index + 1 :] if text in nics), None
        )
    return None
