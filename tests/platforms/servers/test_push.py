"""`push` and `audit` over SSH, against a server whose NICs start in their factory state."""

import shutil
from contextlib import contextmanager

import pytest
import yaml

from fabricgen import api
from tests.deploy import devices
from tests.deploy.fabric import management_addresses, site
from tests.lab.nodes import needs_lab
from tests.platforms.servers.server import RAILS, Server, intent_for
from tests.platforms.servers.test_nics_command import CX7, H100, lspci
from tests.support import needs_programs

pytestmark = [pytest.mark.slow, needs_lab("sshd", "sudo"), needs_programs("netplan")]

MANAGED = {"addressing": {"management": "192.0.2.0/24"}}
INTENT = intent_for("connectx-7", {"type": "roce"}, **MANAGED)
ONE = ("--limit", "gpu001")


@contextmanager
def new_server(folder):
    (folder / "server").mkdir()
    server, build = (
        Server(folder / "server", INTENT),
        api.build(yaml.safe_load(INTENT), folder / "b"),
    )
    shutil.rmtree(server.root / "etc")
    (server.root / "etc").symlink_to("/etc")  # Inside the lab's node, that is the node's own.
    (server.root / "path.sh").write_text(f"PATH={server.root}/bin\n")

    def prepare(lab):
        devices.make_server(lab["gpu001"])
        variables = f"FABRICGEN_ROOT={server.root}\nBASH_ENV={server.root}/path.sh\n"
        lab["gpu001"].write("/etc/nics.env", variables)
        return {"gpu001": {}}

    with site(folder, {"gpu001": management_addresses(build)["gpu001"]}, prepare) as lab_site:
        yield server, lab_site, build.folder


def test_a_push_and_a_reboot_take_a_new_server_to_working_rails(tmp_path):
    with new_server(tmp_path) as (server, lab_site, folder):
        node = lab_site.lab["gpu001"]
        pushed = lab_site.push(folder, *ONE)
        assert (pushed.status, pushed.each("config")) == (0, {"gpu001": "new"}), pushed.stdout
        assert "need a reboot of the server" in pushed.stdout
        assert "KERNELS" in node.path("/etc/udev/rules.d/70-fabricgen.rules").read_text()
        waiting = lab_site.run("audit", folder, *ONE)
        assert (waiting.status, "needs a reboot" in waiting.stdout) == (1, True), waiting.stdout

        server.boot()
        node.run("sudo", "/usr/local/sbin/fabricgen-nic", "apply")  # As its unit does.
        assert server.names(RAILS[1]) == ("rail1", "mlx5_rail1")
        assert lab_site.run("audit", folder, *ONE).status == 0

        with server.changing() as state:
            state["ports"][RAILS[0]]["pfc"] = []
            state["mute"] = ["mlxconfig"]
        drifted = lab_site.run("audit", folder, *ONE)
        assert drifted.status == 1
        assert "rail0 has other PFC priorities" in drifted.stdout
        assert "Skipped on gpu001: the stored settings" in drifted.stdout


def test_a_push_fails_if_a_tool_is_missing_or_the_nic_ignores_a_setting(tmp_path):
    with new_server(tmp_path) as (server, lab_site, folder):
        node = lab_site.lab["gpu001"]
        server.prepared()
        (server.root / "bin/mlnx_qos").rename(server.root / "mlnx_qos")
        before = server.snapshot()
        refused = lab_site.push(folder, *ONE)
        assert (refused.status, refused.each("config")) == (1, {"gpu001": "old"})
        assert "install mlnx-tools" in refused.each("problem")["gpu001"]
        assert server.snapshot() == before
        assert not node.path("/run/commands.log").exists()

        (server.root / "mlnx_qos").rename(server.root / "bin/mlnx_qos")
        with server.changing() as state:
            state["lldpad"] = True
        ignored = lab_site.push(folder, *ONE)
        assert (ignored.status, ignored.each("config")) == (1, {"gpu001": "old"})
        assert "not in effect: rail0 has other PFC priorities" in ignored.each("problem")["gpu001"]


@needs_programs("lspci")
def test_nics_reads_a_server_over_ssh(tmp_path):
    listing = lspci(tmp_path, [(CX7,), (H100,)], [(CX7,), (H100,)])
    intent = intent_for("connectx-7", {"type": "roce"}, by_pci=False, **MANAGED)
    (tmp_path / "pod.yaml").write_text(intent)
    with new_server(tmp_path) as (_, lab_site, _):
        script = f"#!/bin/sh\ncat <<'END'\n{listing}END\n"
        lab_site.lab["gpu001"].write("/usr/local/bin/lspci", script, 0o755)
        read = lab_site.run("nics", tmp_path / "pod.yaml", *ONE, "-o", tmp_path / "nics.yaml")
    assert read.status == 0, read.stdout
    ports = yaml.safe_load((tmp_path / "nics.yaml").read_text())["ports"]
    assert [port["pci"] for port in ports] == ["0000:02:00.0", "0000:05:00.0"]
