"""The computed routes against those that the cables promise."""

from collections.abc import Iterator
from dataclasses import replace

from fabricgen.network.location import Topic
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.network.routing.prefixes import bits
from fabricgen.phrases import some_of
from fabricgen.verify.check import Fault, Note, Observations, check
from fabricgen.verify.checks.tenants import overlay_gaps
from fabricgen.verify.context import Evidence, on_ethernet
from fabricgen.verify.expectation import Expectation
from fabricgen.verify.root_cause import Blame

_ROUTING = (Topic.BGP, Topic.ADDRESS)


def _routed(evidence: Evidence) -> bool:
    return evidence.has_bgp_links


@check("loops", "no packet circles", *_ROUTING, applies=_routed)
def loops(evidence: Evidence) -> Observations:
    """BGP settles, and no packet from a host returns to a switch that it has already crossed. In
    a lossless class a loop does not just lose packets: it can pause itself for good."""
    forwarding = evidence.forwarding
    if not forwarding.underlay.bgp.converged:
        name = next(iter(forwarding.underlay.bgp.speakers))
        message = "the routing policies never settle, so routes flap for ever"
        fix = "remove local preferences that make switches prefer each other's paths"
        yield evidence.fault(name, Topic.BGP, message, fix, subject=DEFAULT_VRF)
    for destination, cycle in evidence.traffic.loops():
        target = forwarding.destinations[destination].attachments[0].target or 0
        message = "packets circle until their TTL runs out"
        detail = (
            f"to {evidence.planned.nics(1 << destination)[0]}: {' > '.join([*cycle, cycle[0]])}"
        )
        statics = [
            (route.prefix.length, name, route)
            for name in cycle
            for route in evidence.network.routers[name].static_routes
            if route.via is not None and route.prefix.holds(target)
        ]
        if statics:
            _, name, route = max(statics, key=lambda static: static[0])
            fix = f"remove the route to {route.prefix}"
            yield Fault(name, route.place, f"a static route makes {message}", fix, detail=detail)
        else:
            fix = "remove the default or summary route that leads back"
            yield evidence.fault(
                cycle[0], Topic.BGP, message, fix, subject=DEFAULT_VRF, detail=detail
            )


@check(
    "reachability",
    "every NIC reaches every NIC that it should",
    *_ROUTING,
    applies=on_ethernet,
)
def reachability(evidence: Evidence) -> Observations:
    """Routes are computed from the policies as written. On every one of its equal-cost paths, each
    NIC then reaches each NIC of the same tenant that the cables lead to: all of them, or those of
    its plane, or on a rail-only fabric those of its rail. Drained devices are left out."""
    yield from _deviations(evidence, cut_off=True)
    yield from overlay_gaps(evidence)
    forwarding, planned = evidence.forwarding, evidence.planned
    for name in planned.tenants_at:
        if missed := planned.wanted(name) & ~forwarding.delivered[name]:
            message = f"its hosts cannot reach {some_of(planned.nics(missed), 1)}"
            fix = "restore the links and sessions on the way"
            yield evidence.fault(name, Topic.BGP, message, fix, subject=DEFAULT_VRF, follows=True)
            break
    for index, link in enumerate(evidence.network.links):
        if index in evidence.faulty_links and link.a.device in evidence.network.hosts:
            message = "the NIC's link is faulty, so it reaches nothing"
            port = link.a.port
            yield evidence.fault(
                link.a.device, Topic.PORT, message, "mend it", port=port, follows=True
            )
            break
    if evidence.topology.tenants and evidence.has_bgp_links:
        yield Note("tenant traffic is followed through its EVPN routes and VXLAN tunnels")


@check("ecmp-width", "every equal path is in use", *_ROUTING, Topic.MULTIPATH, applies=_routed)
def ecmp_width(evidence: Evidence) -> Observations:
    """For each destination, each switch uses every link that lies on a shortest path and has a
    working session, and none that leads to a drained switch. Narrow ECMP passes every ping and
    halves the bandwidth."""
    yield from _deviations(evidence, cut_off=False)
    for name in sorted(evidence.planned.drained):
        if evidence.traffic.carried[name] & ~evidence.forwarding.local[name]:
            message = "it is drained but still announces routes, so traffic keeps crossing it"
            fix = "let it announce only its loopback"
            yield evidence.fault(name, Topic.BGP, message, fix, subject=DEFAULT_VRF)
    for index in sorted(evidence.planned.links - evidence.possible.links):
        end, far = evidence.network.links[index].ends
        if evidence.planned.drained.isdisjoint((end.device, far.device)):
            message, fix = "the link has no BGP session, so ECMP is narrower", "restore it"
            yield evidence.fault(end.device, Topic.PORT, message, fix, port=end.port, follows=True)
            break


def _blamed(evidence: Evidence) -> dict[Fault, int]:
    return Blame(evidence, evidence.forwarding, evidence.possible).causes()


def _deviations(evidence: Evidence, *, cut_off: bool) -> Iterator[Fault]:
    expected, forwarding = evidence.possible, evidence.forwarding
    lost = 0
    for name in expected.tenants_at:
        lost |= expected.wanted(name) & ~forwarding.delivered[name]
    for fault, mask in evidence.once(_blamed).items():
        if bool(mask & lost) == cut_off:
            effect = "so some NICs cannot be reached" if cut_off else "so traffic takes fewer paths"
            yield with_consequence(fault, effect, expected, mask & lost or mask)


def with_consequence(fault: Fault, effect: str, expected: Expectation, mask: int) -> Fault:
    detail = "; ".join(filter(None, (fault.detail, f"to {some_of(expected.nics(mask), 1)}")))
    return replace(fault, message=f"{fault.message}, {effect}", detail=detail)


@check("leaf-transit", "no leaf carries other leaves' traffic", *_ROUTING, applies=_routed)
def leaf_transit(evidence: Evidence) -> Observations:
    """Traffic goes up and then down, never up again, and a leaf announces only its own hosts. A
    leaf that passes routes on is an error where a spine accepts them, and a warning where only
    the spines' shared ASN stops them. On an imported fabric only traffic that turns is an error."""
    planned, bgp = evidence.planned, evidence.forwarding.underlay.bgp
    sets = evidence.forwarding.sets
    passing_on: dict[str, Fault] = {}
    for name, peerings in bgp.peerings.items():
        for peering in peerings:
            leaf = peering.sender
            settled = leaf in passing_on and passing_on[leaf].severity == "error"
            if planned.tier[leaf] or leaf in planned.drained or settled:
                continue
            learned, offer = bgp.ribs[leaf].learned, bgp.offer(leaf, peering.outbound)
            if not any(sets.held_by(mask & learned) for _, mask in offer):
                continue
            accepted = any(mask & learned for _, mask in bgp.accept(name, peering.inbound, offer))
            maps = peering.outbound.outbound
            place = maps[0].place if maps else None
            effect = "a failure makes it transit" if accepted else "only shared ASNs stop transit"
            message = f"the leaf announces other leaves' routes, so {effect}"
            fix = "let its outbound route-map pass only its own prefixes"
            fault = evidence.fault(leaf, Topic.BGP, message, fix, subject=DEFAULT_VRF)
            passing_on[leaf] = replace(
                fault, place=place or fault.place, severity="error" if accepted else "warning"
            )
    if not evidence.adopted:
        yield from passing_on.values()
    elif risky := [name for name, fault in passing_on.items() if fault.severity == "error"]:
        yield Note(
            f"spines hold backup routes through {some_of(risky)}; an export filter ends that"
        )
    for name, mask in evidence.traffic.bounces().items():
        message = "traffic that came down to it goes up again, which can deadlock PFC"
        fix = "remove the routes that lead through it"
        detail = f"to {planned.nics(1 << next(bits(mask)))[0]}"
        follows = bool(evidence.once(_blamed)) or (name in passing_on and not evidence.adopted)
        yield evidence.fault(
            name, Topic.BGP, message, fix, subject=DEFAULT_VRF, detail=detail, follows=follows
        )
