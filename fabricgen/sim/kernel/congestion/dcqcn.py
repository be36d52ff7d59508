"""DCQCN. The sender's timers are caught up when the rate is needed, so they cost no events."""

from fabricgen.sim.kernel.clock import reported_ps
from fabricgen.sim.kernel.codes import CNP, COST_SHIFT
from fabricgen.sim.kernel.connections import DcqcnRate, Receiver, TransportRow
from fabricgen.sim.kernel.jit import compiled, inlined
from fabricgen.sim.kernel.links import send_control
from fabricgen.sim.kernel.pool import new_packet
from fabricgen.sim.kernel.rows import Packet, PortRow
from fabricgen.sim.kernel.state import Sim

_FULL_RATE = 0.9999
_EARLY = 0.9  # CNPs that left one gap apart may arrive a little closer


@compiled
def _recover(sim: Sim, nic: TransportRow, state: DcqcnRate) -> None:
    while state.increase_ps <= reported_ps(sim) and state.rate < _FULL_RATE:
        if state.steps >= nic.recovery_steps:
            step = nic.additive_step if state.steps == nic.recovery_steps else nic.hyper_step
            state.target = min(state.target + step, 1.0)
        state.rate = (state.rate + state.target) / 2
        state.steps += 1
        state.increase_ps += nic.increase_period_ps


@inlined
def dcqcn_rate(sim: Sim, nic: TransportRow, state: DcqcnRate) -> float:
    """Return the connection's rate now, as a share of the line rate."""
    if state.cut_ps == 0 or state.rate >= _FULL_RATE:
        return 1.0
    if state.increase_ps <= reported_ps(sim):
        _recover(sim, nic, state)
    return state.rate


@compiled
def dcqcn_on_cnp(sim: Sim, nic: TransportRow, state: DcqcnRate, port: PortRow) -> None:
    """Update alpha, and cut the rate by half of alpha unless it was only just cut."""
    if state.cut_ps == 0:
        state.rate = state.target = state.alpha = 1.0
        state.alpha_ps = reported_ps(sim)
    else:
        _recover(sim, nic, state)
        periods = (reported_ps(sim) - state.alpha_ps) // nic.alpha_period_ps
        if periods:
            state.alpha = state.alpha * (1 - nic.dcqcn_gain) ** periods + nic.dcqcn_gain
            state.alpha_ps += periods * nic.alpha_period_ps
        if reported_ps(sim) - state.cut_ps < _EARLY * nic.cut_gap_ps:
            return
    if state.steps:  # a run of cuts keeps the target from before its first
        state.target = state.rate
    line_gbps = (8000 << COST_SHIFT) / port.byte_cost
    state.rate = max(state.rate * (1 - state.alpha / 2), min(nic.min_gbps / line_gbps, 1.0))
    state.steps = 0
    state.cut_ps = reported_ps(sim)
    state.increase_ps = reported_ps(sim) + nic.increase_period_ps


@compiled
def dcqcn_on_mark(sim: Sim, receiver: Receiver, packet: Packet) -> None:
    """Answer a marked packet with a CNP, at most as often as the receiving NIC is set to."""
    if reported_ps(sim) >= receiver.next_cnp_ps:
        nic = sim.transports[sim.nodes[sim.node].transport]
        receiver.next_cnp_ps = reported_ps(sim) + nic.cnp_gap_ps
        index = new_packet(sim, CNP)
        sim.packets[index].connection = packet.connection
        sim.packets[index].entropy = packet.entropy
        send_control(sim, index, CNP, packet.src)
