"""FRR's `ip route` lines."""

from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.location import Location
from fabricgen.network.model import Router
from fabricgen.network.parsing.values import bounded
from fabricgen.network.policy import StaticRoute

MANAGEMENT_PORT = "eth0"
_DISCARDS = ("blackhole", "null0", "reject")
EBGP_DISTANCE = 20


def read_static_route(router: Router, vrf: str, words: list[str], location: Location) -> bool:
    """Read the words after `ip route`. Returns False for a form that is not modelled."""
    if len(words) > 2 and "/" not in words[0]:
        words = [f"{words[0]}/{parse_ip(words[1]).bit_count()}", *words[2:]]
    if len(words) < 2:
        raise ValueError("a route needs a prefix and a next hop")
    prefix, target, options = Prefix.parse(words[0]).network, words[1], words[2:]
    if MANAGEMENT_PORT in words[1:3]:  # It is no part of the fabric.
        return True
    via = None
    if target.lower() not in _DISCARDS:
        if not target.replace(".", "").isdecimal():
            return False  # Out of an interface, or to an IPv6 gateway
        via = parse_ip(target)
        port = router.interfaces.get(options[0]) if options else None
        if port and any(address.holds(via) for address in port.addresses):
            options = options[1:]
    while options:
        match options:
            case ["tag", _, *options]:
                pass
            case ["vrf", name, *options]:
                vrf = name
            case [number, *options] if number.isdecimal():
                if bounded(number, 1, 255) >= EBGP_DISTANCE:
                    return False  # A floating route, which BGP's overrules
            case _:
                return False
    router.static_routes.append(StaticRoute(prefix, location, via, vrf))
    return True
