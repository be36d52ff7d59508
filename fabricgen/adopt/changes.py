"""What a build of the imported intent would change, by meaning and not by the configs' text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from fabricgen.intent.classes import ClassPlan
from fabricgen.ip import format_ip
from fabricgen.network.model import Host, Interface, Network, Router
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.network.qos import PortQos
from fabricgen.phrases import lowest_of


class SettingGroup(StrEnum):
    """The headings under which changes are listed, the gravest first."""

    ADDRESS = "address"
    ASN = "asn"
    PORT = "port"
    QOS = "qos"
    OTHER = "other"


@dataclass(slots=True)
class SettingChange:
    """One setting, wherever it changes. The values are those of the first place."""

    group: SettingGroup
    what: str
    before: str
    after: str
    places: list[str] = field(default_factory=list)


class _ClassMap(tuple[int, ...]):
    def beside(self, other: object) -> str:
        """Only the entries that differ."""
        others = other if isinstance(other, _ClassMap) else (None,) * len(self)
        return lowest_of(f"{d}:{own}" for d, own in enumerate(self) if own != others[d])


_Values = dict[tuple[SettingGroup, str], object]
_ENABLED = (SettingGroup.PORT, "enabled")
_IDLE_PORT = (SettingGroup.OTHER, "whether a port with no cable and no address is enabled")
_LEFT_OPEN = object()
"""The config leaves the value to the hardware, so stating it is no known change."""


def would_change(old: Network, new: Network, classes: ClassPlan) -> list[SettingChange]:
    """Return each setting that differs between the saved configs, `old`, and a build's, `new`."""
    changes: dict[tuple[SettingGroup, str], SettingChange] = {}
    for place, before, after in _pairs(old, new, classes):
        for key, value in before.items():
            if key in after and value != after[key] and _LEFT_OPEN not in (value, after[key]):
                change = SettingChange(*key, _text(value, after[key]), _text(after[key], value))
                changes.setdefault(key, change).places.append(place)
    return sorted(changes.values(), key=lambda change: list(SettingGroup).index(change.group))


def _text(value: object, other: object) -> str:
    if isinstance(value, _ClassMap):
        return value.beside(other)
    if isinstance(value, frozenset):
        return lowest_of(map(str, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)


def _pairs(
    old: Network, new: Network, classes: ClassPlan
) -> Iterator[tuple[str, _Values, _Values]]:
    qos_values: dict[int, _Values] = {}

    def values(port: Interface | None) -> _Values:
        if port is None or not port.up:
            return {_ENABLED: False} | _addressing(port or Interface(""))
        if id(port.qos) not in qos_values:
            qos_values[id(port.qos)] = _qos(port.qos, classes)
        return _port(port) | _addressing(port) | qos_values[id(port.qos)]

    for name, router in old.routers.items():
        if (built := new.routers.get(name)) is None:
            continue
        yield name, _router(router), _router(built)
        cabled = {end.port for _, end in old.router_links[name]}
        for port, interface in router.interfaces.items():
            before, after = values(interface), values(built.interfaces.get(port))
            if port not in cabled and not interface.addresses:
                before, after = {_IDLE_PORT: before[_ENABLED]}, {_IDLE_PORT: after[_ENABLED]}
            yield f"{name} {port}", before, after
    for name, host in old.hosts.items():
        if not host.interfaces:
            continue
        built_host = new.hosts[name]
        yield name, _host(host), _host(built_host)
        for port, nic in host.interfaces.items():
            built_nic = (built_host.interfaces or {}).get(port, Interface("", mtu=nic.mtu))
            yield f"{name} {port}", _nic(nic), _nic(built_nic)


def _host(host: Host) -> _Values:
    prefixes = frozenset(route.prefix for route in host.routes)
    return {(SettingGroup.OTHER, "prefixes routed to the fabric"): prefixes}


def _nic(nic: Interface) -> _Values:
    return _addressing(nic) | {(SettingGroup.PORT, "MTU"): nic.mtu}


def _router(router: Router) -> _Values:
    bgp = router.bgp.get(DEFAULT_VRF)
    loopbacks = (address for port in router.loopbacks.values() for address in port.addresses)
    neighbors = [n for instance in router.bgp.values() for n in instance.neighbors]
    pools = (f"{pool.name} {pool.size_bytes}" for pool in router.pools if pool.size_bytes)
    return {
        (SettingGroup.ASN, "ASN"): bgp and bgp.asn,
        (SettingGroup.ADDRESS, "loopbacks"): frozenset(loopbacks) or _LEFT_OPEN,
        (SettingGroup.ADDRESS, "router id"): format_ip(bgp.router_id)
        if bgp and bgp.router_id
        else _LEFT_OPEN,
        (SettingGroup.QOS, "buffer pools"): frozenset(pools),
        (SettingGroup.QOS, "trimming"): router.trimming,
        (SettingGroup.OTHER, "host name"): router.hostname or _LEFT_OPEN,
        (SettingGroup.OTHER, "BGP neighbours"): frozenset(
            n.interface or format_ip(n.address or 0) for n in neighbors
        ),
        (SettingGroup.OTHER, "maximum paths"): bgp and bgp.maximum_paths,
        (SettingGroup.OTHER, "aggregates"): frozenset(a.prefix for a in bgp.aggregates)
        if bgp
        else None,
        (SettingGroup.OTHER, "static routes"): frozenset(
            route.prefix for route in router.static_routes
        ),
        (SettingGroup.OTHER, "VNIs"): frozenset(router.vnis.values()),
    }


def _addressing(port: Interface) -> _Values:
    return {(SettingGroup.ADDRESS, "address"): frozenset(port.addresses)}


def _port(port: Interface) -> _Values:
    return {
        _ENABLED: True,
        (SettingGroup.PORT, "speed in Gb/s"): port.speed_gbps or _LEFT_OPEN,
        (SettingGroup.OTHER, "whether the config fixes the speed"): port.speed_gbps is not None,
        (SettingGroup.PORT, "lanes"): port.lanes or _LEFT_OPEN,
        (SettingGroup.PORT, "FEC"): port.fec or _LEFT_OPEN,
        (SettingGroup.PORT, "MTU"): port.mtu,
        (SettingGroup.PORT, "VLAN"): port.vlan,
        (SettingGroup.PORT, "VRF"): port.vrf,
        (SettingGroup.OTHER, "load balancing"): port.load_balancing,
    }


def _qos(qos: PortQos, classes: ClassPlan) -> _Values:
    values: dict[str, object] = {
        "PFC priorities": qos.pfc_priorities,
        "watchdog priorities": qos.watchdog_priorities,
        "cable length for headroom": qos.cable_m,
    }
    values["DSCP classes"] = qos.dscp_to_class and _ClassMap(qos.dscp_to_class)
    for what, dscp in (("data", classes.data.dscp), ("CNP", classes.control.dscp), ("default", 0)):
        queue = qos.queues[qos.queue_index(dscp)]
        ecn = queue.ecn
        values |= {
            f"{what} queue": qos.queue_index(dscp),
            f"{what} queue's scheduling": "strict" if queue.strict else f"weight {queue.weight}",
            f"{what} queue's ECN": ecn
            and f"{ecn.min_bytes}-{ecn.max_bytes} bytes, {ecn.probability_percent}%",
        }
    headroom_bytes = qos.groups[qos.group_index(classes.data.dscp)].headroom_bytes
    values["headroom in bytes"] = _LEFT_OPEN if headroom_bytes is None else headroom_bytes
    return {(SettingGroup.QOS, what): value for what, value in values.items()}
