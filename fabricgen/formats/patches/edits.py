"""A patch as a list of edits, and what every kind of file must be able to do with them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fabricgen.errors import FabricgenError
from fabricgen.formats.blocks import Tree
from fabricgen.formats.yamltext import KeyPath


class Source(NamedTuple):
    """Where in the intent a part of a patch was written."""

    key: KeyPath
    text_line: int = 0
    """From 1, within a value of several lines. 0 for the key's own line."""

    def below(self, key: str | int) -> "Source":
        """Return the source of one of this value's keys or items."""
        return Source((*self.key, key))


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """One setting that a patch adds, changes or removes."""

    parents: tuple[str, ...]
    """The keys, or the headings, under which the setting stands."""
    name: str
    """Its key, or the first words of the lines that it replaces. Empty if it replaces none."""
    value: Any
    """Its new value, or its whole new line. None removes it."""
    source: Source


class Difference(NamedTuple):
    """The two patches that turn a built config into a saved one. Each is a tree, as a file is."""

    undone: Tree
    """What to remove, marked None, and what to put in the place of a built setting."""
    added: Tree
    """The settings that the saved config has beyond the built one."""


class PatchError(FabricgenError):
    """A patch does not have the structure of its file. The message quotes no value."""

    def __init__(self, cause: str, fix: str, source: Source) -> None:
        super().__init__(cause)
        self.fix, self.source = fix, source


class PatchFormat(ABC):
    """One kind of config file. A platform's `patching` part has one for each of its files."""

    @abstractmethod
    def edits(self, patch: Any, source: Source, config: str) -> Iterator[Edit]:
        """Yield the edits of a patch for this config. Raises PatchError."""

    @abstractmethod
    def read(self, config: str) -> Tree:
        """Return the settings of a config."""

    @abstractmethod
    def write(self, tree: Tree, original: str) -> str:
        """Return the config that has these settings, with the comments of the original."""

    @abstractmethod
    def make(self, tree: Tree, edit: Edit) -> None:
        """Change the settings as the edit says."""

    @abstractmethod
    def clear(self, tree: Tree, edit: Edit) -> None:
        """Remove what the edit removes or replaces, and add nothing."""

    @abstractmethod
    def take_back(self, tree: Tree, edit: Edit) -> None:
        """Remove what the edit once added."""

    @abstractmethod
    def path_of(self, edit: Edit) -> tuple[str, ...]:
        """Return the edited setting's parents, and then its own key or line."""

    @abstractmethod
    def difference(self, built: Tree, saved: Tree) -> Difference:
        """Return what turns the built settings into the saved ones."""

    def as_patch(self, additions: Tree) -> Any:
        """Return settings that are only added in the form in which people write such a patch."""
        return additions

    def gives_whole_text(self, patch: Any) -> bool:
        """Return whether the patch makes a whole file out of nothing."""
        return False

    def path_at(self, config: str, line: int) -> tuple[str, ...]:
        """Return the path of the setting on this line. Empty if there is none."""
        return ()

    def patched(self, config: str, edits: Sequence[Edit]) -> str:
        """Return the config with these edits made, in order."""
        tree = self.read(config)
        for edit in edits:
            self.make(tree, edit)
        return self.write(tree, config)

    def cleared(self, running: str, edits: Sequence[Edit], earlier: Sequence[Edit]) -> str:
        """Return a device's config without what `edits` remove, or what `earlier` ones added.

        A push keeps the settings that are the device's own, so these must not count as such.
        """
        tree = self.read(running)
        for edit in reversed(earlier):
            self.take_back(tree, edit)
        for edit in edits:
            self.clear(tree, edit)
        return self.write(tree, running)
