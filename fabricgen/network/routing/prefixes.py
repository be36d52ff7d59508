"""Sets of prefixes as the bits of one integer, so that one operation handles every route."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from fabricgen.ip import Prefix
from fabricgen.network.policy import PrefixList


def bits(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


class PrefixSpace:
    def __init__(self, prefixes: Iterable[Prefix]) -> None:
        # In sorted order, the prefixes inside any one prefix are neighbours.
        self.prefixes = sorted(set(prefixes))
        self.index = {prefix: index for index, prefix in enumerate(self.prefixes)}
        self._by_length: dict[int, int] = {}
        for index, prefix in enumerate(self.prefixes):
            self._by_length[prefix.length] = self._by_length.get(prefix.length, 0) | 1 << index
        self._lengths = sorted(self._by_length, reverse=True)
        self._permitted: dict[int, tuple[PrefixList, int]] = {}

    def mask(self, prefixes: Iterable[Prefix]) -> int:
        """Prefixes outside the space are left out."""
        return sum(1 << self.index[prefix] for prefix in set(prefixes) if prefix in self.index)

    def members(self, mask: int) -> list[Prefix]:
        return [self.prefixes[index] for index in bits(mask)]

    def within(self, prefix: Prefix) -> int:
        """The prefix itself and the longer ones inside it."""
        first = bisect_left(self.prefixes, prefix)
        end = bisect_left(self.prefixes, (prefix.last + 1, 0))
        return (1 << end) - (1 << first)

    def inside(self, prefix: Prefix) -> int:
        return self.within(prefix) & ~self._by_length.get(prefix.length, 0)

    def covering(self, address: int) -> tuple[int, ...]:
        """Indexes of the prefixes that hold the address, longest first."""
        candidates = (Prefix(address, length).network for length in self._lengths)
        return tuple(self.index[prefix] for prefix in candidates if prefix in self.index)

    def permitted(self, rules: PrefixList) -> int:
        if id(rules) not in self._permitted:
            permitted = decided = 0
            for rule in rules:
                lengths = sum(
                    mask
                    for length, mask in self._by_length.items()
                    if rule.min_length <= length <= rule.max_length
                )
                matched = self.within(rule.prefix) & lengths & ~decided
                decided |= matched
                permitted |= matched if rule.permit else 0
            # Holding the rules keeps their id from being reused.
            self._permitted[id(rules)] = (rules, permitted)
        return self._permitted[id(rules)][1]
