"""eBGP's path-vector computation, run to its fixed point on sets of routes."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from itertools import groupby
from typing import NamedTuple

from fabricgen.ip import Prefix
from fabricgen.network.policy import Bgp, PeerPolicy
from fabricgen.network.routing.prefixes import PrefixSpace
from fabricgen.network.routing.routemaps import ORIGIN, Attributes, RouteMapRunner, RouteSet
from fabricgen.network.routing.sessions import Peering

Offer = tuple[RouteSet, ...]
KEPT_INSIDE = frozenset({"no-export", "no-advertise", "local-AS"})
_UPDATES_PER_ROUTER = 200


class Candidate(NamedTuple):
    attributes: Attributes
    mask: int
    peer_as: int
    peerings: list[Peering]


class Rib(NamedTuple):
    local: int = 0
    """Prefixes that it originates or aggregates."""
    learned: int = 0
    best: Offer = ()
    """What it would advertise before outbound policy."""
    paths: tuple[Candidate, ...] = ()
    """The equal-cost paths of the learned prefixes."""


class BgpState:
    """One address family of a whole network."""

    def __init__(
        self,
        speakers: Mapping[str, Bgp],
        peerings: dict[str, list[Peering]],
        originated: Mapping[str, Mapping[Prefix, Attributes]],
        space: PrefixSpace,
    ) -> None:
        self.speakers = speakers
        self.peerings = peerings
        self.space = space
        self._own = {name: self._route_sets(originated.get(name, {})) for name in speakers}
        self._origins: dict[int, int] = {}
        claimed = 0
        for name, routes in self._own.items():
            mask = sum(mask for _, mask in routes) & ~claimed
            claimed |= mask
            if mask:
                asn = speakers[name].asn
                self._origins[asn] = self._origins.get(asn, 0) | mask
        self._runner = RouteMapRunner(space, self._origins)
        self._interned: dict[Offer, Offer] = {}
        self._offers: dict[str, dict[int, tuple[PeerPolicy, Offer]]] = {n: {} for n in speakers}
        self.ribs = {name: self._select(name, []) for name in speakers}
        self.converged = self._converge(speakers)

    def after_failure(
        self,
        links: Collection[int],
        affected: Mapping[str, Mapping[Prefix, Attributes]],
    ) -> "BgpState":
        """Reconverge from this state. `affected` holds what the links' routers still originate."""
        state = copy(self)
        state.ribs, state.peerings = dict(self.ribs), dict(self.peerings)
        state._offers = {name: dict(offers) for name, offers in self._offers.items()}
        state._own = self._own | {name: self._route_sets(own) for name, own in affected.items()}
        for name in affected:
            state.peerings[name] = [
                peering._replace(links=left)
                for peering in self.peerings.get(name, ())
                if (left := tuple(link for link in peering.links if link not in links))
                or not peering.links
            ]
        state.converged = state._converge(affected)
        return state

    def offer(self, sender: str, policy: PeerPolicy) -> Offer:
        """What a router sends under an outbound policy. Equal offers are the same object."""
        offers = self._offers[sender]
        if id(policy) not in offers:
            offers[id(policy)] = (policy, self._export(sender, policy))
        return offers[id(policy)][1]

    def without_loops(self, receiver: str, policy: PeerPolicy, offer: Offer) -> list[RouteSet]:
        asn = self.speakers[receiver].asn
        kept = []
        for route, mask in offer:
            seen = route.as_path.count(asn)
            if seen + route.as_path.count(ORIGIN) > policy.allow_own_as:
                mask &= ~self._origins.get(asn, 0)
            if mask and seen <= policy.allow_own_as:
                kept.append((route, mask))
        return kept

    def accept(self, receiver: str, policy: PeerPolicy, offer: Offer) -> list[RouteSet]:
        return self._runner.run(policy.inbound, self.without_loops(receiver, policy, offer))

    def _route_sets(self, routes: Mapping[Prefix, Attributes]) -> list[RouteSet]:
        return list(_merged((route, self.space.mask([prefix])) for prefix, route in routes.items()))

    def _converge(self, changed: Iterable[str]) -> bool:
        waiting = deque(changed)
        queued = set(waiting)
        for _ in range(_UPDATES_PER_ROUTER * len(self.speakers)):
            if not waiting:
                break
            name = waiting.popleft()
            queued.remove(name)
            before, after = self.ribs[name], self._select(name, self._candidates(name))
            if after == before:
                continue
            self.ribs[name] = after
            if before.best != after.best and self._renew_offers(name):
                for peering in self.peerings.get(name, ()):
                    if peering.sender not in queued:
                        queued.add(peering.sender)
                        waiting.append(peering.sender)
        return not waiting

    def _renew_offers(self, name: str) -> bool:
        """True when something that a neighbour has seen has changed."""
        old, self._offers[name] = self._offers[name], {}
        renewed = [self.offer(name, policy) is not offer for policy, offer in old.values()]
        return any(renewed)

    def _export(self, sender: str, policy: PeerPolicy) -> Offer:
        asn = self.speakers[sender].asn
        own_origin = self._origins.get(asn, 0)
        sent = []
        for route, mask in self._runner.run(policy.outbound, self.ribs[sender].best):
            communities = route.communities if policy.send_communities else frozenset()
            for hop, part in ((ORIGIN, mask & own_origin), (asn, mask & ~own_origin)):
                sent.append(
                    (Attributes((hop, *route.as_path), communities, 100, route.metric), part)
                )
        offer = _merged(sent)
        return self._interned.setdefault(offer, offer)

    def _candidates(self, name: str) -> list[Candidate]:
        alike: dict[tuple[int, int, int], tuple[Offer, list[Peering]]] = {}
        for peering in self.peerings.get(name, ()):
            offer = self.offer(peering.sender, peering.outbound)
            key = (id(offer), id(peering.inbound), self.speakers[peering.sender].asn)
            alike.setdefault(key, (offer, []))[1].append(peering)
        return [
            Candidate(route, mask, peer_as, peerings)
            for (_, _, peer_as), (offer, peerings) in alike.items()
            for route, mask in self.accept(name, peerings[0].inbound, offer)
        ]

    def _select(self, name: str, candidates: list[Candidate]) -> Rib:
        bgp = self.speakers[name]
        best = list(self._own[name])
        local = sum(mask for _, mask in best)
        known = local
        for candidate in candidates if bgp.aggregates else ():
            known |= candidate.mask
        suppressed = 0
        for aggregate in bgp.aggregates:
            if contributors := known & self.space.inside(aggregate.prefix):
                summary = self.space.mask([aggregate.prefix]) & ~local
                best.append((Attributes(), summary))
                local |= summary
                suppressed |= contributors if aggregate.summary_only else 0
        taken = local
        paths: list[Candidate] = []
        for _, equals in groupby(sorted(candidates, key=_rank), key=_rank):
            open_prefixes = ~taken
            won_by_as: dict[int, int] = {}
            tier = _lowest_metrics(list(equals))
            for route, mask, peer_as, _peerings in tier:
                if won := mask & ~taken:
                    taken |= won
                    won_by_as[peer_as] = won_by_as.get(peer_as, 0) | won
                    if not route.communities & KEPT_INSIDE:
                        best.append((Attributes(route.as_path, route.communities), won))
            for route, mask, peer_as, peerings in tier:
                usable = open_prefixes if bgp.multipath_relax else won_by_as.get(peer_as, 0)
                if mask & usable:
                    paths.append(Candidate(route, mask & usable, peer_as, peerings))
        advertised = _merged((route, mask & ~suppressed) for route, mask in best)
        return Rib(local, taken & ~local, advertised, tuple(paths))


def _rank(candidate: Candidate) -> tuple[int, int]:
    return -candidate.attributes.local_preference, len(candidate.attributes.as_path)


def _lowest_metrics(tier: list[Candidate]) -> list[Candidate]:
    """MED is compared only between paths from the same neighbouring AS."""
    if not any(candidate.attributes.metric for candidate in tier):
        return tier
    kept = []
    for candidate in tier:
        mask = candidate.mask
        for rival in tier:
            lower = rival.attributes.metric < candidate.attributes.metric
            mask &= ~rival.mask if lower and rival.peer_as == candidate.peer_as else -1
        kept.append(candidate._replace(mask=mask))
    return kept


def _merged(routes: Iterable[RouteSet]) -> Offer:
    masks: dict[Attributes, int] = {}
    for route, mask in routes:
        if mask:
            masks[route] = masks.get(route, 0) | mask
    return tuple(masks.items())
