"""Host files under netplan and shellcheck, and the NIC script against stand-in commands."""

import os
import subprocess

import jsonschema
import pytest
import yaml

from fabricgen.platforms.linux.parser.uec_schema import uec_schema
from fabricgen.platforms.linux.renderer import nic_script
from tests.support import ROOT, needs_programs
from tests.verify.seeding import TENANTS, built, small

TOOLS = ("mlnx_qos", "mlxreg", "nicctl", "dcb", "ethtool", "modprobe", "systemctl", "lspci")
MLNX_QOS = """trust state: dscp
enabled     0   0   0   1   0   0   0   0   \n prio:3 dscp:26,\n prio:6 dscp:48,"""


@needs_programs("netplan")
@pytest.mark.parametrize(
    "intent",
    [
        small(),
        small({"planes": 2}),
        small({"type": "infiniband"}, tenants=TENANTS),
        small({"type": "drivenets"}, tenants=TENANTS),
        small({"type": "uec"}, server="mi300x"),
    ],
    ids=lambda _: "",
)
def test_netplan_generates_a_network_for_each_nic(intent, tmp_path):
    build, file = built(intent), tmp_path / "etc/netplan/60-fabricgen.yaml"
    file.parent.mkdir(parents=True)
    file.write_text(build.read("hosts/gpu001/netplan.yaml"))
    file.chmod(0o600)
    subprocess.run(["/usr/libexec/netplan/generate", "--root-dir", tmp_path], check=True)
    units = "".join(path.read_text() for path in tmp_path.glob("run/systemd/network/*.network"))
    for port in build.topology.devices["gpu001"].ports.values():
        assert f"Address={port.address}\n" in units


def test_the_built_script_holds_the_functions_of_every_nic_family():
    script = nic_script()
    families = sorted((ROOT / "templates/hosts/nic").glob("*.sh"))
    assert len(families) >= 4
    for family in families:
        assert family.read_text().partition("\n\n")[2] in script
    assert "BASH_SOURCE" not in script


@needs_programs("shellcheck")
def test_every_script_passes_shellcheck(tmp_path):
    (tmp_path / "fabricgen-nic").write_text(nic_script())
    scripts = [tmp_path / "fabricgen-nic", *ROOT.glob("fabricgen/**/*.sh"), *ROOT.glob(".ci/*")]
    result = subprocess.run(["shellcheck", *scripts], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("keys", [{}, {"uec": {"trimming": False}}])
def test_uec_yaml_meets_its_schema(keys):
    data = yaml.safe_load(built(small({"type": "uec"}, **keys)).read("hosts/gpu001/uec.yaml"))
    jsonschema.validate(data, uec_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data | {"delivery": "rod"}, uec_schema())


class Server:
    """A tree with the kernel's folders, and commands that only note how they were called."""

    def __init__(self, root, intent):
        self.root, build = root, built(intent)
        folders = ["bin", "etc/fabricgen", "sys/module/nvidia_peermem"]
        for port in build.topology.devices["gpu001"].ports.values():
            folders += [f"sys/class/net/{port.name}/ecn/roce_{side}p/enable" for side in "rn"]
            folders += [
                f"proc/sys/net/ipv4/conf/{port.name}",
                f"sys/class/infiniband/{port.rdma_device}/tc/1",
                f"sys/kernel/config/rdma_cm/{port.rdma_device}/ports/1",
                f"sys/kernel/config/bnxt_re/{port.rdma_device}/ports/1/cc",
            ]
        for folder in folders:
            (root / folder).mkdir(parents=True, exist_ok=True)
        (root / "etc/fabricgen/nic.conf").write_text(build.read("hosts/gpu001/nic.conf"))
        (root / "fabricgen-nic").write_text(build.read("hosts/_common/fabricgen-nic"))
        for tool in TOOLS:
            self.command(tool, "")

    def command(self, tool, body):
        path = self.root / "bin" / tool
        path.write_text(f'#!/bin/sh\necho {tool} "$@" >>"$FABRICGEN_ROOT/calls"\n{body}\n')
        path.chmod(0o755)

    def run(self, action):
        (self.root / "calls").write_text("")
        env = {"FABRICGEN_ROOT": str(self.root), "PATH": f"{self.root}/bin:{os.environ['PATH']}"}
        command = ["bash", self.root / "fabricgen-nic", action]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    def state(self):
        return {path: path.read_text() for path in self.root.rglob("*") if path.is_file()}


needs_linux = pytest.mark.skipif(os.uname().sysname != "Linux", reason="needs Linux's bash")


@needs_linux
@pytest.mark.parametrize(
    ("intent", "call"),
    [
        (small(), "--pfc=0,0,0,1,0,0,0,0"),
        (small({"type": "spectrum-x"}), "adaptive_routing_forced_en=1"),
        (small(nic="thor-2"), "prio-pfc all:off 3:on"),
        (small({"type": "uec"}), "dscp-to-priority --dscp 11 --priority 4"),
    ],
    ids=lambda _: "",
)
def test_applying_twice_does_what_applying_once_does(intent, call, tmp_path):
    server = Server(tmp_path, intent)
    assert server.run("apply").returncode == 0
    once = server.state()
    assert call in once[tmp_path / "calls"]
    assert server.run("apply").returncode == 0
    assert server.state() == once


@needs_linux
def test_check_changes_nothing_and_names_what_differs(tmp_path):
    server = Server(tmp_path, small())
    server.command("mlnx_qos", f"echo '{MLNX_QOS}'")
    assert server.run("check").returncode == 1
    assert not list(tmp_path.rglob("traffic_class"))
    assert "--pfc" not in (tmp_path / "calls").read_text()
    server.run("apply")
    assert server.run("check").returncode == 0
    next(tmp_path.rglob("traffic_class")).write_text("0\n")
    assert "traffic_class is '0', not 106" in server.run("check").stdout


@needs_linux
def test_the_first_error_stops_the_script(tmp_path):
    server = Server(tmp_path, small())
    server.command("mlnx_qos", "exit 1")
    assert server.run("apply").returncode != 0
    assert len((tmp_path / "calls").read_text().splitlines()) == 1


def test_a_users_nccl_line_replaces_the_generated_one():
    lines = built(small(extra_lines=["NCCL_CROSS_NIC=1"])).read("hosts/gpu001/nccl.conf").split()
    assert [line for line in lines if "CROSS_NIC" in line] == ["NCCL_CROSS_NIC=1"]
