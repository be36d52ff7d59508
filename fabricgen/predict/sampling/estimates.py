"""A time with the range that it lies in, and the time of work whose pace changes on the way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf


@dataclass(frozen=True, slots=True)
class Estimate:
    """A time, and the range that it lies in."""

    time_ns: float
    least_ns: float
    most_ns: float
    is_settled: bool
    """The time can stand alone. Otherwise users are given the range."""

    @classmethod
    def around(cls, time_ns: float, error: float = 0.0, is_settled: bool = True) -> "Estimate":
        """`error` is a share of the time, either way."""
        return cls(time_ns, time_ns * (1 - error), time_ns * (1 + error), is_settled)

    def at_least(self, floor_ns: float) -> "Estimate":
        """Return this estimate with none of its times below the floor."""
        times_ns = (max(each, floor_ns) for each in (self.time_ns, self.least_ns, self.most_ns))
        time_ns, least_ns, most_ns = times_ns
        return Estimate(time_ns, least_ns, most_ns, self.is_settled)


@dataclass(frozen=True, slots=True)
class Phase:
    """A span of time, and how long all the work would take at its pace."""

    start_ns: float
    whole_ns: float
    end_ns: float = inf
    """Without an end, it lasts until the next such phase. With one, it lies over those."""


def finish_ns(phases: Sequence[Phase]) -> float:
    """When the work is done."""
    return max(end_ns for _, end_ns, _ in _stretches(phases))


def work_shares(phases: Sequence[Phase]) -> list[float]:
    """The part of the work that is done in each phase. They are in order, and start at 0."""
    shares = [0.0] * len(phases)
    for at, _, share in _stretches(phases):
        shares[at] += share
    return shares


def _stretches(phases: Sequence[Phase]) -> Iterator[tuple[int, float, float]]:
    """Until the work is done: the phase that sets the pace, until when, and the work done so."""
    moments_ns = sorted({each.start_ns for each in phases} | {each.end_ns for each in phases})
    left = 1.0
    for now_ns, next_ns in pairwise(moments_ns):
        at = _pace_setter(phases, now_ns)
        done_ns = now_ns + left * phases[at].whole_ns
        if done_ns <= next_ns:
            yield at, done_ns, left
            return
        share = (next_ns - now_ns) / phases[at].whole_ns
        yield at, next_ns, share
        left -= share


def _pace_setter(phases: Sequence[Phase], now_ns: float) -> int:
    """The slowest of the latest lasting phase and those that lie over it."""
    current = [at for at, each in enumerate(phases) if each.start_ns <= now_ns < each.end_ns]
    lasting = [at for at in current if phases[at].end_ns == inf]
    passing = [at for at in current if phases[at].end_ns < inf]
    return max([lasting[-1], *passing], key=lambda at: phases[at].whole_ns)
