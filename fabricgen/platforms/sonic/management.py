"""The tables of SONiC's management network, which a build and the box's owner share."""

import re

from fabricgen.formats.blocks import Tree, UnreadableConfigError, branch
from fabricgen.ip import Prefix, parse_ip
from fabricgen.platforms.sonic.syntax import CONFIG_DB, metadata

VRF = "mgmt"
_CLIENT_TABLES = ("NTP", "SYSLOG_SERVER", "TACPLUS_SERVER", "RADIUS_SERVER")
_SNMP_AGENT = "SNMP_AGENT_ADDRESS_CONFIG"
_IPV4_ADDRESS = re.compile(r"[^|]+\|([\d.]+/\d+)")


def has_management_vrf(tables: Tree) -> bool:
    """Return whether the management port is in a VRF of its own."""
    return branch(tables, "MGMT_VRF_CONFIG", "vrf_global").get("mgmtVrfEnabled") == "true"


def ipv4_addresses(tables: Tree) -> dict[str, str]:
    """Return the management port's IPv4 addresses, by their keys in MGMT_INTERFACE."""
    matches = map(_IPV4_ADDRESS.fullmatch, branch(tables, "MGMT_INTERFACE"))
    return {match[0]: match[1] for match in matches if match}


def leaves_by_management_port(route: Tree, tables: Tree) -> bool:
    """Return whether a STATIC_ROUTE entry leads into the management network.

    Raises UnreadableConfigError if an address is malformed.
    """
    try:
        subnets = [Prefix.parse(address) for address in ipv4_addresses(tables).values()]
        gateways = [*map(parse_ip, re.findall(r"\d+(?:\.\d+){3}", str(route.get("nexthop"))))]
    except ValueError:
        cause = f"{CONFIG_DB} has a malformed management address or static route"
        raise UnreadableConfigError(cause) from None
    is_on_link = any(subnet.holds(gateway) for gateway in gateways for subnet in subnets)
    return is_on_link or "eth0" in str(route.get("ifname"))


def leaks_into_fabric(key: str, route: Tree, tables: Tree) -> bool:
    """Return whether BGP would announce this management route though nobody asked for that.

    bgpcfgd redistributes every static route unless its `advertise` is "false". A leaf announces
    only its own prefixes, but the tiers above pass on all that they have.
    """
    is_leaf = "ToRRouter" in str(metadata(tables).get("type"))
    if is_leaf or "advertise" in route or key.startswith(f"{VRF}|"):
        return False
    return leaves_by_management_port(route, tables)


def settle_management(old: Tree, wanted: Tree, merged: Tree) -> Tree:
    """Take the replaced settings out of `merged`, which is `wanted` laid over `old`."""
    tables = merged | {"MGMT_INTERFACE": _addresses(wanted, merged)}
    if "MGMT_VRF_CONFIG" in wanted and not has_management_vrf(wanted):
        if "MGMT_VRF_CONFIG" not in old:
            # It is off already, and a new table would restart the management port.
            del tables["MGMT_VRF_CONFIG"]
        elif has_management_vrf(old):
            tables = {name: _in_default_vrf(table) for name, table in tables.items()}
            tables |= _snmp_listening_in("", tables)
    elif has_management_vrf(wanted) and not has_management_vrf(old):
        tables |= _clients_in_management_vrf(tables, wanted) | _snmp_listening_in(VRF, tables)
    return tables | {"STATIC_ROUTE": _kept_routes(old, tables) | wanted.get("STATIC_ROUTE", {})}


def _addresses(wanted: Tree, merged: Tree) -> Tree:
    """A new IPv4 address takes the place of the old ones, and inherits their forced routes."""
    rows = dict(branch(merged, "MGMT_INTERFACE"))
    new_keys = ipv4_addresses(wanted)
    if not new_keys:
        return rows
    for old_key in sorted(ipv4_addresses(merged).keys() - new_keys.keys()):
        if forced := rows.pop(old_key).get("forced_mgmt_routes"):
            for key in new_keys:
                rows[key] = {"forced_mgmt_routes": forced} | rows[key]
    return rows


def _in_default_vrf(table: Tree) -> Tree:
    """NTP, syslog and TACACS+ reach nothing from a VRF that is gone."""
    return {
        key: row | {"vrf": "default"} if row.get("vrf") == VRF else row
        for key, row in table.items()
    }


def _clients_in_management_vrf(tables: Tree, wanted: Tree) -> Tree:
    """Once the management port has left the default VRF, nothing there reaches these servers.

    An entry stays if the build gives its VRF, or if it sends from another port.
    """

    def follows_the_port(table: str, key: str, row: Tree) -> bool:
        is_in_band = row.get("src_intf", "eth0") != "eth0" or (
            "source" in row and not _is_management_address(row["source"], tables)
        )
        is_given = "vrf" in branch(wanted, table, key)
        return row.get("vrf", "default") == "default" and not (is_in_band or is_given)

    clients = {table: branch(tables, table) for table in _CLIENT_TABLES}
    if branch(tables, "NTP_SERVER"):
        clients["NTP"] = {"global": {}} | clients["NTP"]
    return {
        table: {
            key: row | {"vrf": VRF} if follows_the_port(table, key, row) else row
            for key, row in rows.items()
        }
        for table, rows in clients.items()
    }


def _snmp_listening_in(vrf: str, tables: Tree) -> Tree:
    """The agent's keys read ADDRESS|PORT|VRF, with nothing for the default VRF."""
    rows = {}
    for key, row in branch(tables, _SNMP_AGENT).items():
        socket, _, old_vrf = key.rpartition("|")
        moves = old_vrf == VRF or _is_management_address(socket.partition("|")[0], tables)
        rows[f"{socket}|{vrf}" if moves else key] = row
    return {_SNMP_AGENT: rows}


def _is_management_address(address: str, tables: Tree) -> bool:
    return any(f"|{address}/" in key for key in branch(tables, "MGMT_INTERFACE"))


def _kept_routes(old: Tree, new: Tree) -> Tree:
    """The box keeps the static routes that may lead to it. Any other steers GPU traffic."""
    kept = {}
    for key, route in branch(old, "STATIC_ROUTE").items():
        is_default = key.endswith("/0") and route.get("blackhole") != "true"
        if leaks_into_fabric(key, route, new):
            kept[key] = route | {"advertise": "false"}
        elif leaves_by_management_port(route, new):
            kept[key] = route
        elif leaves_by_management_port(route, old):
            continue  # Its gateway is on a subnet that the management port has left.
        elif is_default or key.startswith(f"{VRF}|"):
            kept[key] = route
    return kept
