"""A DriveNets cluster: one config governs many boxes, which the names of their ports tell apart."""

import re
from collections.abc import Mapping

from fabricgen.adopt.discovery import Discovery, Identity
from fabricgen.adopt.folder import FileKind
from fabricgen.adopt.reported_links import ReportedLink
from fabricgen.formats.yamltext import parse_yaml
from fabricgen.topology.model import Role

OS = "dnos"
_PORT = re.compile(r"(?:ge|fab-(ncp|ncf))\d+-(\d{1,9})/\d+/\d+(?:/\d+)?")


def clusters(discovery: Discovery) -> list[str]:
    return [path.split("/")[1] for path in discovery.files if path.endswith(f"/{FileKind.DNOS}")]


def add_boxes(
    discovery: Discovery, claims: list[ReportedLink], identities: Mapping[str, Identity]
) -> None:
    """In the order of their numbers, which the intent gives them again by position."""
    numbered = {
        (Role.NCF if match[1] == "ncf" else Role.NCP, int(match[2])): end.device
        for claim in claims
        for end in (claim.near, claim.far)
        if (match := _PORT.fullmatch(end.port))
    }
    for cluster in clusters(discovery):
        text = discovery.files.get(f"configs/{cluster}/{FileKind.DNOS_CLUSTER}", "")
        settings = parse_yaml(text, FileKind.DNOS_CLUSTER).data
        for box in settings.get("boxes", ()) if isinstance(settings, dict) else ():
            if isinstance(box, dict) and box.get("role") == Role.NCC and box.get("name"):
                numbered[Role.NCC, len(numbered)] = str(box["name"])
    descriptions = {
        port: text
        for name in clusters(discovery)
        for port, text in identities[name].descriptions.items()
    }
    for (role, number), name in sorted(numbered.items()):
        node = discovery.add(name)
        node.os, node.role = OS, role
        node.identity.descriptions = {
            port: text
            for port, text in descriptions.items()
            if role is Role.NCP and (match := _PORT.fullmatch(port)) and int(match[2]) == number
        }


def intent_name(discovery: Discovery) -> str:
    """Clusters are named after the intent, then their plane and rail."""
    return re.sub(r"(-p\d)?(-r\d+)?$", "", clusters(discovery)[0])
