"""What an import inferred, assumed and left out, and what a build would then change."""

import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fabricgen.adopt.changes import SettingChange, SettingGroup
from fabricgen.adopt.run import Imported, record
from fabricgen.buildfolder.manifest import IMPORT_RECORD
from fabricgen.phrases import amount, some_of
from fabricgen.topology.sizing.counts import count_topology

_MOST_LINES = 25
_FILES_FOR_A_REASON = 8


def import_json(imported: Imported, output: Path) -> dict[str, Any]:
    """Return the document of `import --json`."""
    topology = imported.topology
    return {
        "ok": True,
        "folder": str(output),
        "type": topology.intent.fabric.type,
        "gpus": count_topology(topology).gpus,
        "switches": sum(1 for _ in topology.switches()),
        "cables": len(topology.cables),
        **record(imported),
    }


def import_lines(imported: Imported, output: Path) -> Iterator[str]:
    """Yield what `import` prints."""
    facts, notes = import_json(imported, output), imported.notes
    counts = (
        amount(facts[key], noun) for key, noun in (("switches", "switch"), ("cables", "cable"))
    )
    yield f"Imported {facts['gpus']:,} GPUs on {facts['type']} into {output}: {', '.join(counts)}."
    by_reason: dict[str, list[str]] = {}
    for file, reason in notes.unused.items():
        by_reason.setdefault(reason, []).append(file)
    unused = [f"{some_of(files, _FILES_FOR_A_REASON)}: {why}." for why, files in by_reason.items()]
    changes = [_change(change) for change in imported.changes]
    if not changes:
        changes = ["Nothing."]
    elif all(change.group is SettingGroup.OTHER for change in imported.changes):
        changes.insert(0, "No address, ASN, port or QoS value.")
    for title, lines in (
        ("Inferred", notes.inferred),
        ("Assumed", notes.assumed),
        ("Warnings", notes.warnings),
        ("Files not used", unused),
        ("A build of the intent would change", changes),
    ):
        yield from _section(title, lines, output)
    folder = shlex.quote(str(output))
    yield f"\nNext: fabricgen verify {folder}"


def _section(title: str, lines: list[str], output: Path) -> Iterator[str]:
    if lines:
        yield f"\n{title}:"
    for line in lines[:_MOST_LINES]:
        text = "".join(c if c.isprintable() else "?" for c in line)
        yield from textwrap.wrap(
            text,
            100,
            initial_indent="  - ",
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    if lines[_MOST_LINES:]:
        yield f"  - and {len(lines) - _MOST_LINES:,} more, in {output / IMPORT_RECORD}"


def _change(change: SettingChange) -> str:
    first, others = change.places[0], len(change.places) - 1
    more = f"; also in {amount(others, 'other place')}" if others else ""
    return f"{first}: {change.what} from {change.before} to {change.after}{more}."
