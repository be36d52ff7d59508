"""Importing a DriveNets cluster: one config governs many boxes, which its port names tell apart."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from fabricgen.adopt.discovery import Discovery, Node, ReportedLink
from fabricgen.adopt.identity import Identity, first_match
from fabricgen.adopt.importer import Importer, OwnKeys
from fabricgen.adopt.saved import Evidence, Recognition
from fabricgen.formats.statements import path_lines
from fabricgen.formats.yamltext import parse_yaml
from fabricgen.platforms.dnos import syntax
from fabricgen.platforms.dnos.profile import PROFILE
from fabricgen.platforms.dnos.syntax import CLUSTER_FILE, FILE, parse_port_name
from fabricgen.topology.model import Role

_MARK = re.compile(r"^ +(ge\d+-\d+/\d+/\d+|ncp \d+)", re.MULTILINE)


class DnosImporter(Importer):
    """Reads dnos.cfg and cluster.yaml, as a build writes them."""

    what_to_save = "DriveNets' dnos.cfg"
    usual_names = r"\.cfg$"
    name_words = ("dnos", "cluster")
    companion_files = (CLUSTER_FILE,)

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Know dnos.cfg by its ports and boxes, and cluster.yaml by its name."""
        if path.name == CLUSTER_FILE:
            return Recognition(CLUSTER_FILE, Evidence.NAME)
        return Recognition(FILE, Evidence.KEYWORD) if _MARK.search(text) else None

    def clean(self, name: str, text: str, location: Path) -> str:
        """Keep the text as it is."""
        return text

    def identity(self, files: Mapping[str, str]) -> Identity:
        """Read the cluster's name, its NTP, DNS and syslog servers, and its ports' descriptions."""
        lines = path_lines(syntax.read(files.get(FILE, "")))
        described = re.findall(r'^interfaces (\S+) description "?([^"\n]*)', lines, re.MULTILINE)
        hostname = first_match(r"^system name (\S+)", lines) or ""
        services = {
            service: re.findall(rf"^system {words} server (\S+)", lines, re.MULTILINE)
            for service, words in (("ntp", "ntp"), ("dns", "dns"), ("syslog", "logging syslog"))
        }
        return Identity(hostname=hostname, descriptions=dict(described), services=services)

    def add_devices(self, discovery: Discovery, links: list[ReportedLink]) -> None:
        """Add the boxes in the order of their numbers, which a build gives again by position."""
        clusters = _clusters(discovery)
        if not clusters:
            return
        names: dict[tuple[Role, int], str] = {}
        for link in links:
            for end in (link.near, link.far):
                if port := parse_port_name(end.port):
                    names[Role(port.box_role), port.box_number] = end.device
        descriptions = {}
        for cluster in clusters:
            descriptions.update(cluster.identity.descriptions)
            for controller in _controllers(discovery, cluster):
                names[Role.NCC, len(names)] = controller

        for (role, number), name in sorted(names.items()):
            box = discovery.add(name)
            box.os, box.role = PROFILE.name, role
            box.identity.services = clusters[0].identity.services
            if role is Role.NCP:
                own = (port for port in descriptions if _box_number(port) == number)
                box.identity.descriptions = {port: descriptions[port] for port in own}

    def own_keys(self, discovery: Discovery) -> OwnKeys:
        """Clusters are named after the intent, and then after their plane and rail."""
        name = re.sub(r"(-p\d)?(-r\d+)?$", "", _clusters(discovery)[0].name)
        return OwnKeys(sections={"name": name})


def _clusters(discovery: Discovery) -> list[Node]:
    return [cluster for cluster in discovery.clusters if cluster.os == PROFILE.name]


def _box_number(port_name: str) -> int | None:
    port = parse_port_name(port_name)
    return port.box_number if port else None


def _controllers(discovery: Discovery, cluster: Node) -> Iterator[str]:
    """They have no cables in the fabric, so only cluster.yaml names them."""
    text = discovery.files.get(f"configs/{cluster.name}/{CLUSTER_FILE}", "")
    settings = parse_yaml(text, CLUSTER_FILE).data
    boxes = settings.get("boxes") if isinstance(settings, dict) else None
    for box in boxes or ():
        if isinstance(box, dict) and box.get("role") == Role.NCC and box.get("name"):
            yield str(box["name"])


IMPORTER: Importer = DnosImporter()
