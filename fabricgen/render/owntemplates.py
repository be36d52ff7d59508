"""The user's template folder, which may come from a stranger: what in it counts as a template."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from fabricgen.buildfolder.manifest import MANIFEST
from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import MIB, read_regular_file
from fabricgen.resources import template_folders

MAX_TEMPLATE_BYTES = 4 * MIB
MAX_FOLDER_ENTRIES = 100_000
_LISTED_PROBLEMS = 10
_SNIPPET_SUFFIXES = (".txt", ".conf", ".cfg", ".inc", ".jinja", ".jinja2")


class OwnTemplates:
    """Reads only templates, and keeps those that were used, so that a build can hold a copy."""

    def __init__(self, folder: Path, intent_file: str | None) -> None:
        self.folder = folder
        self.used: dict[str, str] = {}
        self._root = Path(os.path.realpath(folder))
        self._shipped = sorted(
            path.relative_to(shipped).as_posix()
            for shipped in template_folders()
            for path in shipped.rglob("*.j2")
        )
        self._replaced = [name for name in self._shipped if os.path.lexists(folder / name)]
        # A project's or a build's folder also holds credentials and backups.
        holds_intent = Path(os.path.realpath(intent_file or "")).is_relative_to(self._root)
        self._holds_only_templates = not (holds_intent or (folder / MANIFEST).exists())
        self._refuse_strays()
        for name in self._replaced:
            self.read(name)

    def replaces(self, name: str) -> bool:
        """Return whether the folder has its own version of this shipped template."""
        return name in self._replaced

    def read(self, name: str) -> str | None:
        """Return a file's text, or None if absent. Raises InputError if it is no template."""
        name = PurePosixPath(name).as_posix()
        if name not in self.used:
            if not os.path.lexists(self.folder / name):
                return None
            if problem := self._objection(name):
                raise InputError(problem)
            self.used[name] = read_regular_file(self.folder / name, MAX_TEMPLATE_BYTES)
        return self.used[name]

    def _objection(self, name: str) -> Problem | None:
        file = str(self.folder / name)
        target = Path(os.path.realpath(file))
        if not target.is_relative_to(self._root):
            if self._is_shared_template(name, target):
                return None
            cause = "this leads out of the template folder"
            return Problem(cause, "put the template itself here", file)
        inside = target.relative_to(self._root)
        is_hidden = any(part.startswith(".") for part in inside.parts)
        named_as_snippet = inside.name.startswith("_") or inside.suffix in _SNIPPET_SUFFIXES
        is_snippet = self._holds_only_templates and named_as_snippet
        if is_hidden or not (inside.suffix == ".j2" or is_snippet):
            return Problem("this is no template", "name a file to include like `_acl.j2`", file)
        return None

    def _is_shared_template(self, name: str, target: Path) -> bool:
        """Several sites may link to one copy of a template, and to the files beside it."""
        if target.name != PurePosixPath(name).name or target.suffix != ".j2":
            return False
        homes = (Path(os.path.realpath(self.folder / own)).parent for own in self._replaced)
        return target.parent in homes

    def _refuse_strays(self) -> None:
        """A misnamed template would be ignored without a word."""
        problems = []
        for name in sorted(self._listed()):
            if name not in self._shipped and not PurePosixPath(name).name.startswith("_"):
                cause = "no shipped template has this name, so nothing would use it"
                fix = (
                    f"name it one of {', '.join(self._shipped)}; a file to include starts with `_`"
                )
                problems.append(Problem(cause, fix, str(self.folder / name)))
            elif problem := self._objection(name):
                problems.append(problem)
        if problems:
            raise InputError(problems[:_LISTED_PROBLEMS])

    def _listed(self) -> Iterator[str]:
        entries = 0
        for parent, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if not name.startswith(".")]
            entries += len(folders) + len(files)
            if entries > MAX_FOLDER_ENTRIES:
                cause = f"the template folder holds more than {MAX_FOLDER_ENTRIES:,} files"
                fix = "keep the templates in a folder of their own"
                raise InputError(Problem(cause, fix, str(self.folder)))
            for name in files:
                if name.endswith(".j2"):
                    yield Path(parent, name).relative_to(self.folder).as_posix()
