"""The kernel's state as numpy arrays, seen from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args, get_origin

import numpy as np

from fabricgen.errors import InputError, Problem
from fabricgen.sim.kernel.jit import KernelTable, columns, dtype_of
from fabricgen.sim.kernel.state import Sim

_CACHE_LINE = 64


class OutOfMemoryError(InputError):
    """The run does not fit the memory that this process may use."""


@contextmanager
def within_memory() -> Iterator[None]:
    """Raises OutOfMemoryError if the block cannot allocate what it needs."""
    try:
        yield
    except MemoryError:
        cause = "this simulation needs more memory than the process may use"
        fix = "use a smaller size, fewer GPUs or fewer flows, or raise the limit"
        raise OutOfMemoryError(Problem(cause, fix)) from None


def _rows(row: type, count: int) -> np.ndarray:
    """Rows with their defaults, from the start of a cache line, and their count before them.

    Pages that are never touched cost no memory.
    """
    dtype = dtype_of(row)
    raw = np.zeros(count * dtype.itemsize + 2 * _CACHE_LINE, dtype=np.uint8)
    start = _CACHE_LINE + -raw.ctypes.data % _CACHE_LINE
    raw[start - 8 : start].view(np.int64)[0] = count  # where the bounds-checked kernel looks
    array = np.ndarray(count, dtype, buffer=raw, offset=start)
    for name in columns(row):
        if hasattr(row, name):
            array[name] = getattr(row, name)
    return array


class Memory:
    """Owns the tables whose addresses the kernel holds. `memory["ports"]` is a record array."""

    def __init__(self) -> None:
        self._root = _rows(Sim, 1)
        self._tables: dict[str, np.ndarray] = {}
        self.sim: Any = self._root[0]
        self.address: int = self._root.ctypes.data
        for name, column in columns(Sim).items():
            if get_origin(column) is KernelTable:
                self.add(name, 0)

    def __getitem__(self, table: str) -> np.ndarray:
        return self._tables[table]

    def set(self, **values: Any) -> None:
        """Set columns of the `Sim` record."""
        for name, value in values.items():
            self.sim[name] = value

    def add(self, table: str, rows: int, /, **values: Any) -> np.ndarray:
        """Create or replace a table, fill the columns that are given, and return it."""
        array = self._tables[table] = _rows(get_args(columns(Sim)[table])[0], rows)
        for name, value in values.items():
            array[name] = value
        self.sim[table] = array.ctypes.data
        return array


def picoseconds(nanoseconds: Any) -> Any:
    """Convert a time, or an array of times, to whole picoseconds."""
    return np.rint(np.multiply(nanoseconds, 1000.0)).astype(np.int64)
