"""Batfish's searches over all packets between the hosts, healthy and after a failure."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fabricgen.verify.batfish.loaded import LoadedSnapshot, batfish_check
from fabricgen.verify.batfish.service import REFERENCE_BOOK, AnswerRow, EndpointGroup, Service
from fabricgen.verify.check import Note, Observations, Violation, skipped
from fabricgen.verify.context import CheckContext

# Batfish counts the last two as success, but every NIC is a node here and must accept its packets.
_LOST = "failure,delivered_to_subnet,exits_network"
_TRACES = 4
"""Batfish keeps one trace of each outcome first, so a few hold the one that fails."""
_MAX_FAILURES = 12


class LostFlow(NamedTuple):
    """A packet that Batfish found not to arrive, and the node at which it ends."""

    source: str
    address: str
    last_node: str
    outcome: str


class ReachabilityChange(NamedTuple):
    """A packet whose outcome differs between two builds."""

    source: str
    """A NIC."""
    address: str
    """One example of those whose fate differs."""
    before: str
    after: str


def _within(domain: str) -> dict[str, object]:
    return {
        "pathConstraints": {"startLocation": f"@interfaceGroup({REFERENCE_BOOK}, {domain})"},
        "headers": {"dstIps": f"@addressGroup({REFERENCE_BOOK}, {domain})"},
        "maxTraces": _TRACES,
    }


def _lost_in_one(service: Service, domain: str, old: str, new: str) -> list[AnswerRow]:
    """Packets that are lost in one of two snapshots only."""
    parameters = {"actions": _LOST, **_within(domain)}
    return service.ask("differentialReachability", new, parameters, old)


def _lost_flows(rows: Iterable[AnswerRow], column: str = "Traces") -> Iterator[LostFlow]:
    for row in rows:
        if lost := _lost_flow(row, column):
            yield lost


def _lost_flow(row: AnswerRow, column: str) -> LostFlow | None:
    for trace in row[column]:
        if trace["disposition"] != "ACCEPTED":
            flow, outcome = row["Flow"], trace["disposition"].lower().replace("_", " ")
            last_node = trace["hops"][-1]["node"]["name"]
            return LostFlow(flow["ingressNode"], flow["dstIp"], last_node, outcome)
    return None


def _violations(
    loaded: LoadedSnapshot, flows: Iterable[LostFlow], message: str, when: str = ""
) -> Iterator[Violation]:
    for flow in flows:
        detail = f"{when}{flow.source} to {flow.address}: {flow.outcome}"
        yield loaded.violation(
            flow.last_node, message, "follow them with `fabricgen trace`", detail
        )


def _no_domain() -> Note:
    return skipped("no NIC is in the default VRF or behind a tunnel, and Batfish sees no other")


@batfish_check("loops", "Batfish finds no forwarding loop")
def loops(loaded: LoadedSnapshot) -> Observations:
    """No packet, to any address, comes back to a switch that it has crossed. In a lossless class,
    a loop can pause itself for good."""
    flows = _lost_flows(loaded.ask("detectLoops", maxTraces=_TRACES))
    yield from _violations(loaded, flows, "packets circle until their TTL runs out")


@batfish_check("reachability", "Batfish finds no packet between NICs that is lost")
def reachability(loaded: LoadedSnapshot) -> Observations:
    """Batfish searches every header from each NIC to each NIC that it should reach, on every
    path, for one that is not accepted at the far end. With tenants, it searches between the ends
    of their tunnels, and also between their NICs where it reads VRFs and EVPN."""
    for domain in loaded.domains:
        rows = loaded.ask("reachability", actions=_LOST, **_within(domain))
        yield from _violations(loaded, _lost_flows(rows), "packets between NICs end here")
    if not loaded.domains:
        yield _no_domain()


def _has_tenants(context: CheckContext) -> bool:
    return bool(context.topology.tenants)


@batfish_check("tenants", "Batfish finds no packet that reaches another tenant", _has_tenants)
def tenants(loaded: LoadedSnapshot) -> Observations:
    """Batfish searches every header from each tenant's NICs for one that a NIC of another tenant,
    or of a server without a tenant, accepts. It reads VRFs and EVPN only on some platforms."""
    if not loaded.snapshot.sees_overlay:
        yield skipped("Batfish does not read this OS's VRFs and EVPN; `tenant-isolation` does")
        return
    by_tenant = loaded.snapshot.tenant_groups()
    groups = {}
    for number, (tenant, own) in enumerate(by_tenant.items()):
        others = (group for name, group in by_tenant.items() if name != tenant)
        addresses = {address for group in others for address in group.addresses}
        if foreign := sorted(addresses - set(own.addresses)):
            groups[f"tenant{number}"] = EndpointGroup(own.interfaces, foreign)
    if not groups:
        yield skipped("all servers are in one tenant")
        return
    loaded.service.define(loaded.domains | groups)
    for name in groups:
        for row in loaded.ask("reachability", actions="accepted", **_within(name)):
            flow, hops = row["Flow"], row["Traces"][0]["hops"]
            first_switch = hops[min(1, len(hops) - 1)]["node"]["name"]
            message = "packets get from one tenant to another"
            fix = "give each tenant its own VRF, VNI and route targets"
            detail = f"{flow['ingressNode']} to {flow['dstIp']}"
            yield loaded.violation(first_switch, message, fix, detail)


@batfish_check("multipath", "Batfish finds the same outcome on every equal path")
def multipath(loaded: LoadedSnapshot) -> Observations:
    """No packet between NICs arrives on one equal-cost path and is lost on another. Such a fault
    stalls some queue pairs and passes most pings."""
    for domain in loaded.domains:
        rows = loaded.ask("multipathConsistency", **_within(domain))
        yield from _violations(
            loaded, _lost_flows(rows), "only some equal paths deliver; one ends here"
        )
    if not loaded.domains:
        yield _no_domain()


@batfish_check("failures", "Batfish loses no packet to one failed link or switch")
def failures(loaded: LoadedSnapshot) -> Observations:
    """One link or switch of each class is taken down in a copy of the snapshot, and Batfish looks
    for packets that are lost there but not in the healthy fabric. Failures that leave no cable
    between two NICs are left out."""
    cases = list(_survivable_failures(loaded))
    if not loaded.domains:
        yield _no_domain()
        return
    if not cases:
        yield skipped("no link or switch has another to stand in for it")
        return
    links = loaded.context.network.links
    for number, (name, failed) in enumerate(cases[:_MAX_FAILURES]):
        fork = f"{loaded.name}-failure{number}"
        dead = [loaded.snapshot.port(end) for index in sorted(failed) for end in links[index].ends]
        known = [port for port in dead if port.node in loaded.snapshot.device_of_node]
        loaded.service.fork(fork, loaded.name, known)
        for domain in loaded.domains:
            rows = _lost_in_one(loaded.service, domain, loaded.name, fork)
            message = "one failure makes packets end here although a path is left"
            flows = _lost_flows(rows, "Snapshot_Traces")
            yield from _violations(loaded, flows, message, f"if {name} fails, ")
    yield Note(f"failed {', '.join(name for name, _ in cases[:_MAX_FAILURES])}")
    if left := len(cases[_MAX_FAILURES:]):
        yield skipped(f"{left} more classes are left to the built-in `single-failure`")


def _survivable_failures(loaded: LoadedSnapshot) -> Iterator[tuple[str, frozenset[int]]]:
    """Yield one switch or link of each class whose loss leaves all NICs a path, with its links."""
    context = loaded.context
    network, possible = context.network, context.possible
    cases = {
        name: frozenset(index for index, _ in network.router_links[name]) & possible.links
        for name, *_ in loaded.symmetry.router_classes()
        if possible.tier[name]
    }
    for index, *_ in loaded.symmetry.link_classes():
        if index in possible.links:
            cases["{} {}".format(*network.links[index].a)] = frozenset({index})
    for name, links in cases.items():
        left = possible.without(context.topology, links)
        if links and all(left.wanted(leaf) == possible.wanted(leaf) for leaf in left.tenants_at):
            yield name, links


def reachability_changes(old: LoadedSnapshot, new: LoadedSnapshot) -> list[ReachabilityChange]:
    """Return an example for each NIC whose packets fare otherwise in the new build.

    Only the NICs that both builds have are compared.
    """
    before = {port for group in old.snapshot.domains().values() for port in group.interfaces}
    domains: dict[str, EndpointGroup] = {}
    for name, group in new.snapshot.domains().items():
        ends = zip(group.interfaces, group.addresses, strict=True)
        if kept := {port: address for port, address in ends if port in before}:
            domains[name] = EndpointGroup(list(kept), list(kept.values()))
    new.service.define(domains)
    changes = []
    for domain in domains:
        for row in _lost_in_one(new.service, domain, old.name, new.name):
            flows = (_lost_flow(row, column) for column in ("Reference_Traces", "Snapshot_Traces"))
            outcomes = [f"{f.outcome} at {f.last_node}" if f else "accepted" for f in flows]
            flow = row["Flow"]
            changes.append(ReachabilityChange(flow["ingressNode"], flow["dstIp"], *outcomes))
    return changes
