"""The fast scheduler. Nothing that a node does can reach another within the lookahead.

So time moves in windows of that length, and each node in turn handles all its events of the
window, at their exact times, while its own state is in the processor's cache.
"""

from fabricgen.sim.kernel.codes import NEVER, NONE
from fabricgen.sim.kernel.events import copy_event, take_timer
from fabricgen.sim.kernel.handlers import handle
from fabricgen.sim.kernel.jit import compiled, inlined, prefetch
from fabricgen.sim.kernel.rows import NodeRow
from fabricgen.sim.kernel.state import Sim

BUCKETS = 8192
_FEW = 24  # up to here, insertion sort alone is quickest
_ORIGIN_BITS = 24
_PREFETCH_AHEAD = 6


@inlined
def _take_due(sim: Sim, node: NodeRow, start_ps: int, end_ps: int) -> int:
    """Moves the window's arrivals out of the inbox, with time and sender packed into one key."""
    count, kept, later_ps = 0, 0, NEVER
    events, unsorted, inbox = sim.events, sim.unsorted, node.inbox_at
    for at in range(inbox, inbox + node.inbox_count):
        event, taken = events[at], unsorted[count]
        time_ps = event.time_ps
        taken.time_ps = ((time_ps - start_ps) << _ORIGIN_BITS) | event.origin
        taken.item = event.item
        copy_event(event, events[inbox + kept])
        is_due = time_ps < end_ps  # both copies are made, to spare an unpredictable branch
        later_ps = min(later_ps, NEVER if is_due else time_ps)
        count += int(is_due)
        kept += int(not is_due)
    node.inbox_count = kept
    sim.wakes[sim.node].value = later_ps
    return count


@inlined
def _sort_roughly(sim: Sim, count: int, span_ps: int) -> None:
    """A stable counting sort into about two buckets an event."""
    unsorted, due, buckets = sim.unsorted, sim.due, sim.buckets
    shift = 0
    while span_ps >> shift >= min(4 * count, BUCKETS):
        shift += 1
    used = (span_ps >> shift) + 1
    shift += _ORIGIN_BITS
    for bucket in range(used):
        buckets[bucket].value = 0
    for at in range(count):
        buckets[unsorted[at].time_ps >> shift].value += 1
    total = 0
    for bucket in range(used):
        buckets[bucket].value, total = total, total + buckets[bucket].value
    for at in range(count):
        place = buckets[unsorted[at].time_ps >> shift]
        copy_event(unsorted[at], due[place.value])
        place.value += 1


@compiled
def _sort_arrivals(sim: Sim, node: NodeRow, start_ps: int, end_ps: int) -> int:
    count = _take_due(sim, node, start_ps, end_ps)
    due, source = sim.due, sim.unsorted
    if count > _FEW:
        _sort_roughly(sim, count, end_ps - start_ps)
        source = due
    for at in range(count):
        key, item = source[at].time_ps, source[at].item
        place = at
        while place > 0 and due[place - 1].time_ps > key:
            copy_event(due[place - 1], due[place])
            place -= 1
        due[place].time_ps, due[place].item = key, item
    due[count].time_ps = (end_ps - start_ps) << _ORIGIN_BITS
    for at in range(min(count, _PREFETCH_AHEAD)):
        prefetch(sim.packets, due[at].item)
    return count


@compiled
def visit(sim: Sim, node_id: int, start_ps: int, end_ps: int) -> int:
    """Handles one node's events before `end_ps`, and returns a measure of the work done."""
    sim.node = node_id
    node, due = sim.nodes[node_id], sim.due
    count = _sort_arrivals(sim, node, start_ps, end_ps)
    at = 0
    while True:
        arrival_ps = start_ps + (due[at].time_ps >> _ORIGIN_BITS)
        if node.timer_ps < arrival_ps:
            event = take_timer(sim, node)
            sim.now_ps, timer, item = event.time_ps, event.origin, event.item
        elif at < count:
            sim.now_ps, timer, item = arrival_ps, NONE, due[at].item
            prefetch(sim.packets, due[at + _PREFETCH_AHEAD].item)
            at += 1
        else:
            break
        handle(sim, node, timer, item)
    wake = sim.wakes[node_id]
    wake.value = min(wake.value, node.timer_ps)
    return count + 1
