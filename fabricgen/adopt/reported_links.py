"""What each file says about cables, in its own spelling of devices and ports."""

import re
from collections.abc import Iterator

from fabricgen.adopt.configs import names_in_path
from fabricgen.adopt.discovery import Discovery, Facts, LinkEnd, ReportedLink, name_key
from fabricgen.adopt.saved import FileKind, InputFile
from fabricgen.deploy.observers import all_observers
from fabricgen.errors import InputError, Problem
from fabricgen.formats.cable_graphs import read_cable_graph
from fabricgen.formats.csvtext import find_header, parse_table
from fabricgen.formats.lldp import parse_lldp
from fabricgen.formats.yamltext import Document, parse_yaml
from fabricgen.intent.catalogue.lookup import Catalogue
from fabricgen.intent.inventory.files import read_inventory
from fabricgen.intent.inventory.records import CableRecord, Inventory
from fabricgen.intent.validate import validate
from fabricgen.topology.physical.media import MEDIA

_SIDES = {
    "a": "a side_a local source src from node 1 a_side a_end",
    "b": "b z side_b remote destination dest dst target to peer neighbor neighbour 2 z_side b_end",
}
_PARTS = {
    "device": "device host hostname switch node system name",
    "port": "port interface if intf int",
}
_HEADINGS = {
    heading: f"{side}_{part}"
    for side, side_words in _SIDES.items()
    for part, part_words in _PARTS.items()
    for where in side_words.split()
    for what in part_words.split()
    for heading in (f"{where}_{what}", f"{what}_{where}", f"{what}{where}", f"{where}{what}")
}
_HEADINGS |= dict.fromkeys(("device", "node", "switch", "source", "src", "from"), "a_device")
_HEADINGS |= dict.fromkeys(("peer", "neighbor", "destination", "dst", "target", "to"), "b_device")
_HEADINGS |= dict.fromkeys(("port", "interface", "side_a_name", "termination_a"), "a_port")
_HEADINGS |= dict.fromkeys(("side_b_name", "termination_b"), "b_port")
_HEADINGS |= {"speed": "speed_gbps", "length": "length_m", "type": "media", "cable_type": "media"}
_OPTIONAL = ("speed_gbps", "length_m", "media", "label", "missing")
_HEADINGS |= {
    key: key for key in (*_OPTIONAL, "length_unit", "a_rack", "a_unit", "b_rack", "b_unit")
}
_ENDS = ("a_device", "a_port", "b_device", "b_port")
_BLANKS = ("-", "n/a", "none", "tbd", "\u2014")
# A data frame writes 47.0 for 47 in any column that has an empty cell.
_RACK_UNIT = re.compile(r"(?:R?U ?)?0*([1-9][0-9]?|100)(?:[.,]0+)?(?: ?R?U)?", re.IGNORECASE)
_MEGABITS = re.compile(r"[1-9][0-9]{4,6}(?:\.0)?")
"""No link runs at 10,000 Gb/s, so such a figure is in Mb/s, as SONiC writes speeds."""


def read_cable_lists(discovery: Discovery, found: list[InputFile]) -> list[ReportedLink]:
    """Return the links of all cable lists, and note the folder's own records and catalogue."""
    links: list[ReportedLink] = []
    problems: list[Problem] = []
    for saved in found:
        try:
            if saved.kind is FileKind.TABLE:
                links += _from_table(discovery, saved)
            elif saved.kind is FileKind.INVENTORY:
                links += _from_inventory(discovery, saved, read_inventory(saved.location))
            elif saved.kind is FileKind.CONTAINERLAB:
                links += _from_containerlab(saved)
            elif saved.kind is FileKind.CABLE_GRAPH:
                links += _from_graph(saved)
            elif saved.kind is FileKind.CATALOGUE:
                own = validate(Catalogue, parse_yaml(saved.text, str(saved.location)))
                discovery.catalogue = discovery.catalogue.before(own)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return links


def _has_columns(saved: InputFile, headings: dict[str, str], required: tuple[str, ...]) -> bool:
    try:
        find_header(saved.text, "", headings, required)
    except InputError:
        return False
    return True


def _from_table(discovery: Discovery, saved: InputFile) -> Iterator[ReportedLink]:
    file = str(saved.location)
    if not _has_columns(saved, _HEADINGS, _ENDS):
        names = dict.fromkeys(("name", "device", "hostname", "host"), "name")
        if re.search(r"cabl|wiring|links", saved.path.name, re.I):
            cause = "no header row names the two devices and the two ports of a cable"
            raise InputError(saved.problem(cause, f"start with {','.join(_ENDS)}", 1))
        if _has_columns(saved, names, ("name",)) and saved.path.suffix.lower() == ".csv":
            yield from _from_inventory(discovery, saved, read_inventory(saved.location))
        else:
            discovery.notes.unused[str(saved.path)] = "a table of neither cables, devices nor ports"
        return
    for row in parse_table(saved.text, file, _HEADINGS, _ENDS).rows:
        cells = {key: cell for key, cell in row.cells.items() if cell.lower() not in _BLANKS}
        source = f"{saved.path}:{row.line}"
        if absent := [key for key in _ENDS if key not in cells]:
            discovery.notes.warnings.append(
                f"{source}: the row has no {absent[0]}, so it is left out."
            )
            continue
        facts = _cable_facts(cells, file, row.line)
        facts |= {key: cells[key] for key in ("a_rack", "b_rack") if key in cells}
        for key in ("a_unit", "b_unit"):
            if key not in cells:
                continue
            if match := _RACK_UNIT.fullmatch(cells[key]):
                facts[key] = int(match[1])
            else:
                discovery.notes.warnings.append(
                    f"{source}: {key} is no rack unit, so it is left out."
                )
        a, b = (LinkEnd(cells[f"{side}_device"], cells[f"{side}_port"]) for side in "ab")
        yield ReportedLink(a, b, source, facts=facts)


def _cable_facts(cells: dict[str, str], file: str, line: int) -> Facts:
    stated = {key: cells[key] for key in _OPTIONAL if key in cells}
    if _MEGABITS.fullmatch(stated.get("speed_gbps", "")):
        stated["speed_gbps"] += " Mbps"
    if "length_m" in stated and "length_unit" in cells:
        stated["length_m"] += f" {cells['length_unit']}"
    ends = dict.fromkeys(_ENDS, "x")
    if "media" in stated and not _is_valid(ends | {"media": stated["media"]}):
        del stated["media"]  # A `type` column may hold anything.
    if "label" in stated and not _is_valid(ends | {"label": stated["label"]}):
        del stated["label"]
    document = Document({"cables": [ends | stated]}, file)
    document.lines = {("cables", 0): line}
    record = validate(Inventory, document).cables[0]
    if record.media and record.length_m and record.length_m > MEDIA[record.media].reach_m:
        reach_m = MEDIA[record.media].reach_m
        cause = f"the cable is {record.length_m:g} m long, but {record.media} reaches {reach_m:g} m"
        raise InputError(Problem(cause, "correct its length or its medium", file, line))
    return {key: getattr(record, key) for key in stated}


def _is_valid(fields: dict[str, str]) -> bool:
    try:
        CableRecord.model_validate(fields)
    except ValueError:
        return False
    return True


def _from_inventory(
    discovery: Discovery, saved: InputFile, inventory: Inventory
) -> Iterator[ReportedLink]:
    discovery.stated_devices |= {name_key(record.name): record for record in inventory.devices}
    discovery.stated_ports |= {(name_key(r.device), r.port.lower()): r for r in inventory.ports}
    for record in inventory.cables:
        facts = {key: value for key in _OPTIONAL if (value := getattr(record, key))}
        a, b = LinkEnd(record.a_device, record.a_port), LinkEnd(record.b_device, record.b_port)
        yield ReportedLink(a, b, str(saved.path), facts=facts)


def _from_graph(saved: InputFile) -> Iterator[ReportedLink]:
    for cable in read_cable_graph(saved.text, str(saved.location)):
        a, b = LinkEnd(cable.a_device, cable.a_port), LinkEnd(cable.b_device, cable.b_port)
        yield ReportedLink(a, b, str(saved.path))


def _from_containerlab(saved: InputFile) -> Iterator[ReportedLink]:
    document = parse_yaml(saved.text, str(saved.location))
    try:
        for index, link in enumerate(document.data["topology"]["links"]):
            a, b = (_lab_end(end) for end in link["endpoints"])
            yield ReportedLink(
                a, b, f"{saved.path}:{document.line_of(('topology', 'links', index))}"
            )
    except (KeyError, TypeError, ValueError):
        cause = "a containerlab file needs two `endpoints` in each of `topology.links`"
        raise InputError(saved.problem(cause, "correct it, or remove it")) from None


def _lab_end(end: str | dict[str, str]) -> LinkEnd:
    node, port = end.split(":", 1) if isinstance(end, str) else (end["node"], end["interface"])
    return LinkEnd(node, port, in_lab=True)


def read_lldp(found: list[InputFile]) -> dict[InputFile, list[ReportedLink]]:
    """Return the links in each LLDP file. `attribute_lldp` later names the device that saw them."""
    reports: dict[InputFile, list[ReportedLink]] = {}
    problems: list[Problem] = []
    for saved in found:
        if saved.kind is not FileKind.LLDP:
            continue
        try:
            reports[saved] = [
                ReportedLink(
                    LinkEnd("", seen.local_port),
                    LinkEnd(seen.name, seen.port, seen.port_description, seen.chassis_id),
                    str(saved.path),
                    observed=True,
                )
                for seen in parse_lldp(saved.text, str(saved.location), all_observers())
            ]
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return reports


def attribute_lldp(
    discovery: Discovery, reports: dict[InputFile, list[ReportedLink]], cabled: set[str]
) -> tuple[list[ReportedLink], set[str]]:
    """Return the links with their near devices, and the `name_key` of each of those devices."""
    links, reporting = [], set()
    for saved, own in reports.items():
        prompts = re.findall(r"^(?:\w+@)?([\w.-]+)(?::\S*)?[#$>]", saved.text[:500], re.M)
        names = (*names_in_path(saved), *prompts)
        name = next((n for n in names if discovery.find(n) or name_key(n) in cabled), None)
        if name is None:
            discovery.notes.unused[str(saved.path)] = (
                "LLDP output, but its path names no known device"
            )
            continue
        reporting.add(name_key(name))
        for link in own:
            link.near = LinkEnd(name, link.near.port)
        links += own
    return links, reporting
