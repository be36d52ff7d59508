"""A containerlab topology, to try the routing of a small fabric. It keeps containerlab's own
management network, so that a lab never takes a production address."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fabricgen.ip import format_ip
from fabricgen.topology.model import Device, Port, Topology

MAX_NODES = 512
"""A lab runs on one machine."""

_FIRST_TABLE = 100
_FRR_DAEMONS = 'bgpd=yes\nvtysh_enable=yes\nzebra_options="-A 127.0.0.1 -s 90000000"\n'
_FRR_DAEMONS += 'bgpd_options="-A 127.0.0.1"\n'
_flow = json.JSONEncoder().encode

Node = dict[str, object]


def _addresses(device: Device) -> list[str]:
    ports = device.ports.values()
    return [f"ip address add {port.address} dev {port.name}" for port in ports if port.address]


def _frr_router(topology: Topology, switch: Device) -> Node:
    """SONiC's virtual switch has other ports and lanes, so it cannot load these tables."""
    assert switch.loopback is not None
    return {
        "kind": "linux",
        "image": "${FRR_IMAGE:=frrouting/frr:v8.4.1}",
        "binds": [
            "daemons:/etc/frr/daemons:ro",
            f"../../configs/{switch.name}/frr.conf:/etc/frr/frr.conf:ro",
        ],
        "sysctls": {"net.ipv4.ip_forward": 1, "net.ipv6.conf.all.forwarding": 1},
        "exec": [f"ip address add {format_ip(switch.loopback)}/32 dev lo", *_addresses(switch)],
    }


def _ceos(topology: Topology, switch: Device) -> Node:
    return {
        "kind": "arista_ceos",
        "image": "${CEOS_IMAGE:=ceos:latest}",
        "startup-config": f"../../configs/{switch.name}/eos.cfg",
    }


def _cumulus_vx(topology: Topology, switch: Device) -> Node:
    """Cables only: containerlab cannot name a split port, so the config does not fit."""
    return {"kind": "nvidia_cumulusvx", "image": "${CUMULUS_IMAGE:=cumulus-vx:latest}"}


def _server(topology: Topology, host: Device) -> Node:
    commands = _addresses(host)
    for table, port in enumerate(host.ports.values(), _FIRST_TABLE):
        if port.address and port.peer.address:
            via = f"via {format_ip(port.peer.address.address)}"
            commands.append(f"ip rule add from {format_ip(port.address.address)} table {table}")
            commands.append(f"ip route add default {via} table {table}")
            prefixes = topology.host_prefixes.get(port.plane, ())
            commands += [f"ip route add {prefix} {via} metric {table}" for prefix in prefixes]
    return {
        "kind": "linux",
        "image": "${SERVER_IMAGE:=alpine:3}",
        "sysctls": {"net.ipv4.conf.all.rp_filter": 2},
        "exec": commands,
    }


@dataclass(frozen=True, slots=True)
class _Kind:
    node: Callable[[Topology, Device], Node]
    interface: Callable[[Port, int], str] = lambda port, number: port.name
    """The lab's name for a port, given its number among the cabled ones."""


# containerlab has no kind for DNOS or InfiniBand.
_KINDS = {
    "sonic": _Kind(_frr_router),
    "eos": _Kind(_ceos, lambda port, _: port.name.replace("Ethernet", "eth").replace("/", "_")),
    "cumulus": _Kind(_cumulus_vx, lambda _, number: f"swp{number}"),
    "linux": _Kind(_server),
}


def render_containerlab(topology: Topology) -> Iterator[tuple[str, str]]:
    devices = topology.devices.values()
    if len(devices) > MAX_NODES or any(device.os not in _KINDS for device in devices):
        return
    name = topology.intent.name
    lines = ["# Written by fabricgen.", f"name: {_flow(name)}", "topology:", "  nodes:"]
    endpoints: dict[Port, str] = {}
    for device in devices:
        kind = _KINDS[device.os]
        lines.append(f"    {_flow(device.name)}:")
        lines += [f"      {k}: {_flow(value)}" for k, value in kind.node(topology, device).items()]
        for number, port in enumerate(device.ports.values(), 1):
            endpoints[port] = f"{device.name}:{kind.interface(port, number)}"
    lines.append("  links:")
    for cable in topology.cables:
        ends = _flow([endpoints[cable.a], endpoints[cable.b]])
        lines.append(f"    - endpoints: {ends}  # {cable.a.name} to {cable.b.name}")
    yield "containerlab/fabric.clab.yml", "\n".join(lines) + "\n"
    if any(_KINDS[device.os].node is _frr_router for device in devices):
        yield "containerlab/daemons", _FRR_DAEMONS
