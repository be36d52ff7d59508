"""How a patch changes dnos.cfg, which all the boxes of a cluster share."""

from collections.abc import Mapping

from fabricgen.formats.blocks import Tree
from fabricgen.formats.patches.edits import PatchFormat
from fabricgen.formats.patches.lines import LineFormat, Reader
from fabricgen.platforms.dnos import syntax


class _DnosFormat(LineFormat):
    single_valued = r"admin-state|description|mtu|fec|speed|ipv4-address|router-id|vlan-id"

    def reader(self, config: str) -> Reader:
        return syntax.read

    def read(self, config: str) -> Tree:
        return syntax.read_tree(config)

    def write_settings(self, tree: Tree) -> str:
        return syntax.write(tree)

    def close_emptied(self, block: Tree) -> None:
        block[syntax.EMPTY_BLOCK] = {}


PATCHING: Mapping[str, PatchFormat] = {syntax.FILE: _DnosFormat()}
