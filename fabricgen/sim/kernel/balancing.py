"""Choosing a next hop: by hash, by queue depth, by flowlet or by destination."""

from fabricgen.sim.kernel.codes import (
    ADAPTIVE,
    ECMP,
    FLOWLET_SLOTS,
    NEVER,
    NONE,
    RESULT,
    STATIC,
)
from fabricgen.sim.kernel.jit import compiled, inlined
from fabricgen.sim.kernel.links import wire_time_ps
from fabricgen.sim.kernel.rng import scramble
from fabricgen.sim.kernel.rows import NextHopRange, NodeRow, Packet
from fabricgen.sim.kernel.state import Sim


@inlined
def _hash(node: NodeRow, packet: Packet) -> int:
    ends = scramble(packet.src * 0x3779B1 + packet.dst * 0x2545F491 + node.salt)
    return scramble(ends + (packet.entropy & node.entropy_mask))


@compiled
def _least_loaded(sim: Sim, node: NodeRow, hops: NextHopRange) -> int:
    """Ports take turns, and one that will be free within a packet's time is good enough."""
    best, best_wait_ps = 0, NEVER
    choice = node.turn if node.turn < hops.count else node.turn % hops.count
    for _ in range(hops.count):
        choice = choice + 1 if choice + 1 < hops.count else 0
        port = sim.ports[sim.next_hops[hops.first + choice].value]
        wait_ps = max(port.free_ps - sim.now_ps, 0) + wire_time_ps(port, port.queued_bytes)
        if wait_ps < best_wait_ps:
            best, best_wait_ps = choice, wait_ps
            if port.queued_bytes == 0:
                break
    node.turn = best
    return best


@compiled
def _flowlet(sim: Sim, node: NodeRow, hops: NextHopRange, packet: Packet) -> int:
    flowlet = sim.flowlets[node.flowlets_at + (_hash(node, packet) & (FLOWLET_SLOTS - 1))]
    if sim.now_ps >= flowlet.expires_ps:
        flowlet.choice = _least_loaded(sim, node, hops)
    flowlet.expires_ps = sim.now_ps + node.flowlet_gap_ps
    return flowlet.choice % hops.count


@compiled
def _by_destination(sim: Sim, hops: NextHopRange, packet: Packet) -> int:
    """Each tier spends one digit of the destination's rank, which gives it its own way down.

    Among parallel links, the packet leaves on the same one that it came in on.
    """
    digits = sim.attachments[packet.dst].rank if packet.hops == 1 else packet.tag
    choice = digits % hops.count
    port = sim.ports[sim.next_hops[hops.first + choice].value]
    packet.tag = digits // hops.count * port.parallel_count + port.parallel_index
    return choice


@inlined
def next_port(sim: Sim, node: NodeRow, packet: Packet) -> int:
    """NONE when there is no route."""
    attachment = sim.attachments[packet.dst]
    if attachment.switch == sim.node:
        return attachment.port
    hops = sim.routes[node.routes_at + attachment.group]
    if hops.count == 0:
        return NONE
    if node.balancing == STATIC:
        choice = _by_destination(sim, hops, packet)
    elif hops.count == 1:
        choice = 0
    elif node.balancing == ECMP or packet.kind > RESULT:
        choice = (_hash(node, packet) * hops.count) >> 32
    elif node.balancing == ADAPTIVE:
        choice = _least_loaded(sim, node, hops)
    else:
        choice = _flowlet(sim, node, hops, packet)
    return sim.next_hops[hops.first + choice].value
