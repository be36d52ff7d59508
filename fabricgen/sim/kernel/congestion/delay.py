"""A window that follows the round-trip time, after Swift (Kumar et al., SIGCOMM 2020).

It stands in for NICs whose own delay-based algorithm is not public.
"""

from fabricgen.sim.kernel.congestion.nscc import queueing_delay_ps, resize
from fabricgen.sim.kernel.connections import Sender, Window
from fabricgen.sim.kernel.jit import compiled
from fabricgen.sim.kernel.state import Sim

_GAIN = 0.8
_DEEPEST_CUT = 0.5


@compiled
def delay_on_ack(sim: Sim, sender: Sender, state: Window, acked_bytes: int, rtt_ps: int) -> None:
    """One packet more each round trip below the target; above it, one cut each round trip."""
    excess_ps = (
        queueing_delay_ps(sim, state, rtt_ps) - sim.transports[sender.transport].target_delay_ps
    )
    window = sender.window
    if excess_ps < 0:
        window += sim.packet_bytes * acked_bytes / window
    elif sim.now_ps - state.decreased_ps >= rtt_ps:
        window *= max(1 - _GAIN * excess_ps / rtt_ps, _DEEPEST_CUT)
        state.decreased_ps = sim.now_ps
    resize(sim, sender, state, window)
