"""What `guids` found, as an inventory and for the terminal."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fabricgen.phrases import some_of
from fabricgen.topology.cabling.guids import GuidMatch

_SHOWN_CABLES = 20


@dataclass(frozen=True, slots=True)
class GuidResult:
    """The GUIDs that were matched to the plan, and what did not match."""

    match: GuidMatch

    @property
    def ok(self) -> bool:
        """Every planned device was found, and is cabled as planned."""
        return not (self.match.miscabled or self.match.missing)

    @property
    def inventory(self) -> str:
        """The text of an inventory file that gives each switch and adapter its GUID."""
        switches, adapters = self.match.switches.items(), self.match.ports.items()
        devices = [{"name": name, "guid": f"{guid:#018x}"} for name, guid in switches]
        ports = [
            {"device": port.device, "port": port.name, "guid": f"{guid:#018x}"}
            for port, guid in adapters
        ]
        lines = ["# GUIDs from ibnetdiscover, matched to the plan by `fabricgen guids`."]
        for key, records in (("devices", devices), ("ports", ports)):
            if records:
                lines.append(f"{key}:")
                lines += [f"  - {json.dumps(record)}" for record in records]
        return "\n".join([*lines, ""])

    @property
    def notes(self) -> tuple[str, ...]:
        """Uncertain matches, miscabled ports and missing devices."""
        match = self.match
        notes = []
        if match.by_position:
            notes.append(
                f"{len(match.by_position):,} adapters do not say their host's name and were "
                "matched by their switch port alone, so a swapped host cable would swap their "
                "GUIDs."
            )
        notes += [f"Miscabled: {line}" for line in match.miscabled[:_SHOWN_CABLES]]
        if more := len(match.miscabled[_SHOWN_CABLES:]):
            notes.append(
                f"{more:,} more ports are miscabled; `fabricgen audit` says which cables to move."
            )
        if match.missing:
            notes.append(f"Not found, so still placeholders: {some_of(match.missing, 10)}")
        return tuple(notes)


def guid_lines(result: GuidResult, output: Path) -> Iterator[str]:
    """What `guids` prints after it has written the inventory to `output`."""
    match = result.match
    yield (
        f"Wrote the GUIDs of {len(match.switches):,} switches and {len(match.ports):,} adapters "
        f"to {output}. Add it to the intent's `inventory`."
    )
    yield from result.notes
