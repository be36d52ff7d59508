"""Deadlock and capacity, healthy and after any one failure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fabricgen.network.location import Location, Topic
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.topology.model import Device, Role, Topology
from fabricgen.verify.check import Note, Observations, Violation, check, skipped
from fabricgen.verify.checks.addressing import LINKS_AND_ASNS
from fabricgen.verify.checks.routes import with_consequence
from fabricgen.verify.context import CheckContext
from fabricgen.verify.outages import single_outages
from fabricgen.verify.verdict import FailureCase


@check(
    "pfc-deadlock",
    "no cyclic buffer dependency, healthy or after any one failure",
    Topic.BGP,
    applies=lambda context: context.has_bgp_links,
    follows=LINKS_AND_ASNS,
)
def pfc_deadlock(context: CheckContext) -> Observations:
    """With PFC, a full buffer waits for the next one on the packet's path. If those waits close a
    cycle, traffic can stop for good. The dependencies are built from the computed routes, for the
    healthy fabric and again after BGP has settled from the failure of any one link or switch.
    States that BGP passes through on the way are not covered; the watchdog is there for them."""
    if not context.classes.lossless:
        yield skipped("the intent asks for no PFC")
        return
    if cycle := context.traffic.buffer_cycle():
        yield replace(_deadlock(context, cycle, ""), follows=bool(context.traffic.loops()))
        return
    for outage in context.once(single_outages):
        if outage.buffer_cycle:
            yield _deadlock(context, outage.buffer_cycle, f"if {outage.case.example} fails: ")
            return


def _deadlock(context: CheckContext, cycle: Sequence[str], condition: str) -> Violation:
    routers = context.network.routers
    steering = [name for name in cycle if any(r.via for r in routers[name].static_routes)]
    name = (*steering, min(cycle, key=context.planned.tier.__getitem__))[0]
    message = "lossless buffers wait on each other in a cycle, so PFC can deadlock"
    fix = "remove the routes that send traffic up again after it has come down"
    detail = condition + " > ".join([*cycle, cycle[0]])
    return context.violation(name, Topic.BGP, message, fix, subject=DEFAULT_VRF, detail=detail)


@check(
    "single-failure",
    "traffic goes round any one failed link or switch",
    Topic.BGP,
    follows=LINKS_AND_ASNS,
)
def single_failure(context: CheckContext) -> Observations:
    """One member of each class of equivalent links and switches is failed in turn. NICs that the
    remaining cables still connect must still reach each other; an aggregate above the leaves is
    the usual reason why they do not. The capacity left is reported, and with `redundancy: n+1` it
    must still meet the stated oversubscription. A switch whose failure stops the whole cluster,
    such as the only spine, is a warning."""
    outages = context.once(single_outages)
    cases = [outage.case for outage in outages]
    if vital := _switch_that_all_depends_on(context.topology):
        nics = sum(len(host.ports) for host in context.topology.hosts())
        whole = FailureCase(vital.role.value, vital.name, 1, 0.0, nics)
        cases = [whole, *(case for case in cases if case.example != vital.name)]
        yield _stops_everything(context, vital)
    yield from _summary(cases)
    for outage in outages:
        for fault, mask in outage.black_holes:
            fault = replace(fault, detail=f"if {outage.case.example} fails")
            effect = "so one failure cuts off NICs that still have a path"
            yield with_consequence(fault, effect, context.possible, mask)
    if context.intent.fabric.redundancy == "n+1":
        yield from _missing_spare(context)
    if not context.has_bgp_links:
        yield Note("capacity is worked out from the cables: no BGP runs between these switches")


def _switch_that_all_depends_on(topology: Topology) -> Device | None:
    """The switch that every GPU hangs on, or that alone joins the switches below it."""
    servers = [h for h in topology.hosts() if h.role is Role.SERVER and not h.drained]
    if len(servers) < 2:  # One server needs no fabric.
        return None
    above: dict[str, set[str]] = {}
    for cable in topology.cables:
        if not topology.devices[cable.b.device].drained:
            above.setdefault(cable.a.device, set()).add(cable.b.device)
    tier = {leaf for server in servers for leaf in above.get(server.name, ())}
    while len(tier) > 1:
        ways_up = [above.get(name, set()) for name in tier]
        if not all(ways_up) or len(set.intersection(*ways_up)) > 1:
            return None  # Nothing joins this tier, or several switches each join all of it.
        tier = set.union(*ways_up)
    return topology.devices[tier.pop()] if tier else None


def _stops_everything(context: CheckContext, switch: Device) -> Violation:
    kind = switch.role.value.upper() if switch.cluster else switch.role.value
    message = f"it is the only {kind} in service, so its failure stops the whole cluster"
    if any(other.drained and other.role is switch.role for other in context.topology.switches()):
        fix = "undrain the other as soon as its work is done"
    elif switch.role in (Role.LEAF, Role.NCP):
        fix = "use `fabric.leaves: 2` and `fabric.spines: 2`, or waive this finding"
    elif switch.role is Role.CORE:
        fix = "add a second with `fabric.cores: 2`, or waive this finding"
    else:
        fix = "add a second with `fabric.spines: 2`, or waive this finding"
    return Violation(switch.name, Location("intent.yaml"), message, fix, severity="warning")


def _summary(cases: list[FailureCase]) -> list[FailureCase]:
    """Classes that come out the same are shown as one."""
    alike: dict[tuple[str, float, int], FailureCase] = {}
    for case in cases:
        key = (case.kind, case.capacity_percent, case.nics_cut_off)
        alike[key] = (
            replace(alike[key], count=alike[key].count + case.count) if key in alike else case
        )
    return list(alike.values())


def _missing_spare(context: CheckContext) -> Iterator[Violation]:
    network, devices = context.network, context.topology.devices
    down: Counter[str] = Counter()
    up: dict[str, Counter[str]] = {}
    for link in network.links:
        if link.a.device in network.hosts:
            down[link.b.device] += link.speed_gbps
        elif not devices[link.b.device].drained:
            up.setdefault(link.a.device, Counter())[link.b.device] += link.speed_gbps
    spent = any(device.drained for device in context.topology.switches())
    for name, gbps in up.items():
        left_gbps = gbps.total() - max(gbps.values())
        if down[name] > left_gbps * context.intent.fabric.oversubscription:
            message = "with one switch above it down, it misses the stated oversubscription"
            fix = "undrain the spare" if spent else "add uplinks, or drop `redundancy: n+1`"
            detail = f"{down[name]:,}G from hosts, {left_gbps:,}G left"
            yield Violation(
                name,
                Location("cabling.csv"),
                message,
                fix,
                detail=detail,
                severity="warning" if spent else "error",
            )
