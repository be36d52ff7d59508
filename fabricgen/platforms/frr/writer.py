"""Writes the routing of a parsed router's default VRF as frr.conf, for Batfish to read."""

from collections.abc import Iterator

from fabricgen.ip import format_ip
from fabricgen.network.model import Router
from fabricgen.network.parsing.policy_builder import listed_communities, router_regex
from fabricgen.network.policy import DEFAULT_VRF, Bgp, Clause, PatternRule, RouteMap


def routing_lines(router: Router) -> Iterator[str]:
    """Yield the lines of an frr.conf that routes as this router does."""
    yield "frr defaults datacenter"
    for route in router.static_routes:
        if route.vrf == DEFAULT_VRF:
            via = "blackhole" if route.via is None else format_ip(route.via)
            yield f"ip route {route.prefix} {via}"
    if bgp := router.bgp.get(DEFAULT_VRF):
        policies = _Policies()
        process = list(_bgp_lines(bgp, policies))
        yield from (*policies.lists, *policies.maps, *process)


def _bgp_lines(bgp: Bgp, policies: "_Policies") -> Iterator[str]:
    yield f"router bgp {bgp.asn}"
    if bgp.router_id is not None:
        yield f" bgp router-id {format_ip(bgp.router_id)}"
    yield " no bgp default ipv4-unicast"
    if bgp.multipath_relax:
        yield " bgp bestpath as-path multipath-relax"
    family = [f"network {prefix}" for prefix in bgp.networks]
    family += [
        f"redistribute {source} route-map {policies.name(maps)}"
        for source, maps in bgp.redistribute.items()
    ]
    for aggregate in bgp.aggregates:
        option = " summary-only" if aggregate.summary_only else ""
        family.append(f"aggregate-address {aggregate.prefix}{option}")
    for neighbor in bgp.neighbors:
        policy = neighbor.families.get("ipv4")
        if neighbor.shutdown or neighbor.remote_as is None or policy is None:
            continue
        peer = f"neighbor {neighbor.interface or format_ip(neighbor.address or 0)}"
        declared = f"{peer} interface" if neighbor.interface else peer
        yield f" {declared} remote-as {neighbor.remote_as}"
        family += [
            f"{peer} activate",
            f"{peer} route-map {policies.name(policy.inbound)} in",
            f"{peer} route-map {policies.name(policy.outbound)} out",
        ]
        if policy.allow_own_as:
            family.append(f"{peer} allowas-in {policy.allow_own_as}")
    yield " address-family ipv4 unicast"
    yield from (f"  {line}" for line in family)
    yield " exit-address-family"


class _Policies:
    """Collects the lists and route-maps that the BGP lines name."""

    def __init__(self) -> None:
        self.lists: list[str] = []
        self.maps: list[str] = []
        self._names: dict[tuple[RouteMap, ...], str] = {}

    def name(self, chain: tuple[RouteMap, ...]) -> str:
        """Return the name of one route-map that does what the maps of `chain` do in turn."""
        if chain in self._names:
            return self._names[chain]
        name = self._names[chain] = f"MAP{len(self._names)}"
        if len(chain) == 1:
            for number, clause in enumerate(chain[0].clauses or (Clause(False),), 1):
                self.maps.append(f"route-map {name} {_action(clause.permit)} {number}")
                self.maps += self._clause_lines(f"{name}-{number}", clause)
                if clause.skips:
                    self.maps.append(f" on-match goto {number + 1 + clause.skips}")
            return name
        for number, called in enumerate([self.name((each,)) for each in chain], 1):
            self.maps += [f"route-map {name} permit {number}", f" call {called}", " on-match next"]
        self.maps.append(f"route-map {name} permit {len(chain) + 1}")
        return name

    def _clause_lines(self, name: str, clause: Clause) -> Iterator[str]:
        if clause.prefixes is not None:
            rules = [
                f"{_action(rule.permit)} {rule.prefix} ge {rule.min_length} le {rule.max_length}"
                for rule in clause.prefixes
            ]
            numbered = enumerate(rules or ["deny 0.0.0.0/0 le 32"], 1)
            self.lists += [f"ip prefix-list {name} seq {n} {rule}" for n, rule in numbered]
            yield f" match ip address prefix-list {name}"
        nothing = (PatternRule(False, ".*"),)
        if clause.as_paths is not None:
            self.lists += [
                f"bgp as-path access-list {name} {_action(rule.permit)} {router_regex(rule)}"
                for rule in clause.as_paths or nothing
            ]
            yield f" match as-path {name}"
        if clause.communities is not None:
            self.lists += [_community_line(name, rule) for rule in clause.communities or nothing]
            yield f" match community {name}"
        if clause.local_preference is not None:
            yield f" set local-preference {clause.local_preference}"
        if clause.metric is not None:
            yield f" set metric {clause.metric}"
        if clause.prepend:
            yield f" set as-path prepend {' '.join(map(str, clause.prepend))}"
        if clause.set_communities:
            listed = " ".join(sorted(clause.set_communities))
            option = " additive" if clause.additive else ""
            yield f" set community {listed}{option}"
        if clause.continues and not clause.skips:
            yield " on-match next"


def _community_line(name: str, rule: PatternRule) -> str:
    if listed := listed_communities(rule):
        return f"bgp community-list standard {name} {_action(rule.permit)} {' '.join(listed)}"
    return f"bgp community-list expanded {name} {_action(rule.permit)} {router_regex(rule)}"


def _action(permit: bool) -> str:
    return "permit" if permit else "deny"
