"""Collects a config's named lists and route-maps, then resolves the names into policies."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from typing import Literal

from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.network.parsing.values import RefusedValueError, bounded
from fabricgen.network.policy import Clause, PatternRule, PrefixRule, RouteMap

ListKind = Literal["prefix-list", "as-path list", "community list"]
_WORD_EDGE = r"(?:^|$|[ ,{}()])"
_MAX_ASN = 2**32 - 1


def parse_asn(text: str) -> int:
    """Plain or dotted."""
    high, dot, low = text.partition(".")
    asn = bounded(high) << 16 | bounded(low, 0, 0xFFFF) if dot else bounded(high)
    if not 1 <= asn <= _MAX_ASN:
        raise ValueError(f"{text} is not an AS number")
    return asn


def prefix_rule(permit: bool, prefix: Prefix, ge: int | None, le: int | None) -> PrefixRule:
    """Make a prefix-list entry. Raises ValueError if `ge` and `le` do not suit the prefix."""
    shortest = prefix.length if ge is None else ge
    longest = (prefix.length if ge is None else 32) if le is None else le
    if not prefix.length <= shortest <= longest <= 32:
        raise ValueError("the lengths must satisfy length <= ge <= le <= 32")
    return PrefixRule(permit, prefix.network, shortest, longest)


def regex_rule(permit: bool, pattern: str) -> PatternRule:
    """Routers write `_` for the edge of a number."""
    translated = pattern.replace("_", _WORD_EDGE)
    try:
        re.compile(translated)
    except re.error as error:
        raise ValueError(str(error)) from error
    return PatternRule(permit, translated)


def community_rule(permit: bool, communities: list[str]) -> PatternRule:
    """Matches a route that carries all the communities."""
    each = (rf"(?=(.* )?{re.escape(community)}( |$))" for community in communities)
    return PatternRule(permit, "^" + "".join(each))


def router_regex(rule: PatternRule) -> str:
    """Undoes `regex_rule`."""
    return rule.pattern.replace(_WORD_EDGE, "_")


def listed_communities(rule: PatternRule) -> list[str]:
    """Undoes `community_rule`; empty for any other rule."""
    escaped = re.findall(r"\(\?=\(\.\* \)\?(.+?)\( \|\$\)\)", rule.pattern)
    return [community.replace("\\", "") for community in escaped]


@dataclass(slots=True)
class ClauseDraft:
    """A route-map entry, with the names of the lists that it matches still to be looked up."""

    clause: Clause
    location: Location
    matches: dict[ListKind, tuple[str, Location]] = field(default_factory=dict)
    continues_at: int = 0
    """The lowest sequence number that a route which continues goes on to."""


class PolicyBuilder:
    """The named lists and route-maps of one config, which may be used before they are defined."""

    def __init__(self, files: DeviceFiles) -> None:
        self._files = files
        self._prefix_rules: dict[str, dict[int, PrefixRule]] = {}
        self._pattern_rules: dict[tuple[ListKind, str], dict[int, PatternRule]] = {}
        self._drafts: dict[str, dict[int, ClauseDraft]] = {}
        self._resolved: dict[str, RouteMap] = {}

    def add_prefix_rule(self, name: str, sequence: int | None, rule: PrefixRule) -> None:
        """Add an entry to a prefix-list. Without a sequence number, it goes last."""
        rules = self._prefix_rules.setdefault(name, {})
        rules[sequence or max(rules, default=0) + 5] = rule

    def add_pattern_rule(
        self, kind: ListKind, name: str, sequence: int | None, rule: PatternRule
    ) -> None:
        """Add an entry to an AS-path or community list. Without a sequence number, it goes last."""
        rules = self._pattern_rules.setdefault((kind, name), {})
        rules[sequence or max(rules, default=0) + 5] = rule

    def draft(self, name: str, sequence: int, permit: bool, location: Location) -> ClauseDraft:
        """Naming a clause again reopens it, unless its action changes."""
        drafts = self._drafts.setdefault(name, {})
        if sequence not in drafts or drafts[sequence].clause.permit != permit:
            drafts[sequence] = ClauseDraft(Clause(permit), location)
        return drafts[sequence]

    def drafts_of(self, name: str) -> list[ClauseDraft]:
        """Return a route-map's entries in order. An undefined map has none."""
        return [draft for _, draft in sorted(self._drafts.get(name, {}).items())]

    def route_map(
        self, name: str, used_at: Location, *, undefined_permits: bool = False
    ) -> RouteMap:
        """Return a route-map with its lists looked up, and report whatever is not defined.

        An undefined map denies every route, or permits every route if `undefined_permits`.
        """
        if name not in self._resolved:
            drafts, numbers = self.drafts_of(name), sorted(self._drafts.get(name, {}))
            clauses = tuple(
                replace(
                    self._clause(draft),
                    skips=max(0, bisect_left(numbers, draft.continues_at) - following),
                )
                for following, draft in enumerate(drafts, 1)
            )
            if not drafts:
                effect = "every route passes" if undefined_permits else "every route is denied"
                self._files.undefined(used_at, f"route-map {name}", effect)
                clauses = (Clause(True),) if undefined_permits else ()
            location = drafts[0].location if drafts else used_at
            self._resolved[name] = RouteMap(clauses, f"route-map {name}", location)
        return self._resolved[name]

    def list_filter(self, kind: ListKind, name: str, used_at: Location) -> RouteMap:
        """A list that is bound straight to a neighbour, as a route-map."""
        draft = ClauseDraft(Clause(True), used_at, {kind: (name, used_at)})
        return RouteMap((self._clause(draft),), f"{kind} {name}", used_at)

    def _clause(self, draft: ClauseDraft) -> Clause:
        clause = draft.clause
        for kind, (name, location) in draft.matches.items():
            prefix_rules = self._prefix_rules.get(name, {}) if kind == "prefix-list" else {}
            pattern_rules = self._pattern_rules.get((kind, name), {})
            if not prefix_rules and not pattern_rules:
                self._files.undefined(location, f"{kind} {name}", "it matches no route")
            patterns = tuple(rule for _, rule in sorted(pattern_rules.items()))
            if kind == "prefix-list":
                prefixes = tuple(rule for _, rule in sorted(prefix_rules.items()))
                clause = replace(clause, prefixes=prefixes)
            elif kind == "as-path list":
                clause = replace(clause, as_paths=patterns)
            else:
                clause = replace(clause, communities=patterns)
        return clause


def six_byte_pair(text: str) -> str:
    """Return a route distinguisher or target. Raises ValueError unless it fits in six bytes.

    After an IPv4 address or an AS number above 65535, only two are left (RFC 4364, section 4.2).
    """
    owner, _, number = text.partition(":")
    if owner.count(".") == 3:
        parse_ip(owner)
        is_wide = True
    else:
        is_wide = owner not in ("*", "0") and parse_asn(owner.removesuffix("L")) > 0xFFFF
    if bounded(number) > (0xFFFF if is_wide else _MAX_ASN):
        raise RefusedValueError("its two parts do not fit in six bytes")
    return text
