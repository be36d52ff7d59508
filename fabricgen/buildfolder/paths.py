"""Which paths belong to a build. A folder from a stranger must not lead to any other file."""

import os
import stat
from pathlib import Path, PurePosixPath

from fabricgen.errors import InputError, Problem

_STATE = "state"
"""Holds the backups of pushes, with their secrets."""


def is_build_path(path: str) -> bool:
    """Return whether a build can have a file of this name. It has none in `.git` or `state`."""
    parts = path.split("/")
    if parts[0].lower() == _STATE or not path.isprintable() or "\\" in path or ":" in path:
        return False
    return all(part and not part.startswith(".") for part in parts)


class Boundary:
    """Tells the files of one build folder from those that its symbolic links lead to."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._root = Path(os.path.realpath(folder))
        self._checked_folders = {""}

    def check_folders(self, name: str) -> None:
        """Raise InputError if a folder on the way to this file leads out of the build."""
        parent = name.rpartition("/")[0]
        if parent not in self._checked_folders:
            self.check_folders(parent)
            if (self._folder / parent).is_symlink():
                self._check_link(parent)
            self._checked_folders.add(parent)

    def check(self, name: str) -> None:
        """Raise InputError if this file leads out of the build, or is a device or a pipe."""
        if not is_build_path(name):
            raise InputError(Problem("a build has no such file", file=str(self._folder / name)))
        self.check_folders(name)
        path = self._folder / name
        try:
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                self._check_link(name)
                mode = path.stat().st_mode
        except OSError:
            return  # Whoever reads it says what is missing.
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise InputError(Problem("this is a device or a pipe", "remove it", str(path)))

    def _check_link(self, name: str) -> None:
        target = Path(os.path.realpath(self._folder / name))
        if target.is_relative_to(self._root):
            inside = PurePosixPath(target.relative_to(self._root))
            if is_build_path(str(inside)):
                return
        cause = "this link leads out of the build"
        fix = "remove it, or put a copy in its place"
        raise InputError(Problem(cause, fix, str(self._folder / name)))
