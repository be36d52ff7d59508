"""Whether two of the simulator's inputs hold the same values, arrays included."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def are_equal(one: Any, other: Any) -> bool:
    """Compare value by value. A plain object is compared by its attributes."""
    # Thousands of ports share one object of settings, so each pair is compared once.
    known: set[tuple[int, int]] = set()

    def equal(a: Any, b: Any) -> bool:
        if a is b or (id(a), id(b)) in known:
            return True
        if type(a) is not type(b):
            return False
        known.add((id(a), id(b)))
        if isinstance(a, np.ndarray):
            return np.array_equal(a, b)
        if isinstance(a, dict):
            return list(a) == list(b) and all(map(equal, a.values(), b.values()))
        if isinstance(a, list | tuple):
            return len(a) == len(b) and all(map(equal, a, b))
        if is_dataclass(a):
            return all(equal(getattr(a, each.name), getattr(b, each.name)) for each in fields(a))
        if type(a).__bases__ == (object,) and hasattr(a, "__dict__"):
            return equal(vars(a), vars(b))
        return bool(a == b)

    return equal(one, other)
