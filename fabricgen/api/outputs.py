"""Keeps a command from writing over one of its own inputs, or over a file that exists."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fabricgen.api import results
from fabricgen.api.sources import Source, intent_of, path_of
from fabricgen.errors import InputError, Problem
from fabricgen.spelling import key_of

BUILD_FILES = (
    "manifest.json",
    "intent.yaml",
    "topology.json",
    "cabling.csv",
    "bom.csv",
    "report.html",
)
BUILD_FOLDERS = ("configs", "hosts", "infiniband", "cluster", "templates")
"""With `BUILD_FILES`, all that fabricgen puts at the top of a build folder."""


def refuse_overwriting(outputs: Mapping[str, Path | None], sources: Sequence[Source]) -> None:
    """Raise InputError if an output is a file that a source is read from, or another output.

    The keys of `outputs` are the options that name them, such as `--junit`.
    """
    named = {option: path for option, path in outputs.items() if path and not _is_stream(path)}
    seen: dict[str, str] = {}
    for option, path in named.items():
        earlier = seen.setdefault(os.path.realpath(path), option)
        if earlier != option:
            cause = f"{earlier} and {option} name the same file"
            raise InputError(Problem(cause, "give each its own", str(path)))
        if os.path.lexists(path):
            for source in sources:
                refuse_if_among(option, path, _files_read(source))


def refuse_if_among(option: str, output: Path, inputs: Iterable[Path]) -> None:
    """Raise InputError if the output is one of these files, by whatever name or link."""
    for each in inputs:
        if _is_same_file(output, each):
            cause = f"{option} would overwrite a file that this command reads"
            raise InputError(Problem(cause, "name another path", str(output)))


def refuse_building_over(folder: Path, source: Source) -> None:
    """Raise InputError if a build in this folder would replace the intent or a file that it names.

    A folder may still be built again from the copies that fabricgen wrote into it.
    """
    written_earlier = _manifest_names(folder)
    for name in BUILD_FILES:
        if name not in written_earlier and os.path.lexists(folder / name):
            refuse_if_among("the build", folder / name, _files_read(source))


def refuse_existing(path: Path, *, force: bool) -> None:
    """Raise InputError if there is a file that only `force` would allow to be replaced."""
    if os.path.lexists(path) and not force:
        raise InputError(Problem("the file exists", "name another, or add --force", str(path)))


def write_new_file(path: Path, text: str, *, force: bool) -> None:
    """Write a file whole or not at all. One that exists is replaced only with `force`."""
    from fabricgen.report.files import write_whole

    refuse_existing(path, force=force)
    is_link_to_file = path.is_symlink() and path.is_file()
    write_whole(path.resolve() if is_link_to_file else path, text)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, has no content to lose."""
    return path.is_fifo() or path.is_char_device()


def _is_same_file(a: Path, b: Path) -> bool:
    with suppress(OSError, ValueError):
        return a.samefile(b)
    return False


def _files_read(source: Source) -> Iterator[Path]:
    """A build folder's files, or an intent's file and those that it names."""
    path = path_of(source)
    if path is not None and path.is_dir():
        names = ("manifest.json", "intent.yaml", "topology.json", *_manifest_names(path))
        yield from (path / name for name in names)
    elif path is not None:
        yield path
        yield from _named_files(_keys_of_file(path), path.parent)
    elif isinstance(source, Mapping):
        yield from _named_files(source, Path())
    else:
        yield from _files_of_loaded(intent_of(source))


def _files_of_loaded(intent: results.Intent) -> Iterator[Path]:
    """The files that a loaded intent and its inventory's records remember."""
    inventory = intent.inventory
    sections = (intent, *inventory.devices, *inventory.ports, *inventory.cables)
    files = {section.origin.document.file for section in sections if section.origin.document}
    for file in files:
        yield from _files_read(file.removesuffix(" (varied)"))
    yield from _named_files({"templates": intent.templates}, Path())


def _manifest_names(folder: Path) -> Sequence[str]:
    from fabricgen.buildfolder.manifest import read_manifest

    with suppress(InputError, OSError):
        if manifest := read_manifest(folder):
            return list(manifest.files)
    return ()


def _keys_of_file(path: Path) -> Mapping[str, object]:
    """An intent's keys without any validation: one with a mistake still names its inventory."""
    from fabricgen.formats.yamltext import read_yaml

    if path.is_file():  # What is read from a pipe here would be gone for the command itself.
        with suppress(InputError):
            data = read_yaml(path).data
            return data if isinstance(data, dict) else {}
    return {}


def _named_files(keys: Mapping[str, object], folder: Path) -> Iterator[Path]:
    """The inventories, catalogues and templates that these keys of an intent name."""
    for key, value in keys.items():
        if key_of(str(key)) not in ("inventory", "catalogue", "templates"):
            continue
        for name in value if isinstance(value, list | tuple) else [value]:
            if isinstance(name, str | os.PathLike):
                path = folder / str(name).strip().replace("\\", "/")
                yield path
                if key_of(str(key)) == "templates":
                    yield from path.rglob("*.j2")
