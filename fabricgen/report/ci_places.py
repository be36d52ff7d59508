"""The line of the intent, or of its inventory, that a finding most likely comes from.

A pull request shows a finding only on a line that it changes, and the built files are not
committed. So a finding in `configs/leaf01/config_db.json` about ECN is shown at the intent's
`overrides.leaf01.qos.ecn_min_bytes`, or else at `qos.ecn_min_bytes`, `qos` or `fabric`: the first
of these that the user wrote.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fabricgen.buildfolder.read import Build
from fabricgen.intent.origin import Located
from fabricgen.intent.schema.root import Intent
from fabricgen.predict.studies.gates import describe
from fabricgen.verify.verdict import Finding

_ROUTING = "extra_lines templates routing drained left_out"
_CLASSES = "qos.pfc qos.roce_dscp qos.roce_priority qos.other_dscps uec qos"
_KEYS_BY_CHECK = {
    "syntax": "templates extra_lines",
    "references": "templates extra_lines",
    "platform": "templates fabric.release fabric.os fabric.switch",
    "literal-secrets": "templates extra_lines",
    "rails": "wiring inventory",
    "links": "fabric.link_speed fabric.uplink_speed nic",
    "mtu": "mtu",
    "addresses": "addressing",
    "identities": "addressing naming",
    "bgp-sessions": "routing.password_secret routing.links " + _ROUTING,
    "tenant-isolation": "extra_lines templates tenants",
    "host-routes": "addressing",
    "lossless-chain": _CLASSES,
    "control-class": "qos.cnp_dscp qos.cnp_priority uec qos",
    "trimming": "uec",
    "buffers": "qos fabric.switch",
    "headroom": "racks mtu fabric.switch",
    "ecn": "qos.ecn_min_bytes qos.ecn_max_bytes qos.ecn_probability_percent qos",
    "watchdog": "qos.watchdog_ms qos",
    "load-balancing": "fabric.load_balancing",
    "nic-qos": "nic " + _CLASSES,
    "nccl": "nccl extra_lines",
    "root-guids": "infiniband inventory",
    "credit-loops": "infiniband.routing_engine infiniband",
    "partitions": "tenants",
    "service-levels": "infiniband.service_level infiniband",
    "subnet-managers": "nodes infiniband",
    "fabric-links": "scheduled_fabric",
    "single-failure": "fabric.redundancy fabric.spines fabric.oversubscription",
}
"""The keys that bear on each check, the likeliest first. Any other check is taken as routing's."""
_OF_THE_INVENTORY = ("cable-plan", "rails", "links", "addresses", "identities", "headroom")
_NAMED_KEY = re.compile(r"`([a-z_]+(?:\.[a-z_]+)*)[`:]")


class Place(NamedTuple):
    """A line of a file."""

    file: Path
    line: int | None = None


def place_in_intent(build: Build, finding: Finding) -> Place | None:
    """Return where the user wrote what the finding is about. None if the intent has no file."""
    intent = build.intent
    if finding.patch and finding.patch.file:
        return Place(Path(finding.patch.file), finding.patch.line)
    device = build.topology.devices.get(finding.device)
    owners = (finding.device, device.role.value) if device else (finding.device,)
    scopes = [f"overrides.{owner}." for owner in owners if owner in intent.overrides]
    if key := _extra_line(build, finding, scopes):
        return _place(intent, key)
    if finding.check in _OF_THE_INVENTORY:
        for record in _records(intent, finding):
            if place := _place(record, ""):
                return place
    # A fix often names the key to change.
    keys = _NAMED_KEY.findall(finding.fix) + _KEYS_BY_CHECK.get(finding.check, _ROUTING).split()
    for scope in (*scopes, ""):
        for key in keys:
            if _is_written(intent, scope + key):
                return _place(intent, scope + key)
    return _place(intent, "fabric")


def place_of_gate(intent: Intent, title: str) -> Place | None:
    """Return the line of the gate whose result has this title."""
    for index, gate in enumerate(intent.gates):
        if title == describe(gate) or title.startswith(f"{describe(gate)}, with "):
            return _place(intent, f"gates.{index}")
    return None


def _place(section: Located, key: str) -> Place | None:
    problem = section.problem("", key=key)
    return Place(Path(problem.file), problem.line) if problem.file else None


def _is_written(intent: Intent, key: str) -> bool:
    document = intent.origin.document
    return document is not None and document.has(tuple(key.split(".")))


def _extra_line(build: Build, finding: Finding, scopes: list[str]) -> str | None:
    """The key of the item of `extra_lines` that the finding's own line is, if it is one."""
    intent = build.intent
    listed = {s: intent.overrides[s.split(".")[1]].extra_lines for s in scopes}
    listed[""] = intent.extra_lines
    if finding.line is None or not any(listed.values()):
        return None
    lines = (build.read(finding.file) or "").split("\n")
    words = "".join(lines[finding.line - 1 : finding.line]).split()
    for scope, extra_lines in listed.items():
        for index, line in enumerate(extra_lines):
            if words and line.split() == words:
                return f"{scope}extra_lines.{index}"
    return None


def _records(intent: Intent, finding: Finding) -> Iterator[Located]:
    """The inventory's records of the finding's ports, and then that of its device."""
    inventory = intent.inventory
    ends = {(finding.device, port) for port in finding.ports}
    yield from (each for each in inventory.ports if (each.device, each.port) in ends)
    for cable in inventory.cables:
        if ends & {(cable.a_device, cable.a_port), (cable.b_device, cable.b_port)}:
            yield cable
    if not ends:
        yield from (each for each in inventory.devices if each.name == finding.device)
