"""Which patches each push gave to a device, so that a later push can take a dropped one away."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import JsonValue, TypeAdapter

from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES
from fabricgen.deploy.changes.patches import Contents
from fabricgen.deploy.rollout.journal import Journal, push_numbers
from fabricgen.deploy.rollout.statefolder import (
    StateWriteError,
    private_folder,
    read_state_file,
    write_private,
)
from fabricgen.errors import InputError, Problem

_FILE = "patches.json"
_RECORD = TypeAdapter(dict[str, list[JsonValue]])


def pushed_patches(build_folder: Path) -> dict[str, Contents]:
    """Return each device's patches in the last push that changed it and was not undone."""
    pushed: dict[str, Contents] = {}
    for number in push_numbers(build_folder):
        if not (build_folder / "state" / "pushes" / str(number) / _FILE).exists():
            continue
        journal = Journal(build_folder, number)
        commits = journal.commits()
        pushed |= {name: kept for name, kept in _read(journal).items() if commits.get(name)}
    return pushed


def record_patches(journal: Journal, patches: Mapping[str, Contents]) -> None:
    """Store the patches that this push gives to each device. Raises StateWriteError."""
    if not patches:
        return
    # An earlier run of the same push may have left its own patches on some devices.
    record = _read(journal) if (journal.folder / _FILE).exists() else {}
    for name, contents in patches.items():
        kept = record.setdefault(name, [])
        kept += [content for content in contents if content not in kept]
    draft = journal.folder / f"{_FILE}.new"
    try:
        private_folder(journal.folder)
        write_private(draft, json.dumps(record))
        draft.replace(journal.folder / _FILE)
    except OSError as error:
        raise StateWriteError(draft, error) from None


def _read(journal: Journal) -> dict[str, list[JsonValue]]:
    path = journal.folder / _FILE
    try:
        return _RECORD.validate_json(read_state_file(path, journal.folder, 16 * MAX_CONFIG_BYTES))
    except ValueError:
        fix = "restore it, or delete it: the settings of patches that were dropped then stay"
        raise InputError(Problem("the record of patches is damaged", fix, str(path))) from None
