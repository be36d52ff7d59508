"""Where a value was written, so that a later stage can still point at its file and line."""

from dataclasses import dataclass
from typing import Any

from pydantic import PrivateAttr

from fabricgen.errors import Problem
from fabricgen.formats.yamltext import Document, KeyPath
from fabricgen.intent.scalars import Section


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """The document and the key at which a section was written."""

    document: Document | None = None
    path: KeyPath = ()
    stated: Any = None
    """The value before its defaults were resolved."""

    def __eq__(self, other: object) -> bool:
        """Equal values stay equal wherever they were written."""
        return isinstance(other, Origin)

    def __hash__(self) -> int:
        return 0

    def __deepcopy__(self, memo: object) -> "Origin":
        return self


class Located(Section):
    """A section that remembers its origin."""

    _origin: Origin = PrivateAttr(default=Origin())

    @property
    def origin(self) -> Origin:
        """Where it was written. It has no document if it was not read from a file."""
        return self._origin

    def locate(self, origin: Origin) -> None:
        """Remember where it was written."""
        self._origin = origin

    def problem(self, cause: str, fix: str = "", key: str = "") -> Problem:
        """Return a problem at its line, or at that of a dotted `key` such as `fabric.spines`."""
        if self._origin.document is None:
            return Problem(cause, fix)
        parts = (int(part) if part.isdigit() else part for part in key.split(".") if part)
        return self._origin.document.problem((*self._origin.path, *parts), cause, fix)

    def place(self) -> str:
        """Return words such as `on line 3 of site.csv`, for a message about another record."""
        problem = self.problem("")
        return f"on line {problem.line} of {problem.file}" if problem.line else "listed earlier"
