"""Counts and lists, as messages spell them."""

from collections.abc import Iterable, Sequence

from fabricgen.ordering import natural_key

_PLURALS = {"leaf": "leaves", "switch": "switches"}


def amount(count: int, noun: str) -> str:
    """Return a count with its noun, as in `1 leaf` or `1,024 leaves`."""
    return f"{count:,} {noun if count == 1 else _PLURALS.get(noun, noun + 's')}"


def some_of(names: Sequence[str], shown: int = 3) -> str:
    """Return the first few names, as in `a, b, c and 5 more`."""
    listed = ", ".join(names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"


def lowest_of(names: Iterable[str]) -> str:
    """Like `some_of`, for names that come in no order: the first four in natural order."""
    return some_of(sorted(names, key=natural_key), 4)
