"""eos.cfg against Arista's pyavd, and the forms in which people write an EOS config."""

import re

import pytest

from fabricgen.platforms.eos.interfaces import interface_names
from fabricgen.verify.run import verify_build
from tests.platforms.variants import OPTIONS, build_with, one_of_each_role
from tests.verify.faults.eos import CONFIG, EOS, UNNUMBERED
from tests.verify.seeding import built, config_findings, replace, small, together

SPINE = "configs/spine01/eos.cfg"


def statements(text):
    """Each line with the lines that it stands under."""
    around, found = [], set()
    for line in text.splitlines():
        if line.strip() and not line.lstrip().startswith("!"):
            around[(len(line) - len(line.lstrip())) // 3 :] = [line.strip()]
            found.add(tuple(around))
    return found


@pytest.mark.parametrize("option", OPTIONS)
def test_pyavd_renders_the_same_lines_and_they_verify(option):
    pytest.importorskip("pyavd")
    from tests.platforms.avd import avd_config

    build = build_with(option, os="eos", load_balancing="flowlet")
    theirs = {
        f"configs/{switch.name}/eos.cfg": avd_config(build.topology, switch)
        for switch in one_of_each_role(build)
    }
    for path, text in theirs.items():
        # pyavd leaves this default out. A push needs it, to take the port out of an old VRF.
        ours = statements(build.read(path)) - {("interface Management1", "no vrf")}
        assert ours == statements(text)
    assert config_findings(verify_build(build.edited(theirs))) == ()


PORTS = [f"Ethernet{cage}/{lane}" for cage in (1, 2, 3) for lane in (1, 5)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Et1/5", ["Ethernet1/5"]),
        ("ethernet1/1-8", PORTS[:2]),
        ("Eth1/5-3/1", PORTS[1:5]),
        ("Et1/1,5,3/1", [*PORTS[:2], PORTS[4]]),
        ("Et1/1,Lo0", ["Ethernet1/1", "Loopback0"]),
    ],
)
def test_interface_ranges(text, names):
    assert interface_names(text, PORTS) == names


def before_end(text, path=CONFIG):
    return replace(path, "^end$", f"{text}\nend")


def listening(build):
    text = re.sub(r"   neighbor \d.*\n", "", build.read(SPINE))
    listen = "   bgp listen range 10.128.0.0/16 peer-group FABRIC peer-filter LEAVES\n"
    text = text.replace("   redistribute", listen + "   redistribute")
    leaves = "peer-filter LEAVES\n   10 match as-range 4200000000-4200000999 result accept\n"
    return {SPINE: text.replace("router bgp", leaves + "router bgp")}


def profile_on_each_port(build):
    text = build.read(CONFIG)
    profile = re.search(r"^qos profile \S+\n((?:   .*\n)+)", text, re.M)
    return {CONFIG: re.sub("   service-profile .*\n", profile[1], text.replace(profile[0], ""))}


RUNNING_CONFIG = """\
! Command: show running-config
no aaa root
username admin privilege 15 role network-admin secret sha512 $6$made-up
daemon TerminAttr
   exec /usr/bin/TerminAttr -smashexcludes=ale
   no shutdown
banner login
interface Ethernet1/1
shutdown
EOF
vlan 10
   name storage
spanning-tree mode none
transceiver qsfp default-mode 4x10G
management ssh
   vrf default
      no shutdown
ip access-list UNUSED
   10 deny ip any any"""
HARMLESS = {
    "the rest of a running config": before_end(RUNNING_CONFIG),
    "no indentation": replace(CONFIG, "^ +", "", 0),
    "no indentation, with exits": together(
        replace(CONFIG, "^   (service-profile .*)", r"\1\nexit", 0), replace(CONFIG, "^ +", "", 0)
    ),
    "wide spacing": replace(CONFIG, " ", "  ", 0),
    "abbreviations": together(
        replace(CONFIG, "^interface Ethernet", "int et ", 0),
        replace(CONFIG, "shutdown", "shut", 0),
        replace(CONFIG, "^   ip address", "   ip addr", 0),
    ),
    "an interface range": together(
        replace(CONFIG, "   (mtu|service-profile) .*\n", "", 0),
        before_end("interface Et1/1-8/5\n   mtu 9000\n   service-profile ROCE-400G"),
    ),
    "interface defaults": together(
        replace(CONFIG, "   (mtu .*|no switchport)\n", "", 0),
        before_end("switchport default mode routed\ninterface defaults\n   mtu 9000"),
    ),
    "QoS on each port": profile_on_each_port,
    "renamed profiles": together(
        replace(CONFIG, "ROCE-400G", "GPU", 0), replace(CONFIG, "FABRIC", "UP", 0)
    ),
    "the stock DSCP map": replace(CONFIG, "^qos map dscp .*\n", "", 0),
    "tx-queue": replace(CONFIG, "uc-tx-queue", "tx-queue", 0),
    "thresholds in segments": replace(
        CONFIG, r"\d+ bytes (maximum-threshold) \d+ bytes", r"2000 segments \1 10000 segments"
    ),
    "the older peer-group": replace(CONFIG, "peer group", "peer-group", 0),
    "a prefix list on one line": replace(
        CONFIG, r"(ip prefix-list OWN)\n  (.*)\n  (.*)", r"\1\2\n\1\3"
    ),
    "a spine that listens": listening,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_edit_gives_no_finding(name):
    clean = built(EOS)
    findings = verify_build(clean.edited(HARMLESS[name](clean))).findings
    has_accounts = name == "the rest of a running config"
    assert [f.check for f in findings] == (["literal-secrets"] if has_accounts else [])


def test_unnumbered_neighbours_in_a_range():
    clean = built(UNNUMBERED)
    edit = replace(
        CONFIG, r"(   neighbor interface \S+ (.*)\n){4}", r"   neighbor interface Et5/1-6/5 \2\n"
    )
    assert verify_build(clean.edited(edit(clean))).findings == ()


def test_an_encrypted_password_is_taken_to_match_but_a_missing_one_is_not():
    clean = built(small({"os": "eos"}, routing={"password_secret": "BGP_PASSWORD"}))
    encrypted = replace(CONFIG, "password 0 .*", "password 7 bWFkZS11cA==")
    findings = verify_build(clean.edited(encrypted(clean))).findings
    assert [(f.check, f.severity) for f in findings] == [("literal-secrets", "warning")]
    assert not verify_build(clean.edited(replace(CONFIG, ".* password .*\n", "")(clean))).ok


def test_a_line_that_is_not_understood_is_named_without_its_secret():
    clean = built(EOS)
    edit = before_end("ruoter ospf 1 password hunter2")
    finding = verify_build(clean.edited(edit(clean))).findings[0]
    assert (finding.check, finding.line) == ("syntax", clean.read(CONFIG).count("\n"))
    assert "ruoter ospf" in finding.message
    valid = verify_build(clean.edited(before_end("router ospf 1 password hunter2")(clean)))
    assert "router ospf" in str(valid.unverified)
    assert "hunter2" not in str(valid)
    assert "hunter2" not in finding.message
