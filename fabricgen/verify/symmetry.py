"""Classes of links and switches whose failures are equivalent, so that one stands for all.

The 16 spines of a regular fabric fail alike, so one of them is tried. A spine with a route-map of
its own, or one that lacks a link, gets a class to itself.

Routers start with a colour for what their configs say, with their own prefixes made anonymous.
Colours are then refined by those of the neighbours until nothing changes (Weisfeiler-Leman).
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from fabricgen.network.policy import DEFAULT_VRF, Neighbor, PeerPolicy, RouteMap
from fabricgen.network.routing.destinations import Destination
from fabricgen.network.routing.forwarding import Forwarding
from fabricgen.network.routing.prefixes import bits
from fabricgen.network.routing.underlay import NextHops
from fabricgen.verify.expectation import Expectation

KeyT = TypeVar("KeyT")


class Symmetry:
    """The colour of each router, from which the classes follow."""

    def __init__(self, forwarding: Forwarding, expected: Expectation) -> None:
        self._forwarding, self._expected = forwarding, expected
        self._network, self._bgp = forwarding.network, forwarding.underlay.bgp
        self._singled_out: set[int] = set()
        """Sets of prefixes that some policy treats differently from the rest."""
        self._names_asns = False  # Once a filter may match one ASN, routers differ by theirs.
        self._policies: dict[tuple[str, int], int] = {}
        self._shapes: dict[Hashable, int] = {}
        self._static = {name: self._static_routes(name) for name in self._network.routers}
        self._sides = self._session_sides()
        self.colours = self._refined(self._first_colours())

    def router_classes(self) -> list[list[str]]:
        """The routers' names, grouped into classes."""
        return _classes(self.colours)

    def link_classes(self) -> list[list[int]]:
        """The indexes of the links that carry traffic, grouped into classes."""
        network, between = self._network, self._expected.between
        keys: dict[int, Hashable] = {}
        for index, link in enumerate(network.links):
            a, b = (network.boxes[end.device].router or "" for end in link.ends)
            if index in self._expected.links:
                keys[index] = (
                    self.colours[a],
                    self.colours[b],
                    self._sides[index],
                    len(between[a][b]),
                )
            elif self._forwarding.is_attached(link.a):
                keys[index] = self.colours[b]
        return _classes(keys)

    def _static_routes(self, name: str) -> list[NextHops]:
        """Without the discard routes that exist only so that BGP announces the router's hosts."""
        sets = self._forwarding.sets
        elsewhere = ~sets.at_router.get(name, 0)
        routes = self._forwarding.underlay.static_routes(self._network.routers[name])
        return [route for route in routes if route.links or sets.held_by(route.mask) & elsewhere]

    def _session_sides(self) -> dict[int, Hashable]:
        """For each link, all that its session's two ends say, without their names."""
        static_prefixes: dict[tuple[str, int], int] = {}
        for name, routes in self._static.items():
            for mask, links in routes:
                static_prefixes |= {
                    (name, link): static_prefixes.get((name, link), 0) | mask for link in links
                }
        sides: dict[int, Hashable] = {}
        for link, a, b in self._forwarding.underlay.sessions.established:
            if link is not None and a.neighbor and b.neighbor:
                speed_gbps = self._network.speed_gbps(self._network.links[link])
                statics = [static_prefixes.get((side.router.name, link)) for side in (a, b)]
                policies = [
                    self._families(a.router.name, a.neighbor),
                    self._families(b.router.name, b.neighbor),
                ]
                sides[link] = (speed_gbps, *statics, *policies)
        return sides

    def _families(self, name: str, neighbor: Neighbor) -> Hashable:
        families = neighbor.families.items()
        return tuple((family, self._policy(name, policy)) for family, policy in families)

    def _number(self, shape: Hashable) -> int:
        """Equal shapes get equal numbers, which are quicker to compare."""
        return self._shapes.setdefault(shape, len(self._shapes))

    def _policy(self, name: str, policy: PeerPolicy) -> int:
        if (name, id(policy)) not in self._policies:
            maps = (policy.inbound, policy.outbound)
            shape = (
                policy.allow_own_as,
                policy.send_communities,
                *(tuple(self._map(name, m) for m in ms) for ms in maps),
            )
            self._policies[name, id(policy)] = self._number(shape)
        return self._policies[name, id(policy)]

    def _map(self, name: str, route_map: RouteMap) -> Hashable:
        """A route-map's shape. It is equal on leaves that each pass only their own prefixes."""
        shape: list[Hashable] = []
        speaker = self._bgp.speakers[name]
        for clause in route_map.clauses:
            permitted: int | str | None = None
            if clause.prefixes is not None:
                permitted = self._bgp.space.permitted(clause.prefixes)
                if permitted == self._bgp.ribs[name].local:
                    permitted = "own"
                else:
                    self._singled_out.add(permitted)
            if any(c.isdigit() for rule in clause.as_paths or () for c in rule.pattern):
                self._names_asns = True
            prepend = tuple(0 if asn == speaker.asn else asn for asn in clause.prepend)
            shape.append((replace(clause, prefixes=None, prepend=prepend), permitted))
        return tuple(shape)

    def _first_colours(self) -> dict[str, Hashable]:
        space, expected = self._bgp.space, self._expected
        for name, routes in self._static.items():
            summaries = self._bgp.speakers[name].aggregates if name in self._bgp.speakers else ()
            stated = space.members(sum(route.mask for route in routes))
            for prefix in (*stated, *(a.prefix for a in summaries if expected.tier[name])):
                self._singled_out.add(
                    space.within(prefix) | sum(1 << i for i in space.covering(prefix.address))
                )
        masks = sorted(self._singled_out)
        colours: dict[str, Hashable] = {}
        for name, router in self._network.routers.items():
            bgp = router.bgp.get(DEFAULT_VRF)
            local = self._bgp.ribs[name].local if bgp else 0
            colours[name] = (
                frozenset((route.mask, len(route.links)) for route in self._static[name]),
                expected.tier[name],
                name in expected.drained,
                router.forwards,
                bgp and (bgp.maximum_paths, bgp.multipath_relax, self._names_asns and bgp.asn),
                local
                if expected.tier[name]
                else bool(local),  # A leaf's own prefixes are anonymous.
                tuple(bool(local & mask) for mask in masks),
                frozenset(expected.tenants_at.get(name, ())),
                sum(len(d.attachments) for d in self._own_destinations(name)),
            )
        return colours

    def _own_destinations(self, name: str) -> Iterable[Destination]:
        mask = self._forwarding.sets.at_router.get(name, 0)
        return (self._forwarding.destinations[index] for index in bits(mask))

    def _refined(self, first: Mapping[str, Hashable]) -> dict[str, int]:
        colours = _numbered(first)
        bundles: dict[str, list[tuple[str, int]]] = {}
        for name, neighbors in self._expected.between.items():
            bundles[name] = []
            for neighbor, links in neighbors.items():
                sessions = Counter(self._sides[link] for link in links)
                bundles[name].append((neighbor, self._number(frozenset(sessions.items()))))
        asns = {name: speaker.asn for name, speaker in self._bgp.speakers.items()}
        while True:
            in_as: dict[int | None, list[int]] = {}
            for name, colour in colours.items():
                in_as.setdefault(asns.get(name), []).append(colour)
            as_colours = _numbered({asn: tuple(sorted(members)) for asn, members in in_as.items()})
            refined = _numbered(
                {
                    name: (
                        colour,
                        as_colours[asns.get(name)],
                        tuple(sorted((colours[n], b) for n, b in bundles[name])),
                    )
                    for name, colour in colours.items()
                }
            )
            if len(set(refined.values())) == len(set(colours.values())):
                return refined
            colours = refined


def _numbered(values: Mapping[KeyT, Hashable]) -> dict[KeyT, int]:
    numbers: dict[Hashable, int] = {}
    return {key: numbers.setdefault(value, len(numbers)) for key, value in values.items()}


def _classes(values: Mapping[KeyT, Hashable]) -> list[list[KeyT]]:
    classes: dict[Hashable, list[KeyT]] = {}
    for key, value in values.items():
        classes.setdefault(value, []).append(key)
    return list(classes.values())
