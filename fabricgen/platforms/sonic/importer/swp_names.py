"""SONiC's ports behind the names swp1, swp2 and so on, which PTM and NVIDIA Air give any switch.

On hardware, swp7 is the seventh port. A virtual switch has one NIC for each cable, and numbers only
those, so the name does not give the port. There, the two ports that share a subnet are taken for
the only cable between two switches, and the other names get the remaining ports in order.
"""

import re
from collections import defaultdict
from contextlib import suppress

from fabricgen.adopt.discovery import Discovery, Node, ReportedLink
from fabricgen.ip import Prefix
from fabricgen.ordering import natural_key
from fabricgen.phrases import lowest_of
from fabricgen.platforms.sonic.importer.identity import SonicIdentity, tables_of
from fabricgen.platforms.sonic.syntax import metadata

_NAME = re.compile(r"swp[1-9][0-9]{0,2}")
_FarEnds = dict[str, Node | None]
"""By a port's name in the cabling, the SONiC switch at its far end, if one is."""


def place_swp_names(discovery: Discovery, links: list[ReportedLink]) -> None:
    """Make each such name in the cabling an alias of a port, and note that as an assumption."""
    cabled: dict[Node, _FarEnds] = defaultdict(dict)
    for link in links:
        for near, far in ((link.near, link.far), (link.far, link.near)):
            switch = _sonic_switch(discovery, near.device)
            if switch and _NAME.fullmatch(near.port) and near.port not in switch.identity.aliases:
                cabled[switch][near.port] = _sonic_switch(discovery, far.device)
    by_rule: dict[str, list[str]] = defaultdict(list)
    for switch, far_ends in cabled.items():
        ports = sorted(tables_of(switch).get("PORT", {}), key=natural_key)
        if "kvm" in str(metadata(tables_of(switch)).get("platform")):
            placed = _on_a_virtual_switch(switch, ports, far_ends)
            _leave_out(discovery, links, switch, far_ends.keys() - placed.keys())
            by_rule["found by their subnets, or else by their order"].append(switch.name)
        else:
            placed = {f"swp{number}": port for number, port in enumerate(ports, 1)}
            by_rule["taken as the port in that place of the PORT table"].append(switch.name)
        switch.identity.aliases = placed | switch.identity.aliases
    discovery.notes.assumed += [
        f"{lowest_of(names)}: the cabling has names like swp1, whose ports are {rule}."
        for rule, names in by_rule.items()
    ]


def _sonic_switch(discovery: Discovery, name: str) -> Node | None:
    node = discovery.find(name)
    return node if node and isinstance(node.identity, SonicIdentity) else None


def _ports_by_subnet(switch: Node) -> dict[Prefix, str]:
    ports = {}
    for key in tables_of(switch).get("INTERFACE", {}):
        port, _, address = key.partition("|")
        with suppress(ValueError):  # The bare key, or IPv6
            ports[Prefix.parse(address).network] = port
    return ports


def _on_a_virtual_switch(switch: Node, ports: list[str], far_ends: _FarEnds) -> dict[str, str]:
    own, placed = _ports_by_subnet(switch), {}
    for name, far in far_ends.items():
        if far and list(far_ends.values()).count(far) == 1:
            shared = own.keys() & _ports_by_subnet(far).keys()
            if len(shared) == 1:
                placed[name] = own[shared.pop()]
    names = sorted(far_ends.keys() - placed.keys(), key=natural_key)
    free = [port for port in ports if port not in placed.values()]
    return placed | dict(zip(names, free, strict=False))


def _leave_out(
    discovery: Discovery, links: list[ReportedLink], switch: Node, names: set[str]
) -> None:
    """A virtual switch does not use the NICs for which its PORT table has no port."""

    def is_unused(link: ReportedLink) -> bool:
        ends = (link.near, link.far)
        return any(end.port in names and discovery.find(end.device) is switch for end in ends)

    if names:
        links[:] = [link for link in links if not is_unused(link)]
        discovery.notes.warnings.append(
            f"{switch.name} has no port left for {lowest_of(names)}: left out, with the cable."
        )
