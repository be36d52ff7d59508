"""A difference between two configs, and what applying it does to traffic."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from fabricgen.deploy.changes.losses import InService, find_losses
from fabricgen.ordering import natural_key
from fabricgen.phrases import lowest_of


class Impact(IntEnum):
    HITLESS = 0
    INTERRUPTS = 1  # some ports flap or some routes are withdrawn
    OUTAGE = 2  # the whole device stops forwarding, or a live link or route goes for good


@dataclass(frozen=True, slots=True)
class ConfigChange:
    diff: str = ""
    impact: Impact = Impact.HITLESS
    reasons: tuple[str, ...] = ()
    ports: frozenset[str] = frozenset()
    """The ports that are interrupted. Empty when the interruption is not confined to ports."""
    needs_both_ends: bool = False
    """Links that work now stay down until the devices at their other ends have changed too."""

    def __bool__(self) -> bool:
        return bool(self.diff)

    def as_outage(self, reason: str) -> "ConfigChange":
        return replace(
            self, impact=Impact.OUTAGE, reasons=(reason, *self.reasons), ports=frozenset()
        )


@dataclass(frozen=True, slots=True)
class ImpactRule:
    """Rates the diff lines that `pattern` matches. A group named `port` confines it to a port."""

    pattern: str
    impact: Impact = Impact.HITLESS
    reason: str = ""


_UNRATED = ImpactRule(".", Impact.INTERRUPTS, "changes settings that are not known to be hitless")
_SHUTS_UNUSED = ImpactRule(".", Impact.INTERRUPTS, "shuts the unused port")
# Settings on which the two ends of a link must agree.
_AGREED = re.compile(r"\b(?:remote-as|autonomous-system|speed|fec|error-correction)\b")
_BGP_PASSWORD = re.compile(r"\bbgp .* password ")


def diff_lines(old: Iterable[str], new: Iterable[str]) -> list[str]:
    """The settings that go ("- ") and come ("+ "), with each old value beside its new one."""
    before, after = set(old), set(new)
    lines = [f"- {line}" for line in before - after] + [f"+ {line}" for line in after - before]
    return sorted(
        lines, key=lambda line: (natural_key(line[2:].rpartition(" ")[0]), line[0] == "+", line)
    )


def rate(
    lines: Sequence[str], rules: Sequence[ImpactRule], old: InService, new: InService
) -> ConfigChange:
    """Rate a diff. The first matching rule rates each line, and each lasting loss is an outage."""
    if not lines:
        return ConfigChange()
    lost_ports = old.carrying_ports - new.carrying_ports
    # Only these can flap. The others are not in use yet, or stay down.
    busy_ports = (old.enabled_ports & new.enabled_ports) - lost_ports
    ports_by_rule: dict[ImpactRule, set[str]] = {}
    disturbing = []
    for line in lines:
        rule, match = next(
            (rule, match) for rule in (*rules, _UNRATED) if (match := re.match(rule.pattern, line))
        )
        port = match.groupdict().get("port")
        if rule.impact and (port is None or port in busy_ports):
            ports_by_rule.setdefault(rule, set()).update([port] if port else [])
            disturbing.append(line)
    if unused := old.enabled_ports - new.enabled_ports - lost_ports:
        ports_by_rule[_SHUTS_UNUSED] = unused
    effects = [(Impact.OUTAGE, loss.reason, loss.ports) for loss in find_losses(old, new)]
    for rule, ports in ports_by_rule.items():
        effects.append((rule.impact, f"{rule.reason} {lowest_of(ports)}".strip(), frozenset(ports)))
    effects.sort(key=lambda effect: -effect[0])
    port_sets = [ports for _, _, ports in effects]
    return ConfigChange(
        diff="\n".join(lines),
        impact=effects[0][0] if effects else Impact.HITLESS,
        reasons=tuple(dict.fromkeys(reason for _, reason, _ in effects)),
        ports=frozenset().union(*port_sets) if all(port_sets) else frozenset(),
        needs_both_ends=_needs_both_ends(lines, disturbing),
    )


def _needs_both_ends(lines: Sequence[str], disturbing: Sequence[str]) -> bool:
    """A value must be replaced: to add or remove a peer breaks no link that stays."""
    gone = {word for line in disturbing if line[0] == "-" for word in _AGREED.findall(line)}
    come = {word for line in lines if line[0] == "+" for word in _AGREED.findall(line)}
    return bool(gone & come) or any(map(_BGP_PASSWORD.search, disturbing))
