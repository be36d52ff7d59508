"""Read the output of `ibnetdiscover`: every node of an InfiniBand subnet, and its links."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import read_text

_GUID = re.compile(r"(?:switch|ca|rt)guid=0x([0-9a-f]{1,16})\b", re.IGNORECASE)
_NODE = re.compile(r'(Switch|Ca|Hca|Rt)\s+(\d{1,4})\s+"([^"]+)"(?:\s*#[^"]*"(.*)")?', re.IGNORECASE)
_PORT = r"\[(\d{1,4})\](?:\[ext \d+\])?\s*(?:\(([0-9a-f]{1,16})\))?"
_LINK = re.compile(rf'{_PORT}\s*"([^"]+)"\s*{_PORT}(.*)', re.IGNORECASE)
_RATE = re.compile(r"\b(\d{1,2})x([A-Z]DR(?:10)?)\b")
_LANE_GBPS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50}
_LANE_GBPS |= {"NDR": 100, "XDR": 200}


@dataclass(frozen=True, slots=True)
class IbLink:
    """A cable, as the node at one end sees it."""

    peer: str
    """The `id` of the node at the far end."""
    peer_port: int
    port_guid: int | None
    """Of the near end, on an HCA."""
    speed_gbps: float | None


@dataclass(slots=True)
class IbNode:
    """A switch, an adapter or a router of the subnet."""

    id: str
    is_switch: bool
    guid: int | None
    description: str
    """What the node calls itself, such as `gpu001 mlx5_0`."""
    port_count: int
    line: int
    links: dict[int, IbLink] = field(default_factory=dict)
    """By port number, from 1."""

    @property
    def own_name(self) -> str:
        """Its description, less what a managed switch puts around its name: `MF0;name:model/U1`."""
        return re.sub(r"^MF\d+;([^:]+):.*", r"\1", self.description)


def read_ibnetdiscover(path: Path) -> dict[str, IbNode]:
    """Read a saved dump, and return its nodes by id."""
    return parse_ibnetdiscover(read_text(path), str(path))


def parse_ibnetdiscover(text: str, file: str) -> dict[str, IbNode]:
    """Return a dump's nodes by id. Also reads ibsim's net files, which share the syntax."""
    nodes: dict[str, IbNode] = {}
    node, guid = None, None
    problems = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.strip()
        if match := _GUID.match(line):
            guid = int(match[1], 16)
        elif match := _NODE.match(line):
            kind, ports, name, description = match.groups()
            if guid is None and re.fullmatch(r"[SHR]-[0-9a-fA-F]{16}", name):
                guid = int(name[2:], 16)
            is_switch = kind.lower() == "switch"
            node = IbNode(name, is_switch, guid, (description or name).strip(), int(ports), number)
            nodes[name], guid = node, None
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


def _link(match: re.Match[str]) -> IbLink:
    _, port_guid, peer, peer_port, _, comment = match.groups()
    rate = _RATE.search(comment.rpartition('"')[2])
    speed_gbps = int(rate[1]) * _LANE_GBPS[rate[2]] if rate and rate[2] in _LANE_GBPS else None
    return IbLink(peer, int(peer_port), int(port_guid, 16) if port_guid else None, speed_gbps)


def _undefined_peers(nodes: dict[str, IbNode], file: str) -> list[Problem]:
    for node in nodes.values():
        for link in node.links.values():
            if link.peer not in nodes:
                cause = f"{node.description} has a link to {link.peer}, which the dump never lists"
                return [Problem(cause, "the file may be cut short; dump it again", file, node.line)]
    return []
