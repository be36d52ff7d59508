"""Take one push's change out of a config, and keep what others have changed since.

It is a three-way merge of trees:

    before the push    after it      now                      result
    ecn 20             ecn 33        ecn 33, and a new ACL    ecn 20, and the ACL
    ecn 20             ecn 33        ecn 44                   a conflict
"""

import re
from dataclasses import dataclass, field
from typing import Any

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.dialect import Dialect
from fabricgen.formats.blocks import Tree, settings

_ABSENT = object()
_FREE_TEXT = re.compile(r"^(.*?\b(?:description|remark|banner \w+))\s.*", re.DOTALL)


@dataclass(slots=True)
class Undone:
    """A config without a push's change."""

    files: Files
    """Where there is a conflict, they have the setting from before the push."""
    conflicts: list[str]
    """The settings that the push touched and that somebody has changed since."""


def undo(dialect: Dialect, before: Files, after: Files, now: Files, *, finished: bool) -> Undone:
    """Return `now` without the change from `before` to `after`.

    A commit that was not `finished` may have been applied in part, so that is no conflict.
    """
    merge, files = _Merge(finished), dict(now)
    for name in before | after:
        old, new, current = (dialect.file_as_tree(name, side) for side in (before, after, now))
        if old == new:
            continue
        merge.values_in_keys = dialect.has_values_in_keys(name)
        merged = merge.undo(old, new, current, path=())
        if merged == current:
            continue
        if not merged and name not in before:
            del files[name]
        elif now.get(name) == after.get(name):
            files[name] = before[name]
        else:
            files[name] = dialect.tree_as_text(name, merged, now)
    if finished and merge.applied and merge.undone:
        # Somebody has taken a part of the change back, and may rely on the rest.
        merge.conflicts += merge.undone
    return Undone(files, list(dict.fromkeys(merge.conflicts)))


def undo_from_backup(dialect: Dialect, backup: Files, pushed: Files, now: Files) -> Undone:
    """Undo a push that left only a backup, and of which `pushed` is the likely config.

    All that fabricgen manages goes back to the backup, and the box keeps what it owns. Each
    difference that `pushed` does not account for is a conflict.
    """
    expected = dialect.complete(now, pushed)
    after = dialect.complete(backup, pushed)
    undone = undo(dialect, backup, after, expected, finished=False)

    def changed_lines(start: Files) -> list[str]:
        sides = map(dialect.without_secrets, (start, undone.files))
        return dialect.compare(*sides).diff.splitlines()

    accounted_for = set(changed_lines(expected))
    others = [line for line in changed_lines(now) if line not in accounted_for]
    return Undone(undone.files, undone.conflicts + [line.lstrip("+- ") for line in others])


@dataclass(slots=True)
class _Merge:
    finished: bool
    values_in_keys: bool = False
    """Each key is a whole line, such as `mtu 9000`, and not the name of a setting."""
    applied: list[str] = field(default_factory=list)
    """Settings that are still as the push left them."""
    undone: list[str] = field(default_factory=list)
    """Settings that are as they were before it."""
    conflicts: list[str] = field(default_factory=list)

    def undo(self, before: Tree, after: Tree, now: Tree, path: tuple[str, ...]) -> Tree:
        merged = dict(now)
        # A table or section that the push created may have got rows from others since.
        absent = _ABSENT if path or self.values_in_keys else {}
        for key in before | after:
            old, new, current = (tree.get(key, absent) for tree in (before, after, now))
            if old == new:
                continue
            if all(isinstance(side, dict) for side in (old, new, current)):
                merged[key] = self.undo(old, new, current, (*path, key))
                if key not in before and not merged[key]:
                    del merged[key]
                continue
            self._classify(old, new, current, " ".join((*path, key)))
            if key in before:
                merged[key] = old
            else:
                merged.pop(key, None)
        if self.values_in_keys:
            for line in _competing_lines(before, after, now):
                self.conflicts.append(" ".join((*path, line)))
                del merged[line]
        return _in_order(merged, before, now)

    def _classify(self, old: Any, new: Any, current: Any, setting: str) -> None:
        if current == new:
            self.applied.append(setting)
        elif current == old:
            self.undone.append(setting)
        elif self.finished or not (_is_part(current, old) or _is_part(current, new)):
            self.conflicts.append(setting)


def _is_part(part: Any, whole: Any) -> bool:
    """Whether a block holds nothing that the other lacks, as when it was applied half-way."""
    if not (isinstance(part, dict) and isinstance(whole, dict)):
        return False
    return not part or set(settings(part)) <= set(settings(whole))


def _competing_lines(before: Tree, after: Tree, now: Tree) -> list[str]:
    """Others' lines that give another value to a setting which the push added or removed."""
    known = before.keys() | after.keys()
    others = [line for line, block in now.items() if line not in known and not block]
    if not others:
        return []
    touched = before.keys() ^ after.keys()
    # A setting that stands twice, such as `ntp server`, takes more than one value.
    vacated = {_setting(line) for line in touched} - {_setting(line) for line in known & now.keys()}
    return [line for line in others if _setting(line) in vacated]


def _setting(line: str) -> tuple[str, ...]:
    """A line without its values: `mtu` for `mtu 9000`, and `shutdown` for `no shutdown`."""
    words = _FREE_TEXT.sub(r"\1 text", line).removeprefix("no ").split()
    return tuple(word for word in words[:-1] if not word.isdecimal()) or tuple(words)


def _in_order(merged: Tree, before: Tree, now: Tree) -> Tree:
    """Lines stay where they are, and each restored one follows the line that it used to follow."""
    restored_after: dict[str | None, list[str]] = {}
    anchor = None
    for key in before:
        if key in merged and key in now:
            anchor = key
        elif key in merged:
            restored_after.setdefault(anchor, []).append(key)
    keys = list(restored_after.get(None, ()))
    for key in now:
        if key in merged:
            keys += [key, *restored_after.get(key, ())]
    return {key: merged[key] for key in keys}
