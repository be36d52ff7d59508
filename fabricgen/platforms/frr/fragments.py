"""How to tell a saved file that holds routing in the syntax which FRR and EOS share."""

import re

_ROUTING = re.compile(
    r"^(router bgp \d|route-map \S+ (permit|deny)|ip prefix-list |hostname \S+$)", re.MULTILINE
)
_ONLY_FRR = re.compile(r"^frr (version|defaults) |^#!.*vtysh|^ *exit-address-family", re.MULTILINE)


def has_routing(text: str) -> bool:
    """Return whether the text has a host name, BGP or a routing policy."""
    return _ROUTING.search(text) is not None


def has_frr_keyword(text: str) -> bool:
    """Return whether the text has a line that is usual only on FRR."""
    return _ONLY_FRR.search(text) is not None
