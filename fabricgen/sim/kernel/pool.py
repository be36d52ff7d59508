"""Packet rows, recycled so that memory follows the packets in flight."""

from fabricgen.sim.kernel.codes import NONE
from fabricgen.sim.kernel.jit import inlined
from fabricgen.sim.kernel.state import Sim


@inlined
def new_packet(sim: Sim, kind: int) -> int:
    """Return the index of a free row. Raises BufferError if there is none."""
    index = sim.free_packet
    if index != NONE:
        sim.free_packet = sim.packets[index].next
    else:
        index = sim.fresh_packet
        if index == sim.packet_room:
            raise BufferError
        sim.fresh_packet += 1
    packet = sim.packets[index]
    packet.kind = kind
    packet.flags = 0
    packet.hops = 0
    packet.lane = 0
    packet.ingress = NONE
    return index


@inlined
def free_packet(sim: Sim, index: int) -> None:
    """Give a row back."""
    sim.packets[index].next = sim.free_packet
    sim.free_packet = index
