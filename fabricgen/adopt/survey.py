"""Read the configs with the verifier's own parsers, before the plan that they need exists."""

from fabricgen.adopt import scheduled
from fabricgen.adopt.discovery import Discovery, Node
from fabricgen.buildfolder.manifest import IMPORT_RECORD, Manifest
from fabricgen.buildfolder.read import Build
from fabricgen.errors import InputError, Problem
from fabricgen.intent.load import parse_intent
from fabricgen.network.model import Box, Network, Router
from fabricgen.network.parse import parser_of
from fabricgen.network.parsing.parser import Scope
from fabricgen.progress import Progress
from fabricgen.topology.model import Cable, Device, Port, Role, Topology

USUAL_GBPS = 400


def survey(discovery: Discovery, progress: Progress) -> None:
    """Only the settings are kept. What the parsers complain of is for `verify` to say."""
    build = _stand_in(discovery)
    models = build.topology.switch_models

    def router(name: str, os: str) -> Router:
        network = Network({}, [])
        parser_of(os).parse(build, [Box(name, Role.LEAF, name, models[os])], network)
        if (parsed := network.routers.get(name)) is None:
            issue = network.issues[0]
            raise InputError(Problem(f"the config of {name}: {issue.message}", issue.fix))
        return parsed

    clusters = [router(name, scheduled.OS) for name in scheduled.clusters(discovery)]
    for done, node in enumerate(discovery.nodes.values()):
        progress("Reading configs", done, len(discovery.nodes))
        if node.is_host:
            network = Network({}, [])
            parser_of(node.os).parse(build, [Box(node.name, node.role)], network)
            node.host = network.hosts[node.name]
        elif node.os == scheduled.OS:
            ports = node.port_names()
            node.router = next(
                (c for c in clusters if not c.interfaces.keys().isdisjoint(ports)), None
            )
        elif node.os and parser_of(node.os).scope is Scope.ROUTER:
            node.router = router(node.name, node.os)


def _stand_in(discovery: Discovery) -> Build:
    """Every claimed cable, on any hardware that runs the OS."""
    intent = parse_intent("gpus: 8\nfabric: roce")
    models = {os: model for model in reversed(intent.hardware.switches) for os in model.os}
    devices = {name: _device(node) for name, node in discovery.nodes.items()}
    for wire in discovery.wires:
        a, b = (Port(*end, wire.speed_gbps or USUAL_GBPS, cage=1) for end in wire.ends)
        Cable(a, b)
        for port in (a, b):
            devices[port.device].ports[port.name] = port
    topology = Topology(intent, devices, [], {str(os): m for os, m in models.items()}, {}, {})
    return Build(topology, Manifest({IMPORT_RECORD: ""}), texts=discovery.files)


def _device(node: Node) -> Device:
    return Device(node.name, Role.SERVER if node.is_host else Role.LEAF, node.os, node.os, 0)
