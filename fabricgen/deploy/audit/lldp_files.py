"""Saved LLDP output: one file for each device, named after it."""

from pathlib import Path

from fabricgen.errors import InputError, Problem


def lldp_files(source: Path) -> dict[str, Path]:
    """Return each file by its device's name. `source` is one file, or a folder of them."""
    paths = sorted(p for p in source.glob("[!.]*") if p.is_file()) if source.is_dir() else [source]
    if not paths:
        raise InputError(Problem("the folder is empty", "put one file a device in it", str(source)))
    files: dict[str, Path] = {}
    for path in paths:
        if files.setdefault(path.stem, path) != path:
            raise two_files_error(path.stem, files[path.stem], path)
    return files


def two_files_error(device: str, one: Path, other: Path) -> InputError:
    """Make the error for two files of one device.

    An editor's backup may hold an older capture, and nothing says which of the two is true.
    """
    cause = f"{one.name} and {other.name} are both LLDP output of {device}"
    return InputError(Problem(cause, "keep only the current one", str(one.parent)))
