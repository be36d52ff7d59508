"""Change a running FRR without frr-reload.py, which SONiC's image lacks."""

import re
from collections.abc import Iterator

from fabricgen.deploy.changes.change import Impact, ImpactRule
from fabricgen.deploy.changes.losses import InService
from fabricgen.formats.blocks import (
    Tree,
    overlay,
    select,
    settings,
)
from fabricgen.platforms.frr import syntax

# Written by FRR itself or injected by SONiC's bgpcfgd.
_BOX_OWNED = re.compile(
    r"frr version|hostname |domainname |log |agentx|service |(enable )?password |line vty"
    r"|(no )?ip(v6)? forwarding|(no )?zebra |(no )?fpm |ip(v6)? nht |.*RM_SET_SRC"
    r"|.* bgp log-neighbor-changes"  # Not printed back where it is the profile's default.
)
# FRR hides defaults, which differ by release. These settings it always prints back.
_ECHOED = re.compile(
    r"(vrf \S+ )?(ip route|vni) |ip(v6)? prefix-list \S+ (seq|permit|deny)|bgp as-path access-list"
    r"|route-map \S+ \S+ \d+ (match|set) "
    r"|router bgp (?!.* description ).*\b(router-id|remote-as|peer-group|route-map|network"
    r"|aggregate-address|redistribute|shutdown|graceful-shutdown)\b"
)
# These it prints unless they have their default values.
_ECHOED_IF_SET = re.compile(r"router bgp .*neighbor \S+ (password |timers \d)")
_SMALLEST_DEFAULT_PATHS = 64
_DEFINES_PEER = re.compile(r"neighbor (\S+) (interface|remote-as|peer-group)\b")
_STATIC_ROUTE = re.compile(
    r"(?:vrf \S+ )?ip(?:v6)? route (?:vrf \S+ )?(\S+/\d+) (?!blackhole|reject|Null0).*"
)
# SONiC's bgpcfgd adds a `redistribute static` of its own, with that filter.
_OTHER_SOURCE = re.compile(
    r"router (ospf|isis)\b|router bgp (?!.* (?:description|no) ).* "
    r"(?:redistribute (static|kernel|ospf|isis)(?!.*STATIC_ROUTE_FILTER)|(default)-originate)"
)
_NEIGHBOR = re.compile(
    r" (?P<no>no )?neighbor (?:interface )?(?P<name>\S+) (?:interface (?:v6only )?)?"
    r"(?:peer[- ]group (?P<group>\S+)|(?P<shutdown>shutdown))?"
)
# An address or an interface. Any other name is a peer group's.
_PEER_NAME = re.compile(r"[\d.]+|.*:.*|(?:Et|Po|Vl|swp)[A-Za-z-]*\d.*")
_ALL_PEERS = "*"

RULES = (
    ImpactRule(r". frr defaults", Impact.OUTAGE, "restarts BGP"),
    ImpactRule(r". .* description "),
    # A tenant's VRF has a router id too, which the fabric's sessions do not use.
    ImpactRule(r". router bgp \S+ (bgp )?router-id ", Impact.OUTAGE, "resets every BGP session"),
    ImpactRule(r"- router bgp .*neighbor ", Impact.INTERRUPTS, "resets or removes BGP sessions"),
    ImpactRule(r". router bgp .*(shutdown$|password)", Impact.INTERRUPTS, "resets BGP sessions"),
    ImpactRule(r". router bgp .* route-map ", Impact.INTERRUPTS, "changes which routes are used"),
    ImpactRule(r"\+ .*ip route .* (blackhole|reject|Null0)", Impact.INTERRUPTS, "discards traffic"),
    ImpactRule(r"\+ (router bgp|vrf|ip route|ip prefix-list \S+ seq \d+ permit) "),
    ImpactRule(r". router bgp .* maximum-paths "),
    ImpactRule(
        r". (router bgp|route-map|ip(v6)? prefix-list|bgp|ip route) ",
        Impact.INTERRUPTS,
        "changes which routes are used",
    ),
)


def parse(frr_conf: str) -> Tree:
    return select(syntax.read_tree(frr_conf), lambda line: not _BOX_OWNED.match(line))


def write(tree: Tree, running_conf: str) -> str:
    """The inverse of `parse`, with the box's own lines from `running_conf`."""
    own = select(syntax.read_tree(running_conf), _BOX_OWNED.match)
    kept = {line: block for line, block in own.items() if line in tree or _BOX_OWNED.match(line)}
    return syntax.write(overlay(kept, tree))


def add_routing(service: InService, lines: list[str]) -> None:
    """Note the peers, routes and announcements among the settings of FRR, or of EOS."""
    groups: dict[str, str] = {}
    shut = set()
    for line in lines:
        if match := _STATIC_ROUTE.fullmatch(line):
            service.routes.add(match[1])
        elif match := _OTHER_SOURCE.match(line):
            service.other_sources.add(match[1] or match[2] or match[3])
        elif not line.startswith("router bgp ") or " description " in line:
            continue
        elif match := _NEIGHBOR.search(line):
            name, group = match["name"], match["group"]
            groups[name] = group or groups.get(name, "")
            if match["shutdown"] and not match["no"]:
                shut.add(name)
        elif match := re.search(r" (network|aggregate-address) (\S+/\d+)", line):
            (service.announced if match[1] == "network" else service.aggregates).add(match[2])
        elif re.fullmatch(r"router bgp \S+ (?:bgp )?shutdown\b.*", line):
            shut.add(_ALL_PEERS)
        elif re.match(r"router bgp \S+ (address-family ipv4.* )?redistribute connected", line):
            service.redistributes_connected = True
    for name, group in groups.items():
        if _PEER_NAME.fullmatch(name) and shut.isdisjoint((name, group, _ALL_PEERS)):
            service.peers.add(name)


def runs(frr_conf: str, running_config: str) -> bool:
    """Whether FRR's `show running-config` agrees with a file."""
    written, running = list(settings(parse(frr_conf))), list(settings(parse(running_config)))
    set_in_file = set(filter(_ECHOED_IF_SET.match, written))
    set_now = set(filter(_ECHOED_IF_SET.match, running))
    if set_now - set_in_file or any(" password " in line for line in set_in_file - set_now):
        return False
    return _echoed(written) == _echoed(running) and _path_limits(written) == _path_limits(running)


def _echoed(lines: list[str]) -> set[tuple[str, ...]]:
    """FRR numbers list entries, reorders options and may repeat a group's AS on its members."""
    lines = [re.sub(r" seq \d+", "", line) for line in lines if _ECHOED.match(line)]
    return {tuple(sorted(line.split())) for line in lines if " no " not in line}


def _path_limits(lines: list[str]) -> set[str]:
    limits = (re.fullmatch(r"router bgp .* maximum-paths (\d+)", line) for line in lines)
    return {limit[0] for limit in limits if limit and int(limit[1]) < _SMALLEST_DEFAULT_PATHS}


def needs_restart(old: Tree, new: Tree) -> bool:
    """A new AS number or profile cannot be applied line by line."""

    def identity(tree: Tree) -> set[str]:
        return {line for line in tree if re.fullmatch(r"router bgp \S+|frr defaults \S+", line)}

    return identity(old) != identity(new)


def delta(old: Tree, new: Tree) -> str:
    """vtysh commands from `old` to `new`. New policy is in place before old policy goes."""
    return "".join(f"{command}\n" for command in _edit(old, new, top_level=True))


def _edit(
    old: Tree, new: Tree, top_level: bool = False, reset: frozenset[str] = frozenset()
) -> Iterator[str]:
    # Removing a line that defines a peer removes the peer's other settings with it.
    gone = {m[1] for line in old if line not in new and (m := _DEFINES_PEER.match(line))}
    reset |= gone | _members(old, gone)
    for peer in sorted(gone, key=lambda peer: f"neighbor {peer} peer-group" in old):
        yield f"no neighbor {peer}"
    old = {line: block for line, block in old.items() if _peer(line) not in reset}
    replaced = {_slot(line) for line in new} if top_level else set()
    stale = [line for line in reversed(old) if line not in new]
    # FRR ignores a list entry that repeats another, so stale entries must go first.
    late = [
        line for line in stale if top_level and " seq " not in line and _slot(line) not in replaced
    ]
    for line in stale:
        if line not in late:
            yield from _remove(line, old[line])
    for line, block in new.items():
        inner = list(_edit(old.get(line, {}), block, reset=reset))
        if inner:
            yield from (line, *inner, "exit")
        elif line not in old:
            yield line
    for line in late:
        yield from _remove(line, old[line])


def _remove(line: str, block: Tree) -> Iterator[str]:
    if line.startswith(("address-family ", "vrf ", "interface ")):
        # These blocks cannot be negated, only emptied.
        yield from (line, *_edit(block, {}), "exit")
    else:
        yield line.removeprefix("no ") if line.startswith("no ") else f"no {line}"


def _slot(line: str) -> str:
    """A route-map's permit and deny entries with one number are the same entry."""
    return re.sub(r"^(route-map \S+) \S+", r"\1", line)


def _peer(line: str) -> str:
    words = line.removeprefix("no ").split()
    return words[1] if words[0] == "neighbor" else ""


def _members(router: Tree, groups: set[str]) -> set[str]:
    return {_peer(line) for line in router if " peer-group " in line and line.split()[-1] in groups}
