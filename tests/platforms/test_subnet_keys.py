"""The keys that keep a tenant's root from running the InfiniBand subnet."""

import re
from itertools import count

import pytest
import yaml

from fabricgen import api
from fabricgen.deploy.audit.subnet_dump import dump_command
from fabricgen.deploy.changes.change import Impact
from fabricgen.errors import InputError
from fabricgen.platforms.linux.dialect import DIALECT
from fabricgen.predict.workloads.caveats import caveat_notes
from fabricgen.redact import REFERENCE, find_secrets
from tests.platforms.opensm import KEYS, managed, needs_opensm
from tests.support import in_process
from tests.verify.seeding import TENANTS, append, built, config_findings, small

CONF = "infiniband/opensm.conf"
NVIDIA = small({"type": "infiniband"}, tenants=TENANTS)
UPSTREAM = small(
    {"type": "infiniband", "load_balancing": "ecmp"},
    tenants=TENANTS,
    infiniband={"subnet_manager": "opensm"},
)


def installed(build):
    return {"opensm/opensm.conf": build.read(CONF)}


def test_keys_come_with_tenants_and_are_never_written_out():
    assert set(REFERENCE.findall(built(NVIDIA).read(CONF))) == set(KEYS)
    assert "_key" not in built(small({"type": "infiniband"})).read(CONF)
    asked = built(small({"type": "infiniband"}, infiniband={"secret_keys": True}))
    assert "m_key ${secret:IB_M_KEY}" in asked.read(CONF)
    # The driver installs a manager's file with mode 600 if it finds a secret there.
    ((name, text),) = DIALECT.with_secrets(installed(built(NVIDIA)), KEYS).items()
    assert {secret.value for secret in find_secrets(name, text)} == set(KEYS.values())


@pytest.mark.parametrize(
    "value", ["hunter2", "1", "0x0", "0x1ffffffffffffffff", "0xffffffffffffffff"]
)
def test_a_key_that_opensm_would_pass_over_is_refused_without_showing_it(value):
    with pytest.raises(InputError, match="IB_SM_KEY is not a key") as refusal:
        DIALECT.with_secrets(installed(built(NVIDIA)), KEYS | {"IB_SM_KEY": value})
    assert len(value) < 4 or value not in str(refusal.value)


def test_a_key_that_is_made_anew_is_an_outage_but_the_first_key_is_not():
    wanted = installed(built(NVIDIA))
    running = DIALECT.with_secrets(wanted, KEYS)
    change = DIALECT.compare(running, DIALECT.with_secrets(wanted, KEYS | {"IB_M_KEY": "0xfeed"}))
    assert change.impact is Impact.OUTAGE
    assert "another m_key than it has" in change.reasons[0]

    in_decimal = {name: str(int(value, 0)) for name, value in KEYS.items()}
    defaults = {"opensm/opensm.conf": "m_key 0x0000000000000000\nsm_key 0x0000000000000001\n"}
    for before in (DIALECT.with_secrets(wanted, in_decimal), defaults, wanted):
        assert DIALECT.compare(before, running).impact is Impact.INTERRUPTS


def test_each_refusal_of_a_first_push_says_what_to_run(tmp_path, monkeypatch):
    monkeypatch.setattr("fabricgen.deploy.rollout.push.Fleet", None)  # So nothing is contacted.

    def push():
        assert in_process("build", "pod.yaml", "-o", "build", cwd=tmp_path).returncode == 0
        run = in_process("push", "build", cwd=tmp_path, env=dict.fromkeys(KEYS, ""))
        return run.stdout + run.stderr

    intent = yaml.safe_load(NVIDIA) | {"addressing": {"management": "192.0.2.0/24"}}
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump(intent))
    assert "`fabricgen guids`" in push()

    topology = built(NVIDIA).topology
    guids = (f"0x{number:016x}" for number in count(0x100, 0x10))
    devices = [{"name": switch.name, "guid": next(guids)} for switch in topology.switches()]
    ports = [
        {"device": host.name, "port": port, "guid": next(guids)}
        for host in topology.hosts()
        for port in host.ports
    ]
    intent["inventory"] = {"devices": devices, "ports": ports}
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump(intent))
    said = push()
    assert all(f"export {name}=0x$(openssl rand -hex 8)" in said for name in KEYS)


def test_tenants_without_keys_draw_a_warning():
    build = built(small({"type": "infiniband"}, tenants=TENANTS, infiniband={"secret_keys": False}))
    findings = config_findings(api.verify(build))
    assert {(f.check, f.severity) for f in findings} == {("subnet-managers", "warning")}
    assert all(f.message.startswith("m_key, sm_key, sa_key") for f in findings)


def test_the_files_that_an_audit_saves_without_their_keys_verify():
    build = built(NVIDIA)
    files = {path: build.read(path) for path in build.manifest.files if "/opensm" in path}
    saved = DIALECT.without_secrets(files)
    assert "m_key <hidden>" in saved[CONF]
    assert config_findings(api.verify(build.edited(saved))) == ()


def test_nvidias_other_security_options_are_understood():
    build = built(NVIDIA)
    lines = ("sa_etm_max_num_mcgs 128", "vs_key_lease_period 60", "n2n_key_protect_bit 1")
    assert config_findings(api.verify(build.edited(append(CONF, *lines)(build)))) == ()


def test_sharp_with_tenants_names_the_release_and_the_plugin():
    build = built(small({"type": "infiniband", "sharp": True}, tenants=TENANTS))
    (finding,) = config_findings(api.verify(build))
    assert finding.severity == "warning"
    assert "3.14" in finding.fix
    assert "plugin" in finding.fix
    assert any("serves every tenant" in note for note in caveat_notes(build.intent, []))


@needs_opensm
def test_opensm_takes_the_keys_and_the_audit_can_still_list_the_subnet(tmp_path):
    build = built(UPSTREAM)
    with managed(build, tmp_path) as subnet:
        assert subnet.errors == []
        subnet.run("opensm", "-F", "opensm.conf", "-c", "in-effect.conf")
        in_effect = dict(
            re.findall(r"^(\w+) (\S+)", (tmp_path / "in-effect.conf").read_text(), re.M)
        )
        for option in ("m_key", "sm_key", "sa_key"):
            assert in_effect[option] == KEYS[f"IB_{option.upper()}"]
        assert in_effect["m_key_protection_level"] == "2"

        port = next(iter(build.topology.devices["gpu001"].ports.values()))
        command = dump_command(port, DIALECT.with_secrets(installed(build), KEYS))
        assert KEYS["IB_M_KEY"] not in command
        command = command.replace("/etc/opensm", str(tmp_path)).replace(" -C mlx5_0", "")
        assert "leaf04" in subnet.run("sh", "-c", command)
        # ibsim answers any key, so look at the packets that were sent.
        assert "5ec2 e700 0000 aa01" in subnet.run("sh", "-c", f"{command} -ddd")
    assert dump_command(port, installed(built(NVIDIA))) is None
