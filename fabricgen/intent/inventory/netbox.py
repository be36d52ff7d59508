"""NetBox's lists of racks, interfaces and addresses, whose columns mean something else elsewhere.

Each calls its own object `name`. They also hold interfaces that no cable of the fabric ends at.
"""

import re
from collections.abc import Iterator

from fabricgen.formats.csvtext import CsvTable

Records = Iterator[tuple[str, int, dict[str, str]]]
"""Each record's kind, its line in the file, and its cells."""

_NOT_CABLED = re.compile(r"virtual|bridge|lag|link aggregation group.*", re.I)
_LOOPBACK = re.compile(r"lo|loopback ?0", re.I)
_YES = ("true", "yes", "1")


def interface_records(table: CsvTable) -> Records:
    """Yield the ports in a list of interfaces, without the management and the logical ones."""
    for row in table.rows:
        cells = dict(row.cells)
        is_management = cells.pop("mgmt_only", "").lower() in _YES
        is_logical = _NOT_CABLED.fullmatch(cells.pop("type", ""))
        is_spare = "cable" in table.columns and not cells.pop("cable", "")
        if not (is_management or is_logical or is_spare):
            yield "ports", row.line, cells


def address_records(table: CsvTable) -> Records:
    """Yield the ports' addresses, and then each device's primary address and loopback."""
    devices: dict[str, tuple[int, dict[str, str]]] = {}
    for row in table.rows:
        cells = dict(row.cells)
        is_primary = cells.pop("is_primary", "").lower() in _YES
        is_loopback = _LOOPBACK.fullmatch(cells.get("port", ""))
        if not (is_primary or is_loopback) or not {"device", "address"} <= cells.keys():
            yield "ports", row.line, cells
            continue
        name, key = cells["device"], "loopback" if is_loopback else "management"
        _, facts = devices.setdefault(name, (row.line, {"name": name}))
        if key in facts:  # As a record of its own, it is refused as a duplicate.
            yield "devices", row.line, {"name": name, key: cells["address"]}
        else:
            facts[key] = cells["address"]
    for line, facts in devices.values():
        yield "devices", line, facts
