"""The switches and the links in the output of `ibnetdiscover`."""

import re
from collections import Counter

from fabricgen.adopt.discovery import Discovery, Facts, LinkEnd, Node, ReportedLink
from fabricgen.adopt.saved import InputFile
from fabricgen.formats.ibnetdiscover import IbNode, parse_ibnetdiscover
from fabricgen.intent.names import plain_name
from fabricgen.phrases import amount
from fabricgen.platforms.infiniband.profile import PROFILE
from fabricgen.topology.cabling.guids import announced_name

_FACTORY_DESCRIPTION = re.compile(
    r"Mellanox|NVIDIA Tech|ConnectX|Quantum|^[SH]-[0-9a-f]{16}$", re.IGNORECASE
)


def read_links(discovery: Discovery, saved: InputFile) -> list[ReportedLink]:
    """Add the dump's switches, and return each link as each switch sees it."""
    nodes = parse_ibnetdiscover(saved.text, str(saved.location))
    # SHARP's reduction engines show as adapters on each switch's last port.
    nodes = {id: node for id, node in nodes.items() if "Aggregation Node" not in node.description}
    names = _names(discovery, nodes)
    links = []
    for node in nodes.values():
        if not node.is_switch:
            continue
        switch = discovery.add(names[node.id], PROFILE.name)
        switch.facts["guid"] = node.guid and f"{node.guid:#018x}"
        switch.identity.hardware = f"{node.port_count} ports"
        for number, link in node.links.items():
            if (far := nodes.get(link.peer)) is None:
                continue
            facts: Facts = {"speed_gbps": round(link.speed_gbps)} if link.speed_gbps else {}
            if not far.is_switch:
                facts |= _adapter_facts(far, link.peer_port)
            near_end = LinkEnd(switch.name, f"P{number}")
            far_end = LinkEnd(names[far.id], f"P{link.peer_port}" if far.is_switch else "")
            source = f"{saved.path}:{node.line}"
            links.append(ReportedLink(near_end, far_end, source, observed=True, facts=facts))
    return links


def port_count(switch: Node) -> int:
    """Return the number of ports that a dump gave for the switch, or 0 if it is in no dump."""
    return int(switch.identity.hardware.partition(" ")[0] or 0)


def _adapter_facts(adapter: IbNode, port: int) -> Facts:
    link = adapter.links.get(port)
    _, label = announced_name(adapter)
    return {
        "nic_guid": link and link.port_guid and f"{link.port_guid:#018x}",
        "nic_label": label if re.fullmatch(r"[\w-]{1,15}", label) else None,
    }


def _names(discovery: Discovery, nodes: dict[str, IbNode]) -> dict[str, str]:
    """A node that has kept its factory description, or shares one, is named after its GUID."""
    uses = Counter(node.description for node in nodes.values())
    stated = {each.guid: each.name for each in discovery.stated_devices.values() if each.guid}
    names, nameless = {}, []
    for node in nodes.values():
        words = node.own_name
        name = plain_name(words if node.is_switch else words.partition(" ")[0])
        is_shared = uses[node.description] > 1 and (node.is_switch or " " in words)
        if node.guid and node.guid in stated:
            name = stated[node.guid]
        elif not name or is_shared or _FACTORY_DESCRIPTION.search(words):
            name = f"{'switch' if node.is_switch else 'hca'}-{node.guid or node.line:x}"
            nameless.append(node)
        names[node.id] = name
    if nameless:
        discovery.notes.assumed.append(
            f"{amount(len(nameless), 'node')} in the dump have no name of their own and are named "
            "after their GUIDs; each such adapter counts as a host. A CSV of name,guid names them."
        )
    return names
