"""BGP that is kept in config_db.json, as the FRR lines that SONiC's daemons make of it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.location import Location
from fabricgen.network.model import Router
from fabricgen.network.parsing.unknowns import PATHS, ROUTES
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.platforms.frr.routing.peers import ports_in
from fabricgen.platforms.sonic.parser.configdb import ConfigDb
from fabricgen.platforms.sonic.syntax import Entry

Lines = Iterator[tuple[str, Location]]
_STOCK_MAXIMUM_PATHS = 514
"""bgpcfgd's, from the image's constants.yml."""
_FAMILIES = {"ipv4_unicast": "ipv4 unicast", "l2vpn_evpn": "l2vpn evpn"}
# Each field's line. `{}` takes its value; a line without one is a switch, set by "true".
_PROCESS = {
    "router_id": "bgp router-id {}",
    "load_balance_mp_relax": "bgp bestpath as-path multipath-relax",
    "default_ipv4_unicast": "bgp default ipv4-unicast",
    "network_import_check": "bgp network import-check",
    "ebgp_requires_policy": "bgp ebgp-requires-policy",
}
# The same, for switches that are off unless they are set.
_PROCESS_OPTIONS = {
    "always_compare_med": "bgp always-compare-med",
    "ignore_as_path_length": "bgp bestpath as-path ignore",
    "med_missing_as_worst": "bgp bestpath med missing-as-worst",
    "as_path_mp_as_set": "bgp bestpath as-path multipath-relax as-set",
    "default_local_preference": "bgp default local-preference {}",
    "max_med_admin": "bgp max-med administrative",
    "graceful_shutdown": "bgp graceful-shutdown",
    "default_shutdown": "bgp default shutdown",
    "confed_id": "bgp confederation identifier {}",
    "confed_peers": "bgp confederation peers {}",
}
_FAMILY = {
    "max_ebgp_paths": "maximum-paths {}",
    "advertise-all-vni": "advertise-all-vni",
    "route_download_filter": "table-map {}",
    "import_vrf": "import vrf {}",
    "ebgp_route_distance": "distance bgp {} 200 200",
    "autort": "autort {}",
}
_ORIGINATION = {
    "route_map": " route-map {}",
    "policy": " route-map {}",
    "metric": " metric {}",
    "backdoor": " backdoor",
    "as_set": " as-set",
    "summary_only": " summary-only",
}
_PEER = {
    "peer_group_name": "peer-group {}",
    "asn": "remote-as {}",
    "peer_type": "remote-as {}",
    "auth_password": "password {}",
    "passive_mode": "passive",
    "local_asn": "local-as {}",
    "peer_port": "port {}",
    "dont_negotiate_capability": "dont-capability-negotiate",
    "override_capability": "override-capability",
    "strict_capability_match": "strict-capability-match",
}
_PEER_FAMILY = {
    "route_map_in": "route-map {} in",
    "route_map_out": "route-map {} out",
    "prefix_list_in": "prefix-list {} in",
    "prefix_list_out": "prefix-list {} out",
    "filter_list_in": "filter-list {} in",
    "filter_list_out": "filter-list {} out",
    "allow_as_in": "allowas-in",
    "allow_as_count": "allowas-in {}",
    "allow_as_origin": "allowas-in origin",
    "send_default_route": "default-originate",
    "unsuppress_map_name": "unsuppress-map {}",
    "rrclient": "route-reflector-client",
    "route_server_client": "route-server-client",
    "weight": "weight {}",
    "as_override": "as-override",
    "tx_add_paths": "addpath-tx-all-paths",
    "unchanged_as_path": "attribute-unchanged as-path",
    "unchanged_med": "attribute-unchanged med",
    "remove_private_as_enabled": "remove-private-AS",
    "cap_orf": "capability orf prefix-list {}",
}
_CLAUSE = {
    "match_prefix_set": "match ip address prefix-list {}",
    "match_ipv6_prefix_set": "match ipv6 address prefix-list {}",
    "match_as_path": "match as-path {}",
    "match_community": "match community {}",
    "match_ext_community": "match extcommunity {}",
    "match_interface": "match interface {}",
    "match_protocol": "match source-protocol {}",
    "match_next_hop_set": "match ip next-hop prefix-list {}",
    "match_src_vrf": "match source-vrf {}",
    "match_neighbor": "match peer {}",
    "match_tag": "match tag {}",
    "match_med": "match metric {}",
    "match_origin": "match origin {}",
    "match_local_pref": "match local-preference {}",
    "call_route_map": "call {}",
    "set_origin": "set origin {}",
    "set_local_pref": "set local-preference {}",
    "set_med": "set metric {}",
    "set_metric": "set metric {}",
    "set_next_hop": "set ip next-hop {}",
    "set_asn": "set as-path prepend {}",
    "set_asn_list": "set as-path prepend {}",
    "set_community_inline": "set community {}",
    "set_ext_community_inline": "set extcommunity rt {}",
    "set_ext_community_ref": "set extcommunity rt {}",
}
# These change what the lines above mean.
_QUALIFIERS = {"set_metric_action": PATHS, "set_repeat_asn": PATHS, "set_community_ref": ROUTES}


def holds_bgp(db: ConfigDb) -> bool:
    """Whether the tables name any BGP neighbour."""
    return bool(db.table("BGP_NEIGHBOR"))


def _uses_frrcfgd(db: ConfigDb) -> bool:
    return db.row("DEVICE_METADATA", "localhost").get("frr_mgmt_framework_config") == "true"


def report_bgp_beside_the_file(db: ConfigDb, router: Router) -> None:
    """Report the BGP in the tables, which SONiC's daemons add to a frr.conf that it keeps."""
    if _uses_frrcfgd(db):
        for vrf in db.table("BGP_GLOBALS"):
            scope = None if vrf == DEFAULT_VRF else vrf
            location = db.location("BGP_GLOBALS", vrf)
            db.files.not_modelled(location, f"BGP_GLOBALS {vrf}", ROUTES, scope)
        return
    bgp = router.bgp.get(DEFAULT_VRF)
    in_file = {neighbor.address for neighbor in bgp.neighbors} if bgp else set()
    for key in db.table("BGP_NEIGHBOR"):
        with suppress(ValueError):  # IPv6 carries no fabric routes.
            address = parse_ip(key.rpartition("|")[2])
            # The factory's neighbors are on no port's subnet, and so never come up.
            for port in ports_in(router, DEFAULT_VRF, Prefix(address, 32)):
                if address not in in_file:
                    location = db.location("BGP_NEIGHBOR", key)
                    db.files.not_modelled(location, f"BGP_NEIGHBOR {key}", ROUTES, port)


def routing_lines(db: ConfigDb) -> Lines:
    """Yield the FRR lines that the tables stand for, each with the key that it comes from.

    The daemon frrcfgd writes them if DEVICE_METADATA turns it on. Otherwise bgpcfgd does.
    """
    if _uses_frrcfgd(db):
        yield from _prefix_lists(db)
        yield from _as_path_lists(db)
        yield from _community_lists(db)
        yield from _route_maps(db)
        for vrf in db.table("BGP_GLOBALS"):
            yield from _instance(db, vrf)
    elif db.table("BGP_GLOBALS"):
        message = "only frrcfgd reads BGP_GLOBALS, and it is not switched on, so BGP stays unset"
        fix = 'set frr_mgmt_framework_config to "true" in DEVICE_METADATA'
        db.files.report("platform", db.location("BGP_GLOBALS"), message, fix)
    else:
        yield from _stock_template(db)


def _stock_template(db: ConfigDb) -> Lines:
    """bgpcfgd announces Loopback0, the VLANs' subnets and static routes, but no routed port."""
    metadata = db.row("DEVICE_METADATA", "localhost")
    if "bgp_asn" not in metadata:
        return
    location = db.location("DEVICE_METADATA", "localhost", "bgp_asn")
    yield f"router bgp {metadata['bgp_asn']}", location
    yield "no bgp ebgp-requires-policy", location
    yield "bgp bestpath as-path multipath-relax", location
    yield f"maximum-paths {_STOCK_MAXIMUM_PATHS}", location
    router_id = metadata.get("bgp_router_id")
    for table in ("LOOPBACK_INTERFACE", "VLAN_INTERFACE"):
        for key in db.table(table):
            name, _, prefix = key.partition("|")
            if "." in prefix and name.startswith(("Loopback0", "Vlan")):
                yield f"network {prefix}", db.location(table, key)
                if name == "Loopback0" and not router_id:
                    router_id = prefix.partition("/")[0]
    if router_id:
        yield f"bgp router-id {router_id}", db.location("LOOPBACK_INTERFACE")
    if any(row.get("advertise") != "false" for row in db.table("STATIC_ROUTE").values()):
        yield "redistribute static", db.location("STATIC_ROUTE")
    for prefix, row in db.table("BGP_AGGREGATE_ADDRESS").items():
        if "." in prefix:
            line = _aggregate_line(prefix, row.get("summary-only"))
            yield line, db.location("BGP_AGGREGATE_ADDRESS", prefix)
    yield from _stock_peers(db, metadata)


def _stock_peers(db: ConfigDb, metadata: Entry) -> Lines:
    bounces_back = db.row("BGP_BBR", "all").get("status") == "enabled"
    kind = metadata.get("type")
    allows_own_as = kind == "ToRRouter" or (kind == "LeafRouter" and bounces_back)
    for key, row in db.table("BGP_NEIGHBOR").items():
        peer, location = key.rpartition("|")[2], db.location("BGP_NEIGHBOR", key)
        yield f"neighbor {peer} remote-as {row.get('asn')}", location
        if allows_own_as:
            yield f"neighbor {peer} allowas-in 1", location
        if row.get("admin_status", metadata.get("default_bgp_status")) == "down":
            yield f"neighbor {peer} shutdown", location
    for key, row in db.table("BGP_PEER_RANGE").items():
        name, location = key.rpartition("|")[2], db.location("BGP_PEER_RANGE", key)
        for prefix in _as_words(row.get("ip_range", "")).split():
            yield f"bgp listen range {prefix} peer-group {name}", location


def _aggregate_line(prefix: str, summary_only: object) -> str:
    if summary_only == "true":
        return f"aggregate-address {prefix} summary-only"
    return f"aggregate-address {prefix}"


def _rows(db: ConfigDb, table: str, vrf: str) -> Iterator[tuple[list[str], Entry, Location]]:
    """The VRF's rows of a table that is keyed `VRF|...`, each with the rest of its key."""
    for key, row in db.table(table).items():
        first, *rest = key.split("|")
        if first == vrf and rest:
            yield rest, row, db.location(table, key)


def _field_lines(
    db: ConfigDb, row: Entry, lines: Mapping[str, str], location: Location, start: str = ""
) -> Lines:
    """The line of each field that the row has, with `start` before it."""
    for field, line in lines.items():
        value = row.get(field)
        if value is None:
            continue
        if "{}" in line or value == "true":
            yield start + line.format(_as_words(value)), db.location(*location.key, field)
        elif lines is _PROCESS:
            yield f"no {line}", db.location(*location.key, field)


def _as_words(value: object) -> str:
    """SONiC writes several values as a list, or with commas between them."""
    if isinstance(value, list):
        return " ".join(map(str, value))
    return str(value).replace(",", " ")


def _instance(db: ConfigDb, vrf: str) -> Lines:
    """The `router bgp` block of one VRF."""
    row, location = dict(db.row("BGP_GLOBALS", vrf)), db.location("BGP_GLOBALS", vrf)
    in_vrf = "" if vrf == DEFAULT_VRF else f" vrf {vrf}"
    yield f"router bgp {row.pop('local_asn', None)}{in_vrf}", location
    yield "no bgp ebgp-requires-policy", location
    yield "no bgp default ipv4-unicast", location
    yield from _field_lines(db, row, _PROCESS, location)
    yield from _field_lines(db, row, _PROCESS_OPTIONS, location)
    yield from _peers(db, vrf)
    for (prefix, *_), entry, place in _rows(db, "BGP_GLOBALS_LISTEN_PREFIX", vrf):
        yield f"bgp listen range {prefix} peer-group {entry.get('peer_group')}", place
    for family, name_in_frr in _FAMILIES.items():
        yield f"address-family {name_in_frr}", location
        yield from _family(db, vrf, family)
        yield from _peers_in_family(db, vrf, family)
        yield "exit-address-family", location


def _peers(db: ConfigDb, vrf: str) -> Lines:
    for table in ("BGP_PEER_GROUP", "BGP_NEIGHBOR"):
        for (name, *_), row, location in _rows(db, table, vrf):
            if table == "BGP_PEER_GROUP":
                yield f"neighbor {name} peer-group", location
            elif name[:1].isalpha() and ":" not in name:
                yield f"neighbor {name} interface", location
            yield from _field_lines(db, row, _PEER, location, f"neighbor {name} ")
            if row.get("admin_status") in ("down", "false"):
                yield f"neighbor {name} shutdown", location


def _family(db: ConfigDb, vrf: str, family: str) -> Lines:
    """An address family's own settings, and the routes that it originates."""
    for key, row, location in _rows(db, "BGP_GLOBALS_AF", vrf):
        if key == [family]:
            yield from _field_lines(db, row, _FAMILY, location)
    for key, row, location in _rows(db, "BGP_GLOBALS_AF_NETWORK", vrf):
        if key[0] == family:
            yield f"network {key[-1]}{_options(db, row, location)}", location
    for key, row, location in _rows(db, "BGP_GLOBALS_AF_AGGREGATE_ADDR", vrf):
        if key[0] == family:
            yield f"aggregate-address {key[-1]}{_options(db, row, location)}", location
    for key, row, location in _rows(db, "ROUTE_REDISTRIBUTE", vrf):
        if f"{key[-1]}_unicast" == family:
            yield f"redistribute {key[0]}{_options(db, row, location)}", location


def _options(db: ConfigDb, row: Entry, location: Location) -> str:
    return "".join(words for words, _ in _field_lines(db, row, _ORIGINATION, location))


def _peers_in_family(db: ConfigDb, vrf: str, family: str) -> Lines:
    for table in ("BGP_PEER_GROUP_AF", "BGP_NEIGHBOR_AF"):
        for key, row, location in _rows(db, table, vrf):
            if key[-1] != family:
                continue
            status = row.get("admin_status")
            if status in ("up", "true"):
                yield f"neighbor {key[0]} activate", location
            elif status is not None:
                yield f"no neighbor {key[0]} activate", location
            yield from _field_lines(db, row, _PEER_FAMILY, location, f"neighbor {key[0]} ")
            if row.get("send_community") in ("none", "extended", "large"):
                yield f"no neighbor {key[0]} send-community standard", location
            if "max_prefix_limit" in row and row.get("max_prefix_warning_only") != "true":
                yield f"neighbor {key[0]} maximum-prefix {row['max_prefix_limit']}", location


def _prefix_lists(db: ConfigDb) -> Lines:
    """A key is `NAME|SEQUENCE|PREFIX|24..32`, and may lack the sequence. IPv6 is passed over."""
    for key, row in db.table("PREFIX").items():
        parts, location = key.split("|"), db.location("PREFIX", key)
        if len(parts) < 3:
            db.files.not_understood(location, f"PREFIX {key}")
        elif ":" not in parts[-2]:
            shortest, _, longest = parts[-1].partition("..")
            lengths = f" ge {shortest} le {longest}" if longest else ""
            sequence = f" seq {parts[1]}" if len(parts) == 4 else ""
            rule = f"{row.get('action', 'permit')} {parts[-2]}{lengths}"
            yield f"ip prefix-list {parts[0]}{sequence} {rule}", location


def _as_path_lists(db: ConfigDb) -> Lines:
    for name, row in db.table("AS_PATH_SET").items():
        for rule in _rules_of_set(row):
            yield f"bgp as-path access-list {name} {rule}", db.location("AS_PATH_SET", name)


def _community_lists(db: ConfigDb) -> Lines:
    for name, row in db.table("COMMUNITY_SET").items():
        style = str(row.get("set_type", "standard")).lower()
        for rule in _rules_of_set(row):
            yield f"bgp community-list {style} {name} {rule}", db.location("COMMUNITY_SET", name)


def _rules_of_set(row: Entry) -> list[str]:
    """A rule for each member of the set, or one rule for all if a route must match them all."""
    members = row.get("as_path_set_member") or row.get("community_member") or []
    if not isinstance(members, list):
        members = str(members).split(",")
    if str(row.get("match_action")).upper() == "ALL":
        members = [" ".join(map(str, members))]
    return [f"{row.get('action', 'permit')} {member}" for member in members]


def _route_maps(db: ConfigDb) -> Lines:
    for key, row in db.table("ROUTE_MAP").items():
        name, _, sequence = key.partition("|")
        action = str(row.get("route_operation", "permit")).lower()
        location = db.location("ROUTE_MAP", key)
        yield f"route-map {name} {action} {sequence}", location
        yield from _field_lines(db, row, _CLAUSE, location)
        for field in sorted(row.keys() & _QUALIFIERS.keys()):
            if row[field] != "METRIC_SET_VALUE":
                place = db.location("ROUTE_MAP", key, field)
                db.files.not_modelled(place, f"ROUTE_MAP {field}", _QUALIFIERS[field])
