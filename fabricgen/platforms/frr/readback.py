"""Whether FRR runs a file. `show running-config` hides defaults and respells what it prints."""

import re

from fabricgen.formats.blocks import settings
from fabricgen.platforms.frr.changes import parse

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
