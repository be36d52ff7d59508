"""The one reader of dnos.cfg, whose blocks are indented and closed by `!`.

interfaces
  ge400-0/0/1
    mtu 9000          has the path ("interfaces", "ge400-0/0/1", "mtu", "9000")
  !
!
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fabricgen.formats.blocks import MAX_DEPTH, Tree, UnreadableConfigError, write_blocks
from fabricgen.formats.statements import Statement, TreeSyntax

FILE = "dnos.cfg"
CLUSTER_FILE = "cluster.yaml"
"""The cluster's settings in a neutral form, for sites that write their own template."""
EMPTY_BLOCK = "(empty)"
"""In a tree, the only key of a block without lines. A setting has no keys, and needs no `!`."""

_WORD = re.compile(r'"[^"]*"|\S+')
_PORT = re.compile(r"(?:ge|fab-(ncp|ncf))(\d{1,9})-((\d{1,9})/\d+/\d+)(/\d+)?")


class PortName(NamedTuple):
    """What a name such as `ge400-3/0/1` or `fab-ncf400-0/0/7` says."""

    box_role: str
    """`ncp` or `ncf`."""
    box_number: int
    speed_gbps: int
    cage: str
    """Such as `3/0/1`."""
    is_split: bool
    """It is one of several ports of its cage."""


def parse_port_name(name: str) -> PortName | None:
    """Take a physical port's name apart. None for any other interface."""
    match = _PORT.fullmatch(name)
    if match is None:
        return None
    return PortName(
        box_role=match[1] or "ncp",
        box_number=int(match[4]),
        speed_gbps=int(match[2]),
        cage=match[3],
        is_split=match[5] is not None,
    )


def read(text: str) -> list[Statement]:
    """Return the statements of a config. Quoted text is one word, with its quotes."""
    return [statement for statement, _ in _statements(text)]


def _statements(text: str) -> Iterator[tuple[Statement, bool]]:
    """Yield each statement, and whether the next line closes it as an empty block."""
    lines = [line.rstrip() for line in text.split("\n")]
    open_blocks: list[tuple[int, Statement]] = []
    for index, line in enumerate(lines):
        if line.lstrip()[:1] in ("", "#", "!"):
            continue
        margin = line.removesuffix(line.lstrip())
        indent = len(margin.expandtabs())
        while open_blocks and open_blocks[-1][0] >= indent:
            open_blocks.pop()
        parent = open_blocks[-1][1] if open_blocks else None
        statement = Statement(tuple(_WORD.findall(line)), index + 1, line, parent)
        open_blocks.append((indent, statement))
        if len(open_blocks) >= MAX_DEPTH:
            raise UnreadableConfigError(f"blocks are nested more than {MAX_DEPTH} deep")
        yield statement, lines[index + 1 : index + 2] == [f"{margin}!"]


def read_tree(text: str) -> Tree:
    """Map each line to the lines under it. Blocks with the same heading are joined."""
    tree: Tree = {}
    block_of: dict[Statement | None, Tree] = {None: tree}
    for statement, is_empty_block in _statements(text):
        block = block_of[statement.parent].setdefault(" ".join(statement.words), {})
        block_of[statement] = block
        if is_empty_block:
            block[EMPTY_BLOCK] = {}
    return tree


def write(tree: Tree) -> str:
    """Return the text of a config that has these settings."""
    text = write_blocks(tree, "  ", closer="!")
    return re.sub(rf" *{re.escape(EMPTY_BLOCK)}\n", "", text)


class DnosSyntax:
    """The functions of this module, for callers that know no platform."""

    def read(self, file: str, text: str) -> list[Statement]:
        """Return the statements of dnos.cfg."""
        return read(text)

    def read_tree(self, file: str, text: str) -> Tree:
        """Return its lines as nested maps."""
        return read_tree(text)

    def write_tree(self, file: str, tree: Tree) -> str:
        """Return the text of a whole dnos.cfg."""
        return write(tree)


SYNTAX: TreeSyntax = DnosSyntax()
