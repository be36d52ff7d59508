"""Reads a build's files back into one Network, with each platform's parser."""

from collections import defaultdict

from fabricgen import registry
from fabricgen.buildfolder.read import Build
from fabricgen.collector import collector_paused
from fabricgen.network.model import Box, End, Link, Network, NicPort
from fabricgen.network.parsing.parser import Parser, Scope
from fabricgen.progress import Progress, no_progress
from fabricgen.topology.model import Device, Topology


def read_network(build: Build, progress: Progress = no_progress) -> Network:
    """Parse every config of a build. Mistakes in the files are listed in `Network.issues`."""
    with collector_paused():
        network = _hardware(build.topology)
        groups = _boxes_by_config(build.topology, network)
        for done, (parser, boxes) in enumerate(groups):
            progress("Reading configs", done, len(groups))
            parser.parse(build, boxes, network)
    progress("Reading configs", len(groups), len(groups))
    return network


def parser_of(os: str) -> Parser:
    """Load the parser of a network OS."""
    parser: Parser = registry.load(os, "parser")
    return parser


def _boxes_by_config(topology: Topology, network: Network) -> list[tuple[Parser, list[Box]]]:
    """Group the boxes that share one set of files, and pair each group with its parser."""
    groups: dict[tuple[str, str], list[Box]] = defaultdict(list)
    for box in network.boxes.values():
        device = topology.devices[box.name]
        if device.is_host:
            groups[device.os, box.name].append(box)
        elif device.is_switch:
            # Switches under a subnet manager have no router, so they form one group.
            groups[device.os, box.router or ""].append(box)
    paired = [(parser_of(os), boxes) for (os, _), boxes in groups.items()]
    return sorted(paired, key=lambda pair: pair[0].scope.value)


def _hardware(topology: Topology) -> Network:
    """All that is taken from the plan: the boxes and the cables."""
    links = [
        Link(
            End(c.a.device, c.a.name),
            End(c.b.device, c.b.name),
            c.a.speed_gbps,
            c.length_m,
            c.infiniband_rate,
        )
        for c in topology.cables
    ]
    return Network(
        {name: _box(topology, device) for name, device in topology.devices.items()}, links
    )


def _box(topology: Topology, device: Device) -> Box:
    box = Box(device.name, device.role, guid=device.guid)
    if device.is_switch:
        box.switch = topology.switch_models[device.model]
        if parser_of(device.os).scope is Scope.ROUTER:
            box.router = device.cluster or device.name
        return box
    box.server = topology.server_models.get(device.model)
    box.nic = topology.nic_models.get(device.nic or "")
    box.nic_ports = tuple(
        NicPort(port.name, port.rail, port.plane, port.rdma_device, port.guid)
        for port in device.ports.values()
    )
    return box
