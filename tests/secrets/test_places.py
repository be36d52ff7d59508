"""Every place that holds a secret is found, in each form; ordinary settings stay readable."""

import json
import random
import re

import pytest
import yaml

from fabricgen import redact
from fabricgen.adopt.secrets import Scrubber
from fabricgen.formats.blocks import settings
from fabricgen.platforms.dnos.syntax import read_tree as indented_tree
from fabricgen.render.build import build_in_memory
from tests.secrets import places
from tests.secrets.places import MARKER, marked, nested
from tests.strategies import topology_of
from tests.support import ROOT


def assert_hidden(file, text, flattened):
    """In the file, in an import of it, and in the lines of a diff. Returns the first two."""
    assert MARKER.search(text)
    results = [redact.hide_config(file, text), Scrubber().scrub(file, text)]
    diff = redact.hide_settings("".join(f"+ {line}\n" for line in flattened))
    for result in (*results, diff):
        assert [line for line in result.splitlines() if MARKER.search(line)] == []
    assert [result.count("\n") for result in results] == [text.count("\n")] * 2
    return results


def assert_lines_hidden(file, text):
    text = marked(text)
    assert_hidden(file, text, settings(indented_tree(text)))
    for sign in "-+":  # As a device writes its own diff
        diff = redact.hide_settings("".join(f"{sign}{line}\n" for line in text.splitlines()))
        assert [line for line in diff.splitlines() if MARKER.search(line)] == []


def test_the_places_that_pyavd_renders():
    blocks, sections = places.eos_by_pyavd()
    assert sections >= {"snmp_server", "router_bgp", "mac_security", "ntp", "vlan_interfaces"}
    assert len(blocks) > 60
    for block in blocks:
        assert_lines_hidden("eos.cfg", block)
        assert redact.find_secrets("eos.cfg", marked(block)), block


def test_the_places_of_frr_s_commands():
    commands = places.frr_by_vtysh()
    assert len(commands) > 10
    for command in commands:
        assert_lines_hidden("frr.conf", command)
        assert redact.find_secrets("frr.conf", marked(command)), command


def test_the_keys_of_opensm(tmp_path):
    keys = places.opensm_by_program(tmp_path)
    assert len(keys) >= 4
    assert redact.find_secrets("opensm.conf", (tmp_path / "all.conf").read_text()) == []
    assert_lines_hidden("opensm.conf", "".join(f"{key} @\n" for key in keys))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("eos.cfg", places.EOS),
        ("frr.conf", places.FRR),
        ("dnos.cfg", places.DNOS),
        ("nccl.conf", places.NCCL),
    ],
    ids=lambda value: value[:9],
)
def test_other_places_in_lines(file, text):
    assert_lines_hidden(file, text)


@pytest.mark.parametrize("indent", [None, 2])
def test_the_places_of_sonic_s_models(indent):
    paths = places.sonic_by_yang()
    assert {path[0] for path in paths} >= {"SNMP_COMMUNITY", "NTP_KEY", "MACSEC_PROFILE", "LDAP"}
    tree = nested([*paths, *paths, *places.SONIC])
    for result in assert_hidden("config_db.json", json.dumps(tree, indent=indent), settings(tree)):
        assert len(list(settings(json.loads(result)))) == len(list(settings(tree)))


@pytest.mark.parametrize("style", [{}, {"default_flow_style": True}, {"default_style": '"'}])
def test_the_places_of_nvue_s_schema(style):
    paths = places.nvue_by_schema()
    assert len(paths) > 30
    tree = nested([*paths, *places.NVUE])
    text = yaml.safe_dump([{"set": tree}], **style)
    for result in assert_hidden("startup.yaml", text, settings(tree)):
        kept = yaml.safe_load(result)[0]["set"]
        assert len(list(settings(kept))) == len(list(settings(tree)))


def test_nvue_as_commands():
    lines = [f"nv set {line}" for line in settings(nested(places.nvue_by_schema()))]
    lines.append(marked("nv set system aaa user bob password '@ @'"))
    assert_hidden("startup.yaml", "\n".join(lines), lines)


def test_netplan():
    tree = nested(places.NETPLAN)
    assert_hidden("netplan.yaml", yaml.safe_dump(tree), settings(tree))


@pytest.mark.parametrize(
    "text",
    [
        "a: &shared @\nb:\n  password: *shared\n",
        "a: &shared {@: {}}\nsnmp-server:\n  readonly-community: *shared\n",
        "\ufeffa: 'grüße 😀'\r\nb:\r\n  password: @ # was password: @\r\n",
        "a:\n  password: |\n    @\n    @\n  b: 1\n",
        "a:\n  password: >-\n    @\n    @\nb: 1\n",
        "a:\n  password:\n    @\n    @\nb: 1\n",
        "a: {secrets: [@, '@'], b: 1}\n",
        "a: |\n  -----BEGIN RSA PRIVATE KEY-----\n  @\n  -----END RSA PRIVATE KEY-----\nb: 1\n",
    ],
)
def test_yaml_in_its_rarer_forms(text):
    for result in assert_hidden("startup.yaml", marked(text), []):
        assert yaml.safe_load(result).keys() == yaml.safe_load(marked(text)).keys()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("startup.yaml", "- set:\n    readonly-community:\n      @:\n    ]]\n    secret: @\n"),
        ("config_db.json", '{\n "SNMP_COMMUNITY": {\n  "@": {\n "NTP_KEY": {\n  "value": "@",\n'),
        ("config_db.json", '{"TACPLUS":{"global":{"passkey":"@"'),
        ("eos.cfg", f"alias x {'word ' * 1000} password @"),
    ],
    ids=lambda value: value[:14],
)
def test_a_file_that_does_not_parse(file, text):
    assert_hidden(file, marked(text), [])


@pytest.mark.parametrize(
    "line",
    [
        "key 1 7 @ fallback",
        "snmp-server host 127.0.0.1 vrf MGMT version 2c @ udp-port 162",
        "snmp-server community @ ro ACL",
        "isis authentication key 7 @ level-1",
        "system snmp community @ vrf mgmt0",
        "system snmp-server readonly-community @ access any",
        "SNMP_COMMUNITY @ TYPE RO",
    ],
)
def test_only_the_secret_is_hidden(line):
    assert redact.hide_settings(marked(line)) == line.replace("@", "<hidden>")


@pytest.mark.parametrize(
    "line",
    [
        "route-map TO-FABRIC permit 10 set community 65000:1 no-export additive",
        "route-map KEY permit 10 match community DRAINED exact-match",
        "bgp community-list standard DRAINED seq 5 permit 65000:1",
        "ip community-list DRAINED permit 65000:1",
        "router bgp 65000 neighbor FABRIC send-community extended",
        "router bgp 65000 vrf secret neighbor FABRIC remote-as external",
        "router policy route-map A rule 10 set community 65000:1",
        "ROUTE_MAP A|10 set_community_inline 65000:1",
        "PORTCHANNEL PortChannel1 lacp_key auto",
        "PASSW_HARDENING POLICIES len_min 8",
        "SSH_SERVER POLICIES password_authentication true",
        "ntp server 127.0.0.1 key 1 prefer",
        "key chain CHAIN key 1 cryptographic-algorithm hmac-sha-256",
        "aaa authentication login default group TACACS local",
        "management security password minimum length 12",
        "mac security profile P mka key-server priority 16",
        "interface Ethernet1/1 description key uplink to the community cloud",
        "interface Ethernet1/1 ip ospf authentication message-digest",
        "username bob ssh-key ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoq bob@noc",
        "snmp-server location Key West, hall 2",
        "interface Ethernet1/1 ip access-group PASS in",
        "banner motd Log in with your SSH key only",
        "NCCL_IB_PKEY=0x8101",
        "NCCL_IB_PKEY_VALUE=0x8101",
        "NVIDIA_VISIBLE_DEVICES=all",
        "NCCL_IB_HCA==mlx5_0,mlx5_1",
        "secret=0x0101, indx0, ipoib, mtu=5, defmember=full :",
        "sm_key 0x0000000000000001",
    ],
)
def test_ordinary_settings_stay_readable(line):
    assert redact.hide_settings(f"+ {line}") == f"+ {line}"


@pytest.mark.parametrize(
    "fabric",
    ["roce", "spectrum-x", "infiniband", "uec", "drivenets", {"type": "roce", "os": "eos"}],
    ids=str,
)
def test_nothing_in_a_plain_build_is_hidden(fabric):
    tenants = [{"name": "secret", "id": 1, "servers": ["gpu001"]}]
    tenants += [{"name": "key", "id": 2, "servers": ["gpu002"]}]
    texts = build_in_memory(topology_of(gpus=16, fabric=fabric, tenants=tenants)).texts
    for path, text in texts.items():
        if path.startswith(("configs/", "hosts/", "infiniband/", "intent.yaml")):
            pairs = zip(text.split("\n"), redact.hide_config(path, text).split("\n"), strict=True)
            hidden = [line for line, shown in pairs if line != shown]
            assert [line for line in hidden if "${secret:" not in line] == [], path


@pytest.mark.parametrize("system", ["sonic", "cumulus"])
def test_a_plain_build_s_configs_are_not_parsed_for_secrets(system, monkeypatch):
    """That would make a build several times as slow."""
    fabric, routing = {"type": "roce", "os": system}, {"password_secret": "BGP"}
    build = build_in_memory(topology_of(gpus=16, fabric=fabric, routing=routing))
    monkeypatch.setattr(redact, "replace_secrets", None)
    for path in build.texts:
        if path.startswith(("configs/", "hosts/gpu")):
            assert build.secrets_in(path) == []


def test_no_shipped_template_holds_a_secret():
    for path in (ROOT / "templates").rglob("*.j2"):
        assert redact.find_secrets(path.name, path.read_text()) == [], path


def test_prose_that_mentions_a_password_is_not_warned_of():
    banner = "banner login\nShare your password with nobody.\nUse your key to log in.\nEOF\n"
    assert redact.find_secrets("eos.cfg", f"{banner}! the secret project's link\n") == []
    (found,) = redact.find_secrets("eos.cfg", f"{banner}new-feature key hunter two\n")
    assert (found.value, found.line) == ("hunter two", 5)


def test_a_reference_is_no_literal():
    assert redact.find_secrets("eos.cfg", "snmp-server community ${secret:SNMP} ro\n") == []


def test_a_word_that_looks_random_is_hidden_anywhere():
    token = "".join(random.Random(1).choices("abcdefgABCDEFG0123456789", k=36))
    assert redact.hide_settings(f"new-feature connect {token} now") == (
        "new-feature connect <hidden> now"
    )


def test_hiding_twice_changes_nothing():
    """An audit hides what it reads, and again what it compares."""
    tree = nested([*places.NVUE, *[("snmp-server", "readonly-community", "@", {})] * 2])
    for file, text in (("eos.cfg", marked(places.EOS)), ("startup.yaml", yaml.safe_dump(tree))):
        once = redact.hide_config(file, text)
        assert redact.hide_config(file, once) == once


def test_a_known_secret_is_hidden_in_every_format():
    secret = """S3<cr&t"'\\é"""
    redact.remember([secret, "failed", "leaf01-x9"])
    redact.declare_public(["leaf01-x9"])
    document = json.dumps({secret: f"a {secret} b", "status": "failed", "device": "leaf01-x9"})
    shown = {secret: "a <hidden> b", "status": "failed", "device": "leaf01-x9"}
    assert json.loads(redact.hide_known_in_json(document)) == shown
    escaped = re.sub('[<&"]', lambda c: {"<": "&lt;", "&": "&amp;", '"': "&quot;"}[c[0]], secret)
    assert redact.hide_known_in_markup(f"<p>{escaped}</p>") == "<p>&lt;hidden&gt;</p>"
