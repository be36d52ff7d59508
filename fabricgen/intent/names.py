"""Naming patterns such as `leaf{n:02}`, and ranges of names such as `gpu[001-016]`.

A range is read as Slurm reads it: the lower bound sets the width, and the order is kept.
ClusterShell cannot stand in, because it refuses `leaf[01-128]`, which the default names give.
python-hostlist reads ranges the same way, but is under the GPL.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Annotated

from pydantic import AfterValidator

MAX_RANGE = 1 << 17
MAX_LISTED_NAMES = 1 << 20
_MAX_DIGITS = 9
_FIELDS = ("cluster", "n", "plane", "pod", "group", "rail")
_PATTERN = re.compile(r"([A-Za-z0-9-]|\{cluster\}|\{(n|plane|pod|group|rail)(:0[1-9]d?)?\})+")
_RANGE = re.compile(r"([A-Za-z0-9-]*)\[([0-9, -]+)\]([A-Za-z0-9-]*)")
_BOUNDS = re.compile(r" *([0-9]{1,9}) *(?:- *([0-9]{1,9}) *)?")


def _checked_pattern(pattern: str) -> str:
    if not _PATTERN.fullmatch(pattern) or pattern.startswith("-") or len(pattern) > 100:
        fields = ", ".join(f"{{{field}}}" for field in _FIELDS)
        raise ValueError(
            f"{pattern[:60]!r} is not a naming pattern; use letters, digits, hyphens and {fields}, "
            "as in leaf{n:02}"
        )
    return pattern


NamePattern = Annotated[str, AfterValidator(_checked_pattern)]


def plain_name(text: str) -> str:
    """Return a host name as an intent can hold it: no domain; only letters, digits and hyphens."""
    name = text.strip()
    if not re.fullmatch(r"[\d.]+", name):
        name = name.partition(".")[0]
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:63]


def expand_names(text: str) -> Iterator[str]:
    """Yield the names of a range: `gpu[001-003,007]` gives four. Any other text is one name.

    Raises ValueError for a range that is malformed, runs backwards or has over MAX_RANGE names.
    """
    match = _RANGE.fullmatch(text.strip())
    if match is None:
        yield text.strip()
        return
    prefix, runs, suffix = match.groups()
    count = 0
    for run in runs.split(","):
        numbers, width = _read_run(run)
        count += len(numbers)
        if not numbers or count > MAX_RANGE:
            raise ValueError(f"{text[:80]!r} is not a usable range")
        for number in numbers:
            yield f"{prefix}{number:0{width}}{suffix}"


def count_names(text: str) -> int:
    """Return how many names `expand_names` gives at most, without making them."""
    match = _RANGE.fullmatch(text.strip())
    if match is None:
        return 1
    count = sum(len(_read_run(run)[0]) for run in match[2].split(","))
    return min(count, MAX_RANGE)


def _read_run(text: str) -> tuple[range, int]:
    """The numbers of `001-003` or `7`, and their width. There are none if it is malformed."""
    bounds = _BOUNDS.fullmatch(text)
    if bounds is None:
        return range(0), 0
    first, last = bounds[1], bounds[2] or bounds[1]
    return range(int(first), int(last) + 1), len(first)


def compress_names(names: Iterable[str]) -> str:
    """Return the names as one of Slurm's host lists, such as `gpu[001-003,007],login`."""
    series: dict[tuple[str, int], list[int]] = {}  # By the stem and the width of the number.
    for name in names:
        stem = name.rstrip("0123456789")
        width = len(name) - len(stem)
        if 0 < width <= _MAX_DIGITS:
            series.setdefault((stem, width), []).append(int(name[-width:]))
        else:
            series.setdefault((name, 0), [])
    parts = []
    for (stem, width), numbers in series.items():
        runs = ",".join(_write_runs(sorted(numbers), width))
        parts.append(f"{stem}[{runs}]" if len(numbers) > 1 else stem + runs)
    return ",".join(parts)


def _write_runs(numbers: list[int], width: int) -> Iterator[str]:
    # Along a run of consecutive numbers, a number less its place in the list stays the same.
    for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        texts = [f"{number:0{width}}" for _, number in run]
        yield f"{texts[0]}-{texts[-1]}" if len(texts) > 1 else texts[0]
