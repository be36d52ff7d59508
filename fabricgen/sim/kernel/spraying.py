"""Spraying at the NIC: each packet carries one of 64 entropies, which switches hash to a path."""

from fabricgen.sim.kernel.codes import ENTROPIES
from fabricgen.sim.kernel.connections import Paths
from fabricgen.sim.kernel.jit import inlined
from fabricgen.sim.kernel.rng import random_bits
from fabricgen.sim.kernel.state import Sim

MARK_PENALTY = 1
TRIM_PENALTY = 4
LOSS_PENALTY = 15

_BITS = 6
_REMEMBERED = 10  # as many as fit in one integer


@inlined
def _next_in_cycle(sim: Sim, paths: Paths) -> int:
    if paths.position == 0:
        paths.shuffle = random_bits(sim) & (ENTROPIES - 1)
    entropy = paths.position ^ paths.shuffle
    paths.position = (paths.position + 1) & (ENTROPIES - 1)
    return entropy


@inlined
def next_entropy(sim: Sim, paths: Paths) -> int:
    """A path that just came back clean if there is one, else the next one without a penalty."""
    if paths.good_count:
        entropy = paths.good & (ENTROPIES - 1)
        paths.good >>= _BITS
        paths.good_count -= 1
        return entropy
    entropy = _next_in_cycle(sim, paths)
    if paths.penalties[entropy]:
        paths.penalties[entropy] -= 1
        for _ in range(ENTROPIES):
            entropy = _next_in_cycle(sim, paths)
            if paths.penalties[entropy] == 0:
                break
    return entropy


@inlined
def record_path_feedback(paths: Paths, entropy: int, penalty: int) -> None:
    """Rest a path for `penalty` turns, or remember it as good if that is 0."""
    entropy &= ENTROPIES - 1
    if penalty:
        paths.penalties[entropy] = min(paths.penalties[entropy] + penalty, LOSS_PENALTY)
    elif paths.good_count < _REMEMBERED:
        paths.good |= entropy << (_BITS * paths.good_count)
        paths.good_count += 1
