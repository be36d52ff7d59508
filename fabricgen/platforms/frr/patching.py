"""How a patch changes plain FRR's frr.conf and links.sh."""

from collections.abc import Mapping

from fabricgen.formats.blocks import Tree
from fabricgen.formats.patches.edits import PatchFormat
from fabricgen.formats.patches.lines import LineFormat, Reader
from fabricgen.platforms.frr import links, syntax
from fabricgen.platforms.frr.patches import FrrFormat


class _LinksFormat(LineFormat):
    single_valued = r"ip link set dev \S+ mtu"

    def reader(self, config: str) -> Reader:
        return links.read

    def read(self, config: str) -> Tree:
        return links.read_tree(config)

    def write_settings(self, tree: Tree) -> str:
        return links.write(tree)


PATCHING: Mapping[str, PatchFormat] = {syntax.FILE: FrrFormat(), links.FILE: _LinksFormat()}
