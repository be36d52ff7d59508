"""Cumulus Linux: NVUE's startup.yaml."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.change import ConfigChange, Impact, ImpactRule, diff_lines, rate
from fabricgen.deploy.changes.dialect import Dialect, LosslessClasses
from fabricgen.deploy.changes.losses import InService
from fabricgen.formats.blocks import (
    Tree,
    branch,
    graft,
    overlay,
    select,
    settings,
)
from fabricgen.platforms.cumulus import syntax
from fabricgen.platforms.cumulus.syntax import FILE, MASKED, is_opaque
from fabricgen.redact import HIDDEN, REFERENCE

# A replace empties these unless the build fills them. The rest belongs to the box.
_FABRIC = (
    r"interface (?!eth\d)|router |qos |evpn |nve |bridge |system forwarding "
    r"|vrf (?!mgmt\b)(?!default router static 0\.0\.0\.0/0)"
)
_QOS = r"qos |interface \S+ qos |system forwarding packet-trim "
_RULES = (
    # A reload keeps forwarding, so one more port with adaptive routing is no outage.
    ImpactRule(r". interface \S+ router adaptive-routing ", Impact.INTERRUPTS, "reloads switchd"),
    ImpactRule(r". .*(adaptive-routing|link breakout)", Impact.OUTAGE, "reloads switchd"),
    ImpactRule(r". qos roce ", Impact.OUTAGE, "carves the buffers anew"),
    ImpactRule(
        r". .*bgp (autonomous-system|router-id) ", Impact.OUTAGE, "resets every BGP session"
    ),
    ImpactRule(r". .* description |. .*(pfc-watchdog|congestion-control) |. interface eth"),
    ImpactRule(r". interface (?P<port>swp\w+)", Impact.INTERRUPTS, "flaps"),
    ImpactRule(r". (service|system (?!forwarding)|vrf mgmt)"),
    ImpactRule(r". vrf \S+ router bgp \S+ \S+ password ", Impact.INTERRUPTS, "resets BGP sessions"),
    ImpactRule(r"\+ vrf \S+ router bgp neighbor "),
    ImpactRule(r". (vrf \S+ )?router ", Impact.INTERRUPTS, "changes which routes are used"),
)


def read_tree(files: Files) -> Tree:
    """Return the settings of a config as nested maps."""
    return syntax.read_tree(files.get(FILE, ""))


def removals(old: Tree, new: Tree) -> Tree:
    """The tree of an `unset` patch."""
    unset: Tree = {}
    for key, value in old.items():
        if key not in new:
            unset[key] = None
            continue
        both_maps = isinstance(value, dict) and isinstance(new[key], dict)
        if both_maps and (inner := removals(value, new[key])):
            unset[key] = inner
    return unset


def additions(old: Tree, new: Tree) -> Tree:
    """The tree of a `set` patch: only what differs, so that nothing is sent unseen."""
    added: Tree = {}
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            if inner := additions(old[key], value):
                added[key] = inner
        elif key not in old or old[key] != value:
            added[key] = value
    return added


def fill_masks(tree: Tree, source: Tree, is_mask: Callable[[object], bool]) -> Tree:
    """`tree`, with the value from `source` wherever it holds a mask and `source` has a value."""
    filled = dict(tree)
    for key in tree.keys() & source.keys():
        if isinstance(tree[key], dict):
            filled[key] = fill_masks(tree[key], branch(source, key), is_mask)
        elif is_mask(tree[key]) and isinstance(source[key], str):
            filled[key] = source[key]
    return filled


def resolve_masks(candidate: Tree, running: Tree) -> Tree:
    """A mask in a candidate stands for the secret that the switch has now."""
    return fill_masks(candidate, running, lambda value: value in (MASKED, HIDDEN))


def bgp_peers(tree: Tree) -> Iterator[tuple[str, str, Tree]]:
    """The VRF, the name and the settings of each BGP neighbour and peer group."""
    for vrf in branch(tree, "vrf"):
        for kind in ("peer-group", "neighbor"):
            peers = branch(tree, "vrf", vrf, "router", "bgp", kind)
            yield from ((vrf, name, branch(peers, name)) for name in peers)


def without_types(tree: Tree) -> Tree:
    """NVUE fills in each interface's type by itself."""
    return select(tree, lambda path: not re.fullmatch(r"interface \S+ type", path))


def _in_service(tree: Tree) -> InService:
    service = InService()
    for name in branch(tree, "interface"):
        if not re.fullmatch(r"eth\d+", name):
            _add_interface(service, name, branch(tree, "interface", name))
    for vrf in branch(tree, "vrf").keys() - {"mgmt"}:
        _add_routing(service, vrf, branch(tree, "vrf", vrf, "router"))
    return service


def _add_interface(service: InService, name: str, interface: Tree) -> None:
    link = branch(interface, "link")
    # A port that is split is no port itself.
    if re.fullmatch(r"swp\w+", name) and branch(link, "breakout").keys() <= {"1x"}:
        service.ports.add(name)
    if "down" in branch(link, "state") or link.get("state") == "down":
        service.disabled.add(name)
    for family in ("ip", "ipv4", "ipv6"):
        for address in branch(interface, family, "address"):
            service.add_address(name, address)
    if branch(interface, "bridge"):
        service.attached.add(name)
    service.attached.update(branch(interface, "bond", "member"))


def _add_routing(service: InService, vrf: str, router: Tree) -> None:
    for prefix in branch(router, "static"):
        if branch(router, "static", prefix, "via").keys() - {"blackhole", "reject"}:
            service.routes.add(prefix)
    bgp = branch(router, "bgp")
    for name in branch(bgp, "neighbor"):
        peer = branch(bgp, "neighbor", name)
        group = branch(bgp, "peer-group", str(peer.get("peer-group")))
        if not (_is_shut(bgp) or _is_shut(group) or _is_shut(peer)):
            service.peers.add(name)
        if peer.get("type") == "unnumbered":
            service.attached.add(name)
    family = branch(bgp, "address-family", "ipv4-unicast")
    service.announced.update(branch(family, "network"))
    service.aggregates.update(branch(family, "aggregate-route"))
    sources = {
        name: branch(family, "redistribute", name) for name in branch(family, "redistribute")
    }
    sources["ospf"] = branch(router, "ospf")
    for kind in ("neighbor", "peer-group"):
        for name in branch(bgp, kind):
            peer_family = branch(bgp, kind, name, "address-family", "ipv4-unicast")
            if origination := branch(peer_family, "default-route-origination"):
                sources["default"] = origination
    enabled = {name for name, block in sources.items() if block and not _is_shut(block)}
    service.redistributes_connected |= vrf == "default" and "connected" in enabled
    service.other_sources |= enabled - {"connected"}


def _is_shut(block: Tree) -> bool:
    is_off = block.get("enable") == "off" or block.get("state") == "disabled"
    return is_off or block.get("shutdown") in ("on", "enabled")


def _compare(old: Tree, new: Tree) -> ConfigChange:
    lines = diff_lines(settings(without_types(old)), settings(without_types(new)))
    return rate(lines, _RULES, _in_service(old), _in_service(new))


class CumulusDialect(Dialect):
    files = (FILE,)

    def complete(self, running: Files, wanted: Files) -> Files:
        new = read_tree(wanted)
        return {FILE: syntax.write(overlay(graft(read_tree(running), new, _FABRIC), new))}

    def merge(self, running: Files, fragment: Files) -> Files:
        return {FILE: syntax.write(overlay(read_tree(running), read_tree(fragment)))}

    def only_qos(self, running: Files, candidate: Files) -> Files:
        return {FILE: syntax.write(graft(read_tree(running), read_tree(candidate), _QOS))}

    def compare(self, running: Files, candidate: Files) -> ConfigChange:
        old = read_tree(running)
        return _compare(old, resolve_masks(read_tree(candidate), old))

    def unapplied(self, running: Files, candidate: Files) -> ConfigChange:
        """A secret that NVUE hides cannot be read back, so it is enough that there is one."""
        old, new = read_tree(running), read_tree(candidate)
        new = fill_masks(new, old, is_opaque)
        return _compare(fill_masks(old, new, is_opaque), new)

    def file_as_tree(self, name: str, files: Files) -> Tree:
        return without_types(read_tree(files))

    def tree_as_text(self, name: str, tree: Tree, running: Files) -> str:
        return syntax.write(tree)

    def lossless(self, files: Files) -> LosslessClasses | None:
        qos = branch(read_tree(files), "qos")
        mode = str(branch(qos, "roce").get("mode", "lossless")) if "roce" in qos else ""
        paused = set(branch(qos, "pfc", "default-global", "switch-priority"))
        if not paused and mode.startswith("lossless"):
            paused = {"3"}
        priorities = {dscp: str(dscp // 8) for dscp in range(64)}
        mapping = branch(qos, "mapping", "default-global", "dscp")
        try:
            for dscp in mapping:
                priorities[int(dscp)] = str(branch(mapping, dscp).get("switch-priority"))
            return frozenset((dscp, int(p)) for dscp, p in priorities.items() if p in paused)
        except ValueError:
            return None

    def with_secrets(self, files: Files, secrets: Mapping[str, str]) -> Files:
        """Filled into the parsed tree, so that a secret is never read as YAML syntax."""

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {fill(key): fill(item) for key, item in value.items()}
            if isinstance(value, list):
                return [fill(item) for item in value]
            return REFERENCE.sub(lambda match: secrets[match[1]], value)

        return {FILE: syntax.write(fill(read_tree(files)))}


DIALECT: Dialect = CumulusDialect()
