"""NSCC, Ultra Ethernet's sender-side window, driven by ECN marks, delay and trims."""

from fabricgen.sim.kernel.codes import COST_SHIFT
from fabricgen.sim.kernel.connections import Sender, Window
from fabricgen.sim.kernel.jit import compiled, inlined
from fabricgen.sim.kernel.state import Sim

_REFERENCE_BDP_BYTES = 150_000  # gains are given for 100 Gb/s and 12 us
_REFERENCE_RTT_PS = 12e6
_MAX_WINDOW_BDPS = 1.5
_DELAY_GAIN = 0.0125
_CALM_DELAY_PS = 1_000_000
_ADJUST_PACKETS = 8


@inlined
def bdp_bytes(sim: Sim, rtt_ps: int) -> float:
    """At the speed of this NIC."""
    return rtt_ps * float(1 << COST_SHIFT) / sim.ports[sim.nodes[sim.node].port].byte_cost


@inlined
def max_window_bytes(sim: Sim, rtt_ps: int) -> float:
    """Return the largest window on a path with this round-trip time."""
    return max(_MAX_WINDOW_BDPS * bdp_bytes(sim, rtt_ps), float(sim.packet_bytes))


@compiled
def open_window(sim: Sim, sender: Sender, state: Window) -> None:
    """Give a new connection the largest window."""
    state.base_rtt_ps = sim.rtt_ps
    sender.window = state.max_bytes = max_window_bytes(sim, sim.rtt_ps)


@inlined
def queueing_delay_ps(sim: Sim, state: Window, rtt_ps: int) -> int:
    """Return how much longer this round trip took than the shortest so far."""
    if rtt_ps < state.base_rtt_ps:
        state.base_rtt_ps = rtt_ps
        state.max_bytes = max_window_bytes(sim, rtt_ps)
    return rtt_ps - state.base_rtt_ps


@inlined
def resize(sim: Sim, sender: Sender, state: Window, window: float) -> None:
    """Set the window, to no less than a packet and no more than its maximum."""
    sender.window = min(max(window, float(sim.packet_bytes)), state.max_bytes)


@inlined
def _count(state: Window, acked_bytes: int) -> None:
    state.achieved_bytes += acked_bytes
    state.unadjusted_bytes += acked_bytes
    state.ignore_bytes -= acked_bytes


@inlined
def _quick_adapt(sim: Sim, sender: Sender, state: Window, marked: bool, delay_ps: int) -> bool:
    """In a heavy incast, drops the window to what was delivered. True if the signal is spent."""
    target_ps = sim.transports[sender.transport].target_delay_ps
    spent = marked and state.ignore_bytes > 0
    if not spent and sim.now_ps > state.adapt_ps:
        alarmed = state.adapt_armed or delay_ps > 4 * target_ps
        if state.adapt_ps and alarmed and state.achieved_bytes < state.max_bytes / 8:
            resize(sim, sender, state, float(state.achieved_bytes))
            state.ignore_bytes = sender.in_flight
            state.adapt_armed = False
            spent = True
        state.achieved_bytes = 0
        state.adapt_ps = sim.now_ps + state.base_rtt_ps + target_ps
    if spent:
        state.pending_increase = 0.0
        state.unadjusted_bytes = 0
    return spent


@inlined
def _decrease(sim: Sim, sender: Sender, state: Window) -> None:
    state.fast_increase = False
    state.calm_bytes = 0
    target_ps = sim.transports[sender.transport].target_delay_ps
    excess_ps = state.mean_delay_ps - target_ps
    if excess_ps > 0 and sim.now_ps - state.decreased_ps > state.base_rtt_ps:
        sender.window *= max(1 - 0.8 * excess_ps / state.mean_delay_ps, 0.5)
        state.decreased_ps = sim.now_ps


@compiled
def nscc_on_ack(
    sim: Sim, sender: Sender, state: Window, acked_bytes: int, rtt_ps: int, marked: bool
) -> None:
    """Grow or shrink the window by the mark and the delay of one acknowledgement.

    A mark with a long delay shrinks it. A mark alone leaves it, since another path will do. Without
    a mark it grows: by a fixed step if the delay is long, and else by what the delay is short of
    its target.
    """
    _count(state, acked_bytes)
    delay_ps = queueing_delay_ps(sim, state, rtt_ps)
    target_ps = sim.transports[sender.transport].target_delay_ps
    is_late = delay_ps >= target_ps
    sample_ps = state.base_rtt_ps / 4 if is_late and not marked else float(delay_ps)
    state.mean_delay_ps += _DELAY_GAIN * (sample_ps - state.mean_delay_ps)
    if _quick_adapt(sim, sender, state, marked, delay_ps):
        return
    scale = bdp_bytes(sim, sim.rtt_ps) * (1 / _REFERENCE_BDP_BYTES)
    step = sim.payload_bytes * scale
    if marked:
        if is_late:
            _decrease(sim, sender, state)
    elif is_late:
        state.pending_increase += 5 * step * acked_bytes
    else:
        is_calm = delay_ps < _CALM_DELAY_PS
        state.calm_bytes = state.calm_bytes + acked_bytes if is_calm else 0
        state.fast_increase = is_calm and (state.fast_increase or state.calm_bytes > sender.window)
        if state.fast_increase:
            sender.window += 0.25 * scale * acked_bytes
        else:
            slack = (target_ps - delay_ps) * (1 / _REFERENCE_RTT_PS)
            state.pending_increase += 4 * step * acked_bytes * slack
    resize(sim, sender, state, sender.window)
    period_over = sim.now_ps - state.adjusted_ps > sim.rtt_ps
    if period_over or state.unadjusted_bytes > _ADJUST_PACKETS * sim.packet_bytes:
        growth = state.pending_increase / sender.window
        if period_over:
            growth += 0.15 * step
            state.adjusted_ps = sim.now_ps
        resize(sim, sender, state, sender.window + growth)
        state.pending_increase = 0.0
        state.unadjusted_bytes = 0


@compiled
def nscc_on_trim(
    sim: Sim, sender: Sender, state: Window, acked_bytes: int, rtt_ps: int, lost_bytes: int
) -> None:
    """Shrink the window by the trimmed packet, or to what was delivered in a heavy incast."""
    _count(state, acked_bytes)
    queueing_delay_ps(sim, state, rtt_ps)
    state.ignore_bytes -= lost_bytes
    state.mean_delay_ps += _DELAY_GAIN * (sim.rtt_ps - state.mean_delay_ps)
    state.adapt_armed = True
    if not _quick_adapt(sim, sender, state, True, 0):
        resize(sim, sender, state, sender.window - lost_bytes)
