"""Long work that timed faults interrupt, as phases that are each estimated on their own.

Until a fault, the work goes on at the healthy pace. If the fault loses packets, it goes on at the
pace of a run that the fault strikes, until that run is over and routing has settled. Then it goes
on as if the fault were old.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from fabricgen.predict.estimates import Estimate, Phase, finish_ns
from fabricgen.sim.fabric import Fabric
from fabricgen.sim.faults import Fault


@dataclass(frozen=True, slots=True)
class Moment:
    """The faults that happen at one time."""

    at_ns: float
    earlier: tuple[Fault, ...]
    """Those before them, as old ones."""
    new: tuple[Fault, ...]

    @property
    def cut_ports(self) -> list[int]:
        """Those that fail, and do not only slow down."""
        return [port for fault in self.new if fault.speed_share == 0 for port in fault.ports]

    def striking(self, at_ns: float | None) -> tuple[Fault, ...]:
        """All faults so far, with the new ones at another time. None makes them old too."""
        return (*self.earlier, *(replace(fault, at_ns=at_ns) for fault in self.new))


@dataclass(frozen=True, slots=True)
class Recovery:
    """The time after a fault in which packets are lost or waited for."""

    start_ns: float
    struck_ns: float
    """What the run that it struck took from then on."""
    whole_ns: float
    """What all the work would take at that pace."""

    def phase(self, fabric: Fabric) -> Phase:
        length_ns = max(self.struck_ns, fabric.recovery.reroute_ns)
        return Phase(self.start_ns, self.whole_ns, self.start_ns + length_ns)

    def longest_ns(self, fabric: Fabric) -> float:
        """A packet that is lost just before routing settles waits one more timeout."""
        reroute_ns = max(fabric.recovery.reroute_ns, fabric.recovery.detect_ns)
        timeout_ns = fabric.transport.timeout_ns
        if fabric.transport.timeout_doubles:
            timeout_ns += reroute_ns
        return max(self.struck_ns, reroute_ns + timeout_ns)


def old_faults(faults: Sequence[Fault]) -> tuple[Fault, ...]:
    return tuple(fault for fault in faults if fault.at_ns is None)


def moments(faults: Sequence[Fault]) -> Iterator[Moment]:
    """In order of time."""
    earlier = old_faults(faults)
    for at_ns in sorted({fault.at_ns for fault in faults if fault.at_ns is not None}):
        moment = Moment(at_ns, earlier, tuple(each for each in faults if each.at_ns == at_ns))
        yield moment
        earlier = moment.striking(None)


@dataclass
class Course:
    """What is known of the work, as it grows from one moment to the next."""

    fabric: Fabric
    paces: list[tuple[float, Estimate]]
    """From which time on all the work would take how long. The first starts at 0."""
    recoveries: list[Recovery]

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
