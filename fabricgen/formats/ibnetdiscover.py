"""Read the output of `ibnetdiscover`: every node of an InfiniBand subnet, and its links.

It has two forms. The usual one has a block for each node, and `-p` prints a line for each port.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from fabricgen.errors import InputError, Problem
from fabricgen.formats.ibrate import IbRate
from fabricgen.formats.text import read_text

_ID = re.compile(r"(devid|sysimgguid|(?:switch|ca|rt)guid)=0x([0-9a-f]{1,16})\b", re.IGNORECASE)
_NODE = re.compile(r'(Switch|Ca|Hca|Rt)\s+(\d{1,4})\s+"([^"]+)"(?:\s*#[^"]*"(.*)")?', re.IGNORECASE)
_PORT = r"\[(\d{1,4})\](?:\[ext \d+\])?\s*(?:\(([0-9a-f]{1,16})\))?"
_LINK = re.compile(rf'{_PORT}\s*"([^"]+)"\s*{_PORT}(.*)', re.IGNORECASE)
_RATE = re.compile(r"\b\d{1,2}x[A-Z]DR(?:10)?\b")
_DUMP_MARK = re.compile(r'^[ \t]*(Switch|Ca|Hca)[ \t]+\d+[ \t]+"', re.MULTILINE)

# In the output of -p, an end is its kind, LID, port number and GUID.
_END = r"(SW|CA|RT)[ \t]+\d{1,5}[ \t]+(\d{1,3})[ \t]+0x([0-9a-fA-F]{16})"
_PORT_LINE = re.compile(
    rf"{_END}\s+(\S+)\s+(\S+)\s+(?:-\s+{_END}\s+\( '(.*?)' - '(.*)' \)|'(.*)')",
)
_REPORT_MARK = re.compile(rf"^[ \t]*{_END}[ \t]", re.MULTILINE)
_CUT_PORT_LINE = re.compile(r"(SW|CA|RT)(\s+\d|$)")
_MANAGED_SWITCH = re.compile(r"MF\d+;([^:]+):[^/]*/?(.*)")
_MAPPED_NAME = re.compile(r'^[ \t]*0x([0-9a-fA-F]{1,16})[ \t]+"([^"\n]*)"', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class IbLink:
    """A cable, as the node at one end sees it."""

    peer: str
    """The `id` of the node at the far end."""
    peer_port: int
    port_guid: int | None
    """Of the near end, on an HCA."""
    rate: IbRate | None
    """The lower of what its two ends report."""
    peer_name: str = ""
    """What the line calls the far end. `--node-name-map` renames adapters only here."""

    @property
    def speed_gbps(self) -> int | None:
        """The speed that its rate is sold as."""
        return self.rate.speed_gbps if self.rate else None


@dataclass(slots=True)
class IbNode:
    """A switch, an adapter or a router of the subnet."""

    id: str
    is_switch: bool
    guid: int | None
    description: str
    """What the node calls itself, such as `gpu001 mlx5_0`."""
    port_count: int
    """0 where only some of the lines of `-p` were saved."""
    line: int
    links: dict[int, IbLink] = field(default_factory=dict)
    """By port number, from 1."""
    is_router: bool = False
    device_id: int = 0
    """Its chip's PCI device id, or 0 if the dump does not give it."""
    system_guid: int = 0
    """The chips of one chassis share it, as do the functions of one adapter."""

    @property
    def own_name(self) -> str:
        """Its description, less what a managed switch puts around its name: `MF0;name:model/U1`."""
        match = _MANAGED_SWITCH.fullmatch(self.description)
        return match[1] if match else self.description

    @property
    def chip(self) -> str:
        """Its place in a managed switch: `L03/U1` is the first chip of a director's third leaf."""
        match = _MANAGED_SWITCH.fullmatch(self.description)
        return match[2] if match else ""


def looks_like_ibnetdiscover(text: str) -> bool:
    """Return whether the text has a node or a port in one of the two forms."""
    return bool(_DUMP_MARK.search(text) or _REPORT_MARK.search(text))


def read_ibnetdiscover(path: Path) -> dict[str, IbNode]:
    """Read a saved dump, and return its nodes by id."""
    return parse_ibnetdiscover(read_text(path), str(path))


def parse_ibnetdiscover(text: str, file: str) -> dict[str, IbNode]:
    """Return a dump's nodes by id. Also reads ibsim's net files, which share the syntax."""
    is_report = _REPORT_MARK.search(text) and not _DUMP_MARK.search(text)
    nodes = _read_ports(text, file) if is_report else _read_blocks(text, file)
    _take_lower_rates(nodes)
    return nodes


def parse_node_name_map(text: str) -> dict[int, str]:
    """Return the names by node GUID in a file for the option `--node-name-map`."""
    return {int(guid, 16): name.strip() for guid, name in _MAPPED_NAME.findall(text)}


def _read_blocks(text: str, file: str) -> dict[str, IbNode]:
    nodes: dict[str, IbNode] = {}
    ids: dict[str, int] = {}
    node = None
    problems = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.strip()
        if match := _ID.match(line):
            key = match[1].lower()
            ids[key if key in ("devid", "sysimgguid") else "guid"] = int(match[2], 16)
        elif match := _NODE.match(line):
            node, ids = _node(match, ids, number), {}
            nodes[node.id] = node
        elif node and (match := _LINK.match(line)):
            node.links[int(match[1])] = _link(match)
        elif re.match(r"\[\d", line):
            problems.append(Problem("this is not a whole link line", "dump it again", file, number))
    if not nodes:
        cause = "this is not the output of ibnetdiscover: it has no Switch or Ca line"
        raise InputError(Problem(cause, "run `ibnetdiscover` with no options", file))
    if problems := problems or _undefined_peers(nodes, file):
        raise InputError(problems)
    return nodes


def _node(match: re.Match[str], ids: dict[str, int], line: int) -> IbNode:
    kind, ports, name, description = match.groups()
    guid = ids.get("guid")
    if guid is None and re.fullmatch(r"[SHR]-[0-9a-fA-F]{16}", name):
        guid = int(name[2:], 16)
    return IbNode(
        name,
        kind.lower() == "switch",
        guid,
        (description or name).strip(),
        int(ports),
        line,
        is_router=kind.lower() == "rt",
        device_id=ids.get("devid", 0),
        system_guid=ids.get("sysimgguid", 0),
    )


def _link(match: re.Match[str]) -> IbLink:
    _, port_guid, peer, peer_port, _, comment = match.groups()
    peer_name, _, after_name = comment.rpartition('"')
    rate = _RATE.search(after_name)
    return IbLink(
        peer,
        int(peer_port),
        int(port_guid, 16) if port_guid else None,
        IbRate.parse(rate[0]) if rate else None,
        peer_name.partition('"')[2].strip(),
    )


def _undefined_peers(nodes: dict[str, IbNode], file: str) -> list[Problem]:
    for node in nodes.values():
        for link in node.links.values():
            if link.peer not in nodes:
                cause = f"{node.description} has a link to {link.peer}, which the dump never lists"
                return [Problem(cause, "the file may be cut short; dump it again", file, node.line)]
    return []


def _read_ports(text: str, file: str) -> dict[str, IbNode]:
    """Each line describes both ends of its link, so a part of the report is enough."""
    report = _PortReport()
    for number, raw in enumerate(text.splitlines(), 1):
        if match := _PORT_LINE.fullmatch(raw.strip()):
            report.add(match, number)
        elif _CUT_PORT_LINE.match(raw.strip()):
            raise InputError(
                Problem("this is not a whole port line", "dump it again", file, number)
            )
    return report.nodes()


class _PortReport:
    """Collects the lines of `ibnetdiscover -p`, which give ports and no nodes."""

    def __init__(self) -> None:
        self._nodes: dict[str, IbNode] = {}
        self._listed_ports: dict[str, set[int]] = {}

    def add(self, match: re.Match[str], line: int) -> None:
        """Note one line's port, and its link if it has one."""
        kind, port, guid, width, generation, far_kind, far_port, far_guid, *names = match.groups()
        name, far_name, unlinked_name = names
        near = self._node(kind, int(port), int(guid, 16), name or unlinked_name or "", line)
        self._listed_ports.setdefault(near.id, set()).add(int(port))
        if far_kind is None:
            return
        far = self._node(far_kind, int(far_port), int(far_guid, 16), far_name, line)
        rate = IbRate.parse(width + generation)
        near_guid = None if near.is_switch else int(guid, 16)
        near.links[int(port)] = IbLink(far.id, int(far_port), near_guid, rate)
        back = IbLink(near.id, int(port), None if far.is_switch else int(far_guid, 16), rate)
        far.links.setdefault(int(far_port), back)

    def _node(self, kind: str, port: int, guid: int, description: str, line: int) -> IbNode:
        # The report has no node GUIDs for adapters, but the GUIDs of a card's ports count up.
        guid = guid if kind == "SW" else max(guid - (port - 1), 0)
        id = f"{'H' if kind == 'CA' else kind[0]}-{guid:016x}"
        description = description.strip() or id
        node = IbNode(id, kind == "SW", guid, description, 0, line, is_router=kind == "RT")
        return self._nodes.setdefault(id, node)

    def nodes(self) -> dict[str, IbNode]:
        """Return the nodes. A switch's ports are counted only if idle ones are listed too."""
        for id, ports in self._listed_ports.items():
            node = self._nodes[id]
            if ports == set(range(1, max(ports) + 1)) and ports > node.links.keys():
                node.port_count = max(ports)
        return self._nodes


def _take_lower_rates(nodes: dict[str, IbNode]) -> None:
    """The two ends are asked at different moments, so a link that retrains may show two rates."""
    for node in nodes.values():
        for number, link in node.links.items():
            back = nodes[link.peer].links.get(link.peer_port)
            if back is None or back.rate is None or back.peer != node.id:
                continue
            if link.rate is None or back.rate.data_gbps < link.rate.data_gbps:
                node.links[number] = replace(link, rate=back.rate)
