"""Gives back the lines that nccl-tests printed, without what others have put between them.

A launcher or a log collector writes a prefix before each line. Their forms are many, so the prefix
is learnt from the log: it is whatever stands before the `#` of the test's own headings.

    [1,0]<stdout>:# nThread 1 nGpus 8 ...       the prefix is [1,0]<stdout>:, with any numbers

NCCL_DEBUG's messages land in the middle of rows. Such a row is joined again.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_LONGEST_LINE = 2000  # what is read of one; nothing that matters stands further right
_LONGEST_PREFIX = 200
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_HEADING = re.compile(
    r"#\s+(?:[nr]ccl-tests version|Collective test|nThread|Using devices|Rank\s+\d|size\s+count)"
)
_DEBUG = re.compile(r"(?:\[[\d :-]{19}\] )?[A-Za-z][\w.-]{0,99}:\d+:\d+ \[\d+\] .*?NCCL [A-Z]+ ")
_STARTS_LIKE_OUTPUT = re.compile(r"\s*(?:#|-?\d[\d.,e+-]*(?:\s|$)|N/A)")
# `srun: error: ...` starts as the prefixes `0: ` and `gpu001: ` do, but must keep its first word.
_LAUNCHERS = ("srun:", "slurmstepd:", "PBS:")
TEST_FAILURE = re.compile(r"Test (?:\w+ )?(?:failure|timeout)\b")


class _Prefix(NamedTuple):
    at_start: re.Pattern[str]
    """Matches the prefix of any rank, host or time."""
    at_end: re.Pattern[str]
    """MPICH also writes one inside a row, before a debug message. Its digits are told from the
    row's only by their number."""


@lru_cache(maxsize=64)
def _prefix_like(example: str) -> _Prefix | None:
    if not example.strip():
        return None
    pieces = re.findall(r"[^\W_]+|\S", example)
    general = (r"[^\W_]++" if piece.isalnum() else re.escape(piece) for piece in pieces)
    same_width = re.sub(r"\d", r"\\d", re.escape(example.strip()))
    return _Prefix(re.compile(r"\s*" + r"\s*".join(general)), re.compile(rf"{same_width}\s*$"))


def printed_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. A row that was split has the number of its first part."""
    prefix: _Prefix | None = None
    begun: tuple[int, str] | None = None
    for number, whole in enumerate(_COLOUR.sub("", text).split("\n"), 1):
        line = whole[:_LONGEST_LINE]
        heading = _HEADING.search(line, 0, _LONGEST_PREFIX) if "#" in line else None
        if heading and "NCCL " not in line[: heading.start()]:
            prefix = _prefix_like(line[: heading.start()])
        if prefix and (own := prefix.at_start.match(line)) and not line.startswith(_LAUNCHERS):
            line = line[own.end() :]
        first, start = begun or (number, "")
        if (output := _before_debug_message(line, prefix)) is not None:
            start += output
            begun = (first, start[:_LONGEST_LINE]) if start.strip() else None
        elif line.strip():
            yield first, start + line
            begun = None
    if begun:
        yield begun


def _before_debug_message(line: str, prefix: _Prefix | None) -> str | None:
    """What the test had printed on this line before a debug message. None if there is none."""
    debug = _DEBUG.search(line[:400]) if "NCCL " in line else None
    if debug is None or TEST_FAILURE.search(line):
        return None
    output = line[: debug.start()]
    if prefix:
        output = prefix.at_end.sub("", output)
    return output if _STARTS_LIKE_OUTPUT.match(output) else ""
