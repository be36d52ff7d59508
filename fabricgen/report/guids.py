"""What `guids` found, as an inventory and for the terminal."""

import json
from collections.abc import Iterator
from pathlib import Path

from fabricgen.phrases import some_of
from fabricgen.topology.cabling.guids import GuidMatch

_SHOWN_CABLES = 20


def guid_inventory(found: GuidMatch) -> str:
    devices = [{"name": name, "guid": f"{guid:#018x}"} for name, guid in found.switches.items()]
    ports = [
        {"device": port.device, "port": port.name, "guid": f"{guid:#018x}"}
        for port, guid in found.ports.items()
    ]
    lines = ["# GUIDs from ibnetdiscover, matched to the plan by `fabricgen guids`."]
    for key, records in (("devices", devices), ("ports", ports)):
        lines += [f"{key}:", *(f"  - {json.dumps(record)}" for record in records)] * bool(records)
    return "\n".join([*lines, ""])


def discovery_lines(found: GuidMatch, output: Path) -> Iterator[str]:
    yield (
        f"Wrote the GUIDs of {len(found.switches):,} switches and {len(found.ports):,} adapters "
        f"to {output}. Add it to the intent's `inventory`."
    )
    if found.by_position:
        yield (
            f"{len(found.by_position):,} adapters do not say their host's name and were matched by "
            "their switch port alone, so a swapped host cable would swap their GUIDs."
        )
    yield from (f"Miscabled: {line}" for line in found.miscabled[:_SHOWN_CABLES])
    if more := len(found.miscabled[_SHOWN_CABLES:]):
        yield f"{more:,} more ports are miscabled; `fabricgen audit` says which cables to move."
    if found.missing:
        yield f"Not found, so still placeholders: {some_of(found.missing, 10)}"
