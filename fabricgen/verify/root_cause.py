"""Why a router lacks a next hop that the cables promise: the one statement that is responsible."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from fabricgen.network.location import Topic
from fabricgen.network.policy import DEFAULT_VRF, RouteMap
from fabricgen.network.routing.bgp import KEPT_INSIDE
from fabricgen.network.routing.forwarding import Forwarding
from fabricgen.network.routing.prefixes import bits, lowest_bit
from fabricgen.network.routing.routemaps import RouteSet
from fabricgen.network.routing.sessions import Peering
from fabricgen.phrases import some_of
from fabricgen.verify.check import Violation
from fabricgen.verify.context import CheckContext
from fabricgen.verify.expectation import Expectation

Blamed = tuple[int, Violation]
"""Destinations, and a fault whose message still lacks its consequence."""


class RootCauses:
    def __init__(
        self, context: CheckContext, forwarding: Forwarding, expected: Expectation
    ) -> None:
        self._evidence, self._forwarding, self._expected = context, forwarding, expected
        self._bgp, self._space = forwarding.underlay.bgp, forwarding.underlay.space
        self._routers = forwarding.network.routers

    def causes(self) -> dict[Violation, int]:
        """Each fault with the destinations that it affects."""
        causes: dict[Violation, int] = {}
        for mask, fault in self._deviations():
            if mask:
                causes[fault] = causes.get(fault, 0) | mask
        return causes

    def _deviations(self) -> Iterator[Blamed]:
        in_service = 0
        for name in self._expected.tenants_at:
            in_service |= self._expected.wanted(name)
        for mask, fault in list(self._hijacks(in_service)):
            in_service &= ~mask
            yield mask, fault
        for name, router in self._routers.items():
            if name in self._expected.drained:
                continue
            if not router.forwards:
                fault = self._fault(name, Topic.DEVICE, "IP routing is off", "turn it on")
                yield in_service & self._expected.reach[name], fault
                continue
            yield from self._static_routes(name, in_service)
            yield from self._empty_aggregates(name, in_service)
            yield from self._missing_next_hops(name, in_service & ~self._statically_routed(name))

    def _hijacks(self, in_service: int) -> Iterator[Blamed]:
        """Leaves that claim another's hosts, and switches above that claim them more exactly."""
        sets, destinations = self._forwarding.sets, self._forwarding.destinations
        for name, rib in self._bgp.ribs.items():
            foreign = sets.held_by(rib.local) & ~sets.at_router.get(name, 0) & in_service
            for index in bits(foreign):
                longest, home = destinations[index].prefixes[0], destinations[index].router
                at_home = self._bgp.ribs[home].local if home in self._bgp.ribs else 0
                if rib.local >> longest & 1 and sets.held_by(at_home) >> index & 1:
                    prefix = self._space.prefixes[longest]
                    message = "it puts a prefix of another switch's hosts into BGP"
                    fault = self._fault(name, Topic.BGP, message, f"remove {prefix}")
                    router = self._routers[name]
                    locations = {a.prefix: a.location for a in router.bgp[DEFAULT_VRF].aggregates}
                    locations |= {route.prefix: route.location for route in router.static_routes}
                    location = locations.get(prefix, fault.location)
                    yield (
                        1 << index,
                        replace(fault, location=location, detail=f"{prefix} of {home}"),
                    )

    def _empty_aggregates(self, name: str, in_service: int) -> Iterator[Blamed]:
        """Traffic that an aggregate draws to a switch whose cables do not lead on."""
        speaker = self._bgp.speakers.get(name)
        stranded = in_service & ~self._expected.reach[name]
        if not (speaker and stranded and self._expected.tier[name]):
            return
        drawn = 0
        for neighbor in self._expected.between[name] if speaker.aggregates else ():
            for mask, routers in self._forwarding.next_routers[neighbor]:
                drawn |= mask if name in routers else 0
        for aggregate in speaker.aggregates:
            held = self._forwarding.sets.held_by(self._space.mask([aggregate.prefix]))
            message = "an aggregate above the leaves draws traffic that it has no path for"
            fault = Violation(
                name, aggregate.location, message, "remove it: only leaves may aggregate"
            )
            yield held & stranded & drawn, fault

    def _statically_routed(self, name: str) -> int:
        statics = [r.prefix for r in self._routers[name].static_routes if r.vrf == DEFAULT_VRF]
        if not statics:
            return 0
        table = sum(route.mask for route in self._forwarding.underlay.routes(name))
        return self._forwarding.sets.matching(self._space.mask(statics) & table, table)

    def _static_routes(self, name: str, in_service: int) -> Iterator[Blamed]:
        routed = self._statically_routed(name) & in_service & ~self._forwarding.local[name]
        if not routed:
            return
        wrong = routed & self._forwarding.sets.at_router.get(name, 0)
        for _, _, missing in self._shortfalls(name, routed):
            wrong |= missing
        for route in sorted(self._routers[name].static_routes, key=lambda r: -r.prefix.length):
            if mask := wrong & self._forwarding.sets.held_by(self._space.mask([route.prefix])):
                wrong &= ~mask
                message, fix = "a static route overrules BGP", f"remove the route to {route.prefix}"
                yield mask, Violation(name, route.location, message, fix)

    def _shortfalls(self, name: str, wanted: int) -> Iterator[tuple[str, int, int]]:
        """Each expected link, with its neighbour and the destinations that do not take it."""
        taken: dict[int, int] = {}
        for mask, links in self._forwarding.groups[name]:
            for link in links:
                taken[link] = taken.get(link, 0) | mask
        for neighbor, mask in self._expected.next_hops[name].items():
            for link in self._expected.between[name][neighbor]:
                if missing := mask & wanted & ~taken.get(link, 0):
                    yield neighbor, link, missing

    def _missing_next_hops(self, name: str, wanted: int) -> Iterator[Blamed]:
        peerings = {link: p for p in self._bgp.peerings.get(name, ()) for link in p.links}
        for neighbor, link, missing in self._shortfalls(name, wanted):
            known = self._forwarding.local[neighbor]
            for mask, _ in self._forwarding.groups[neighbor]:
                known |= mask
            # What the neighbour has no route for is explained at the neighbour, or beyond it.
            if missing := missing & known & ~self._statically_routed(neighbor):
                yield from self._explain(name, peerings[link], link, missing)

    def _explain(self, name: str, peering: Peering, link: int, missing: int) -> Iterator[Blamed]:
        """Follow the routes from the neighbour's table to this one, and see where they are lost."""
        bgp, sender = self._bgp, peering.sender
        offer = bgp.offer(sender, peering.outbound)
        port, far_port = (self._forwarding.underlay.port(n, link) for n in (name, sender))
        stages: tuple[tuple[Iterable[RouteSet], Callable[[], Violation]], ...] = (
            (bgp.ribs[sender].best, lambda: self._not_announced(sender, missing)),
            (offer, lambda: self._policy(sender, peering.outbound.outbound, "withholds", far_port)),
            (bgp.without_loops(name, peering.inbound, offer), lambda: self._own_as_in_path(name)),
            (
                bgp.accept(name, peering.inbound, offer),
                lambda: self._policy(name, peering.inbound.inbound, "rejects", port),
            ),
        )
        for routes, fault in stages:
            if lost := missing & ~self._covered(routes):
                yield lost, fault()
                missing &= ~lost
        if missing:
            yield missing, self._outranked(name, peering, missing)

    def _covered(self, routes: Iterable[RouteSet]) -> int:
        """Destinations whose most exact prefix is among the routes."""
        prefixes = 0
        for _, mask in routes:
            prefixes |= mask
        return self._forwarding.sets.matching(prefixes, (1 << len(self._space.prefixes)) - 1)

    def _not_announced(self, name: str, missing: int) -> Violation:
        if missing & self._forwarding.local[name]:
            message, fix = "BGP does not announce its hosts", "announce or aggregate their subnets"
            return self._fault(name, Topic.BGP, message, fix)
        for aggregate in self._bgp.speakers[name].aggregates:
            if aggregate.summary_only:
                message = "an aggregate above the leaves hides their own prefixes"
                return Violation(
                    name, aggregate.location, message, "remove it: only leaves may aggregate"
                )
        for peering in self._bgp.peerings.get(name, ()):
            if fault := self._culprit(name, peering, _sets_no_export, "sets no-export on"):
                return fault
        message, fix = "it does not pass its routes on", "look at its policies"
        return self._fault(name, Topic.BGP, message, fix, follows=True)

    def _own_as_in_path(self, name: str) -> Violation:
        message = "its own ASN is in the path of routes from other switches, which it drops"
        follows = bool(self._evidence.wrong_asn)
        return self._fault(name, Topic.BGP, message, "give it an ASN of its own", follows=follows)

    def _policy(self, name: str, maps: tuple[RouteMap, ...], verb: str, port: str) -> Violation:
        message = f"{' or '.join(m.name for m in maps) or 'its policy'} {verb} routes to hosts"
        fault = self._fault(name, Topic.BGP, message, "let the hosts' prefixes pass unchanged")
        return replace(
            fault,
            port=port,
            location=maps[0].location or fault.location if maps else fault.location,
        )

    def _outranked(self, name: str, peering: Peering, missing: int) -> Violation:
        """The route is accepted, yet not installed."""
        bgp, speaker = self._bgp, self._bgp.speakers[name]
        paths = [p for p in bgp.ribs[name].paths if self._covered([(p[0], p.mask)]) & missing]
        if any(peering in path.peerings for path in paths):
            message = f"maximum-paths is {speaker.maximum_paths}"
            return self._fault(name, Topic.MULTIPATH, message, "raise it to the number of uplinks")
        for used in (peering, *(path.peerings[0] for path in paths)):
            if fault := self._skew(name, used):
                return fault
        accepted = bgp.accept(name, peering.inbound, bgp.offer(peering.sender, peering.outbound))
        lengths = {len(r.as_path) for r, mask in accepted if self._covered([(r, mask)]) & missing}
        if not speaker.multipath_relax and lengths & {len(p.attributes.as_path) for p in paths}:
            message = "paths through different ASNs do not count as equal"
            follows = bool(self._evidence.wrong_asn)
            fix = "add `bgp bestpath as-path multipath-relax`"
            return self._fault(name, Topic.MULTIPATH, message, fix, follows=follows)
        return self._skew_further_away(name, peering.sender, lowest_bit(missing))

    def _skew(self, name: str, peering: Peering) -> Violation | None:
        return self._culprit(name, peering, _changes_preference, "changes the preference of some")

    def _culprit(
        self, name: str, peering: Peering, is_guilty: Callable[[RouteMap], bool], verb: str
    ) -> Violation | None:
        sides = ((name, peering.inbound.inbound), (peering.sender, peering.outbound.outbound))
        for device, maps in sides:
            if guilty := tuple(filter(is_guilty, maps)):
                port = self._forwarding.underlay.port(device, peering.links[0])
                return self._policy(device, guilty, verb, port)
        return None

    def _skew_further_away(self, name: str, neighbor: str, destination: int) -> Violation:
        """A path is longer than its rivals because of something beyond the neighbour."""
        waiting = [neighbor]
        for here in waiting:
            onward = [n for n, m in self._expected.next_hops[here].items() if m >> destination & 1]
            for peering in self._bgp.peerings.get(here, ()):
                if peering.sender in onward and (fault := self._skew(here, peering)):
                    return fault
            waiting += [n for n in onward if n not in waiting]
        message = "a planned path loses to a shorter one"
        fix = f"look at the routes of {some_of(waiting)}"
        return self._fault(name, Topic.BGP, message, fix, follows=True)

    def _fault(
        self, name: str, topic: Topic, message: str, fix: str, follows: bool = False
    ) -> Violation:
        return self._evidence.fault(name, topic, message, fix, subject=DEFAULT_VRF, follows=follows)


def _sets_no_export(route_map: RouteMap) -> bool:
    return any(KEPT_INSIDE & (clause.set_communities or set()) for clause in route_map.clauses)


def _changes_preference(route_map: RouteMap) -> bool:
    return any(c.prepend or c.metric or c.local_preference is not None for c in route_map.clauses)
