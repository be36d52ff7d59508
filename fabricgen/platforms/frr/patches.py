"""How a patch changes frr.conf."""

from fabricgen.formats.blocks import Tree
from fabricgen.formats.patches.lines import LineFormat, Reader
from fabricgen.platforms.frr import syntax


class FrrFormat(LineFormat):
    """frr.conf, for the `patching` part of each platform that runs FRR."""

    single_valued = (
        r"hostname|frr defaults|log syslog|description|bgp router-id|timers bgp|distance bgp"
        r"|maximum-paths(?= \d)|maximum-paths ibgp|rd|set (local-preference|metric|weight|src)"
        r"|neighbor \S+ (remote-as|description|password|maximum-prefix|advertisement-interval"
        r"|interface|timers(?= \d)|timers connect|peer-group(?= ))|ip(v6)? prefix-list \S+ seq \d+"
    )
    # FRR refuses any other line about a peer group or a neighbour until these have made it.
    goes_first = (
        r"neighbor \S+ peer-group$",
        r"neighbor \S+ (interface|remote-as)",
        r"neighbor \S+ peer-group",
    )

    def reader(self, config: str) -> Reader:
        """FRR has no ranges, so a line reads the same on every switch."""
        return syntax.read

    def read(self, config: str) -> Tree:
        """Return the lines as nested maps."""
        return syntax.read_tree(config)

    def write_settings(self, tree: Tree) -> str:
        """Return the text of a whole frr.conf."""
        return syntax.write(tree)
