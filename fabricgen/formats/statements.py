"""A config as a list of statements: what every platform's `syntax` makes of its text.

The parser, the dialect, the importer and Batfish's copy all start from these statements, so
they cannot disagree on what a line means. On EOS, the text

    int Et1/1
       shut

gives two statements. The second has the words `("shutdown",)`, and its `path` is
`("interface", "Ethernet1/1", "shutdown")`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from fabricgen.formats.blocks import Tree


@dataclass(slots=True, eq=False)
class Statement:
    """One setting, or the heading of a block of settings."""

    words: tuple[str, ...]
    """With abbreviations spelled out, and each range of ports as a list with commas."""
    line: int | None = None
    """From 1. None where the format's reader keeps no line numbers."""
    text: str = ""
    """As it was written, with its indentation. Empty in a JSON or YAML file."""
    parent: "Statement | None" = None
    """The heading of the block that it stands in."""

    def headings(self) -> Iterator["Statement"]:
        """Yield the headings of the blocks around it, the innermost first."""
        heading = self.parent
        while heading is not None:
            yield heading
            heading = heading.parent

    @property
    def path(self) -> tuple[str, ...]:
        """The words of its headings, the outermost first, and then its own."""
        return self.words if self.parent is None else self.parent.path + self.words

    @property
    def indent(self) -> int:
        """The number of blank characters before it."""
        return len(self.text) - len(self.text.lstrip())


class Syntax(Protocol):
    """What the `syntax` part of a platform exports, as `SYNTAX`.

    `file` is a file's name in a build, such as `frr.conf`. Each method raises
    UnreadableConfigError if the text is not such a file at all.
    """

    def read(self, file: str, text: str) -> list[Statement]:
        """Return the statements of a file, in order, without its comments."""


class TreeSyntax(Syntax, Protocol):
    """The syntax of a switch. Its files can be edited as trees, and written back."""

    def read_tree(self, file: str, text: str) -> Tree:
        """Return the settings of a file as nested maps, with each port under its own name."""

    def write_tree(self, file: str, tree: Tree) -> str:
        """Return the text of a file that has these settings."""


def path_lines(statements: Iterable[Statement]) -> str:
    """Write the whole path of each statement on a line, for a regular expression to search."""
    return "\n".join(" ".join(statement.path) for statement in statements)
