"""The mark by which a timed commit shows in the config, since DNOS cannot say if a timer runs.

interfaces
  lo0
    description "fabricgen-commit-3fa1c09b77e2-until-1767225600"
"""

import re
from typing import NamedTuple

from fabricgen.deploy.changes.bundle import Files
from fabricgen.formats.blocks import branch
from fabricgen.platforms.dnos import syntax
from fabricgen.platforms.dnos.syntax import FILE

_MARKED = ("interfaces", "lo0")
_MARK = re.compile(r" ?fabricgen-commit-(?P<id>\w+)-until-(?P<expiry>\d{1,12})")


class CommitMark(NamedTuple):
    """Which commit set a timer, and until when that may run."""

    commit_id: str
    expiry_s: int
    """Seconds since 1970. By then the timer has run out, so a mark that is left was confirmed."""


def read_mark(files: Files) -> CommitMark | None:
    """Return the mark of a timed commit, if the config holds one."""
    match = _MARK.search(files.get(FILE, ""))
    return CommitMark(match["id"], int(match["expiry"])) if match else None


def mark_lines(files: Files, mark: CommitMark) -> list[str]:
    """Return the lines that add `mark` to a config, after the loopback's own description."""
    own = (
        line
        for line in branch(syntax.read_tree(files.get(FILE, "")), *_MARKED)
        if line.startswith("description ")
    )
    words = next(own, "").removeprefix("description ").strip('"').split()
    text = " ".join([*words, f"fabricgen-commit-{mark.commit_id}-until-{mark.expiry_s}"])
    return [_MARKED[0], f"  {_MARKED[1]}", f'    description "{text}"', "  !", "!"]


def without_mark(files: Files) -> Files:
    """Return the config as it was before `mark_lines` were added."""
    if read_mark(files) is None:
        return files
    tree = syntax.read_tree(files.get(FILE, ""))
    loopback = branch(tree, *_MARKED)
    for line in [line for line in loopback if _MARK.search(line)]:
        del loopback[line]
        if (own := _MARK.sub("", line).strip()) not in ("description", 'description ""'):
            loopback[own] = {}
    if not loopback:
        branch(tree, _MARKED[0]).pop(_MARKED[1], None)
    if not tree.get(_MARKED[0]):
        tree.pop(_MARKED[0], None)
    return {FILE: syntax.write(tree)}
