"""Patches for files of nested maps, such as JSON and YAML. They merge as RFC 7386 says.

A map is merged key by key, any other value takes the place of the old one, and null removes.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from fabricgen.formats.blocks import Tree, UnreadableConfigError, branch
from fabricgen.formats.patches.edits import Difference, Edit, PatchError, PatchFormat, Source


class MapFormat(PatchFormat):
    """A subclass reads and writes its file, and may refine the methods that have a default."""

    example: str
    """A patch to show to someone whose own has the wrong shape."""
    joins_lists = False
    """A patch's list is added to the old one, and does not take its place."""

    def keys_for(self, parents: tuple[str, ...], key: str) -> list[str]:
        """Return the keys that a patch's key stands for. Raises ValueError for a bad range."""
        return [key]

    def objection(self, path: tuple[str, ...], value: Any) -> str | None:
        """Say why a file of this kind cannot hold this value here."""
        return None

    def edits(self, patch: Any, source: Source, config: str) -> Iterator[Edit]:
        """Yield an edit for each leaf. A patch that is text is read as the file itself is."""
        if isinstance(patch, str):
            try:
                patch = self.read(patch)
            except UnreadableConfigError as error:
                raise PatchError(str(error), f"write it like {self.example}", source) from None
        if not isinstance(patch, dict):
            raise PatchError("expected keys with values", f"write it like {self.example}", source)
        yield from self._leaves(patch, (), source)

    def _leaves(self, patch: Tree, parents: tuple[str, ...], source: Source) -> Iterator[Edit]:
        for written, value in patch.items():
            here = source.below(written)
            try:
                keys = self.keys_for(parents, written)
            except ValueError as error:
                raise PatchError(f"this is {error}", "write it like 1-4", here) from None
            for key in keys:
                if value is not None and (cause := self.objection((*parents, key), value)):
                    raise PatchError(cause, f"write it like {self.example}", here)
                if value and isinstance(value, dict):
                    yield from self._leaves(value, (*parents, key), here)
                else:
                    yield Edit(parents=parents, name=key, value=value, source=here)

    def make(self, tree: Tree, edit: Edit) -> None:
        """Set or remove one key. An empty map only makes sure that the key is there."""
        self.clear(tree, edit)
        if edit.value is None:
            return
        for key in edit.parents:
            if not isinstance(tree.get(key), dict):
                tree[key] = {}
            tree = tree[key]
        old = tree.get(edit.name)
        if self.joins_lists and isinstance(old, list) and isinstance(edit.value, list):
            tree[edit.name] = old + [item for item in edit.value if item not in old]
        elif edit.value != {}:
            tree[edit.name] = edit.value
        elif not isinstance(old, dict):
            tree[edit.name] = {}

    def clear(self, tree: Tree, edit: Edit) -> None:
        """Only null needs this: a new value takes the place of the old one by its key."""
        if edit.value is None:
            branch(tree, *edit.parents).pop(edit.name, None)

    def take_back(self, tree: Tree, edit: Edit) -> None:
        """Remove the key, and each map above it that then holds nothing."""
        settings = branch(tree, *edit.parents)
        holds_others = edit.value == {} and settings.get(edit.name)
        if edit.value is None or edit.name not in settings or holds_others:
            return
        del settings[edit.name]
        path = edit.parents
        while path and not branch(tree, *path):
            del branch(tree, *path[:-1])[path[-1]]
            path = path[:-1]

    def path_of(self, edit: Edit) -> tuple[str, ...]:
        """Return the keys that lead to the setting."""
        return (*edit.parents, edit.name)

    def difference(self, built: Tree, saved: Tree) -> Difference:
        """Compare key by key."""
        undone: Tree = {key: None for key in built if key not in saved}
        added: Tree = {}
        for key, value in _as_text(saved).items():
            old = built.get(key)
            if key not in built:
                added[key] = value
            elif isinstance(old, dict) and isinstance(value, dict):
                inner = self.difference(old, value)
                undone |= {key: inner.undone} if inner.undone else {}
                added |= {key: inner.added} if inner.added else {}
            elif old != value and self.joins_lists and isinstance(value, list):
                undone[key], added[key] = None, value
            elif old != value:
                undone[key] = value
        return Difference(undone, added)


def _as_text(value: Any) -> Any:
    """JSON may hold numbers, but every value of a patch is text."""
    if isinstance(value, dict):
        return {key: _as_text(inner) for key, inner in value.items()}
    return [_as_text(item) for item in value] if isinstance(value, list) else str(value)


def leading_comments(config: str) -> str:
    """Return the comment lines with which a YAML file starts."""
    return "".join(takewhile(lambda line: line.startswith("#"), config.splitlines(keepends=True)))
