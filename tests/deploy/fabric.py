"""A built SONiC fabric in the lab, and the real command run against it from its management LAN."""

import io
import json
import os
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock
from zlib import crc32

import pytest
import yaml

from fabricgen.buildfolder.read import open_build
from fabricgen.cli.main import main
from fabricgen.intent.load import parse_intent
from fabricgen.ip import format_ip
from fabricgen.render.build import write_build
from fabricgen.topology.expand import expand
from tests.deploy import devices
from tests.lab.nodes import Lab, in_parallel
from tests.lab.services import PASSWORD, USER, add_management, network_of, start_lldpd, start_sshd
from tests.support import ROOT

SPINES, LEAVES, SERVERS = ["spine01", "spine02"], ["leaf01", "leaf02"], ["gpu001", "gpu002"]
SWITCHES = SPINES + LEAVES
BOX_SECRET = "tacacs-Key-0815"
# sonic-net/sonic-buildimage, device/*/PLATFORM/default_sku
FACTORY_SKUS = {
    "x86_64-nvidia_sn5600-r0": "ACS-SN5600",
    "x86_64-arista_7060x6_64pe": "Arista-7060X6-64PE",
}
STATION = "192.0.2.1/24"
_LOGIN = {"FABRICGEN_USERNAME": USER, "FABRICGEN_PASSWORD": PASSWORD}
_SERVER = {"id": "two-gpu", "source": "made up", "gpus": 2, "gpu": "h100", "nics": ["connectx-7"]}
_SERVER["ports"] = [{"interface": f"rail{n}", "rdma_device": f"mlx5_{n}"} for n in (0, 1)]
_INTENT = {
    "name": "lab",
    "gpus": 4,
    "server": "two-gpu",
    "catalogue": {"servers": [_SERVER]},
    "fabric": {"type": "roce", "leaves": 2, "spines": 2},
    "addressing": {"management": "192.0.2.0/24"},
}


def small_topology(**settings):
    return expand(parse_intent(yaml.safe_dump(_INTENT | settings)))


def build(folder, **settings):
    write_build(small_topology(**settings), folder)
    return open_build(folder)


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    def each(self, key):
        return {device["name"]: device[key] for device in self.json["devices"]}


@dataclass
class Site:
    """Lab nodes with the build's management addresses, which exist nowhere else."""

    lab: Lab
    known_hosts: Path

    def start(self, command, *arguments, **environment):
        argv = [command, "--known-hosts", self.known_hosts, *arguments]
        with network_of(self.lab["station"]):
            return subprocess.Popen(
                [sys.executable, "-m", "fabricgen", *map(str, argv)],
                cwd=ROOT,
                env=os.environ | _LOGIN | environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )

    def run(self, command, *arguments, **environment):
        """In this process, which saves the seconds that the imports take."""
        argv = ["fabricgen", command, "--known-hosts", self.known_hosts, *arguments]
        stdout, stderr = io.StringIO(), io.StringIO()
        with (
            network_of(self.lab["station"]),
            mock.patch.dict(os.environ, _LOGIN | environment),
            mock.patch.object(sys, "argv", list(map(str, argv))),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
            pytest.raises(SystemExit) as stop,
        ):
            main()
        return _checked(Run(stop.value.code, stdout.getvalue(), stderr.getvalue()))

    def push(self, folder, *arguments, **environment):
        return self.run("push", folder, *COMMIT, *arguments, **environment)

    def rollback(self, folder, *arguments):
        return self.run("rollback", folder, *COMMIT[1:], *arguments)

    def configs(self, names=SWITCHES):
        """All that a switch runs and would boot from, read behind fabricgen's back."""

        def read(node):
            saved = json.loads(node.path("/etc/sonic/config_db.json").read_text())
            running = sorted(devices.frr_config(node).splitlines())
            return (
                devices.config_db(node),
                saved,
                running,
                node.path("/etc/frr/frr.conf").read_text(),
            )

        return {name: read(self.lab[name]) for name in names}


COMMIT = ("--commit", "--json", "--watch", 0, "--settle", 40, "--revert-in", 120)


def finish(process):
    stdout, stderr = process.communicate(timeout=300)
    return _checked(Run(process.returncode, stdout, stderr))


def _checked(run):
    assert "Traceback" not in run.stderr, run.stderr
    for secret in (PASSWORD, BOX_SECRET):
        assert secret not in run.stdout + run.stderr
    return run


@contextmanager
def site(folder, addresses, prepare):
    """`prepare(lab)` sets the nodes up, and returns `start_sshd`'s options for those with sshd."""
    with Lab() as lab:
        in_parallel(lab.add, addresses)
        add_management(lab, {name: f"{ip}/24" for name, ip in addresses.items()}, STATION)
        logins = prepare(lab)
        keys = in_parallel(lambda name: start_sshd(lab[name], **logins[name]), logins)
        lines = (f"{addresses[name]} {key}\n" for name, key in zip(logins, keys, strict=True))
        (folder / "known_hosts").write_text("".join(lines))
        yield Site(lab, folder / "known_hosts")


def management_addresses(built):
    return {n: format_ip(d.management.address) for n, d in built.topology.devices.items()}


def own_mac(name):
    """The MAC that a switch comes with. `verify` fails two neighbours that have the same."""
    return "02:00:" + crc32(name.encode()).to_bytes(4).hex(":")


def sonic_site(built, folder, configured=False, swapped=()):
    """Switches are new from the factory unless `configured`. `swapped` is two (device, port)."""
    topology = built.topology
    other = dict(zip(swapped, reversed(swapped), strict=True))

    def prepare(lab):
        for cable in topology.cables:
            a, b = (other.get((p.device, p.name), (p.device, p.name)) for p in (cable.a, cable.b))
            lab.connect(*a, *b)
        in_parallel(lambda device: boot(lab[device.name], device), topology.devices.values())
        return {name: {} for name in topology.devices}

    def boot(node, device):
        if device.is_host:
            devices.make_server(node, device.ports.values())
            start_lldpd(node)
            return
        tables = json.loads(built.read(f"configs/{device.name}/config_db.json"))
        aliases = {port: tables["PORT"][port]["alias"] for port in device.ports}
        frr_conf = built.read(f"configs/{device.name}/frr.conf") if configured else ""
        if not configured:
            platform = tables["DEVICE_METADATA"]["localhost"]["platform"]
            factory = {"platform": platform, "hwsku": FACTORY_SKUS[platform]}
            tables = {"DEVICE_METADATA": {"localhost": factory}, "PORT": tables["PORT"]}
        tables["DEVICE_METADATA"]["localhost"]["mac"] = own_mac(device.name)
        devices.make_sonic(
            node, tables | {"TACPLUS": {"global": {"passkey": BOX_SECRET}}}, frr_conf
        )
        start_lldpd(node, aliases)

    return site(folder, management_addresses(built), prepare)
