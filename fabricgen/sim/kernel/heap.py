"""One binary heap of every event: the plain scheduler that the fast one is tested against."""

from fabricgen.sim.kernel.codes import NONE
from fabricgen.sim.kernel.jit import compiled
from fabricgen.sim.kernel.rows import HeapEvent
from fabricgen.sim.kernel.state import Sim


@compiled
def _precedes(first: HeapEvent, second: HeapEvent) -> bool:
    if first.time_ps != second.time_ps:
        return first.time_ps < second.time_ps
    return first.rank < second.rank


@compiled
def _swap(a: HeapEvent, b: HeapEvent) -> None:
    a.time_ps, b.time_ps = b.time_ps, a.time_ps
    a.rank, b.rank = b.rank, a.rank
    a.node, b.node = b.node, a.node
    a.timer, b.timer = b.timer, a.timer
    a.item, b.item = b.item, a.item


@compiled
def heap_push(sim: Sim, node: int, time_ps: int, timer: int, item: int) -> None:
    """At equal times, arrivals go by sending node and before timers, and then first come first."""
    at = sim.heap_count
    if at == sim.event_room:
        raise BufferError
    sim.heap_count += 1
    sim.heap_serial += 1
    event = sim.heap[at]
    event.time_ps = time_ps
    event.rank = ((sim.node if timer == NONE else sim.node_count) << 40) + sim.heap_serial
    event.node, event.timer, event.item = node, timer, item
    while at > 0 and _precedes(sim.heap[at], sim.heap[(at - 1) >> 1]):
        _swap(sim.heap[at], sim.heap[(at - 1) >> 1])
        at = (at - 1) >> 1


@compiled
def heap_drop_first(sim: Sim) -> None:
    """Remove the earliest event."""
    sim.heap_count -= 1
    _swap(sim.heap[0], sim.heap[sim.heap_count])
    at, child = 0, 1
    while child < sim.heap_count:
        if child + 1 < sim.heap_count and _precedes(sim.heap[child + 1], sim.heap[child]):
            child += 1
        if not _precedes(sim.heap[child], sim.heap[at]):
            return
        _swap(sim.heap[child], sim.heap[at])
        at, child = child, 2 * child + 1
