"""The default VRF of a parsed router, written as the SONiC files that Batfish reads best."""

import json
from collections import Counter
from collections.abc import Iterator

from fabricgen.ip import format_ip
from fabricgen.network.model import Router
from fabricgen.network.parsing.policy_builder import listed_communities, router_regex
from fabricgen.network.policy import DEFAULT_VRF, Bgp, Clause, PatternRule, RouteMap
from fabricgen.verify.batfish.native import SnapshotFile


def standin_files(router: Router) -> dict[str, SnapshotFile]:
    folder = f"sonic_configs/{router.name}"
    return {
        f"{folder}/config_db.json": SnapshotFile(json.dumps(_config_db(router))),
        f"{folder}/frr.conf": SnapshotFile("\n".join([*_frr_lines(router), ""])),
    }


def _config_db(router: Router) -> dict[str, dict[str, object]]:
    names = ("PORT", "INTERFACE", "LOOPBACK_INTERFACE", "VLAN", "VLAN_MEMBER", "VLAN_INTERFACE")
    db: dict[str, dict[str, object]] = {table: {} for table in names}
    db["DEVICE_METADATA"] = {"localhost": {"hostname": router.name}}
    routed = [p for p in router.interfaces.values() if p.vrf == DEFAULT_VRF and router.forwards]
    sharing = Counter((port.vlan, port.addresses) for port in routed)
    members: dict[int, list[str]] = {}
    for port in routed:
        db["PORT"][port.name] = {"admin_status": "up" if port.up else "down"}
        table, name = "INTERFACE", port.name
        if port.vlan is not None and sharing[port.vlan, port.addresses] > 1:
            table, name = "VLAN_INTERFACE", f"Vlan{port.vlan}"
            members.setdefault(port.vlan, []).append(port.name)
            db["VLAN"][name] = {"vlanid": port.vlan, "members": members[port.vlan]}
            db["VLAN_MEMBER"][f"{name}|{port.name}"] = {"tagging_mode": "untagged"}
        db[table] |= {f"{name}|{address}": {} for address in port.addresses}
    loopbacks = [each for each in router.loopbacks.values() if each.up and each.vrf == DEFAULT_VRF]
    for number, loopback in enumerate(loopbacks):
        db["LOOPBACK_INTERFACE"] |= {f"Loopback{number}|{a}": {} for a in loopback.addresses}
    return db


def _frr_lines(router: Router) -> Iterator[str]:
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
    family += [
        f"aggregate-address {each.prefix}{' summary-only' * each.summary_only}"
        for each in bgp.aggregates
    ]
    for neighbor in bgp.neighbors:
        policy = neighbor.families.get("ipv4")
        if neighbor.shutdown or neighbor.remote_as is None or policy is None:
            continue
        peer = f"neighbor {neighbor.interface or format_ip(neighbor.address or 0)}"
        yield f" {peer}{' interface' * bool(neighbor.interface)} remote-as {neighbor.remote_as}"
        family += [
            f"{peer} activate",
            f"{peer} route-map {policies.name(policy.inbound)} in",
            f"{peer} route-map {policies.name(policy.outbound)} out",
        ]
        family += [f"{peer} allowas-in {policy.allow_own_as}"] * bool(policy.allow_own_as)
    yield " address-family ipv4 unicast"
    yield from (f"  {line}" for line in family)
    yield " exit-address-family"


class _Policies:
    def __init__(self) -> None:
        self.lists: list[str] = []
        self.maps: list[str] = []
        self._names: dict[tuple[RouteMap, ...], str] = {}

    def name(self, chain: tuple[RouteMap, ...]) -> str:
        """Of one route-map that does what the maps do in turn."""
        if chain in self._names:
            return self._names[chain]
        name = self._names[chain] = f"MAP{len(self._names)}"
        if len(chain) == 1:
            for number, clause in enumerate(chain[0].clauses or (Clause(False),), 1):
                self.maps.append(f"route-map {name} {_action(clause.permit)} {number}")
                self.maps += self._clause_lines(f"{name}-{number}", clause)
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
            yield f" set community {listed}{' additive' * clause.additive}"
        if clause.continues:
            yield " on-match next"


def _community_line(name: str, rule: PatternRule) -> str:
    if listed := listed_communities(rule):
        return f"bgp community-list standard {name} {_action(rule.permit)} {' '.join(listed)}"
    return f"bgp community-list expanded {name} {_action(rule.permit)} {router_regex(rule)}"


def _action(permit: bool) -> str:
    return "permit" if permit else "deny"
