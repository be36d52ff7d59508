"""What `build` says about the folder that it wrote or compared."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fabricgen.buildfolder.read import Build
from fabricgen.buildfolder.write import FolderChanges
from fabricgen.topology.warnings import topology_warnings

_LISTED_FILES = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class BuildResult(Build):
    """A build, with what `build` changed in its folder."""

    changes: FolderChanges = field(repr=False)
    checked: bool = False
    """Nothing was written, and `changes` is what would have been."""

    @property
    def ok(self) -> bool:
        """False only if the folder was checked and is out of date."""
        return self.changes.up_to_date or not self.checked

    @property
    def notes(self) -> tuple[str, ...]:
        """Warnings about the design, overwritten edits, made-up GUIDs and unconfirmed syntax."""
        notes = list(topology_warnings(self.topology))
        if self.changes.hand_edited and not self.checked:
            notes.append(
                f"Hand edits were overwritten in {len(self.changes.hand_edited):,} of the files."
            )
        if self.guessed_guids:
            notes.append(
                f"Placeholders: {len(self.guessed_guids):,} devices have made-up GUIDs. "
                "Before you push, read the real ones into the inventory with `fabricgen guids`."
            )
        if self.unconfirmed:
            first, *others = self.unconfirmed
            files = f"{first} and {len(others):,} more" if others else first
            notes.append(
                f"Unconfirmed: {files} with lines, marked UNCONFIRMED, that no public source "
                "confirms."
            )
        return tuple(notes)


def build_json(build: BuildResult) -> dict[str, object]:
    """The document of `build --json`."""
    changes = build.changes
    return {
        "ok": build.ok,
        "folder": str(build.folder),
        "files": len(build.manifest.files),
        "added": changes.added,
        "changed": changes.changed,
        "removed": changes.removed,
        "hand_edited": changes.hand_edited,
        "placeholders": build.placeholders,
        "unconfirmed": build.unconfirmed,
        "notes": topology_warnings(build.topology),
    }


def build_lines(build: BuildResult) -> Iterator[str]:
    """What `build` prints, with or without `--check`."""
    if build.checked:
        yield from _check_lines(build)
    else:
        yield built_line(build)
        yield from build.notes


def built_line(build: BuildResult) -> str:
    """Where the build went, and how many of its files are new, changed and removed."""
    changes = build.changes
    kinds = {"new": changes.added, "changed": changes.changed, "removed": changes.removed}
    counts = [f"{len(paths):,} {kind}" for kind, paths in kinds.items() if paths]
    summary = ", ".join(counts) or "none changed"
    return f"Built {build.folder}: {len(build.manifest.files):,} files ({summary})."


def _check_lines(build: BuildResult) -> Iterator[str]:
    changes = build.changes
    if changes.up_to_date:
        yield f"{build.folder} is up to date."
        return
    edited = set(changes.hand_edited)
    listed = [("missing", path) for path in changes.added]
    listed += [("hand-edited" if path in edited else "stale", path) for path in changes.changed]
    listed += [("obsolete", path) for path in changes.removed]
    yield f"{build.folder} is out of date. Run `fabricgen build` without --check."
    for state, path in listed[:_LISTED_FILES]:
        yield f"  {state:<12}{path}"
    if len(listed) > _LISTED_FILES:
        yield f"  and {len(listed) - _LISTED_FILES:,} more"
