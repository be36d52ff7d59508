"""A device name for each node of a dump, whose own descriptions may be missing or shared."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fabricgen.adopt.discovery import Discovery, name_key
from fabricgen.formats.ibnetdiscover import IbNode
from fabricgen.intent.names import plain_name
from fabricgen.phrases import amount, lowest_of
from fabricgen.topology.model import Role

NAMELESS_HOST = re.compile(r"hca-[0-9a-f]+")
_FACTORY_DESCRIPTION = re.compile(
    r"(Mellanox|NVIDIA) Tech|^MT\d+ |^ConnectX"
    r"|^(Mellanox|NVIDIA|QLogic|InfiniPath|Quantum(-\d)?) (?!HCA-|\w+_\d)"
    r"|^[SHR]-[0-9a-f]{16}$|^(HCA-\d+|(mlx\d_|mthca|qib)\d+)$",
    re.IGNORECASE,
)
_LABEL = re.compile(r"[\w-]{1,15}")


@dataclass(frozen=True, slots=True)
class NodeName:
    """The device that a node is, or is a part of."""

    device: str
    label: str = ""
    """Which of its host's adapters it is, such as `mlx5_0` or `HCA-1`."""
    is_made_up: bool = False


def name_nodes(
    discovery: Discovery, nodes: Mapping[str, IbNode], name_map: Mapping[int, str]
) -> dict[str, NodeName]:
    """Return each node's name by its id. `name_map` holds the site's own names, by GUID."""
    stated = {each.guid: each.name for each in discovery.stated_devices.values() if each.guid}
    ports = {each.guid: each for each in discovery.stated_ports.values() if each.guid}
    described = {id: _as_described(node, nodes, name_map) for id, node in nodes.items()}
    switches = _switch_names([node for node in described.values() if node.is_switch])
    adapters = _adapter_names([node for node in described.values() if not node.is_switch])
    switch_keys = {name_key(name.device) for name in switches.values()}
    names = {}
    for id, node in nodes.items():
        name = switches.get(id) or adapters.get(id)
        guids = (link.port_guid or 0 for link in node.links.values())
        if record := next(filter(None, map(ports.get, guids)), None):
            name = NodeName(record.device, record.port)
        elif node.guid in stated:
            name = NodeName(stated[node.guid], name.label if name else "")
        elif name is None or (not node.is_switch and name_key(name.device) in switch_keys):
            name = _made_up(node)
        elif name.device.lower() in set(Role):  # An intent keeps these words for roles.
            name = replace(name, device=f"{name.device}-1")
        names[id] = name
    return names


def note_made_up_names(discovery: Discovery, names: Mapping[str, NodeName]) -> None:
    """Tell the user which devices have no name of their own."""
    if nameless := {name.device for name in names.values() if name.is_made_up}:
        discovery.notes.assumed.append(
            f"{amount(len(nameless), 'node')} ({lowest_of(nameless)}): named after their GUIDs, "
            "for having no name of their own. Each such adapter counts as a host. A CSV of "
            "name,guid names switches, and one of device,port,guid gives adapters their hosts."
        )


def _as_described(node: IbNode, nodes: Mapping[str, IbNode], name_map: Mapping[int, str]) -> IbNode:
    """The node with the best description that any file has for it."""
    if node.guid and node.guid in name_map:
        return replace(node, description=name_map[node.guid])
    for link in node.links.values():
        back = nodes[link.peer].links.get(link.peer_port) if link.peer in nodes else None
        if back and back.peer_name and not node.is_switch and _is_from_the_factory(node):
            return replace(node, description=back.peer_name)
    return node


def _is_from_the_factory(node: IbNode) -> bool:
    return not plain_name(node.own_name) or bool(_FACTORY_DESCRIPTION.search(node.own_name))


def _switch_names(switches: list[IbNode]) -> dict[str, NodeName]:
    """The chips of a director share its name, so each gets its slot too, as in `big1-L03`."""
    names: dict[str, NodeName] = {}
    waiting = [node for node in switches if not _is_from_the_factory(node)]
    for depth in range(3):
        spelled = {node.id: _with_chip(node, depth) for node in waiting}
        uses = Counter(name.lower() for name in (*spelled.values(), *_devices(names)))
        names |= {id: NodeName(name) for id, name in spelled.items() if uses[name.lower()] == 1}
        waiting = [node for node in waiting if node.id not in names]
    return names


def _devices(names: Mapping[str, NodeName]) -> list[str]:
    return [name.device for name in names.values()]


def _with_chip(switch: IbNode, depth: int) -> str:
    parts = switch.chip.split("/")[:depth]
    return plain_name("-".join((plain_name(switch.own_name), *parts)))


def _adapter_names(adapters: list[IbNode]) -> dict[str, NodeName]:
    """Hosts that were cloned from one image can share a description, which then says nothing."""
    uses = Counter(node.description for node in adapters)
    names = {}
    for node in adapters:
        host, label, *_ = (*node.own_name.split(), "", "")
        is_shared = uses[node.description] > 1 and (label or name_key(host) == "localhost")
        if plain_name(host) and not is_shared and not _is_from_the_factory(node):
            names[node.id] = NodeName(plain_name(host), label if _LABEL.fullmatch(label) else "")
    return names


def _made_up(node: IbNode) -> NodeName:
    if node.is_switch:
        return NodeName(f"switch-{node.guid or node.line:x}", is_made_up=True)
    # The two ports of a newer card are two nodes, which share the card's system GUID.
    number = node.system_guid or node.guid or node.line
    return NodeName(f"{'router' if node.is_router else 'hca'}-{number:x}", is_made_up=True)
