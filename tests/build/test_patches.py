"""`patches`: what they do to the files, what `verify` says of them, and what is refused."""

import json
import re
import subprocess

import pytest
import yaml

from fabricgen.errors import InputError
from fabricgen.formats.blocks import settings
from fabricgen.intent.load import dump_intent, parse_intent
from fabricgen.render.source import build_of
from fabricgen.topology.patches import formats_of
from fabricgen.verify.run import verify_build
from tests.support import ROOT, in_process, needs_programs
from tests.verify.seeding import built, small

SONIC, EOS, CUMULUS = small(), small({"os": "eos"}), small({"os": "cumulus"})
DNOS = "gpus: 64\nfabric: drivenets\n"
FILES = {
    "config_db.json": (SONIC, "sonic", "configs/leaf01"),
    "frr.conf": (SONIC, "sonic", "configs/leaf01"),
    "eos.cfg": (EOS, "eos", "configs/leaf01"),
    "startup.yaml": (CUMULUS, "cumulus", "configs/leaf01"),
    "dnos.cfg": (DNOS, "dnos", "configs/fabric"),
    "netplan.yaml": (SONIC, "linux", "hosts/gpu001"),
    "nccl.conf": (SONIC, "linux", "hosts/gpu001"),
}


def with_patches(intent, patches):
    return intent + yaml.safe_dump({"patches": patches}, sort_keys=False)


def changes(file, patch):
    """The settings that one device's patch adds to the file, and those that it removes."""
    intent, os, folder = FILES[file]
    patched = with_patches(intent, {folder.split("/")[1]: {file: patch}})
    old, new = (
        set(settings(formats_of(os)[file].read(built(text).read(f"{folder}/{file}"))))
        for text in (intent, patched)
    )
    return sorted(new - old), sorted(old - new)


BGP = "router bgp 4200000002"
PORT = "interface Ethernet1/1"


@pytest.mark.parametrize(
    ("file", "patch", "added", "removed"),
    [
        ("config_db.json", {"SFLOW": {"global": {"admin_state": "up"}}},
         ["SFLOW global admin_state up"], []),
        ("config_db.json", '{"PORT": {"Ethernet0": {"mtu": "9100"}}}',
         ["PORT Ethernet0 mtu 9100"], ["PORT Ethernet0 mtu 9000"]),
        ("config_db.json", {"PORT": {"Ethernet0": {"fec": None}}, "NOT_THERE": None},
         [], ["PORT Ethernet0 fec rs"]),
        ("frr.conf", {"router bgp": {"neighbor FABRIC timers": "1 3"}},
         [f"{BGP} neighbor FABRIC timers 1 3"], [f"{BGP} neighbor FABRIC timers 3 9"]),
        ("frr.conf", "router bgp\n address-family ipv4 unicast\n  maximum-paths 64\n exit\n",
         [f"{BGP} address-family ipv4 unicast maximum-paths 64"],
         [f"{BGP} address-family ipv4 unicast maximum-paths 128"]),
        ("frr.conf", {"router bgp": {"neighbor FABRIC": "bfd"}},
         [f"{BGP} neighbor FABRIC bfd"], []),
        ("frr.conf", {"router bgp": ["no bgp log-neighbor-changes", "no bgp network import-check"]},
         [f"{BGP} no bgp network import-check"], [f"{BGP} bgp log-neighbor-changes"]),
        ("eos.cfg", {PORT: {"mtu": 9100}}, [f"{PORT} mtu 9100"], [f"{PORT} mtu 9000"]),
        ("eos.cfg", {PORT: ["mtu 9100"]}, [f"{PORT} mtu 9100"], [f"{PORT} mtu 9000"]),
        ("eos.cfg", "int et1/1\nmtu 9100\n", [f"{PORT} mtu 9100"], [f"{PORT} mtu 9000"]),
        ("eos.cfg", {PORT: "shut\n"}, [f"{PORT} shutdown"], [f"{PORT} no shutdown"]),
        ("eos.cfg", {"interface Ethernet1/1,1/5": {"mtu": None}, "sflow run": {}},
         ["sflow run"], [f"{PORT} mtu 9000", "interface Ethernet1/5 mtu 9000"]),
        ("eos.cfg", ["ntp server 192.0.2.1", "ntp server 192.0.2.2"],
         ["ntp server 192.0.2.1", "ntp server 192.0.2.2"], []),
        ("startup.yaml", {"system": {"timezone": "Etc/UTC"}}, ["system timezone Etc/UTC"], []),
        ("startup.yaml", [{"set": {"system": {"timezone": "UTC"}}}], ["system timezone UTC"], []),
        ("startup.yaml", "nv set interface swp1s0 link state down\n",
         ["interface swp1s0 link state down"], ["interface swp1s0 link state up"]),
        ("startup.yaml", {"interface": {"swp1s0-1": {"link": {"mtu": None}}}},
         [], ["interface swp1s0 link mtu 9000", "interface swp1s1 link mtu 9000"]),
        ("dnos.cfg", {"system": {"ncp 0": ["admin-state disabled"]}},
         ["system ncp 0 admin-state disabled"], ["system ncp 0 admin-state enabled"]),
        ("dnos.cfg", "system\n  timezone UTC\n!\n", ["system timezone UTC"], []),
        ("netplan.yaml", {"network": {"ethernets": {"eno1": {"dhcp4": True}}}},
         ["network ethernets eno1 dhcp4 true"], []),
        ("nccl.conf", {"NCCL_DEBUG": "INFO", "NCCL_IB_TC": None},
         ["NCCL_DEBUG INFO"], ["NCCL_IB_TC 106"]),
        ("nccl.conf", "# mine\nNCCL_IB_TC=98\n", ["NCCL_IB_TC 98"], ["NCCL_IB_TC 106"]),
    ],
)  # fmt: skip
def test_a_patch_changes_what_it_names_and_nothing_else(file, patch, added, removed):
    assert changes(file, patch) == (added, removed)


def test_a_devices_patch_wins_over_its_roles_whatever_their_order():
    rates = {name: {"SFLOW": {"global": {"polling_interval": n}}} for name, n in
             (("leaf02", 30), ("leaf", 20))}  # fmt: skip
    build = built(with_patches(SONIC, rates))
    tables = {name: json.loads(build.read(f"configs/{name}/config_db.json")) for name in
              ("leaf01", "leaf02", "spine01")}  # fmt: skip
    assert tables["leaf01"]["SFLOW"]["global"] == {"polling_interval": "20"}
    assert tables["leaf02"]["SFLOW"]["global"] == {"polling_interval": "30"}
    assert "SFLOW" not in tables["spine01"]


HARMLESS = [
    (SONIC, {"leaf": {"SFLOW": {"global": {"admin_state": "up"}}, "frr.conf": "log stdout\n"},
             "server": {"network": {"ethernets": {"eno1": {"dhcp4": "true"}}},
                        "nccl.conf": {"NCCL_DEBUG": "INFO", "NCCL_NOT_SET": None}}}),
    (EOS, {"leaf": "banner motd\nCall the NOC\n  first\nEOF\nsflow run\n"}),
    (CUMULUS, {"spine": {"system": {"date-time": {"timezone": "Etc/UTC"}}}}),
    (DNOS, {"ncp": {"system": {"timezone": "UTC"}}}),
]  # fmt: skip


@pytest.mark.parametrize(("intent", "patches"), HARMLESS, ids=["sonic", "eos", "cumulus", "dnos"])
def test_a_harmless_patch_keeps_the_verdict_the_comments_and_the_stored_intent(intent, patches):
    plain, patched = built(intent), built(with_patches(intent, patches))
    verdicts = [verify_build(build) for build in (plain, patched)]
    assert verdicts[1].verified
    assert [f.message for f in verdicts[1].findings] == [f.message for f in verdicts[0].findings]
    assert patched.texts != plain.texts
    for path, text in plain.texts.items():
        comments = {line for line in text.split("\n") if line.startswith(("# ", "! "))}
        assert comments <= set(patched.read(path).split("\n")), path
    assert build_of(parse_intent(dump_intent(patched.intent))).texts == patched.texts


@needs_programs("vtysh")
def test_frr_accepts_a_patched_config(tmp_path):
    patch = {"router bgp": {"neighbor FABRIC timers": "1 3", "bgp graceful-restart": {}}}
    patch["bfd"] = {"profile fast": ["receive-interval 100"]}
    config = built(with_patches(SONIC, {"leaf": {"frr.conf": patch}})).read(
        "configs/leaf01/frr.conf"
    )
    assert config.index("bgp graceful-restart") < config.index("address-family")
    (tmp_path / "frr.conf").write_text(config)
    check = subprocess.run(["vtysh", "-C", "-f", tmp_path / "frr.conf"], capture_output=True)
    assert check.returncode == 0, check.stdout + check.stderr


SONIC_NOISE = "    SFLOW: {global: {admin_state: up}}\n"
BREAKING = {
    "sonic pfc": (SONIC, f"""  leaf01:
{SONIC_NOISE}    PORT_QOS_MAP:
      Ethernet4: {{pfcwd_sw_enable: "3"}}
      Ethernet0:
        pfc_enable: null  # here
"""),
    "sonic dscp": (SONIC, f"""  leaf:
    DSCP_TO_TC_MAP:
      FABRIC:
        "26": 0  # here
        "5": 1
{SONIC_NOISE}"""),
    "sonic table": (SONIC, f"  spine02:\n    WRED_PROFILE: null  # here\n{SONIC_NOISE}"),
    "sonic mtu": (SONIC, f"""  spine01:
    PORT: {{Ethernet0: {{mtu: 1500}}}}  # here
{SONIC_NOISE}"""),
    "frr filter": (SONIC, """  leaf02:
    frr.conf:
      ip prefix-list OWN seq 20: null  # here
      log stdout: {}
"""),
    "frr group": (SONIC, """  leaf02:
    frr.conf:
      router bgp:
        address-family ipv4 unicast:
          neighbor FABRIC activate: null  # here
        bgp graceful-restart: {}
"""),
    "eos text": (EOS, """  leaf: |
    sflow run
    qos profile ROCE-400G
       no priority-flow-control on
    ntp server 192.0.2.1
"""),
    "eos port": (EOS, """  leaf03:
    interface Ethernet1/1:
      service-profile: null  # here
    interface Ethernet1/5: {description: spare}
"""),
    "eos typo": (EOS, """  leaf01:
    router bgp:
      - maxmum-paths 4  # here
    sflow run: {}
"""),
    "nvue": (CUMULUS, """  leaf01:
    qos:
      roce:
        mode: lossy  # here
    system: {date-time: {timezone: Etc/UTC}}
"""),
    "dnos": (DNOS, """  fabric:
    interfaces:
      ge400-0/0/0/0:
        priority-flow-control traffic-class: 5  # here
    system: {timezone: UTC}
"""),
    "nccl": (SONIC, """  gpu002:
    nccl.conf:
      NCCL_IB_TC: 0  # here
      NCCL_DEBUG: INFO
"""),
}  # fmt: skip


@pytest.mark.parametrize("name", BREAKING)
def test_a_breaking_patch_is_a_finding_that_points_at_its_line(name):
    intent, patches = BREAKING[name]
    text = f"{intent}patches:\n{patches}"
    lines = enumerate(text.split("\n"), 1)
    line = next(number for number, each in lines if "# here" in each or "no priority" in each)
    errors = [f for f in verify_build(built(text)).findings if f.severity == "error"]
    assert errors
    assert [finding.patch and finding.patch.line for finding in errors] == [line] * len(errors)


def test_a_finding_that_no_patch_touches_points_at_none():
    patches = {"leaf": {"SFLOW": {"global": {"admin_state": "up"}}}}
    build = built(with_patches(SONIC, patches))
    path = "configs/leaf01/config_db.json"
    edited = build.edited({path: build.read(path).replace('"mtu": "9000"', '"mtu": "1500"', 1)})
    findings = verify_build(edited).findings
    assert findings
    assert not any(finding.patch for finding in findings)


def test_the_terminal_and_sarif_show_the_patchs_line(tmp_path):
    text = f"{EOS}patches:\n{BREAKING['eos text'][1]}"
    line = text.split("\n").index("       no priority-flow-control on") + 1
    (tmp_path / "pod.yaml").write_text(text)
    run = in_process("verify", "pod.yaml", "--sarif", "out.sarif", cwd=tmp_path)
    assert run.returncode == 1
    assert f"likely cause: pod.yaml:{line} (patches.leaf)" in run.stdout
    result = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"][0]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == line

    in_process("build", "pod.yaml", "-o", "out", cwd=tmp_path)
    finding = json.loads(in_process("verify", "out", "--json", cwd=tmp_path).stdout)["findings"][0]
    stored = (tmp_path / finding["patch"]["file"]).read_text().split("\n")
    assert "no priority-flow-control on" in stored[finding["patch"]["line"] - 1]


@pytest.mark.parametrize(
    ("intent", "patches", "message"),
    [
        (SONIC, {"leaves": {"SFLOW": {}}}, "did you mean 'leaf'"),
        (SONIC, {"leaf9": {"SFLOW": {}}}, "neither a role nor a device"),
        (SONIC, {"leaf": {"SFLOW": "up"}}, "a table holds entries"),
        (SONIC, {"leaf": {"A": {"b": {"c": {"d": 1}}}}}, "a field holds one value"),
        (SONIC, {"leaf": "router bgp\n bgp graceful-restart\n"}, "under `frr.conf:`"),
        (SONIC, {"leaf": {"eos.cfg": "sflow run"}}, "has no eos.cfg"),
        (SONIC, {"server": {"rccl.conf": {"A": 1}}}, "the build has no hosts/gpu001/rccl.conf"),
        (SONIC, {"server": {"NCCL_DEBUG": "INFO"}}, "under `nccl.conf:`"),
        (SONIC, {"server": {"nccl.conf": {"A": "1\nB=2"}}}, "name and one value"),
        (SONIC, {"server": {"nccl.conf": "export it\n"}}, "write NAME=value"),
        (EOS, {"leaf": "hostname a\x1b[2J"}, "control character"),
        (EOS, {"leaf": ["sflow run"] * 200_001}, "the limit is 200,000"),
        (CUMULUS, {"leaf": [{"unset": {"qos": None}}]}, "with null"),
        (CUMULUS, {"leaf": {"interface": {"swp9-1": {"type": "swp"}}}}, "runs backwards"),
        ("gpus: 64\nfabric: infiniband\n", {"leaf": {"a": "b"}}, "no config that can be patched"),
    ],
)
def test_a_patch_that_does_not_fit_is_refused_at_its_line(intent, patches, message):
    with pytest.raises(InputError) as refused:
        built(with_patches(intent, patches))
    (problem,) = refused.value.problems
    assert message in str(problem)
    assert problem.line > intent.count("\n") + 1


def test_a_secret_in_a_patch_reaches_no_output(tmp_path):
    secret = "S3cretW0rd"
    for name, intent, patch in (
        ("sonic", SONIC, {"TACPLUS": {"global": {"passkey": secret}}}),
        ("eos", EOS, {"snmp-server community": f"{secret} ro"}),
    ):
        (tmp_path / "old.yaml").write_text(intent)
        (tmp_path / "new.yaml").write_text(with_patches(intent, {"leaf": patch}))
        runs = [
            in_process(*command, cwd=tmp_path)
            for command in (
                ("plan", "new.yaml", "--json"),
                ("build", "new.yaml", "-o", name),
                ("verify", name, "--json"),
                ("diff", "old.yaml", "new.yaml"),
            )
        ]
        assert "literal-secrets" in runs[2].stdout
        assert "<hidden>" in runs[3].stdout
        assert not any(secret in run.stdout + run.stderr for run in runs)
        for path in (tmp_path / name).rglob("*"):
            if path.is_file() and secret.encode() in path.read_bytes():
                assert path.stat().st_mode & 0o077 == 0, path


def test_the_manuals_examples_verify():
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/patches.md").read_text(), re.S)
    assert len(examples) == 3
    assert all(verify_build(built(example)).verified for example in examples)
