"""Natural order, so that leaf2 sorts before leaf10."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

# A longer run counts as several numbers, since Python refuses to read one of over 4,300 digits.
_DIGITS = re.compile(r"([0-9]{1,100})")


def natural_key(name: str) -> tuple[str | int, ...]:
    """Return a key for sorting by which the numbers in a name count as numbers."""
    return tuple(int(part) if index % 2 else part for index, part in enumerate(_DIGITS.split(name)))


def commonest(values: Iterable[T]) -> T | None:
    """Return the value that occurs most often, the earliest on a tie, or None if there is none."""
    return next((value for value, _ in Counter(values).most_common(1)), None)
