"""Where future events wait: each node has an unsorted inbox of arrivals and an agenda of timers."""

from fabricgen.sim.kernel.codes import NEVER, NONE, OWN_PACKET
from fabricgen.sim.kernel.heap import heap_push
from fabricgen.sim.kernel.jit import compiled, inlined, prefetch
from fabricgen.sim.kernel.rows import Event, NodeRow
from fabricgen.sim.kernel.state import Sim

_FIRST_ROOM = 8
_EVENTS_PER_LINE = 4


@inlined
def copy_event(source: Event, target: Event) -> None:
    """Copy one event's row to another."""
    target.time_ps, target.origin, target.item = source.time_ps, source.origin, source.item


@compiled
def _move_to_larger(sim: Sim, at: int, head: int, room: int) -> int:
    """Copies a full ring to a place twice its size, and returns that place."""
    moved = sim.fresh_event
    sim.fresh_event += max(2 * room, _FIRST_ROOM)
    if sim.fresh_event > sim.event_room:
        raise BufferError
    for offset in range(room):
        copy_event(sim.events[at + ((head + offset) & (room - 1))], sim.events[moved + offset])
    return moved


@inlined
def post_arrival(sim: Sim, node_id: int, time_ps: int, packet: int) -> None:
    """For another node, and at least the lookahead from now."""
    if sim.uses_heap:
        heap_push(sim, node_id, time_ps, NONE, packet)
        return
    node = sim.nodes[node_id]
    if node.inbox_count == node.inbox_room:
        node.inbox_at = _move_to_larger(sim, node.inbox_at, 0, node.inbox_room)
        node.inbox_room = max(2 * node.inbox_room, _FIRST_ROOM)
    event = sim.events[node.inbox_at + node.inbox_count]
    prefetch(sim.events, node.inbox_at + node.inbox_count + _EVENTS_PER_LINE)
    node.inbox_count += 1
    event.time_ps, event.origin, event.item = time_ps, sim.node, packet
    wake = sim.wakes[node_id]
    wake.value = min(wake.value, time_ps)


@compiled
def set_timer(sim: Sim, time_ps: int, kind: int, item: int) -> None:
    """The agenda is a sorted ring. Nearly every timer belongs at one end or the other."""
    if sim.uses_heap:
        heap_push(sim, sim.node, time_ps, kind, item)
        return
    node = sim.nodes[sim.node]
    if node.timers_count == node.timers_room:
        node.timers_at = _move_to_larger(sim, node.timers_at, node.timers_head, node.timers_room)
        node.timers_head = 0
        node.timers_room = max(2 * node.timers_room, _FIRST_ROOM)
    ring, mask, head, count = (
        node.timers_at,
        node.timers_room - 1,
        node.timers_head,
        node.timers_count,
    )
    at = head + count
    if count > 0 and time_ps < sim.events[ring + ((head + (count >> 1)) & mask)].time_ps:
        at = head - 1
        node.timers_head = at & mask
        while sim.events[ring + ((at + 1) & mask)].time_ps <= time_ps:
            copy_event(sim.events[ring + ((at + 1) & mask)], sim.events[ring + (at & mask)])
            at += 1
    elif count > 0:
        while sim.events[ring + ((at - 1) & mask)].time_ps > time_ps:
            copy_event(sim.events[ring + ((at - 1) & mask)], sim.events[ring + (at & mask)])
            at -= 1
    event = sim.events[ring + (at & mask)]
    event.time_ps, event.origin, event.item = time_ps, kind, item
    node.timers_count = count + 1
    node.timer_ps = min(node.timer_ps, time_ps)


@inlined
def set_late_timer(sim: Sim, time_ps: int, kind: int, item: int) -> None:
    """The same, but quicker for one that is usually the node's last."""
    node = sim.nodes[sim.node]
    ring, mask, at = node.timers_at, node.timers_room - 1, node.timers_head + node.timers_count
    if node.timers_count == node.timers_room or (
        node.timers_count and sim.events[ring + ((at - 1) & mask)].time_ps > time_ps
    ):
        set_timer(sim, time_ps, kind, item)
        return
    event = sim.events[ring + (at & mask)]
    event.time_ps, event.origin, event.item = time_ps, kind, item
    node.timers_count += 1
    node.timer_ps = min(node.timer_ps, time_ps)


@inlined
def take_timer(sim: Sim, node: NodeRow) -> Event:
    """The earliest timer. Its row is valid until the next one is set."""
    event = sim.events[node.timers_at + node.timers_head]
    node.timers_head = (node.timers_head + 1) & (node.timers_room - 1)
    node.timers_count -= 1
    following_ps = sim.events[node.timers_at + node.timers_head].time_ps
    node.timer_ps = following_ps if node.timers_count else NEVER
    return event


@compiled
def send_direct(sim: Sim, node_id: int, delay_ps: int, packet: int) -> None:
    """Gives a packet to any node, this one included, without using a link."""
    if node_id == sim.node:
        set_timer(sim, sim.now_ps + delay_ps, OWN_PACKET, packet)
    else:
        post_arrival(sim, node_id, sim.now_ps + max(delay_ps, sim.lookahead_ps), packet)
