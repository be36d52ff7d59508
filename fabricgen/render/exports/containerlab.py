"""A containerlab topology, to try the routing of a small fabric. It keeps containerlab's own
management network, so that a lab never takes a production address."""

import json
from collections.abc import Mapping

from fabricgen.render.renderer import Files, LabNode, renderer_of
from fabricgen.topology.model import Device, Port, Topology

MAX_NODES = 512
"""A lab runs on one machine."""

_flow = json.JSONEncoder().encode


def address_commands(device: Device) -> list[str]:
    """Return the commands that give a Linux container the addresses of the device's ports."""
    ports = device.ports.values()
    return [f"ip address add {port.address} dev {port.name}" for port in ports if port.address]


def fits_a_lab(topology: Topology) -> bool:
    """Return whether the fabric is small enough for a lab."""
    return len(topology.devices) <= MAX_NODES


def _lab_nodes(topology: Topology) -> dict[str, LabNode]:
    """Empty if the fabric is too large, or containerlab lacks one of its OSes."""
    if not fits_a_lab(topology):
        return {}
    nodes: dict[str, LabNode] = {}
    for device in topology.devices.values():
        node = renderer_of(device.os).lab_node(topology, device)
        if node is None:
            return {}
        nodes[device.name] = node
    return nodes


def render_lab_copies(topology: Topology, configs: Mapping[str, str]) -> Files:
    """Yield the lab's own copies of those configs that it cannot load as they are."""
    for name in _lab_nodes(topology):
        device = topology.devices[name]
        for file, text in renderer_of(device.os).lab_copies(device, configs):
            yield f"cluster/containerlab/{file}", text


def render_containerlab(topology: Topology) -> Files:
    """Yield the lab's files, if the fabric can have a lab."""
    nodes = _lab_nodes(topology)
    if not nodes:
        return

    def endpoint(port: Port) -> str:
        return f"{port.device}:{nodes[port.device].interfaces.get(port.name, port.name)}"

    name = topology.intent.name
    lines = ["# Written by fabricgen.", f"name: {_flow(name)}", "topology:", "  nodes:"]
    other_files: dict[str, str] = {}
    for name, node in nodes.items():
        lines.append(f"    {_flow(name)}:")
        lines += [f"      {key}: {_flow(value)}" for key, value in node.settings.items()]
        other_files.update(node.files)
    lines.append("  links:")
    for cable in topology.cables:
        ends = _flow([endpoint(cable.a), endpoint(cable.b)])
        lines.append(f"    - endpoints: {ends}  # {cable.a.name} to {cable.b.name}")
    yield "containerlab/fabric.clab.yml", "\n".join(lines) + "\n"
    for name, text in other_files.items():
        yield f"containerlab/{name}", text
