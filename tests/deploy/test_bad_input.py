"""A stranger's build, damaged configs and odd files, as `push` and `audit` meet them."""

import json
import re
import subprocess
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fabricgen.deploy.audit.observations import Observations, observe_saved, save
from fabricgen.deploy.audit.run import audit
from fabricgen.deploy.changes.references import check_references
from fabricgen.deploy.changes.targets import build_targets
from fabricgen.deploy.connect.access import Access
from fabricgen.deploy.connect.known_hosts import known_keys
from fabricgen.deploy.rollout.operation import Request
from fabricgen.deploy.rollout.outcome import Options
from fabricgen.deploy.rollout.push import push
from fabricgen.errors import FabricgenError, InputError
from fabricgen.render.build import build_in_memory
from tests.deploy.fabric import build, small_topology
from tests.lab.services import make_key
from tests.support import needs_programs

REFERENCE = "${secret:CI_TOKEN}"


@pytest.fixture(autouse=True)
def no_logins(monkeypatch):
    """The builds' addresses exist only in the lab."""
    monkeypatch.setattr(
        "fabricgen.deploy.connect.fleet.Fleet.each", lambda *_: pytest.fail("a login")
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("frr.conf", "router bgp 1\n neighbor FABRIC description x{}x"),
        ("frr.conf", "ip prefix-list {} seq 5 permit 10.0.0.0/8"),
        ("eos.cfg", "interface Ethernet1\n   description password {}"),
        ("eos.cfg", "banner motd\n{}\nEOF"),
        ("eos.cfg", "snmp-server host {} version 2c public"),
        ("dnos.cfg", "system\n  name {}\n!"),
        ("config_db.json", '{{"PORT": {{"Ethernet0": {{"description": "password {}"}}}}}}'),
        ("startup.yaml", "- set:\n    system:\n      hostname: '{}'"),
        ("nccl.conf", "NCCL_DEBUG_FILE=/tmp/{}"),
        ("netplan.yaml", "# {}"),
    ],
)
def test_a_reference_is_refused_where_its_value_would_be_shown(name, text):
    with pytest.raises(InputError, match=rf"{name}:\d: the value of CI_TOKEN would stand"):
        check_references({name: text.format(REFERENCE)})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("frr.conf", "router bgp 1\n neighbor FABRIC password {}"),
        ("eos.cfg", "tacacs-server host 192.0.2.9 key 7 {0}\nsnmp-server community {0} ro"),
        ("dnos.cfg", "system\n  snmp community {} vrf mgmt0\n!"),
        ("config_db.json", '{{"A": {{"b": {{"description": "x", "auth_password": "{}"}}}}}}'),
        ("startup.yaml", "- set:\n    x:\n      password: '$nvsec${}'"),
        ("nccl.conf", "AWS_SECRET_ACCESS_KEY={}"),
        ("opensm/opensm.conf", "m_key {}"),
    ],
)
def test_a_reference_may_stand_for_a_secret(name, text):
    assert check_references({name: text.format(REFERENCE)}) is None


@pytest.mark.parametrize(
    ("intent", "message"),
    [
        ({"routing": {"password_secret": "FABRICGEN_PASSWORD"}}, "fabricgen's own login"),
        (
            {"extra_lines": ["route-map TO-FABRIC permit 10", f" description x{REFERENCE}"]},
            r"frr\.conf:\d+: the value of CI_TOKEN",
        ),
    ],
)
def test_a_push_sends_no_unrelated_variable_anywhere(tmp_path, monkeypatch, intent, message):
    for name in ("CI_TOKEN", "FABRICGEN_PASSWORD"):
        monkeypatch.setenv(name, "private-4711")
    with pytest.raises(InputError, match=message):
        push(Request(build(tmp_path / "b", **intent), Options(), Access()))


def test_a_saved_audit_has_no_secret_of_the_intent(tmp_path):
    fabric = {"type": "roce", "os": "eos"}
    built = build(tmp_path / "b", fabric=fabric, extra_lines=["snmp-server community plainword ro"])
    save(built, [], Observations(), tmp_path / "saved")
    texts = {path.name: path.read_text() for path in (tmp_path / "saved").glob("*.*")}
    assert [name for name, text in texts.items() if "plainword" in text] == []
    assert json.loads(texts["topology.json"])["nodes"]


def audit_saved(built, folder=None, lldp=None):
    targets = build_targets(built, ())
    return audit(built, targets, observe_saved(targets, folder, lldp, None))


CAPTURE = '{"Ethernet8": [{"hostname": "spine01", "port": "Ethernet0"}]}\n'


@pytest.mark.parametrize(
    "other",
    ["leaf01.txt~", "leaf01.txt.bak", "leaf01.json", "LEAF01.txt", "leaf01.example.net.txt"],
)
def test_two_lldp_files_of_one_device_are_refused(tmp_path, other):
    for name in ("leaf01.txt", other):
        (tmp_path / name).write_text(CAPTURE)
    with pytest.raises(InputError, match="are both LLDP output of leaf01") as error:
        audit_saved(build_in_memory(small_topology()), lldp=tmp_path)
    assert {"leaf01.txt", other} <= set(str(error.value).split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAPTURE * 2, "two captures"),
        ('{"a":' * 100_000, "not LLDP output"),
        ('{"lldpNeighbors": [{"port": 1, "neighborDevice": [], "neighborPort": 2}]}', "not LLDP"),
        (" " * (17 << 20), "too large"),
    ],
    ids=["twice", "deep", "numbers", "large"],
)
def test_a_damaged_lldp_file_is_refused(tmp_path, text, message):
    (tmp_path / "leaf01.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        audit_saved(build_in_memory(small_topology()), lldp=tmp_path)


@cache
def target_and_files(os):
    fabric = {"type": "roce", "os": os if os != "linux" else "eos"}
    if os == "dnos":
        fabric = {"type": "drivenets", "leaves": 2}
    built = build_in_memory(small_topology(fabric=fabric))
    target = next(t for t in reversed(build_targets(built, ())) if t.os == os)
    return target, target.built_files(built)


def ask_everything(os, running):
    """All that a push, a rollback or an audit asks about a config that a device gave."""
    target, wanted = target_and_files(os)
    dialect = target.dialect
    dialect.lossless(running)
    dialect.aliases(running)
    dialect.wrong_hardware(running, wanted)
    dialect.compare(running, dialect.only_qos(running, dialect.complete(running, wanted)))
    dialect.compare(dialect.without_secrets(running), wanted)
    dialect.check_whole(running)


JUNK = [
    "",
    "3",
    "[]",
    "{}",
    "[[1]]",
    '"x"',
    "null",
    "9" * 5000,
    "²",
    "\udcfc",
    "a/b",
    "1.2.3.999/9",
]


@pytest.mark.parametrize("os", ["sonic", "cumulus", "eos", "dnos", "linux"])
@settings(max_examples=20)
@given(st.data())
def test_a_damaged_config_is_read_or_refused(os, data):
    files = dict(target_and_files(os)[1])
    name = data.draw(st.sampled_from(sorted(files)))
    values = list(re.finditer(r'"[^"\n]*"|\{[^{}\n]*\}|(?<= )[^\s"]+$|\d+', files[name], re.M))
    value, junk = data.draw(st.sampled_from(values)), data.draw(st.sampled_from(JUNK))
    files[name] = files[name][: value.start()] + junk + files[name][value.end() :]
    with suppress(FabricgenError):
        ask_everything(os, files)


BOMB = "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("os", "name", "text", "message"),
    [
        ("cumulus", "startup.yaml", "- set: {interface: {swp1-99999999: {}}}", "20,000 interfaces"),
        ("cumulus", "startup.yaml", "- " * 100_000, "more than 32 deep"),
        ("cumulus", "startup.yaml", f"- &a0 [x]\n{BOMB}", "1,000,000 values"),
        ("sonic", "config_db.json", "[" * 100_000, "not JSON"),
        ("eos", "eos.cfg", "".join(f"{' ' * n}a\n" for n in range(2000)), "more than 32 deep"),
    ],
    ids=["range", "deep YAML", "aliases", "deep JSON", "deep blocks"],
)
def test_a_config_past_a_limit_is_refused(os, name, text, message):
    with pytest.raises(FabricgenError, match=message):
        ask_everything(os, {name: text})


@needs_programs("ssh-keygen")
@pytest.mark.parametrize("hashed", [False, True])
def test_known_hosts_is_matched_as_openssh_matches_it(tmp_path, hashed):
    patterns = [
        "192.0.2.1",
        "leaf01,192.0.2.2",
        "192.0.2.?",
        "192.0.*,!192.0.2.2",
        "[192.0.2.1]:2222",
        "[192.0.2.*]:2222",
        "LEAF02",
    ]
    path = tmp_path / "known_hosts"
    keys = (make_key(tmp_path / f"key{number}") for number in range(len(patterns)))
    path.write_text("".join(f"{p} {key}\n" for p, key in zip(patterns, keys, strict=True)))
    if hashed:
        subprocess.run(["ssh-keygen", "-Hf", path], capture_output=True, check=True)
    for host in ("192.0.2.1", "192.0.2.2", "192.0.2.22", "leaf02", "198.51.100.1"):
        for port, name in ((22, host), (2222, f"[{host}]:2222")):
            found = subprocess.run(["ssh-keygen", "-F", name, "-f", path], capture_output=True)
            lines = [line for line in found.stdout.decode().splitlines() if line[0] != "#"]
            assert set(known_keys(path, host, port).trusted) == {line.split()[2] for line in lines}
