"""A build's files, read back into one Network. A new platform adds one line to a registry here."""

from collections.abc import Callable

from fabricgen.buildfolder.read import Build
from fabricgen.collector import collector_paused
from fabricgen.network.model import Box, End, Link, Network, NicPort, Router
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.platforms.cumulus.parser.switch import parse_cumulus
from fabricgen.platforms.dnos.parser import parse_dnos
from fabricgen.platforms.eos.parser.switch import parse_eos
from fabricgen.platforms.infiniband.parser.manager import parse_infiniband
from fabricgen.platforms.linux.parser.host import parse_host
from fabricgen.platforms.sonic.parser.switch import parse_sonic
from fabricgen.progress import Progress, no_progress
from fabricgen.topology.model import Device, Topology

# By OS: reads configs/<router>/, which governs one switch or one scheduled cluster.
ROUTER_PARSERS: dict[str, Callable[[DeviceFiles], Router | None]] = {
    "sonic": parse_sonic,
    "eos": parse_eos,
    "cumulus": parse_cumulus,
    "dnos": parse_dnos,
}
# By OS: reads the files of a manager that governs all such switches, and adds to the Network.
MANAGER_PARSERS: dict[str, Callable[[Build, Network], None]] = {
    "infiniband": parse_infiniband,
}


def read_network(build: Build, progress: Progress = no_progress) -> Network:
    with collector_paused():
        network = _hardware(build.topology)
        devices = build.topology.devices
        governed: dict[str, list[Box]] = {}
        for box in network.boxes.values():
            if box.router:
                governed.setdefault(box.router, []).append(box)
        hosts = list(build.topology.hosts())
        total = len(governed) + len(hosts)
        for done, (name, boxes) in enumerate(governed.items()):
            progress("Reading configs", done, total)
            files = DeviceFiles(name, f"configs/{name}", build, boxes)
            if router := ROUTER_PARSERS[devices[boxes[0].name].os](files):
                network.routers[name] = router
            network.issues += files.issues
        for done, host in enumerate(hosts, len(governed)):
            progress("Reading configs", done, total)
            files = DeviceFiles(host.name, f"hosts/{host.name}", build, [network.boxes[host.name]])
            network.hosts[host.name] = parse_host(files)
            network.issues += files.issues
        for os in sorted({device.os for device in devices.values()} & MANAGER_PARSERS.keys()):
            MANAGER_PARSERS[os](build, network)
    progress("Reading configs", total, total)
    return network


def _hardware(topology: Topology) -> Network:
    """All that is taken from the plan: the boxes and the cables."""
    links = [
        Link(End(c.a.device, c.a.name), End(c.b.device, c.b.name), c.a.speed_gbps, c.length_m)
        for c in topology.cables
    ]
    return Network(
        {name: _box(topology, device) for name, device in topology.devices.items()}, links
    )


def _box(topology: Topology, device: Device) -> Box:
    box = Box(device.name, device.role, guid=device.guid)
    if device.is_switch:
        box.switch = topology.switch_models[device.model]
        box.router = (device.cluster or device.name) if device.os in ROUTER_PARSERS else None
        return box
    box.server = topology.server_models.get(device.model)
    box.nic = topology.nic_models.get(device.nic or "")
    box.nic_ports = tuple(
        NicPort(port.name, port.rail, port.plane, port.rdma_device, port.guid)
        for port in device.ports.values()
    )
    return box
