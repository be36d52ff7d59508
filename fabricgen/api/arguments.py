"""Checks of the API's arguments, which refuse what the command line refuses.

Each check takes the argument's name for its message, and returns the value in its plain form.
"""

import os
from collections.abc import Iterable
from math import inf, isfinite
from numbers import Integral, Real
from pathlib import Path
from typing import TypeAlias

from fabricgen.errors import InputError, Problem

PathLike: TypeAlias = str | os.PathLike[str]

BATFISH_TIMEOUT_S = 900


def refusal(name: str, value: object, fix: str) -> InputError:
    """The error for a wrong argument. It quotes only simple values: others may hold a config."""
    if value is None or isinstance(value, str | Real):
        shown = repr(value)[:60]
    elif isinstance(value, list | tuple) and not value:
        shown = "empty"
    else:
        shown = f"of type {type(value).__name__}"
    return InputError(Problem(f"{name} is {shown}", fix))


def whole(name: str, value: object, least: int, most: float = inf) -> int:
    """A whole number from `least` to `most`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    limits = f"of at least {least}" if most == inf else f"from {least} to {most:,}"
    raise refusal(name, value, f"use a whole number {limits}")


def optional_whole(name: str, value: object, least: int, most: float = inf) -> int | None:
    """Like `whole`, or None."""
    return None if value is None else whole(name, value, least, most)


def seconds(name: str, value: object) -> float:
    """A time of at least one second."""
    if isinstance(value, Real) and isfinite(value) and float(value) >= 1:
        return float(value)
    raise refusal(name, value, "use a number of seconds, at least 1")


def flags(**values: object) -> None:
    """Refuse whatever is not a truth value, so that `commit="no"` changes no device."""
    for name, value in values.items():
        if value not in (True, False, None):
            raise refusal(name, value, "use True or False")


def words(**values: object) -> None:
    """Refuse whatever is neither text nor None."""
    for name, value in values.items():
        if not (value is None or isinstance(value, str)):
            raise refusal(name, value, "give it as text")


def texts(name: str, value: object) -> tuple[str, ...]:
    """The values of an option that may be repeated. One text needs no list around it."""
    if value is None:
        return ()
    if isinstance(value, str):
        return (value,)
    if isinstance(value, Iterable):
        items = tuple(value)
        if all(isinstance(item, str) for item in items):
            return items
    raise refusal(name, value, "give a text, or a list of texts")


def path(name: str, value: object) -> Path:
    """The path of a file or a folder."""
    if isinstance(value, str | os.PathLike) and "\0" not in str(value):
        return Path(value)
    raise refusal(name, value, "give a path")


def optional_path(name: str, value: object) -> Path | None:
    """Like `path`, or None."""
    return None if value is None else path(name, value)
