"""The containerlab topology and the files for first boot."""

import json
import shlex
import subprocess
from pathlib import PurePosixPath

import pytest
import yaml

from fabricgen.errors import InputError
from fabricgen.render.build import build_in_memory
from tests.deploy.fabric import build, small_topology
from tests.lab.frr import needs_frr, start_frr
from tests.lab.nodes import Lab, in_parallel, wait_until
from tests.support import needs_programs

LAB_FILE = "cluster/containerlab/fabric.clab.yml"
URL = "http://192.0.2.1/lab"
SITE = {
    "exports": {"ztp_url": f"{URL}/"},
    "inventory": {"devices": [{"name": "leaf01", "mac": "02:00:00:00:01:01"}]},
}


@needs_frr
@pytest.mark.slow
def test_servers_reach_each_other_across_rails_in_the_lab_that_the_file_describes(tmp_path):
    path = build(tmp_path / "b").folder / LAB_FILE
    described = yaml.safe_load(path.read_text())["topology"]

    def boot(name):
        node = described["nodes"][name]
        binds = dict(reversed(bind.split(":")[:2]) for bind in node.get("binds", ()))
        if binds:
            assert "bgpd=yes" in (path.parent / binds["/etc/frr/daemons"]).read_text()
            start_frr(lab[name], (path.parent / binds["/etc/frr/frr.conf"]).read_text())
        lab[name].run("sysctl", *(f"{key}={value}" for key, value in node["sysctls"].items()))
        for command in node["exec"]:
            lab[name].run(*shlex.split(command))

    with Lab() as lab:
        in_parallel(lab.add, described["nodes"])
        for link in described["links"]:
            lab.connect(*(word for end in link["endpoints"] for word in end.split(":")))
        in_parallel(boot, described["nodes"])
        assert wait_until(lambda: lab["gpu001"].ping("100.64.0.7", "100.64.0.1"), "a ping")


@pytest.mark.parametrize(("os", "port"), [("eos", "eth1_5"), ("cumulus", "swp2")])
def test_ports_have_the_names_that_each_kind_takes(os, port):
    built = build_in_memory(small_topology(fabric={"type": "roce", "os": os, "leaves": 2}))
    links = yaml.safe_load(built.read(LAB_FILE))["topology"]["links"]
    assert {"endpoints": ["gpu002:rail0", f"leaf01:{port}"]} in links
    assert len({end for link in links for end in link["endpoints"]}) == 2 * len(links)


def test_an_eos_lab_takes_each_new_config_and_nothing_of_production():
    system = {"ntp": ["192.0.2.9"], "syslog": ["192.0.2.9"], "dns": ["192.0.2.9"]}
    fabric, lines = {"type": "roce", "os": "eos"}, ["enable password hunter2"]
    built = build_in_memory(small_topology(fabric=fabric, system=system, extra_lines=lines))
    node = yaml.safe_load(built.read(LAB_FILE))["topology"]["nodes"]["leaf01"]
    assert node["enforce-startup-config"] is True
    real = built.read("configs/leaf01/eos.cfg")
    copy = built.read(f"cluster/containerlab/{node['startup-config']}")
    address = str(built.topology.devices["leaf01"].management)
    for text in (address, "Management1", "192.0.2.9", "hunter2"):
        assert (text in real, text in copy) == (True, False)
    bgp = slice(real.index("router bgp"), real.index("enable password"))
    assert real[bgp] in copy


def downloads(built, switch):
    sections = json.loads(built.read(f"cluster/ztp/{switch}.json"))["ztp"]
    items = (item for _, s in sorted(sections.items()) for item in s.get("files", [s]))
    return [(item["url"]["source"], item["url"]["destination"]) for item in items]


def test_ztp_fetches_the_builds_own_files_with_routing_before_the_reload():
    built = build_in_memory(small_topology(**SITE))
    fetched = downloads(built, "leaf01")
    assert [PurePosixPath(path).name for _, path in fetched] == ["frr.conf", "config_db.json"]
    assert all(built.read(url.removeprefix(f"{URL}/")) for url, _ in fetched)
    reservations = built.read("cluster/ztp/dhcpd.conf")
    assert f'option bootfile-name "{URL}/cluster/ztp/leaf01.json";' in reservations
    assert f"fixed-address {built.topology.devices['leaf01'].management}"[:-3] in reservations
    assert "host ztp-leaf01 {" in reservations  # dhcpd refuses a quoted name.
    assert "# No MAC in the inventory: leaf02" in reservations


def test_ztp_leaves_routing_with_a_secret_to_the_push():
    built = build_in_memory(small_topology(routing={"password_secret": "KEY"}, **SITE))
    assert [path for _, path in downloads(built, "leaf01")] == ["/etc/sonic/config_db.json"]


@pytest.mark.parametrize(
    ("patch", "fetched"),
    [
        ({"frr.conf": "password ${secret:KEY}"}, ["config_db.json"]),
        (
            {"SNMP_COMMUNITY": {"${secret:KEY}": {"TYPE": "RO"}}},
            ["frr.conf", "leaf01.config_db.json"],
        ),
        ({"SFLOW": {"global": {"admin_state": "up"}}}, ["frr.conf", "config_db.json"]),
    ],
    ids=["routing", "tables", "no secret"],
)
def test_ztp_never_makes_a_patchs_reference_the_password(patch, fetched):
    built = build_in_memory(small_topology(patches={"leaf": patch}, **SITE))
    paths = [url.removeprefix(f"{URL}/") for url, _ in downloads(built, "leaf01")]
    assert [PurePosixPath(path).name for path in paths] == fetched
    assert not any("${secret:" in built.read(path) for path in paths)
    assert json.loads(built.read(paths[-1]))["DEVICE_METADATA"]["localhost"]["hostname"] == "leaf01"


def test_a_url_cannot_break_out_of_the_dhcp_file():
    with pytest.raises(InputError, match="ztp_url"):
        small_topology(exports={"ztp_url": 'http://a"; next-server b'})


@needs_programs("dnsmasq")
def test_dnsmasq_takes_the_reservations(tmp_path):
    path = build(tmp_path / "b", **SITE).folder / "cluster/ztp/dnsmasq.conf"
    assert "dhcp-host=02:00:00:00:01:01," in path.read_text()
    subprocess.run(["dnsmasq", "--test", f"--conf-file={path}"], check=True)
