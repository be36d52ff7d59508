"""The kernel's main loop, under either scheduler."""

from fabricgen.sim.kernel.codes import FLOW_READY, NEVER
from fabricgen.sim.kernel.events import set_timer
from fabricgen.sim.kernel.handlers import handle
from fabricgen.sim.kernel.heap import heap_drop_first
from fabricgen.sim.kernel.jit import compiled
from fabricgen.sim.kernel.links import wake_port
from fabricgen.sim.kernel.state import Sim
from fabricgen.sim.kernel.windows import visit

_WORK_PER_CALL = 1_000_000  # then Python gets a turn, which is when Ctrl-C takes effect


@compiled
def _take_outside_events(sim: Sim, until_ps: int) -> None:
    """Starts the flows whose time has come, and lets failed links drain."""
    while sim.released < sim.release_count:
        flow_id = sim.releases[sim.released].value
        flow = sim.flows[flow_id]
        start_ps = flow.delay_ps - sim.skipped_ps
        if start_ps >= until_ps:
            break
        sim.released += 1
        sim.node = flow.node
        set_timer(sim, start_ps, FLOW_READY, flow_id)
        sim.wakes[flow.node].value = min(sim.wakes[flow.node].value, start_ps)
    if sim.links_changed:
        sim.links_changed = False
        for port_id in range(sim.port_count):
            if sim.ports[port_id].down:
                sim.node = sim.ports[port_id].node
                wake_port(sim, port_id)
                sim.wakes[sim.node].value = min(sim.wakes[sim.node].value, sim.now_ps)


@compiled
def _advance_heap(sim: Sim, until_ps: int) -> int:
    for _ in range(_WORK_PER_CALL):
        if sim.heap_count == 0 or sim.heap[0].time_ps >= until_ps:
            break
        first = sim.heap[0]
        sim.now_ps, sim.node, timer, item = first.time_ps, first.node, first.timer, first.item
        heap_drop_first(sim)
        handle(sim, sim.nodes[sim.node], timer, item)
    return sim.heap[0].time_ps if sim.heap_count else NEVER


@compiled
def _next_event_ps(sim: Sim, first: int, end: int) -> int:
    """The earliest event of the nodes in this range of `part_nodes`."""
    soonest_ps = NEVER
    for at in range(first, end):
        soonest_ps = min(soonest_ps, sim.wakes[sim.part_nodes[at].value].value)
    return soonest_ps


def advance(sim: Sim, until_ps: int) -> int:
    """Handles events before `until_ps`, or as many as fit a moment. Returns the next one's time."""
    _take_outside_events(sim, until_ps)
    if sim.uses_heap:
        return _advance_heap(sim, until_ps)
    wakes, work, first = sim.wakes, 0, 0
    for part in range(sim.part_count):
        end = sim.part_ends[part].value
        while work <= _WORK_PER_CALL:
            start_ps = _next_event_ps(sim, first, end)
            if start_ps >= until_ps:
                break
            end_ps = min(start_ps + sim.lookahead_ps, until_ps)
            for at in range(first, end):
                node_id = sim.part_nodes[at].value
                if wakes[node_id].value < end_ps:
                    work += visit(sim, node_id, start_ps, end_ps)
            work += (end - first) >> 5
        first = end
    return _next_event_ps(sim, 0, sim.node_count)
