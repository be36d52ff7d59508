"""The switches and the links in the output of `ibnetdiscover`."""

import re
from collections import defaultdict
from collections.abc import Mapping

from fabricgen.adopt.discovery import Discovery, Facts, LinkEnd, ReportedLink
from fabricgen.adopt.saved import InputFile
from fabricgen.formats.ibnetdiscover import IbLink, IbNode, parse_ibnetdiscover, parse_node_name_map
from fabricgen.phrases import amount, lowest_of
from fabricgen.platforms.infiniband.importer import hardware
from fabricgen.platforms.infiniband.importer.labels import in_one_style
from fabricgen.platforms.infiniband.importer.names import NodeName, name_nodes, note_made_up_names
from fabricgen.platforms.infiniband.profile import PROFILE
from fabricgen.topology.cabling.brownfield import components

_SLOT = re.compile(r"([LS])\d+/.*")


def read_links(discovery: Discovery, saved: InputFile, name_map: str) -> list[ReportedLink]:
    """Add the dump's switches, and return each link as each switch sees it.

    `name_map` is the text of the folder's node name map, if it has one.
    """
    nodes = parse_ibnetdiscover(saved.text, str(saved.location))
    # SHARP's reduction engines show as adapters on each switch's last port.
    nodes = {id: node for id, node in nodes.items() if "Aggregation Node" not in node.description}
    names = name_nodes(discovery, nodes, parse_node_name_map(name_map))
    names = in_one_style(discovery, nodes, names)
    note_made_up_names(discovery, names)
    _note_directors(discovery, nodes)
    _warn_if_partial(discovery, saved, nodes, names)
    discovery.saved_as.setdefault("cabling.csv", str(saved.path))  # For findings about cables
    links = []
    for node in nodes.values():
        if not node.is_switch:
            continue
        switch = discovery.add(names[node.id].device, PROFILE.name)
        switch.facts["guid"] = node.guid and f"{node.guid:#018x}"
        if slot := _SLOT.fullmatch(node.chip):
            switch.facts["module"] = (node.own_name, slot[1])
        switch.identity.hardware = hardware.switch_kind(node)
        for number, link in node.links.items():
            if (far := nodes.get(link.peer)) is None:
                continue
            facts = _link_facts(link, far, names[far.id])
            near_end = LinkEnd(switch.name, f"P{number}")
            far_end = LinkEnd(names[far.id].device, f"P{link.peer_port}" if far.is_switch else "")
            source = f"{saved.path}:{node.line}"
            links.append(ReportedLink(near_end, far_end, source, observed=True, facts=facts))
    return links


def _link_facts(link: IbLink, far: IbNode, name: NodeName) -> Facts:
    facts: Facts = {}
    if link.rate:
        facts |= {"speed_gbps": link.rate.speed_gbps, "infiniband_rate": str(link.rate)}
    if far.is_switch:
        return facts
    back = far.links.get(link.peer_port)
    return facts | {
        "nic_guid": back and back.port_guid and f"{back.port_guid:#018x}",
        "nic_label": name.label or None,
        "nic_device_id": far.device_id,
        # An older card is one node with two ports, which share its PCIe link.
        "is_second_port": link.peer_port > min(far.links, default=link.peer_port),
    }


def _note_directors(discovery: Discovery, nodes: Mapping[str, IbNode]) -> None:
    chips = defaultdict(list)
    for node in nodes.values():
        if node.is_switch and _SLOT.fullmatch(node.chip):
            chips[node.own_name].append(node)
    for name, members in chips.items():
        discovery.notes.inferred.append(
            f"{name} is a director: its {amount(len(members), 'chip')} count as switches, and the "
            "links inside it as cables."
        )


def _warn_if_partial(
    discovery: Discovery,
    saved: InputFile,
    nodes: Mapping[str, IbNode],
    names: Mapping[str, NodeName],
) -> None:
    """ibnetdiscover finds each switch by way of another, so a whole dump is all of one piece."""
    switches = [id for id, node in nodes.items() if node.is_switch]
    parts = components(
        switches, ((id, k.peer) for id in switches for k in nodes[id].links.values())
    )
    if len(parts) > 1:
        parts.remove(max(parts, key=len))
        apart = lowest_of(names[id].device for part in parts for id in part)
        discovery.notes.warnings.append(
            f"{saved.path} is a part of a dump, or holds several: no link in it joins {apart} to "
            "the other switches."
        )
