"""Each platform has one reader of its text, so every command takes a config the same way."""

import re
import shlex

import pytest

from fabricgen import registry
from fabricgen.deploy.changes.targets import dialect_of, find_targets
from fabricgen.formats.blocks import UnreadableConfigError, settings
from fabricgen.network.parse import read_network
from fabricgen.platforms.cumulus import syntax as nvue
from fabricgen.platforms.eos import syntax as eos
from fabricgen.platforms.frr import syntax as frr
from fabricgen.verify.batfish.native import native_files
from fabricgen.verify.run import verify_build
from tests.platforms.variants import OPTIONS, build_with
from tests.verify.seeding import built, config_findings, small

EOS_CFG = "configs/leaf01/eos.cfg"


def paths(statements):
    return [" ".join(statement.path) for statement in statements]


def flat(text):
    return re.sub(r"(?m)^ +", "", text)


def abbreviated(text):
    for pattern, short in {
        "^interface Ethernet": "int Et",
        "^interface Loopback": "inter lo ",
        "^interface Management": "int Ma",
        "^   description": "   desc",
        "^   no shutdown": "   no shut",
        "^   no switchport": "   no sw",
        "^   ip address": "   ip addr",
        "^   neighbor interface Ethernet": "   nei interface Et",
        "^   neighbor": "   neigh",
    }.items():
        text = re.sub(pattern, short, text, flags=re.M)
    return text


EOS_STYLES = {
    "one short heading": lambda text: text.replace("interface Ethernet1/1\n", "int Et1/1\n"),
    "abbreviated": abbreviated,
    "without indentation": flat,
    "as typed": lambda text: flat(abbreviated(text)).replace("!\n", ""),
}


def sent_to_batfish(build):
    files = native_files(build, read_network(build).routers["leaf01"]) or {}
    lines = (line for file in files.values() for line in file.text.splitlines())
    return [line for line in lines if line.strip(" !")]


@pytest.mark.parametrize("style", EOS_STYLES)
@pytest.mark.parametrize("option", OPTIONS)
def test_eos_in_another_style_is_the_same_config_to_verify_diff_and_batfish(option, style):
    build = build_with(option, os="eos")
    text = build.read(EOS_CFG)
    restyled = EOS_STYLES[style](text)
    assert restyled != text
    edited = build.edited({EOS_CFG: restyled})
    assert config_findings(verify_build(edited)) == ()
    assert dialect_of("eos").compare({"eos.cfg": text}, {"eos.cfg": restyled}).diff == ""
    assert sent_to_batfish(edited) == sent_to_batfish(build)


def test_an_eos_range_stands_for_each_port_that_the_switch_has():
    ports = "".join(f"interface Ethernet{name}\n   mtu 9000\n" for name in ("1/1", "1/5", "2/1"))
    change = dialect_of("eos").compare(
        {"eos.cfg": ports},
        {"eos.cfg": "int Et1/1-8\n   mtu 9000\nint Et2/1\n   mtu 9000\ninterface Et1/5\n"},
    )
    assert change.diff == ""


def test_the_unnumbered_neighbours_that_eos_folds_into_one_line_are_unfolded():
    line = "router bgp 1\n   neighbor interface {} peer-group F remote-as 2\n"
    apart = line.format("Ethernet1/1") + line.format("Ethernet2/1")
    assert eos.as_tree(eos.read(line.format("Et1/1,2/1"))) == eos.as_tree(eos.read(apart))


def test_batfish_gets_a_range_once_for_each_port_and_its_lines_lead_back():
    build = built(small({"os": "eos"}))
    text = build.read(EOS_CFG).replace("\nend\n", "\nint Et1/1,2/1\n   shut\nend\n")
    build = build.edited({EOS_CFG: text})
    (file,) = native_files(build, read_network(build).routers["leaf01"]).values()
    lines = file.text.splitlines()
    last = len(lines) - lines[::-1].index("   shutdown")
    assert lines[last - 5 : last] == [
        *("interface Ethernet1/1", "   shutdown", "!"),
        *("interface Ethernet2/1", "   shutdown"),
    ]
    assert text.splitlines()[file.original_line(last) - 1] == "   shut"


@pytest.mark.parametrize(
    "line",
    [
        "ptp mode boundary",
        "logging event link-status global",
        "a-command-of-a-later-release on",
        "switch forwarding-mode cut-through",
        "snmp-server location Row  7",
        "banner motd\ninterface Ethernet9\n  keep  out\nEOF",
    ],
)
def test_a_push_keeps_the_eos_line_that_follows_an_empty_interface_as_it_is(line):
    running = f"interface Ethernet1\n   mtu 9000\ninterface Ethernet2\n{line}\nend\n"
    pushed = dialect_of("eos").complete({"eos.cfg": running}, {"eos.cfg": "hostname a\n"})
    assert pushed["eos.cfg"] == f"{line}\nhostname a\nend\n"


def test_an_indented_eos_line_stays_in_its_block_whatever_it_is():
    text = "interface Ethernet1\n   tx-queue 3\n      no priority\n   ip nat enable\n   sw\n"
    assert paths(eos.read(text))[-2:] == [
        "interface Ethernet1 ip nat enable",
        "interface Ethernet1 switchport",
    ]


def test_exit_leaves_one_eos_mode():
    text = "router bgp 1\n   address-family ipv4\n      network 10.0.0.0/8\n   exit\n   shutdown\n"
    assert paths(eos.read(text))[-1] == "router bgp 1 shutdown"


def test_eos_ranges_that_stand_for_millions_of_settings_are_refused():
    text = "interface Vlan1-4094\n" + "".join(f"   mtu {n}\n" for n in range(300))
    with pytest.raises(UnreadableConfigError, match="more than 1,000,000 settings"):
        eos.as_tree(eos.read(text))


@pytest.mark.parametrize("option", OPTIONS)
def test_frr_ignores_indentation(option):
    text = build_with(option, os="sonic").read("configs/leaf02/frr.conf")
    assert frr.read_tree(flat(text)) == frr.read_tree(text)


def test_an_frr_route_belongs_to_the_vrf_until_that_is_left():
    route = "ip route 10.0.0.0/8 blackhole"
    text = f"vrf red\n vni 7\n{route}\nexit-vrf\n{route}\n"
    assert paths(frr.read(text))[-2:] == [f"vrf red {route}", route]


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("swp1-2s0-1", "swp1s0 swp1s1 swp2s0 swp2s1"),
        ("swp1-2,7,swp9s0-1", "swp1 swp2 swp7 swp9s0 swp9s1"),
        ("lo,vlan10-11", "lo vlan10 vlan11"),
        ("swp1.10-11", "swp1.10 swp1.11"),
        ("to-spine", "to-spine"),
    ],
)
def test_an_nvue_range_is_the_same_ports_to_verify_and_diff(key, names):
    text = f"- set:\n    interface:\n      {key}: {{link: {{mtu: 9000}}}}\n"
    (statement,) = nvue.read(text).statements
    assert statement.words[1].split(",") == names.split()
    assert list(nvue.read_tree(text)["interface"]) == names.split()


@pytest.mark.parametrize("release", ["5.14", "5.15"])
@pytest.mark.parametrize("option", OPTIONS)
def test_nv_set_lines_give_the_tree_of_the_yaml(option, release):
    build = build_with(option, type="spectrum-x", release=release)
    text = build.read("configs/leaf02/startup.yaml")
    lines = (shlex.join(statement.words) for statement in nvue.read(text).statements)
    commands = "".join(f"nv set {line}\n" for line in lines)
    assert nvue.read_tree(commands) == nvue.read_tree(text)


@pytest.mark.parametrize("os", ["sonic", "eos", "cumulus", "dnos"])
def test_a_tree_that_is_written_back_has_the_same_settings(os):
    build = built(small({"type": "drivenets", "spines": None} if os == "dnos" else {"os": os}))
    syntax = registry.load(os, "syntax")
    target = next(t for t in find_targets(build.topology, ()).values() if t.os == os)
    for file, text in target.built_files(build).items():
        tree = syntax.read_tree(file, text)
        written = syntax.write_tree(file, tree)
        assert len(list(settings(tree))) > 10
        assert syntax.read_tree(file, written) == tree
        assert set(paths(syntax.read(file, written))) == set(paths(syntax.read(file, text)))


def test_an_inner_eos_block_needs_no_indentation_of_its_own():
    text = "router bgp 1\n   vrf red\n   rd 1:1\n   vrf blue\n   rd 1:2\n"
    assert paths(eos.read(text))[2::2] == [
        "router bgp 1 vrf red rd 1:1",
        "router bgp 1 vrf blue rd 1:2",
    ]
