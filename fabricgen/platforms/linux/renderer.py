"""Each host's netplan, NIC settings and nccl.conf, and the fixed script that applies them."""

from collections.abc import Iterator
from dataclasses import dataclass

from fabricgen.intent.classes import class_plan
from fabricgen.intent.fabric_types import RdmaTransport
from fabricgen.intent.schema.unused import IPOIB_MTU
from fabricgen.ip import Prefix
from fabricgen.render.templating import Templates
from fabricgen.resources import data_dir
from fabricgen.topology.model import Device, Role, Topology

_FIRST_TABLE = 100
_ECT0 = 0b10
_COMMON_FILES = ("fabricgen-nic", "fabricgen-nic.service")


@dataclass(frozen=True, slots=True)
class RoutedNic:
    name: str
    position: int
    address: Prefix
    gateway: int | None
    """None where the whole fabric is on-link, as with IPoIB."""
    table: int
    destinations: tuple[Prefix, ...]


def render_hosts(
    topology: Topology, hosts: list[Device], templates: Templates
) -> Iterator[tuple[str, str]]:
    for name in _COMMON_FILES:
        yield f"hosts/_common/{name}", (data_dir("templates") / "hosts" / name).read_text("utf-8")
    intent = topology.intent
    fabric = intent.fabric
    transport = fabric.transport
    congestion_control: str = fabric.congestion_control
    if congestion_control == "dcqcn":
        congestion_control = fabric.kind.nic_algorithm or congestion_control
    for host in hosts:
        if not host.ports:
            continue
        settings = topology.settings(host)
        classes = class_plan(intent, settings.qos)
        tenant = topology.tenants.get(host.tenant or "")
        values = {
            "device": host,
            "intent": intent,
            "settings": settings,
            "classes": classes,
            "transport": transport.value,
            "vlan": tenant.vlan if tenant and fabric.kind.tags_tenants else None,
            "congestion_control": congestion_control,
            "nic": topology.nic_models[host.nic or ""],
            "server": topology.server_models.get(host.model) if host.role is Role.SERVER else None,
            "type_of_service": classes.data.dscp << 2 | _ECT0,
            "mtu": settings.mtu if fabric.is_ethernet else min(settings.mtu, IPOIB_MTU),
        }
        folder = f"hosts/{host.name}"
        if nics := _routed_nics(topology, host):
            netplan = templates.render("hosts/netplan.yaml.j2", nics=nics, **values)
            yield f"{folder}/netplan.yaml", netplan
        yield f"{folder}/nic.conf", templates.render("hosts/nic.conf.j2", **values)
        if transport is RdmaTransport.UEC:
            yield f"{folder}/uec.yaml", templates.render("hosts/uec.yaml.j2", **values)
        if host.role is Role.SERVER:
            nccl_conf = templates.render("hosts/nccl.conf.j2", **values)
            yield (
                f"{folder}/nccl.conf",
                _last_values(nccl_conf) if settings.extra_lines else nccl_conf,
            )


def _last_values(nccl_conf: str) -> str:
    """NCCL keeps the first of two values, but the user's own lines come last and must win."""
    lines = nccl_conf.splitlines(keepends=True)
    last = {line.partition("=")[0]: number for number, line in enumerate(lines)}
    return "".join(line for n, line in enumerate(lines) if last[line.partition("=")[0]] == n)


def _routed_nics(topology: Topology, host: Device) -> list[RoutedNic]:
    """A table for each NIC, so that traffic leaves by the NIC whose address it carries."""
    nics = []
    for position, port in enumerate(host.ports.values()):
        if port.address is None:
            continue
        gateway = port.peer.address.address if port.peer.address else None
        destinations = topology.host_prefixes[port.plane] if gateway else (port.address.network,)
        table = _FIRST_TABLE + (port.cage - 1) * port.split + port.subport
        nics.append(RoutedNic(port.name, position, port.address, gateway, table, destinations))
    return nics
