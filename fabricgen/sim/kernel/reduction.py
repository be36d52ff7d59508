"""Reduction in the switches, as SHARP streams it: packet by packet up a tree, and back down."""

from fabricgen.sim.kernel.buffers import return_credit
from fabricgen.sim.kernel.codes import NONE, RESULT
from fabricgen.sim.kernel.jit import compiled
from fabricgen.sim.kernel.pool import free_packet, new_packet
from fabricgen.sim.kernel.queues import enqueue_own
from fabricgen.sim.kernel.rows import NodeRow, Vertex
from fabricgen.sim.kernel.state import Sim


@compiled
def _send_down(sim: Sim, node: NodeRow, vertex: Vertex, index: int) -> None:
    packet = sim.packets[index]
    for branch_id in range(vertex.first_branch, vertex.first_branch + vertex.branches):
        branch = sim.branches[branch_id]
        copy_id = new_packet(sim, RESULT)
        copy = sim.packets[copy_id]
        copy.size, copy.lane = packet.size, packet.lane
        copy.tag, copy.flow = branch.child, branch.flow
        enqueue_own(sim, node, branch.port, copy_id)
    free_packet(sim, index)


@compiled
def _skip_ahead(sim: Sim, root: Vertex) -> None:
    """Fast-forwards all members alike, while none of them can be near its last packet."""
    skipped = (sim.weight - 1) * sim.packet_bytes
    reach = (root.reduced + 2) * sim.packet_bytes + sim.reduction_window_bytes
    for branch_id in range(root.first_branch, root.first_branch + root.tree_branches):
        flow_id = sim.branches[branch_id].flow
        if flow_id != NONE and sim.flows[flow_id].size - skipped > reach:
            sim.flows[flow_id].size -= skipped


@compiled
def take_operand(sim: Sim, node: NodeRow, index: int) -> None:
    """Count one branch's packet, and pass the sum on once every branch has sent its own."""
    packet = sim.packets[index]
    return_credit(sim, packet)
    branch = sim.branches[packet.tag]
    vertex = sim.vertices[branch.vertex]
    branch.arrived += 1
    vertex.ready += branch.arrived == vertex.reduced + 1
    if vertex.ready < vertex.branches:
        free_packet(sim, index)
        return
    vertex.reduced += 1
    vertex.ready = 0
    for branch_id in range(vertex.first_branch, vertex.first_branch + vertex.branches):
        vertex.ready += sim.branches[branch_id].arrived > vertex.reduced
    if vertex.up_port != NONE:
        packet.tag = vertex.up_branch
        enqueue_own(sim, node, vertex.up_port, index)
        return
    if sim.weight > 1:
        _skip_ahead(sim, vertex)
    _send_down(sim, node, vertex, index)


@compiled
def take_result(sim: Sim, node: NodeRow, index: int) -> None:
    """Copy a packet of the result to each branch below."""
    return_credit(sim, sim.packets[index])
    _send_down(sim, node, sim.vertices[sim.packets[index].tag], index)
