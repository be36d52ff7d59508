"""Long work that timed faults interrupt, as phases that are each estimated on their own.

Until a fault, the work goes on at the healthy pace. If the fault loses packets, it goes on at the
pace of a run that the fault strikes, until that run is over and routing has settled. Then it goes
on as if the fault were old.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from fabricgen.predict.sampling.estimates import Estimate, Phase, finish_ns
from fabricgen.sim.fabric import SimFabric
from fabricgen.sim.faults import LinkFault


@dataclass(frozen=True, slots=True)
class FaultEvent:
    """The faults that happen at one time."""

    at_ns: float
    earlier: tuple[LinkFault, ...]
    """Those before them, as old ones."""
    new: tuple[LinkFault, ...]

    @property
    def cut_ports(self) -> list[int]:
        """Those that fail, and do not only slow down."""
        return [port for fault in self.new if fault.speed_share == 0 for port in fault.ports]

    def faults_with_new_at(self, at_ns: float | None) -> tuple[LinkFault, ...]:
        """All faults so far, with the new ones at another time. None makes them old too."""
        return (*self.earlier, *(replace(fault, at_ns=at_ns) for fault in self.new))


@dataclass(frozen=True, slots=True)
class LossPeriod:
    """The time after a fault in which packets are lost or waited for."""

    start_ns: float
    disturbed_ns: float
    """What the run that it struck took from then on."""
    whole_ns: float
    """What all the work would take at that pace."""

    def phase(self, fabric: SimFabric) -> Phase:
        """Return this period as a phase, which lasts at least until routing has settled."""
        length_ns = max(self.disturbed_ns, fabric.recovery.reroute_ns)
        return Phase(self.start_ns, self.whole_ns, self.start_ns + length_ns)

    def longest_ns(self, fabric: SimFabric) -> float:
        """A packet that is lost just before routing settles waits one more timeout."""
        reroute_ns = max(fabric.recovery.reroute_ns, fabric.recovery.detect_ns)
        timeout_ns = fabric.transport.timeout_ns
        if fabric.transport.timeout_doubles:
            timeout_ns += reroute_ns
        return max(self.disturbed_ns, reroute_ns + timeout_ns)


def old_faults(faults: Sequence[LinkFault]) -> tuple[LinkFault, ...]:
    """Return the faults that are there from before the run."""
    return tuple(fault for fault in faults if fault.at_ns is None)


def fault_events(faults: Sequence[LinkFault]) -> Iterator[FaultEvent]:
    """In order of time."""
    earlier = old_faults(faults)
    for at_ns in sorted({fault.at_ns for fault in faults if fault.at_ns is not None}):
        event = FaultEvent(at_ns, earlier, tuple(each for each in faults if each.at_ns == at_ns))
        yield event
        earlier = event.faults_with_new_at(None)


@dataclass
class PhasedRun:
    """What is known of the work, as it grows from one moment to the next."""

    fabric: SimFabric
    paces: list[tuple[float, Estimate]]
    """From which time on all the work would take how long. The first starts at 0."""
    recoveries: list[LossPeriod]

    def phases(self) -> list[Phase]:
        """Those of `paces`, then those of `recoveries`."""
        lasting = [Phase(start_ns, each.time_ns) for start_ns, each in self.paces]
        return lasting + [each.phase(self.fabric) for each in self.recoveries]

    def estimate(self) -> Estimate:
        """At best a loss is made up for, and at worst all stands still until it is over."""
        time_ns = finish_ns(self.phases())
        best = [Phase(start_ns, each.least_ns) for start_ns, each in self.paces]
        worst = [Phase(start_ns, each.most_ns) for start_ns, each in self.paces]
        for each in self.recoveries:
            worst.append(Phase(each.start_ns, inf, each.start_ns + each.longest_ns(self.fabric)))
        is_settled = not self.recoveries and all(each.is_settled for _, each in self.paces)
        least_ns, most_ns = min(finish_ns(best), time_ns), max(finish_ns(worst), time_ns)
        return Estimate(time_ns, least_ns, most_ns, is_settled)
