"""The routes that a router puts into BGP by itself."""

from collections.abc import Collection

from fabricgen.ip import Prefix
from fabricgen.network.model import Router
from fabricgen.network.routing.prefixes import PrefixSpace
from fabricgen.network.routing.routemaps import Attributes, RouteMapRunner


def originate(
    router: Router, vrf: str, dead_ports: Collection[str] = ()
) -> dict[Prefix, Attributes]:
    """The routes that a router puts into the BGP of this VRF, while `dead_ports` are down.

    It leaves out those that the router's own summary-only aggregates keep from ever leaving.
    """
    bgp = router.bgp.get(vrf)
    if bgp is None:
        return {}
    sources = {
        "connected": {
            address.network
            for interface in (*router.interfaces.values(), *router.loopbacks.values())
            if interface.up and interface.vrf == vrf and interface.name not in dead_ports
            for address in interface.addresses
        },
        "static": {route.prefix for route in router.static_routes if route.vrf == vrf},
    }
    in_table = sources["connected"] | sources["static"]
    space = PrefixSpace([*in_table, *bgp.networks])
    runner = RouteMapRunner(space, {})
    routes: dict[Prefix, Attributes] = {}
    for source, route_maps in bgp.redistribute.items():
        for attributes, mask in runner.run(
            route_maps, [(Attributes(), space.mask(sources[source]))]
        ):
            routes |= dict.fromkeys(space.members(mask), attributes)
    for network in bgp.networks:
        if network in in_table or not bgp.networks_need_route:
            routes[network] = Attributes()
    originated = space.mask(routes)
    active = [a for a in bgp.aggregates if originated & space.inside(a.prefix)]
    for aggregate in active:
        routes[aggregate.prefix] = Attributes()
    for aggregate in active:
        if aggregate.summary_only:
            for prefix in space.members(originated & space.inside(aggregate.prefix)):
                routes.pop(prefix, None)
    return routes
