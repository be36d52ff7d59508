"""Naming patterns such as `leaf{n:02}`, and ranges of names such as `gpu[001-016]`."""

import re
from collections import defaultdict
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
    """A host name as an intent can hold it: no domain, and only letters, digits and hyphens."""
    name = text.strip()
    if not re.fullmatch(r"[\d.]+", name):
        name = name.partition(".")[0]
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:63]


def expand_names(text: str) -> Iterator[str]:
    """`gpu[001-003,007]` gives four names. Any other text is a name itself."""
    match = _RANGE.fullmatch(text.strip())
    if match is None:
        yield text.strip()
        return
    count = 0
    for part in match[2].split(","):
        bounds = _BOUNDS.fullmatch(part)
        numbers = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1) if bounds else range(0)
        count += len(numbers)
        if bounds is None or not numbers or count > MAX_RANGE:
            raise ValueError(f"{text[:80]!r} is not a usable range")
        for number in numbers:
            yield f"{match[1]}{number:0{len(bounds[1])}}{match[3]}"


def count_names(text: str) -> int:
    """How many names `expand_names` gives at most, without making them."""
    match = _RANGE.fullmatch(text.strip())
    if match is None:
        return 1
    ranges = filter(None, map(_BOUNDS.fullmatch, match[2].split(",")))
    count = sum(abs(int(bounds[2] or bounds[1]) - int(bounds[1])) + 1 for bounds in ranges)
    return min(count, MAX_RANGE)


def compress_names(names: Iterable[str]) -> str:
    """The reverse, in the form of Slurm's host lists: `gpu[001-003,007],login`."""
    series: dict[tuple[str, int], list[int]] = defaultdict(list)
    for name in names:
        stem = name.rstrip("0123456789")
        width = len(name) - len(stem)
        counted = 0 < width <= _MAX_DIGITS
        series[(stem, width) if counted else (name, 0)].append(int(name[-width:]) if counted else 0)
    parts = []
    for (stem, width), numbers in series.items():
        runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
        spans = [[f"{number:0{width}}" for _, number in run] for _, run in runs]
        text = ",".join(f"{span[0]}-{span[-1]}" if span[1:] else span[0] for span in spans)
        parts.append(stem if not width else f"{stem}[{text}]" if numbers[1:] else stem + text)
    return ",".join(parts)
