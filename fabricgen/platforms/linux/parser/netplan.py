"""A host's netplan file: its interfaces, routes and source rules."""

from typing import Any

from fabricgen.formats.yamltext import Document, KeyPath
from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.location import Location, Topic
from fabricgen.network.model import Host, HostRoute, Interface
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.network.parsing.values import LONGEST_LINUX_INTERFACE, bounded

FILE = "netplan.yaml"
_HARMLESS = {"match", "link-local", "nameservers", "infiniband-mode", "renderer", "macaddress"}
_ROUTE_KEYS = {"to", "via", "table", "metric", "scope", "on-link", "from", "mtu"}
_TOP_LEVEL_VALUES = {"version": ("2",), "renderer": ("networkd", "NetworkManager")}
_FLAGS = {
    "optional", "dhcp4", "dhcp6", "accept-ra", "critical", "ignore-carrier", "emit-lldp",
    "wakeonlan",
}  # fmt: skip
_BOOLEANS = ("true", "false", "yes", "no", "on", "off", "y", "n")
_HIGHEST_MTU = 65535
_HIGHEST_UINT32 = 2**32 - 1
_LAST_PRIORITY = 32765
_MAIN_TABLE = 254


def read_netplan(files: DeviceFiles, document: Document, host: Host) -> None:
    """Give the host the interfaces, routes and source rules of its netplan file."""
    reader = _Reader(files, document, host)
    try:
        ethernets = document.data["network"].get("ethernets") or {}
        entries = list(ethernets.items())
        vlans = list((document.data["network"].get("vlans") or {}).items())
    except (AttributeError, KeyError, TypeError):
        message = "netplan needs `network:` with `ethernets:` in it, so no NIC gets an address"
        files.report("syntax", reader.location(()), message, "restore or rebuild the file")
        return
    reader.check_top_level()
    host.interfaces = {}
    by_key = {key: port for key, row in entries if (port := reader.interface(key, row or {}))}
    host.interfaces = {interface.name: interface for interface in by_key.values()}
    for key, settings in vlans:
        reader.vlan(key, settings, by_key)
    # The kernel's own rule for the main table comes before any with a later priority.
    rules = sorted(rule for rule in reader.rules if rule[0] <= _LAST_PRIORITY)
    host.source_rules = [(prefix, table) for _, prefix, table in rules]


class _Reader:
    def __init__(self, files: DeviceFiles, document: Document, host: Host) -> None:
        self._files, self._document, self._host = files, document, host
        self.rules: list[tuple[int, Prefix, int]] = []

    def location(self, path: KeyPath) -> Location:
        """Return where the key at this path stands."""
        return Location(self._files.path(FILE), self._document.line_of(path))

    def check_top_level(self) -> None:
        """netplan applies nothing from a file with a key or a version that it does not know."""
        data = self._document.data
        for key in data.keys() - {"network"}:
            self._files.not_understood(self.location((key,)), key)
        for key, value in data["network"].items():
            allowed = _TOP_LEVEL_VALUES.get(key, ())
            if key not in ("ethernets", "vlans") and value not in allowed:
                shown = f"{key}: {value}" if allowed else key
                self._files.not_understood(self.location(("network", key)), shown)

    def interface(self, key: str, settings: Any) -> Interface | None:
        """Read one entry of `ethernets`. None if it is not a mapping."""
        path = ("network", "ethernets", key)
        if not isinstance(settings, dict):
            self._files.not_understood(self.location(path), key, key)
            return None
        interface = Interface(_interface_name(key, settings))
        self._check_name(interface.name, path)
        self._host.locations.exact[Topic.PORT, interface.name] = self.location(path)
        if "match" in settings and "set-name" in settings:
            self._host.named.add(interface.name)
        self._read_settings(interface, settings, path)
        return interface

    def vlan(self, key: str, settings: Any, ports: dict[str, Interface]) -> None:
        """A NIC whose addresses are on one VLAN interface counts as a NIC in that VLAN."""
        path = ("network", "vlans", key)
        try:
            rest = dict(settings)
            port, vlan = ports[rest.pop("link")], bounded(rest.pop("id"), 1, 4094)
            if port.addresses:
                raise ValueError("a NIC with two subnets")
        except (ValueError, TypeError, KeyError, AttributeError):
            self._files.not_understood(self.location(path), key)
            return
        self._check_name(key, path)
        port.vlan, port.tagged, port_mtu = vlan, True, port.mtu
        self._read_settings(port, rest, path)
        port.mtu = min(port.mtu, port_mtu)

    def _check_name(self, name: str, path: KeyPath) -> None:
        if len(name) > LONGEST_LINUX_INTERFACE:
            message = "an interface's name is longer than Linux allows, so netplan ignores it"
            fix = f"use up to {LONGEST_LINUX_INTERFACE} characters"
            self._files.report("platform", self.location(path), message, fix, port=name)

    def _read_settings(self, interface: Interface, settings: dict[str, Any], path: KeyPath) -> None:
        exact = self._host.locations.exact
        for setting, value in settings.items():
            try:
                topic = self._read(interface, setting, value)
            except (ValueError, TypeError, KeyError, AttributeError):
                location = self.location((*path, setting))
                self._files.not_understood(location, f"{setting}: {value}", interface.name)
                continue
            if topic:
                exact[topic, interface.name] = self.location((*path, setting))

    def _read(self, interface: Interface, setting: str, value: Any) -> Topic | None:
        match setting:
            case "mtu":
                interface.mtu = bounded(value, 68, _HIGHEST_MTU)
                return Topic.MTU
            case "addresses":
                texts = [text for text in _listed(value) if ":" not in text]
                interface.addresses = tuple(map(Prefix.parse, texts))
                return Topic.ADDRESS
            case "routes":
                routes = [_route(route, interface.name) for route in _listed(value)]
                self._host.routes += filter(None, routes)
                return Topic.HOST_ROUTE
            case "routing-policy":
                self.rules += map(_rule, _listed(value))
            case "activation-mode":
                interface.up = False
                return Topic.ADMIN_STATE
            case _ if setting in _FLAGS:
                _check_boolean(value)
            case _ if setting not in _HARMLESS and setting != "set-name":
                raise KeyError(setting)
        return None


def _interface_name(key: str, settings: dict[str, Any]) -> str:
    """Beside `match`, the key is only a label. A pattern is taken to match that label."""
    match = settings.get("match")
    matched = match.get("name") if isinstance(match, dict) else None
    is_one_name = isinstance(matched, str) and not set(matched) & set("*?[")
    return str(settings.get("set-name", matched if is_one_name else key))


def _check_boolean(value: str) -> None:
    if value.lower() not in _BOOLEANS:
        raise ValueError("not true or false")


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError("not a list")
    return value


def _network(text: str) -> Prefix:
    if text == "default":
        return Prefix(0, 0)
    return Prefix.parse(text if "/" in text else f"{text}/32").network


def _route(route: dict[str, str], interface: str) -> HostRoute | None:
    if route.keys() - _ROUTE_KEYS:
        raise KeyError("unknown key")
    for key in route.keys() & {"metric", "mtu"}:
        bounded(route[key], 0, _HIGHEST_UINT32)
    if route.get("scope", "global") not in ("global", "link", "host"):
        raise ValueError("unknown scope")
    _check_boolean(route.get("on-link", "false"))
    if ":" in route["to"] + route.get("via", ""):
        return None
    via = parse_ip(route["via"]) if "via" in route else None
    table = bounded(route.get("table", str(_MAIN_TABLE)), 1, _HIGHEST_UINT32)
    return HostRoute(_network(route["to"]), via, interface, None if table == _MAIN_TABLE else table)


def _rule(rule: dict[str, str]) -> tuple[int, Prefix, int]:
    if rule.keys() - {"from", "table", "priority"}:
        raise KeyError("unknown key")
    priority = bounded(rule.get("priority", str(_LAST_PRIORITY)), 0, _HIGHEST_UINT32)
    return priority, _network(rule["from"]), bounded(rule["table"], 1, _HIGHEST_UINT32)
