"""DCQCN at the sender. Its timers are caught up when the rate is needed, so they cost no events."""

from fabricgen.sim.kernel.clock import reported_ps
from fabricgen.sim.kernel.codes import COST_SHIFT
from fabricgen.sim.kernel.connections import DcqcnRate
from fabricgen.sim.kernel.jit import compiled, inlined
from fabricgen.sim.kernel.rows import PortRow
from fabricgen.sim.kernel.state import Sim

_FULL_RATE = 0.9999
_EARLY = 0.9  # CNPs that left one gap apart may arrive a little closer


@compiled
def _recover(sim: Sim, state: DcqcnRate) -> None:
    while state.increase_ps <= reported_ps(sim) and state.rate < _FULL_RATE:
        if state.steps >= sim.recovery_steps:
            step = sim.additive_step if state.steps == sim.recovery_steps else sim.hyper_step
            state.target = min(state.target + step, 1.0)
        state.rate = (state.rate + state.target) / 2
        state.steps += 1
        state.increase_ps += sim.increase_period_ps


@inlined
def dcqcn_rate(sim: Sim, state: DcqcnRate) -> float:
    if state.cut_ps == 0 or state.rate >= _FULL_RATE:
        return 1.0
    if state.increase_ps <= reported_ps(sim):
        _recover(sim, state)
    return state.rate


@compiled
def dcqcn_on_cnp(sim: Sim, state: DcqcnRate, port: PortRow) -> None:
    if state.cut_ps == 0:
        state.rate = state.target = state.alpha = 1.0
        state.alpha_ps = reported_ps(sim)
    else:
        _recover(sim, state)
        periods = (reported_ps(sim) - state.alpha_ps) // sim.alpha_period_ps
        if periods:
            state.alpha = state.alpha * (1 - sim.dcqcn_gain) ** periods + sim.dcqcn_gain
            state.alpha_ps += periods * sim.alpha_period_ps
        if reported_ps(sim) - state.cut_ps < _EARLY * sim.cut_gap_ps:
            return
    if state.steps:  # a run of cuts keeps the target from before its first
        state.target = state.rate
    line_gbps = (8000 << COST_SHIFT) / port.byte_cost
    state.rate = max(state.rate * (1 - state.alpha / 2), min(sim.min_gbps / line_gbps, 1.0))
    state.steps = 0
    state.cut_ps = reported_ps(sim)
    state.increase_ps = reported_ps(sim) + sim.increase_period_ps
