"""A valid NVUE setting is never a syntax error and never passes in silence. A misspelt one is."""

import pytest
import yaml

from fabricgen.network.parse import read_network
from fabricgen.platforms.cumulus import syntax
from fabricgen.verify.run import verify_build
from tests.grammars import nvue
from tests.grammars.judging import misspellings, skipped_checks, syntax_errors
from tests.verify.seeding import TENANTS, built, small

CONFIG = "configs/leaf01/startup.yaml"
SECTIONS = ("bridge", "evpn", "interface", "maintenance", "mlag", "nve", "qos", "router", "vrf")


def as_commands(build):
    return [statement.words for statement in syntax.read(build.read(CONFIG)).statements]


def with_settings(*more, own=None, release="5.15", **keys):
    build = built(small({"os": "cumulus", "release": release}, **keys))
    lines = [" ".join(words) for words in own or as_commands(build)] + list(more)
    return build.edited({CONFIG: "".join(f"nv set {line}\n" for line in lines)})


@pytest.mark.parametrize(
    "release",
    ["5.15", *(pytest.param(other, marks=pytest.mark.slow) for other in ("5.9", "5.14", "5.18"))],
)
def test_no_setting_of_the_schema_is_a_syntax_error(release):
    drawn = nvue.statements(release, *SECTIONS, "system", "service", "acl", "platform")
    assert len(drawn) > 2000
    # A rule of a list or a route-map is whole only with one action, and one thing to match.
    lines = [" ".join(words) for words in drawn if words[:2] != ("router", "policy")]
    for number, words in enumerate(w for w in drawn if w[:3] == ("router", "policy", "route-map")):
        rule = f"router policy route-map M{number} rule 10"
        lines.append(f"{rule} {' '.join(words[6:])}")
        if words[6] != "action":
            lines.append(f"{rule} action permit")
    era = "5.14" if release in ("5.9", "5.14") else "5.15"
    assert syntax_errors(with_settings(*lines, release=era)) == []


@pytest.mark.slow
def test_each_keyword_of_our_own_config_is_an_error_when_misspelt():
    clean = built(small({"os": "cumulus"}, tenants=TENANTS))
    own, seen, passed = as_commands(clean), set(), []
    for at, words in enumerate(own):
        for position, word in enumerate(words):
            is_name = words[position - 1] in ("description", "hostname", "profile", "vrf", "domain")
            if word in seen or is_name or not word.replace("-", "").isalpha() or not word.islower():
                continue
            seen.add(word)
            for wrong in misspellings(word):
                edited = [
                    *own[:at],
                    (*words[:position], wrong, *words[position + 1 :]),
                    *own[at + 1 :],
                ]
                issues = read_network(with_settings(own=edited, tenants=TENANTS)).issues
                if not any(issue.kind != "unmodelled" for issue in issues):
                    passed.append(" ".join(edited[at]))
    assert len(seen) > 50
    assert passed == []


@pytest.mark.parametrize(
    ("setting", "skipped"),
    [
        ("interface swp1s0 sflow state enabled", set()),
        ("router vrr state enabled", set()),
        ("interface swp40 acl EDGE inbound", set()),
        ("vrf other router ospf state enabled", set()),
        ("interface swp1s0 acl EDGE inbound", {"reachability"}),
        ("interface swp1s0 qos egress-shaper profile SLOW", {"control-class", "buffers"}),
        ("qos congestion-control roce-400g traffic-class 3 mode relative", {"ecn"}),
        ("router bgp graceful-shutdown enabled", {"ecmp-width", "load-balancing"}),
    ],
)
def test_only_the_checks_that_depend_on_a_setting_are_skipped(setting, skipped):
    verdict = verify_build(with_settings(setting))
    assert (verdict.ok, verdict.findings) == (True, ())
    assert skipped_checks(verdict) == skipped


def test_a_limit_on_prefixes_matters_only_if_the_fabric_could_reach_it():
    limit = "vrf default router bgp peer-group FABRIC address-family ipv4-unicast prefix-limits"
    assert verify_build(with_settings(f"{limit} inbound maximum 9000")).verified
    assert "reachability" in skipped_checks(
        verify_build(with_settings(f"{limit} inbound maximum 9"))
    )


def test_a_bond_hides_what_is_found_at_its_ports_and_nothing_else():
    own = [
        words
        for words in as_commands(built(small({"os": "cumulus"})))
        if words[:3] != ("interface", "swp1s0", "ipv4")
    ]
    bond = "interface bond1 bond member swp1s0"
    assert not verify_build(with_settings(own=own)).ok
    verdict = verify_build(with_settings(bond, own=own))
    assert (verdict.ok, verdict.verified) == (True, False)
    assert "bond member swp1s0" in str(verdict.unverified[0].notes)
    assert "startup.yaml:" in str(verdict.unverified[0].notes)
    elsewhere = [words for words in own if words[:3] != ("interface", "swp1s1", "ipv4")]
    (finding,) = verify_build(with_settings(bond, own=elsewhere)).findings
    assert finding.ports == ("swp1s1",)


@pytest.mark.parametrize("check", ["reachability", "syntax"])
def test_a_waiver_takes_the_setting_as_harmless(check):
    waivers = [{"check": check, "device": "leaf01", "reason": "the ACL only counts"}]
    acl = "interface swp1s0 acl EDGE inbound"
    verdict = verify_build(with_settings(acl, waivers=waivers))
    assert (verdict.verified, verdict.notes) == (True, ())


def test_a_banner_of_several_lines_is_harmless():
    build = built(small({"os": "cumulus"}))
    document = yaml.safe_load(build.read(CONFIG))
    document[0]["set"]["system"]["message"] = {"pre-login": "Lab switch.\nChanges are logged.\n"}
    assert verify_build(build.edited({CONFIG: yaml.safe_dump(document)})).verified
