"""Merges the intent's `patches` into the rendered files, so that every later stage sees them."""

from collections.abc import Mapping

from fabricgen.errors import InputError, Problem
from fabricgen.formats.blocks import UnreadableConfigError
from fabricgen.formats.patches.edits import PatchError, Source
from fabricgen.render.renderer import Files
from fabricgen.topology.model import Topology
from fabricgen.topology.patches import FilePatches, patches_by_file, problem_at, removed_files


def with_patches(topology: Topology, files: Files) -> Files:
    """Yield the files, each with its patches. Raises InputError for a patch that fits no file."""
    intent = topology.intent
    by_file, removed = patches_by_file(topology), removed_files(topology)
    applied: set[Source] = set()
    for path, text in _with_new_files(files, by_file):
        if path in removed:
            continue
        if (found := by_file.get(path)) is None:
            yield path, text
            continue
        try:
            patched = found.format.patched(text, found.edits(text))
        except PatchError as error:
            raise InputError(problem_at(intent, error.source, str(error), error.fix)) from None
        except UnreadableConfigError as error:
            cause, fix = f"{path} cannot be patched: {error}", "correct its template"
            raise InputError(problem_at(intent, found.patches[0].source, cause, fix)) from None
        applied.update(patch.source for patch in found.patches)
        yield path, patched
    unapplied: dict[Source, Problem] = {}
    for path, found in by_file.items():
        for source in {patch.source for patch in found.patches} - applied - unapplied.keys():
            fix = "put the patch under the name of a file that the device has"
            unapplied[source] = problem_at(intent, source, f"the build has no {path}", fix)
    if unapplied:
        raise InputError(unapplied.values())


def _with_new_files(files: Files, by_file: Mapping[str, FilePatches]) -> Files:
    """A patch that gives a file's whole text needs no rendered file to start from."""
    new = dict.fromkeys(path for path, found in by_file.items() if found.gives_whole_text)
    for path, text in files:
        new.pop(path, None)
        yield path, text
    yield from ((path, "") for path in new)
