"""The STATIC_ROUTE table. Each field holds one value for each next hop, with commas between."""

from itertools import zip_longest

from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.parsing.unknowns import ROUTES
from fabricgen.network.parsing.values import bounded
from fabricgen.network.policy import DEFAULT_VRF, StaticRoute
from fabricgen.platforms.frr.routing.static import EBGP_DISTANCE, MANAGEMENT_PORT
from fabricgen.platforms.sonic.parser.configdb import ConfigDb

_COLUMNS = ("nexthop", "ifname", "blackhole", "distance", "nexthop-vrf")


def read_static_routes(db: ConfigDb) -> list[StaticRoute]:
    """Return the IPv4 routes that discard or have a gateway, and report the others."""
    routes = []
    for key in db.table("STATIC_ROUTE"):
        try:
            routes += [] if ":" in key else _routes_of(db, key)
        except ValueError:
            db.files.not_understood(db.location("STATIC_ROUTE", key), f"STATIC_ROUTE {key}")
    return routes


def _routes_of(db: ConfigDb, key: str) -> list[StaticRoute]:
    row, location = db.row("STATIC_ROUTE", key), db.location("STATIC_ROUTE", key)
    vrf, _, text = key.rpartition("|")
    vrf, prefix = vrf or DEFAULT_VRF, Prefix.parse(text).network
    routes = []
    columns = (str(row.get(field, "")).split(",") for field in _COLUMNS)
    for gateway, port, discards, distance, other_vrf in zip_longest(*columns, fillvalue=""):
        is_floating = bounded(distance or "0", 0, 255) >= EBGP_DISTANCE
        lacks_gateway = discards != "true" and (gateway in ("", "0.0.0.0") or ":" in gateway)
        if port == MANAGEMENT_PORT:
            continue
        if is_floating or lacks_gateway or other_vrf not in ("", vrf):
            scope = None if vrf == DEFAULT_VRF else vrf
            db.files.not_modelled(location, f"STATIC_ROUTE {key}", ROUTES, scope)
        else:
            via = None if discards == "true" else parse_ip(gateway)
            routes.append(StaticRoute(prefix, location, via, vrf))
    return routes
