"""A valid EOS statement is never a syntax error and never passes in silence. A misspelt one is."""

import pytest

from fabricgen.network.parse import read_network
from fabricgen.verify.run import verify_build
from tests.grammars import avd
from tests.grammars.judging import misspellings, skipped_checks, syntax_errors
from tests.verify.seeding import TENANTS, built, small

CONFIG = "configs/leaf01/eos.cfg"
EOS = small({"os": "eos"})
BGP = "router bgp 4200010000\n"


def with_lines(text, intent=EOS):
    build = built(intent)
    asn = build.topology.devices["leaf01"].asn
    text = text.replace(BGP, f"router bgp {asn}\n")
    return build.edited({CONFIG: build.read(CONFIG).removesuffix("end\n") + text + "\n"})


@pytest.mark.slow
def test_nothing_that_pyavd_renders_is_a_syntax_error():
    configs = avd.configs()
    assert len({line for text in configs.values() for line in text.splitlines()}) > 2000
    errors = [
        e for text in configs.values() for e in syntax_errors(built(EOS).edited({CONFIG: text}))
    ]
    assert errors == []


@pytest.mark.slow
def test_each_keyword_of_our_own_config_is_an_error_when_misspelt():
    clean = built(small({"os": "eos"}, tenants=TENANTS))
    lines, seen, passed = clean.read(CONFIG).splitlines(), set(), []
    for at, line in enumerate(lines):
        if line.lstrip().startswith(("!", "description")):
            continue
        for word in line.split():
            is_keyword = word.replace("-", "").isalpha() and word.islower()
            if word in seen or not is_keyword or word in ("red", "end", "any"):
                continue
            seen.add(word)
            for wrong in misspellings(word):
                edited = f" {line} ".replace(f" {word} ", f" {wrong} ", 1)[1:-1]
                text = "\n".join([*lines[:at], edited, *lines[at + 1 :]])
                issues = read_network(clean.edited({CONFIG: text})).issues
                if not any(issue.kind != "unmodelled" for issue in issues):
                    passed.append(edited)
    assert len(seen) > 50
    assert passed == []


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("mlag configuration\n   domain-id ONE\nlacp system-priority 1", set()),
        ("interface Ethernet40/1\n   channel-group 1 mode active", set()),
        (f"{BGP}   vrf OTHER\n      redistribute ospf", set()),
        ("interface Ethernet1/1\n   ip access-group EDGE in", {"reachability"}),
        ("interface Ethernet40/1,1/1\n   ip access-group EDGE in", {"reachability"}),
        ("qos profile ROCE-400G\n   shape rate 50 percent", {"control-class", "buffers"}),
        ("route-map TO-FABRIC permit 10\n   set origin igp", {"ecmp-width", "load-balancing"}),
    ],
)
def test_only_the_checks_that_depend_on_a_statement_are_skipped(text, skipped):
    verdict = verify_build(with_lines(text))
    assert (verdict.ok, verdict.findings) == (True, ())
    assert skipped_checks(verdict) == skipped


@pytest.mark.parametrize(
    "text",
    [
        "router ospf 1\n   network 0.0.0.0/0 area 0\n   max-lsa 12000",
        "interface Ethernet1/1.100\n   encapsulation dot1q vlan 100",
        "interface Ethernet1/1\n   channel-group 1 mode active",
        "tunnel-ribs of-a-later-release",
    ],
)
def test_what_may_change_the_routes_skips_their_checks(text):
    verdict = verify_build(with_lines(text))
    assert verdict.ok
    assert {"reachability", "bgp-sessions"} <= skipped_checks(verdict)


def test_an_acl_on_a_vlan_interface_reaches_the_ports_of_that_vlan():
    port = built(EOS).topology.devices["leaf01"].ports["Ethernet1/1"]
    switched = (
        "interface Ethernet1/1\n   no ip address\n   switchport\n   switchport access vlan 7\n"
        f"interface Vlan7\n   mtu 9000\n   ip address {port.address}\n   ip access-group EDGE in"
    )
    assert "reachability" in skipped_checks(verify_build(with_lines(switched)))


def test_a_vrf_uses_the_peer_groups_of_the_whole_switch():
    text = (
        f"vrf instance STORE\n{BGP}   neighbor EDGE peer group\n   neighbor EDGE remote-as 65299\n"
        "   vrf STORE\n      neighbor 198.51.100.0 peer group EDGE"
    )
    build = with_lines(text)
    assert verify_build(build).verified
    (neighbor,) = read_network(build).routers["leaf01"].bgp["STORE"].neighbors
    assert neighbor.remote_as == 65299
