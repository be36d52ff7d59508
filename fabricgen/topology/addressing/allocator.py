"""Hand out the first free block or ASN of one of the intent's pools.

If `addressing.links` is 10.128.0.0/9 and the inventory pins 10.128.0.2/31, then:

    allocator.take_block("links", host_bits=1)    10.128.0.0/31
    allocator.take_block("links", host_bits=1)    10.128.0.4/31

Each pool is walked once, from low to high, so a gap that was passed over is never filled later.
"""

from bisect import bisect_right, insort
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fabricgen.errors import InputError
from fabricgen.intent.schema.root import Intent
from fabricgen.ip import Prefix
from fabricgen.topology.addressing.pools import bits_for
from fabricgen.topology.sizing.design import ceil_div

_SKIPPED_AT_START = {"loopbacks": 1}
"""A pool's first address is that of the network, which makes a poor router id."""


class _Span(NamedTuple):
    first: int
    last: int


def plane_pool(intent: Intent, plane: int) -> Prefix:
    """Return a plane's part of the host pool in a brownfield fabric, where all parts are equal."""
    pool = intent.addressing.hosts
    length = min(32, pool.length + bits_for(intent.fabric.planes))
    return Prefix(pool.address + plane * 2 ** (32 - length), length)


class Allocator:
    """Remembers what is taken of each pool. Pools are named by their keys under `addressing`."""

    def __init__(
        self,
        intent: Intent,
        *,
        reserved: Mapping[str, int],
        taken: Iterable[Prefix],
        taken_asns: Iterable[int],
    ) -> None:
        """`reserved` is how much a design keeps at the start of each pool; empty without one."""
        self._intent = intent
        self._reserved = reserved
        self._taken_asns = set(taken_asns)
        self._next_asn_offset = reserved.get("asns", 0)
        self._next_address: dict[tuple[str, int], int] = {}  # By the pool's key and start.
        # A search looks only at the nearest span below. A single address may hide the block that
        # holds it from that search, so the blocks are also kept in a list of their own.
        # A pinned block inside another still hides that one. To mend it would renumber fabrics.
        self._spans = sorted({_Span(prefix.address, prefix.last) for prefix in taken})
        self._blocks = [span for span in self._spans if span.first < span.last]

    def take_block(self, key: str, host_bits: int, plane: int = 0) -> Prefix:
        """Take the next free, aligned block of 2**host_bits addresses from a pool."""
        pool: Prefix = getattr(self._intent.addressing, key)
        if key == "hosts" and not self._reserved:
            pool = plane_pool(self._intent, plane)
        skipped = self._reserved.get(key, _SKIPPED_AT_START.get(key, 0))
        start = self._next_address.get((key, pool.address), pool.address + skipped)
        size = 1 << max(host_bits, 0)
        block = _aligned_span(start, size)
        while obstacle := self._overlapping(block):
            block = _aligned_span(obstacle.last + 1, size)
        if block.last > pool.last:
            raise self.exhausted(key)
        self._next_address[key, pool.address] = block.last + 1
        if host_bits > 1:
            insort(self._blocks, block)
        return Prefix(block.first, 32 - host_bits)

    def take_asn(self) -> int:
        """Take the next ASN that no device has."""
        pool = self._intent.addressing.asns
        for offset in range(self._next_asn_offset, len(pool)):
            if pool[offset] not in self._taken_asns:
                self._next_asn_offset = offset + 1
                return pool[offset]
        raise self.exhausted("asns")

    def exhausted(self, key: str) -> InputError:
        """Return the error for a pool that has run out."""
        cause = f"the pool addressing.{key} is exhausted: what the inventory adds does not fit"
        return InputError(self._intent.problem(cause, "widen it", f"addressing.{key}"))

    def _overlapping(self, block: _Span) -> _Span | None:
        """A span that is taken and overlaps the block, if there is one."""
        for spans in (self._spans, self._blocks):
            starting_by_its_end = bisect_right(spans, block.last, key=lambda span: span.first)
            if starting_by_its_end and spans[starting_by_its_end - 1].last >= block.first:
                return spans[starting_by_its_end - 1]
        return None


def _aligned_span(start: int, size: int) -> _Span:
    """The first span of this size that begins at a multiple of the size, at or after `start`."""
    first = ceil_div(start, size) * size
    return _Span(first, first + size - 1)
