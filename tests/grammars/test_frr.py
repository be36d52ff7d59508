"""A valid FRR statement is never a syntax error and never passes in silence. A misspelt one is."""

import re

import pytest

from fabricgen.ip import Prefix
from fabricgen.network.location import Location, Locations
from fabricgen.network.model import Interface, Router
from fabricgen.network.parse import read_network
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.platforms.frr.routing.config import FrrConfig
from fabricgen.platforms.frr.routing.interfaces import FrrInterfaces
from fabricgen.verify.run import verify_build
from tests.grammars import vtysh
from tests.grammars.judging import misspellings, skipped_checks
from tests.support import needs_programs
from tests.verify.seeding import TENANTS, built, ip, port, small

CONFIG = "configs/leaf01/frr.conf"
BGP = "router bgp 65000"
IN_USE = f"""\
{BGP}
 neighbor NAME peer-group
 neighbor 10.9.0.1 remote-as 65009
 neighbor 10.9.0.1 peer-group NAME
 neighbor NAME route-map USED out
 neighbor NAME prefix-list ALL in
ip prefix-list ALL permit any
route-map USED permit 10
exit
"""
MODES = {
    "top": [],
    "vrf": ["vrf red"],
    "interface": ["interface eth9"],
    "route-map": ["route-map USED permit 10"],
    "bgp": [BGP],
    "ipv4": [BGP, "address-family ipv4 unicast"],
    "ipv6": [BGP, "address-family ipv6 unicast"],
    "vpn": [BGP, "address-family ipv4 vpn"],
    "evpn": [BGP, "address-family l2vpn evpn"],
    "vni": [BGP, "address-family l2vpn evpn", "vni 10"],
    "bfd": ["bfd", "peer 10.9.0.1"],
    "ospf": ["router ospf"],
    "isis": ["router isis CORE"],
    "vty": ["line vty"],
}
ROUTES = {
    "identities",
    "bgp-sessions",
    "loops",
    "reachability",
    "ecmp-width",
    "leaf-transit",
    "pfc-deadlock",
    "single-failure",
}
PATHS = {"ecmp-width", "load-balancing"}


def read(headings, statement, indent=" "):
    """The model and the issues of a small config that ends in this statement."""
    lines = [indent * depth + line for depth, line in enumerate([*headings, statement])]
    files = DeviceFiles("leaf01", "configs/leaf01", built(small()), [])
    router = Router("leaf01", "frr", Locations(Location(CONFIG)))
    router.interfaces["eth9"] = Interface("eth9", addresses=(Prefix.parse("10.9.0.0/31"),))
    config = FrrConfig(files, router, FrrInterfaces(files, router, kernel_forwards=True))
    config.read(IN_USE + "\n".join(lines))
    return (router.bgp, router.static_routes, router.interfaces, router.forwards), files.issues


@pytest.mark.slow
@needs_programs("vtysh")
@pytest.mark.parametrize("mode", MODES)
def test_nothing_that_vtysh_lists_and_accepts_is_a_syntax_error(mode):
    statements = vtysh.statements(MODES[mode])
    assert len(statements) > (100 if mode in ("top", "bgp", "ipv4", "route-map") else 3)
    refused = [
        statement
        for statement in statements
        for indent in (" ", "")
        if any(issue.kind == "syntax" for issue in read(MODES[mode], statement, indent)[1])
    ]
    assert refused == []


# What may pass without a word: timers, displays, IPv6, iBGP, and what restates a default.
SILENT = {
    "ipv4": r"bgp dampening|maximum-paths (ibgp|256)|distance bgp|(label|nexthop|sid) vpn"
    r"|neighbor \S+ (activate|send-community|soft-reconfiguration|next-hop-self|maximum-prefix"
    r"|disable-addpath-rx|attribute-unchanged next-hop$)",
    "route-map": r"description|on-match|continue|match ipv6 address prefix-list|set (tag|src|ipv6"
    r"|large-comm\S+|label-index|atomic-aggregate|aggregator|forwarding-address|metric-type"
    r"|originator-id|ip next-hop (peer-address|unchanged))",
}


@pytest.mark.slow
@needs_programs("vtysh")
@pytest.mark.parametrize("mode", SILENT)
def test_a_statement_on_routes_changes_the_model_or_skips_checks(mode):
    unchanged, _ = read(MODES[mode], "!")
    silent = [
        statement
        for statement in vtysh.statements(MODES[mode])
        if not (statement.startswith("no ") or "2001:" in statement)
        if read(MODES[mode], statement) == (unchanged, [])
    ]
    assert [statement for statement in silent if not re.match(SILENT[mode], statement)] == []


@pytest.mark.slow
def test_each_keyword_of_our_own_config_is_an_error_when_misspelt():
    clean = built(small(tenants=TENANTS))
    lines, seen, passed = clean.read(CONFIG).splitlines(), set(), []
    for at, line in enumerate(lines):
        is_unread = line.lstrip().startswith(("!", "log", "service", "no fpm")) or "descr" in line
        for word in [] if is_unread else line.split():
            if word in seen or not re.fullmatch(r"[a-z][a-z24-]+", word):
                continue
            seen.add(word)
            for wrong in misspellings(word):
                edited = f" {line} ".replace(f" {word} ", f" {wrong} ", 1)[1:-1]
                text = "\n".join([*lines[:at], edited, *lines[at + 1 :]])
                issues = read_network(clean.edited({CONFIG: text})).issues
                if not any(issue.kind != "unmodelled" for issue in issues):
                    passed.append(edited)
    assert len(seen) > 40
    assert passed == []


def with_lines(text):
    build = built(small())
    text = text.replace(BGP, f"router bgp {build.topology.devices['leaf01'].asn}")
    text = text.replace("SPINE", ip(port(build, "spine01", "leaf01")))
    text = text.replace("SERVER", ip(port(build, "gpu001", "leaf01")))
    return build.edited({CONFIG: build.read(CONFIG) + text + "\n"})


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("router pim\n rp 10.0.0.1\nmpls ldp\n router-id 10.0.0.1", set()),
        ("interface Ethernet0\n ip ospf area 0\n bandwidth 400000", set()),
        ("route-map UNUSED permit 10\n match tag 7\n set weight 9", set()),
        (f"{BGP} vrf OTHER\n address-family ipv4 unicast\n  redistribute ospf", set()),
        (f"{BGP}\n address-family ipv4 unicast\n  distance bgp 20 200 200", set()),
        (f"{BGP}\n neighbor FABRIC maximum-prefix 100000", set()),
        ("ip route 0.0.0.0/0 192.0.2.1 eth0\nip route 192.0.2.0 255.255.255.0 Null0 tag 7", set()),
        ("route-map TO-FABRIC permit 10\n set origin igp", PATHS),
        (f"{BGP}\n neighbor SPINE weight 10", PATHS),
        ("interface Ethernet0\n pbr-policy STEER", {"reachability"}),
        ("router ospf\n network 0.0.0.0/0 area 0", ROUTES),
        ("router isis CORE\n net 49.0001.0000.0000.0001.00", ROUTES),
        (f"{BGP}\n neighbor FABRIC local-as 65001", ROUTES),
        (f"{BGP}\n neighbor FABRIC maximum-prefix 2", ROUTES),
        (f"{BGP}\n neighbor SERVER remote-as 65500", ROUTES),
        ("ip route 100.64.0.0/10 SPINE 250", ROUTES),
        ("route-map FROM-FABRIC permit 10\n match tag 7", ROUTES),
    ],
)
def test_only_the_checks_that_depend_on_a_statement_are_skipped(text, skipped):
    verdict = verify_build(with_lines(text))
    assert (verdict.ok, verdict.findings) == (True, ())
    assert skipped_checks(verdict) == skipped


def test_shortened_keywords_read_as_the_whole_ones():
    whole = "interface eth9\n ip address 10.7.0.0/31\nrouter bgp 65000\n neighbor 10.7.0.1 "
    whole += "remote-as 7\n address-family ipv4 unicast\n  redistribute connected"
    short = "int eth9\n ip addr 10.7.0.0/31\nrouter bgp 65000\n nei 10.7.0.1 "
    short += "remote 7\n addr ipv4 uni\n  redist connected"
    assert read([], short) == read([], whole)


def test_unindented_lines_of_another_family_do_not_count_for_ipv4():
    (bgp, *_), _ = read([BGP, "address-family ipv4 multicast"], "network 10.7.0.0/16", indent="")
    assert bgp["default"].networks == []


def test_a_command_of_a_later_release_skips_every_check_of_the_switch():
    verdict = verify_build(with_lines("exit\ntable of-a-later-release"))
    assert verdict.ok
    assert skipped_checks(verdict) > ROUTES | {"lossless-chain"}


@pytest.mark.parametrize(("version", "requires_policy"), [("7.2-sonic", False), ("7.5.1", True)])
def test_a_file_keeps_the_defaults_of_its_release(version, requires_policy):
    text = f"frr version {version}\nrouter bgp 1 vrf red\n neighbor 10.0.0.1 remote-as 2"
    (bgp, *_), _ = read([], text)
    assert bool(bgp["red"].neighbors[0].families["ipv4"].inbound) == requires_policy
    assert bgp["red"].networks_need_route == requires_policy
