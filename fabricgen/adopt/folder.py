"""Tell the files of a folder apart by what they hold, however they are named and laid out.

Each platform's importer says which files are its own, and how sure it is. The formats that belong
to no platform, such as cable lists, are recognised here.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from fabricgen.adopt.discovery import Notes, is_cluster_os
from fabricgen.adopt.importer import all_importers, importer_of
from fabricgen.adopt.saved import Evidence, FileKind, InputFile, Recognition
from fabricgen.buildfolder.paths import Boundary
from fabricgen.buildfolder.read import MAX_CONFIG_BYTES, is_build_folder
from fabricgen.deploy.observers import all_observers
from fabricgen.errors import InputError, Problem
from fabricgen.formats.cable_graphs import looks_like_cable_graph
from fabricgen.formats.lldp import looks_like_lldp, without_colours
from fabricgen.formats.text import MIB, read_regular_file, too_large
from fabricgen.intent.profile import switch_profiles
from fabricgen.ordering import natural_key
from fabricgen.progress import Progress

MAX_FILE_BYTES = 256 * MIB
UNREADABLE = "cannot be read"
_BUILD_PLANS = (
    r"(manifest|topology|audit|import)\.json|intent\.yaml|bom\.csv|report\.html"
    r"|(cluster|templates|inventory|patches)/.*"
)
_CABLING_NAMES = "lldp|cabl"
_TEXT_SUFFIXES = ("", ".json", ".conf", ".cfg", ".csv", ".txt", ".yaml", ".yml")
_BACKUP_ENDINGS = ("~", ".bak", ".orig", ".old", ".swp", ".sav")
_SOURCE_SUFFIXES = (".md", ".j2", ".py", ".service")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba)?sh\b")
_YAML_MARKS = {
    FileKind.CONTAINERLAB: r"^ *(- *)?(\{.*)?\bendpoints:",
    FileKind.CATALOGUE: r"^(servers|switches|nics):\s*\n(?:\s*#.*\n)*\s*- .*\bid:",
    FileKind.INVENTORY: r"^(devices|ports|cables):\s*\n(?:\s*#.*\n)*\s*- ",
}
_ROW_OF_FOUR_CELLS = re.compile(r"(?:[^,;\t{}]*[,;\t]){3,}[^{}]*")
_LINES_ABOVE_A_TABLE = 30


def read_folder(folder: Path, output: Path, notes: Notes, progress: Progress) -> list[InputFile]:
    """Return the files that the import can use, and list the others in `notes.unused`.

    Raises InputError if a file that is named like a config or a cable list cannot be read.
    """
    if not folder.is_dir():
        cause = "this is not a folder" if folder.exists() else "no such folder"
        fix = "name the folder that holds the saved configs and the cabling"
        raise InputError(Problem(cause, fix, str(folder)))
    is_build = is_build_folder(folder)
    plans = _any_of(_BUILD_PLANS, (each.planned_files for each in all_importers().values()))
    locations = list(_files(folder, output.resolve()))
    found: list[InputFile] = []
    problems: list[Problem] = []
    for done, location in enumerate(locations):
        progress("Reading the folder", done, len(locations))
        path = PurePosixPath(location.relative_to(folder).as_posix())
        if is_build and re.fullmatch(plans, str(path)):
            notes.unused[str(path)] = "part of a build's plan; only configs and cables are read"
            continue
        if is_build and location.is_symlink():
            Boundary(folder).check(str(path))
        try:
            if saved := _read(path, location, notes):
                found.append(saved)
        except InputError as error:
            if _is_meant_as_input(path):
                problems += error.problems
            else:
                notes.unused[str(path)] = f"{UNREADABLE}: {error.problems[0].cause}"
    if problems:
        raise InputError(problems)
    return _with_fragments_placed(found)


def _any_of(pattern: str, others: Iterable[str]) -> str:
    return "|".join((pattern, *filter(None, others)))


def _is_meant_as_input(path: PurePosixPath) -> bool:
    names = _any_of(_CABLING_NAMES, (each.usual_names for each in all_importers().values()))
    is_text = path.suffix.lower() in _TEXT_SUFFIXES
    return is_text and re.search(names, path.name, re.IGNORECASE) is not None


def _files(folder: Path, output: Path) -> Iterator[Path]:
    """Hidden files belong to editors and to git. Links to folders could lead in a circle."""
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: natural_key(entry.name))
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}", "", str(folder))) from None
    for entry in entries:
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if not entry.is_dir():
            yield entry
        elif not entry.is_symlink() and entry.resolve() != output:
            yield from _files(entry, output)


def _read(path: PurePosixPath, location: Path, notes: Notes) -> InputFile | None:
    if path.name.endswith(_BACKUP_ENDINGS):
        notes.unused[str(path)] = "a backup copy"
        return None
    if not location.is_file():
        raise InputError(Problem("this is no regular file", file=str(location)))
    text = without_colours(read_regular_file(location, MAX_FILE_BYTES))
    saved = _recognised(path, location, text)
    if saved is None:
        if not text.strip():
            raise InputError(Problem("the file is empty", "save it again", str(location)))
        for importer in all_importers().values():
            importer.check_unrecognised(path, text, location)
        notes.unused[str(path)] = "no config, LLDP output or cable list that fabricgen knows"
        return None
    if saved.kind is not FileKind.CONFIG:
        return saved
    importer = importer_of(saved.os)
    is_of_one_device = not (importer.shared_folder or is_cluster_os(saved.os))
    if is_of_one_device and len(text) > MAX_CONFIG_BYTES:
        raise too_large(location, MAX_CONFIG_BYTES)
    return replace(saved, text=importer.clean(saved.name, text, location))


def _claims(path: PurePosixPath, text: str) -> list[tuple[str, Recognition]]:
    """Each platform that would take the file, the surest first. A tie goes to the preferred OS."""
    importers = all_importers()
    preferred = [profile.name for profile in switch_profiles() if profile.name in importers]
    claims = [
        (os, claim)
        for os in dict.fromkeys((*preferred, *importers))
        if (claim := importers[os].recognise(path, text))
    ]
    return sorted(claims, key=lambda pair: pair[1].evidence, reverse=True)


def _recognised(path: PurePosixPath, location: Path, text: str) -> InputFile | None:
    def neutral(kind: FileKind) -> InputFile:
        return InputFile(path=path, location=location, kind=kind, text=text)

    claimed, evidence = None, None
    if claims := _claims(path, text):
        os, claim = claims[0]
        claimed = replace(neutral(claim.kind), os=os, name=claim.name)
        evidence = claim.evidence
    if evidence is Evidence.NAME:
        return claimed
    if _SHELL_SCRIPT.match(text) or path.suffix in _SOURCE_SUFFIXES:
        return None
    if evidence is Evidence.STRUCTURE:
        return claimed
    if kind := _neutral_kind(path, text):
        return neutral(kind)
    if claimed is None and _is_table(path, text):
        return neutral(FileKind.TABLE)
    return claimed


def _neutral_kind(path: PurePosixPath, text: str) -> FileKind | None:
    has_no_neighbors = "lldp" in str(path).lower() and re.fullmatch(r"\s*\{\s*\}\s*", text)
    if has_no_neighbors or looks_like_lldp(text, all_observers()):
        return FileKind.LLDP
    if looks_like_cable_graph(text):
        return FileKind.CABLE_GRAPH
    for kind, mark in _YAML_MARKS.items():
        if re.search(mark, text, re.MULTILINE):
            return kind
    return None


def _is_table(path: PurePosixPath, text: str) -> bool:
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return True
    first_lines = text.split("\n", _LINES_ABOVE_A_TABLE)[:_LINES_ABOVE_A_TABLE]
    return suffix in ("", ".txt") and any(map(_ROW_OF_FOUR_CELLS.fullmatch, first_lines))


def is_main_config(saved: InputFile) -> bool:
    """Return whether this is the file that every switch of its platform has."""
    return any((saved.name,) == p.files[:1] and saved.os == p.name for p in switch_profiles())


def _with_fragments_placed(found: list[InputFile]) -> list[InputFile]:
    """Platforms share the syntax of routing, so such a part goes with the config beside it."""
    mains = {(saved.path.parent, saved.os) for saved in found if is_main_config(saved)}
    placed = []
    for saved in found:
        if saved.kind is FileKind.CONFIG and (saved.path.parent, saved.os) not in mains:
            for os, claim in _claims(saved.path, saved.text):
                if claim.evidence is Evidence.FRAGMENT and (saved.path.parent, os) in mains:
                    saved = replace(saved, os=os, name=claim.name)
                    break
        placed.append(saved)
    return placed
