"""What `build` says about the folder that it wrote or compared."""

from collections.abc import Iterator
from pathlib import Path

from fabricgen.buildfolder.write import Changes
from fabricgen.topology.model import Topology
from fabricgen.topology.warnings import doubts

_LISTED_FILES = 20


def build_json(
    topology: Topology, folder: Path, changes: Changes, *, checked: bool
) -> dict[str, object]:
    return {
        "ok": changes.up_to_date or not checked,
        "folder": str(folder),
        "files": len(changes.manifest.files),
        "added": changes.added,
        "changed": changes.changed,
        "removed": changes.removed,
        "hand_edited": changes.hand_edited,
        "placeholders": changes.manifest.placeholders,
        "unconfirmed": changes.manifest.unconfirmed,
        "notes": doubts(topology),
    }


def written_lines(topology: Topology, folder: Path, changes: Changes) -> Iterator[str]:
    manifest = changes.manifest
    yield f"Built {folder}: {len(manifest.files):,} files ({_counts(changes)})."
    yield from doubts(topology)
    if changes.hand_edited:
        yield f"Hand edits were overwritten in {len(changes.hand_edited):,} of them."
    if manifest.placeholders:
        yield (
            f"Placeholders: {len(manifest.placeholders):,} devices have made-up GUIDs. "
            "Give the real ones in the inventory before you push."
        )
    if manifest.unconfirmed:
        others = len(manifest.unconfirmed) - 1
        yield (
            f"Unconfirmed: {manifest.unconfirmed[0]}{f' and {others:,} more' if others else ''} "
            "with lines, marked UNCONFIRMED, that no public source confirms."
        )


def checked_lines(folder: Path, changes: Changes) -> Iterator[str]:
    if changes.up_to_date:
        yield f"{folder} is up to date."
        return
    edited = set(changes.hand_edited)
    listed = [
        *(("missing", path) for path in changes.added),
        *(("hand-edited" if path in edited else "stale", path) for path in changes.changed),
        *(("obsolete", path) for path in changes.removed),
    ]
    yield f"{folder} is out of date. Run `fabricgen build` without --check."
    yield from (f"  {state:<12}{path}" for state, path in listed[:_LISTED_FILES])
    if len(listed) > _LISTED_FILES:
        yield f"  and {len(listed) - _LISTED_FILES:,} more"


def _counts(changes: Changes) -> str:
    counts = {"new": changes.added, "changed": changes.changed, "removed": changes.removed}
    return ", ".join(f"{len(p):,} {word}" for word, p in counts.items() if p) or "none changed"
