"""The time that the user sees, which runs ahead of the events' own while fast-forwarding."""

from fabricgen.sim.kernel.jit import inlined
from fabricgen.sim.kernel.state import Sim


@inlined
def reported_ps(sim: Sim) -> int:
    """Return the time as the user sees it, which includes what was fast-forwarded."""
    return sim.now_ps + sim.skipped_ps + (sim.now_ps - sim.origin_ps) * (sim.weight - 1)
