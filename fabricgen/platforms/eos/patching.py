"""How a patch changes eos.cfg."""

from collections.abc import Mapping

from fabricgen.formats.blocks import Tree
from fabricgen.formats.patches.edits import PatchFormat
from fabricgen.formats.patches.lines import LineFormat, Reader
from fabricgen.formats.statements import Statement
from fabricgen.platforms.eos import syntax


class _EosFormat(LineFormat):
    single_valued = (
        r"description|mtu|speed|error-correction encoding|load-interval|service-profile"
        r"|vrf(?= \S+$)"
        r"|ip address(?= \S+$)|qos trust|switchport (mode|access vlan)|hostname|dns domain"
        r"|router-id|maximum-paths|timers bgp|distance bgp|rd(?= \S+$)"
        r"|neighbor \S+ (remote-as|description|peer group|timers|password|maximum-routes)"
        r"|priority(?= )|bandwidth percent|random-detect ecn|priority-flow-control priority \d"
        r"|priority-flow-control pause watchdog (default \S+|action)"
        r"|sflow (sample|polling-interval)|snmp-server (contact|location)|spanning-tree mode"
    )
    # The first two take a port's address away, and a peer group must exist before it is used.
    goes_first = (r"vrf \S+$|no switchport$|neighbor \S+ peer group$",)

    def reader(self, config: str) -> Reader:
        ports = syntax.named_ports(syntax.read(config))
        return lambda text: syntax.read(text, ports)

    def lines_of(self, statement: Statement) -> list[str]:
        return syntax.lines_by_port(statement)

    def read(self, config: str) -> Tree:
        return syntax.as_tree(syntax.read(config))

    def write_settings(self, tree: Tree) -> str:
        return syntax.write(tree)


PATCHING: Mapping[str, PatchFormat] = {syntax.FILE: _EosFormat()}
