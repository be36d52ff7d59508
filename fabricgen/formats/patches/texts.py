"""Patches for files without nesting. Lines are added at the end, and `replace` gives a new text."""

from collections.abc import Iterator
from typing import Any

from fabricgen.formats.blocks import Tree
from fabricgen.formats.patches.edits import Difference, Edit, PatchError, PatchFormat, Source

REPLACE = "replace"


class TextFormat(PatchFormat):
    """A file that a push replaces whole. Its tree holds its text, under the key `replace`."""

    example = "a text of further lines, or {replace: TEXT}"

    def setting_of(self, line: str) -> str:
        """Return what the line sets, if a new line for that takes its place. Otherwise ""."""
        return ""

    def keyed_edit(self, key: str, value: Any, source: Source) -> Edit:
        """Return the edit for a key other than `replace`. Raises PatchError."""
        raise PatchError("this file has no keys", f"write {self.example}", source)

    def edits(self, patch: Any, source: Source, config: str) -> Iterator[Edit]:
        """Yield the new text first, if there is one, and then an edit for each line or key."""
        if callable(patch):  # A saved file that has partly given way, and takes from the build's.
            yield Edit(parents=(REPLACE,), name="", value=patch(config), source=source)
        elif isinstance(patch, list):
            for index, item in enumerate(patch):
                yield from self.edits(item, source.below(index), config)
        elif isinstance(patch, str):
            for number, line in enumerate(patch.splitlines(), 1):
                here = Source(source.key, number) if "\n" in patch else source
                yield Edit(parents=(), name=self.setting_of(line), value=line, source=here)
        elif not isinstance(patch, dict) or not isinstance(patch.get(REPLACE, ""), str):
            raise PatchError("expected text", f"write {self.example}", source)
        else:
            if REPLACE in patch:
                here = source.below(REPLACE)
                yield Edit(parents=(REPLACE,), name="", value=patch[REPLACE], source=here)
            for key in (key for key in patch if key != REPLACE):
                yield self.keyed_edit(key, patch[key], source.below(key))

    def gives_whole_text(self, patch: Any) -> bool:
        """Return whether the patch has the key `replace`."""
        return isinstance(patch, dict) and REPLACE in patch

    def read(self, config: str) -> Tree:
        """Return the text as the one setting."""
        return {REPLACE: config}

    def write(self, tree: Tree, original: str) -> str:
        """Return that text."""
        return str(tree[REPLACE])

    def make(self, tree: Tree, edit: Edit) -> None:
        """Replace the text, or put a line in the place of those of its setting, or at the end."""
        if edit.parents:
            tree[REPLACE] = edit.value
            return
        lines = tree[REPLACE].splitlines()
        old = [
            n for n, line in enumerate(lines) if edit.name and self.setting_of(line) == edit.name
        ]
        lines = [line for number, line in enumerate(lines) if number not in old]
        if edit.value is not None:
            lines.insert(min(old, default=len(lines)), edit.value)
        tree[REPLACE] = "".join(f"{line}\n" for line in lines)

    def clear(self, tree: Tree, edit: Edit) -> None:
        """Nothing of the device's own file is kept, so there is nothing to clear."""

    def take_back(self, tree: Tree, edit: Edit) -> None:
        """Nothing of the device's own file is kept, so there is nothing to take back."""

    def path_of(self, edit: Edit) -> tuple[str, ...]:
        """Return the edit's setting, or else its line."""
        return edit.parents or (edit.name or edit.value.strip(),)

    def path_at(self, config: str, line: int) -> tuple[str, ...]:
        """Return the setting on this line, or else the line itself."""
        text = "".join(config.split("\n")[line - 1 : line])
        return (self.setting_of(text) or text.strip(),)

    def difference(self, built: Tree, saved: Tree) -> Difference:
        """Return the saved text whole, so that a push finds not a byte to change."""
        return Difference({} if built == saved else saved, {})
