"""What the parsers found, and whether the installers' plan is the one that was checked."""

from fabricgen.buildfolder.manifest import digest
from fabricgen.errors import InputError
from fabricgen.formats.csvtext import parse_table
from fabricgen.network.location import Complaint, Place
from fabricgen.network.model import End
from fabricgen.network.parsing.files import NOT_UNDERSTOOD
from fabricgen.verify.check import Fault, Note, Observations, check, unread
from fabricgen.verify.context import Evidence

_CABLE_PLAN = "cabling.csv"
_HOST_SCRIPTS = "hosts/_common/"
_ENDS = ("a_device", "a_port", "b_device", "b_port")


def _is_beside_the_fabric(evidence: Evidence, complaint: Complaint) -> bool:
    """An imported switch may have trunks, bundles and ACLs on ports that lead elsewhere."""
    router = evidence.network.routers.get(complaint.device)
    device = evidence.topology.devices.get(complaint.device)
    if not (evidence.build.is_imported and router and device and complaint.kind == "syntax"):
        return False
    is_unmodelled = complaint.message.endswith(NOT_UNDERSTOOD)
    return is_unmodelled and complaint.port in router.interfaces.keys() - device.ports.keys()


def _complaints(evidence: Evidence, kind: str) -> Observations:
    for c in evidence.network.complaints:
        if c.kind == kind and _is_beside_the_fabric(evidence, c):
            yield Note("settings of ports that have no cable of this fabric are passed over")
        elif c.kind == kind:
            yield Fault(c.device, c.place, c.message, c.fix, c.port, severity=c.severity)


@check("syntax", "every statement is understood")
def syntax(evidence: Evidence) -> Observations:
    """Every file is present and well formed, and each statement is either modelled or known to
    have no effect on the fabric. A statement that is not understood could undo any other check,
    so it is an error; waive it once you know it to be harmless."""
    yield from _complaints(evidence, "syntax")
    build = evidence.build
    for path in (path for path in build.manifest.files if path.startswith(_HOST_SCRIPTS)):
        if digest((build.read(path) or "").encode()) != build.manifest.files[path]:
            message = "the hosts' script is missing or edited, so nic.conf may not be applied"
            yield Fault(evidence.intent.name, Place(path), message, "build again with --force")


@check("references", "every name is defined")
def references(evidence: Evidence) -> Observations:
    """Each route-map, list, peer group, QoS map and profile that a config names is defined.
    Devices often accept an undefined name, and then deny every route or apply no QoS."""
    return _complaints(evidence, "reference")


@check("platform", "no known trap of the platform")
def platform(evidence: Evidence) -> Observations:
    """The config avoids what its platform accepts but does not carry out: on SONiC, for example,
    lanes that the board does not have, a cable length with no headroom row, or a routing mode in
    which frr.conf is deleted."""
    return _complaints(evidence, "platform")


@check("cable-plan", "cabling.csv is the plan that was checked")
def cable_plan(evidence: Evidence) -> Observations:
    """Installers work from cabling.csv, and every other check from the cables in topology.json.
    The two list the same cables. To move one, pin it in the inventory and build again."""
    build = evidence.build
    try:
        text = build.read(_CABLE_PLAN)
        if text is None:
            yield unread(f"the folder has no {_CABLE_PLAN}", [evidence.intent.name])
            return
        written = build.manifest.files.get(_CABLE_PLAN) == digest(text.encode())
        if written and _topology_is_as_written(evidence):
            return
        rows = parse_table(text, _CABLE_PLAN, {name: name for name in _ENDS}, _ENDS).rows
    except InputError as error:
        problem = error.problems[0]
        place = Place(_CABLE_PLAN, problem.line)
        yield Fault(evidence.intent.name, place, problem.cause, "build again")
        return
    planned = {end: link for link in evidence.network.links for end in link.ends}
    fix = "pin the cable in the inventory and build again"
    for row in rows:
        cells = [row.cells.get(name, "") for name in _ENDS]
        a, b = End(*cells[:2]), End(*cells[2:])
        link = planned.pop(a, None)
        if planned.pop(b, None) is not link or link is None:
            message = "installers would lay a cable that the configs were not made for"
            detail = f"to {b.device} {b.port}"
            yield Fault(a.device, Place(_CABLE_PLAN, row.line), message, fix, a.port, detail)
    for a, b in (link.ends for end, link in planned.items() if end is link.a and link.b in planned):
        message = "installers would leave out a cable that the configs rely on"
        yield Fault(a.device, Place(_CABLE_PLAN), message, fix, a.port, f"to {b.device} {b.port}")


def _topology_is_as_written(evidence: Evidence) -> bool:
    text = evidence.build.read("topology.json") or ""
    return evidence.build.manifest.files.get("topology.json") == digest(text.encode())
