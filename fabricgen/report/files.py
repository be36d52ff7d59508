"""Write a report whole or not at all."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from fabricgen.errors import InputError, Problem
from fabricgen.redact import hide_known, hide_known_in_json, hide_known_in_markup


def write_report(path: Path, text: str) -> None:
    """Every report passes here, so none holds a secret that this command has met."""
    write_whole(path, _without_secrets(text))


def write_whole(path: Path, text: str) -> None:
    """A file that is replaced keeps its permissions."""
    partial = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
            path.write_text(text, encoding="utf-8")
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666
        partial.unlink(missing_ok=True)
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode(errors="backslashreplace"))
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        cause = f"cannot be written: {error.strerror}"
        raise InputError(
            Problem(cause, "choose a writable path with free space", str(path))
        ) from error


def _without_secrets(text: str) -> str:
    if text.startswith("<"):
        return hide_known_in_markup(text)
    return hide_known_in_json(text) if text.startswith("{") else hide_known(text)
