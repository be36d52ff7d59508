"""`verify` on a folder of saved configs and cables: an import that leaves nothing behind."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fabricgen.adopt.run import import_fabric
from fabricgen.buildfolder.manifest import IMPORT_RECORD
from fabricgen.buildfolder.read import open_build
from fabricgen.phrases import lowest_of
from fabricgen.progress import Progress
from fabricgen.verify.batfish.service import Service
from fabricgen.verify.run import verify_build
from fabricgen.verify.verdict import Verdict


def verify_saved(folder: Path, batfish: Service | None, progress: Progress) -> Verdict:
    """Verify the saved files as they are. Each finding names the user's own file."""
    with TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        imported = import_fabric(folder, site, for_building=False, progress=progress)
        verdict = verify_build(open_build(site), batfish=batfish, progress=progress)
    findings = tuple(
        replace(finding, file=imported.saved_as.get(finding.file, finding.file))
        for finding in verdict.findings
    )
    checks = tuple(
        replace(check, notes=tuple(_with_own_paths(n, imported.saved_as) for n in check.notes))
        for check in verdict.checks
    )
    notes = [note for note in verdict.notes if IMPORT_RECORD not in note]
    notes += [f"Warning: {warning}" for warning in imported.notes.warnings]
    if imported.notes.unused:
        notes.append(f"These files were not used: {lowest_of(imported.notes.unused)}.")
    notes.append("`fabricgen import` lists what was assumed, and writes an intent for waivers.")
    return replace(verdict, checks=checks, findings=findings, notes=tuple(notes))


def _with_own_paths(note: str, saved_as: dict[str, str]) -> str:
    return re.sub(
        r"\b(?:configs|hosts)/[^\s:)]+", lambda path: saved_as.get(path[0], path[0]), note
    )
