"""frr.conf as a push sees it on SONiC: without the lines that bgpcfgd adds by itself.

For each STATIC_ROUTE entry, bgpcfgd gives FRR a tagged route, a route-map and a `redistribute`,
at every start (sonic-net/sonic-buildimage, src/sonic-bgpcfgd/bgpcfgd/managers_static_rt.py).
"""

import re

from fabricgen.formats.blocks import Tree, branch, select
from fabricgen.platforms.frr import changes as frr

_FILTER = re.compile(r".*\broute-map STATIC_ROUTE_FILTER\b")
_TAGGED_ROUTE = re.compile(r"(?:vrf \S+ )?ip(?:v6)? route (\S+) .*\btag [12]\b")


def own_routing(frr_conf: str, tables: Tree) -> Tree:
    """Return the settings of a config that do not follow from the tables beside it."""
    prefixes = {key.rpartition("|")[2] for key in branch(tables, "STATIC_ROUTE")}

    def is_own(line: str) -> bool:
        route = _TAGGED_ROUTE.match(line)
        return not (_FILTER.match(line) or (route and route[1] in prefixes))

    return select(frr.parse(frr_conf), is_own)
