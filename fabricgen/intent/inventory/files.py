"""Read an inventory from YAML, or from CSV as spreadsheets and NetBox save it."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from fabricgen.errors import InputError, Problem
from fabricgen.formats.csvtext import CsvTable, find_header, heading_key, parse_table
from fabricgen.formats.text import MIB, read_regular_file
from fabricgen.formats.yamltext import Document, KeyPath
from fabricgen.intent.foreign import parse_own
from fabricgen.intent.inventory.netbox import Records, address_records, interface_records
from fabricgen.intent.inventory.records import (
    CableRecord,
    DeviceRecord,
    Inventory,
    PortRecord,
    RackRecord,
)
from fabricgen.intent.origin import Located, Origin
from fabricgen.intent.validate import validate
from fabricgen.spelling import closest

MAX_INVENTORY_BYTES = 64 * MIB

_OTHER_HEADINGS = {
    "devices": {
        "name": "device hostname host_name host device_name node switch",
        "management": "mgmt mgmt_ip mgmt_address management_ip management_address ip ip_address "
        "ipv4_address primary_ip primary_ip4 primary_ipv4",
        "netmask": "mask subnet_mask mgmt_mask mgmt_netmask prefix_length prefix_len prefix cidr",
        "oob_ip": "out_of_band_ip",
        "gateway": "mgmt_gateway management_gateway",
        "mac": "mac_address mgmt_mac management_mac",
        "serial": "serial_number serial_no sn s_n",
        "guid": "node_guid",
        "rack_unit": "position unit u ru position_u",
        "role": "device_role",
        "asn": "as_number bgp_asn",
        "aggregates": "aggregate",
    },
    "ports": {
        "device": "name hostname host",
        "port": "interface",
        "address": "ip ip_address",
        "guid": "port_guid",
        "pci": "pci_address pci_bus_id bdf bus_info",
        "mac": "mac_address",
    },
    "cables": {
        "a_device": "side_a_device device_a",
        "a_port": "side_a_name termination_a port_a a_interface",
        "b_device": "side_b_device device_b",
        "b_port": "side_b_name termination_b port_b b_interface",
        "speed_gbps": "speed",
        "length_m": "length",
        "media": "type cable_type",
        "length_unit": "",
    },
    "racks": {},
}
# The first kind whose required columns are all in the header is the kind of the file.
_KINDS = (
    ("cables", CableRecord, ("a_device", "a_port", "b_device", "b_port")),
    ("ports", PortRecord, ("device", "port")),
    ("racks", RackRecord, ("rack", "row", "bay")),
    ("devices", DeviceRecord, ("name",)),
)
_INTERFACE_HEADINGS = {
    "name": "port",
    "type": "type",
    "cable": "cable",
    "ip_addresses": "address",
    "mgmt_only": "mgmt_only",
    "management_only": "mgmt_only",
}
_OF_RACKS_TOO = frozenset({"name", "role", "serial", "serial_number"})
_COMMON_COLUMNS = frozenset({"name", "role", "rack_unit", "model", "os"})
_ROLE = re.compile(
    r"leaf|spine|switch|(?<![a-z])(core|tor|[cg]pu|server|storage|nc[pfc])(?![a-z])", re.I
)
_BLANKS = frozenset({"-", "\u2014", "\u2013", "n/a", "#n/a", "null", "none", "tbd"})


def read_inventory(path: Path) -> Inventory:
    """Read one inventory file: YAML or JSON by its suffix, and CSV otherwise."""
    text = read_regular_file(path, MAX_INVENTORY_BYTES)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        example = "a list of `devices`, `ports`, `cables` or `racks`"
        document = parse_own(text, str(path), Inventory, "an inventory", example)
    else:
        document = _csv_document(text, str(path))
    # Taken as no pins, a failed export would renumber the fabric.
    if document.data is None:
        fix = "export it again, or take it out of the intent's `inventory`"
        raise InputError(Problem("the inventory has no records", fix, str(path)))
    inventory = validate(Inventory, document)
    locate_records(inventory, document, ())
    return inventory


def locate_records(inventory: Inventory, document: Document, path: KeyPath) -> None:
    """Tell each record where it stands in the document, below `path`, for later errors."""
    for kind, _, _ in _KINDS:
        for index, record in enumerate(getattr(inventory, kind)):
            record.locate(Origin(document, (*path, kind, index)))


def _csv_document(text: str, file: str) -> Document:
    if netbox := _netbox_document(text, file):
        return netbox
    kind, table = _recognize(text, file)
    records = [_record(row.cells) for row in table.rows]
    document = Document({kind: records} if records else None, file)
    if kind == "devices" and not _lists_network_devices(table):
        # A row whose role is unknown is passed over, yet it would be copied into the build.
        if any("role" in record for record in records):
            cause = "this does not look like an inventory: no row has the role of a fabric's device"
            raise InputError(Problem(cause, "check the path", file, table.header_line))
        document.may_be_foreign = True
    document.lines = {(kind, index): row.line for index, row in enumerate(table.rows)}
    return document


def _netbox_document(text: str, file: str) -> Document | None:
    """None unless the file is NetBox's list of racks, of interfaces or of addresses."""
    ports = _headings("ports", PortRecord)
    addresses = ports | {"is_primary": "is_primary"}
    if _has_header(text, file, addresses, required := ("device", "port", "is_primary")):
        return _document_of(address_records(_table(text, file, addresses, required)), file)

    columns = _columns_of(text, file)
    if columns >= {"device", "name", "type"} and not columns & {"port", "interface"}:
        interfaces = ports | _INTERFACE_HEADINGS
        table = _table(text, file, interfaces, ("device", "port"))
        return _document_of(interface_records(table), file)

    device_facts = (columns & _headings("devices", DeviceRecord).keys()) - _OF_RACKS_TOO
    is_sized = columns & {"u_height", "height"} and columns & {"width", "facility_id"}
    if columns >= {"site", "status"} and is_sized and not device_facts:
        if not columns & {"row", "bay"}:  # NetBox itself does not say where a rack stands.
            return Document({}, file)
        racks = _headings("racks", RackRecord) | {"name": "rack"}
        table = _table(text, file, racks, ("rack", "row", "bay"))
        return _document_of((("racks", row.line, row.cells) for row in table.rows), file)
    return None


def _columns_of(text: str, file: str) -> set[str]:
    """All headings of a table that has a `name`, as `heading_key` spells them."""
    with suppress(InputError):
        _, _, header = find_header(text, file, {"name": "name"}, ("name",))
        return {heading_key(cell) for cell in header}
    return set()


def _document_of(records: Records, file: str) -> Document:
    data: dict[str, list[dict[str, str]]] = defaultdict(list)
    lines: dict[KeyPath, int] = {}
    for kind, line, cells in records:
        lines[kind, len(data[kind])] = line
        data[kind].append(_record(cells))
    document = Document(dict(data) or None, file)
    document.lines = lines
    return document


def _lists_network_devices(table: CsvTable) -> bool:
    """A list of people or of logins has a `name` too, and maybe a `role` or a `position`."""
    columns = set(table.columns)
    if columns - _COMMON_COLUMNS or columns >= {"role", "model"}:
        return True
    return any(_ROLE.search(row.cells.get("role", "")) for row in table.rows)


def _recognize(text: str, file: str) -> tuple[str, CsvTable]:
    """The kind of records that a CSV file holds, by its columns, and its table."""
    for kind, record, required in _KINDS:
        headings = _headings(kind, record)
        if kind == "devices" or _has_header(text, file, headings, required):
            return kind, _table(text, file, headings, required)
    raise AssertionError("the last kind takes every file")


def _headings(kind: str, record: type[Located]) -> dict[str, str]:
    """The column that each accepted heading stands for."""
    headings = {column: column for column in record.model_fields}
    for column, others in _OTHER_HEADINGS[kind].items():
        headings |= dict.fromkeys([column, *others.split()], column)
    return headings


def _table(text: str, file: str, headings: dict[str, str], required: tuple[str, ...]) -> CsvTable:
    table = parse_table(text, file, headings, required)
    _refuse_misspelt_headings(table, headings, file)
    return table


def _has_header(text: str, file: str, headings: dict[str, str], required: tuple[str, ...]) -> bool:
    with suppress(InputError):
        find_header(text, file, headings, required)
        return True
    return False


def _refuse_misspelt_headings(table: CsvTable, headings: dict[str, str], file: str) -> None:
    """Exports hold many columns that we ignore, but a typo must not lose a wanted one."""
    unused = [heading for heading, column in headings.items() if column not in table.columns]
    problems = []
    for heading in table.unknown_headings:
        if "6" in heading:
            continue  # NetBox has an IPv6 twin of each address column.
        if meant := closest(heading_key(heading), unused, likeness=0.85):
            cause = f"unknown column {heading[:60]!r}"
            problems.append(Problem(cause, f"did you mean {meant!r}?", file, table.header_line))
    if problems:
        raise InputError(problems)


def _record(cells: dict[str, str]) -> dict[str, str]:
    """One row's cells as a record's keys, with the columns that belong together joined."""
    record = {column: cell for column, cell in cells.items() if cell.lower() not in _BLANKS}
    if address := record.pop("oob_ip", None):
        record.setdefault("management", address)
    mask = record.pop("netmask", None)
    if mask and "management" in record and "/" not in record["management"]:
        record["management"] += f"/{mask.rpartition('/')[2]}"
    if (unit := record.pop("length_unit", None)) and "length_m" in record:
        record["length_m"] += f" {unit}"
    return record
