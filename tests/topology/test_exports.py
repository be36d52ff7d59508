"""The exports, read by the programs that they are for."""

import csv
import io
import json

import networkx
import pytest
import yaml
from nornir.plugins.inventory.simple import SimpleInventory

from fabricgen.intent.load import load
from fabricgen.render.build import build_in_memory
from fabricgen.render.exports.cluster import render_cluster
from fabricgen.topology.expand import expand
from tests.lab.nodes import Lab, needs_lab, wait_until
from tests.strategies import topology_of
from tests.support import ROOT

SLURM_CONF = """\
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation=/run/slurm-test
SlurmctldPidFile=/run/slurm-test/pid
MailProg=/bin/true
TopologyPlugin=topology/tree
SelectType=select/cons_tres
NodeName=gpu[001-008] NodeAddr=127.0.0.[11-18] CPUs=1 State=UNKNOWN
PartitionName=all Nodes=ALL Default=YES
"""
SLURM_COMPLAINTS = ("lack access", "Invalid hostnames", "no switch can reach", "Multiple leaf")


@pytest.fixture(scope="module")
def texts():
    return build_in_memory(expand(load(ROOT / "intents/day-two.yaml"))).texts


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@needs_lab("slurmctld", "scontrol", "hostname")
@pytest.mark.parametrize(
    ("shape", "groups"),
    [
        ({}, ["gpu[001-008]"]),
        ({"servers_per_leaf": 4}, ["gpu[001-004]", "gpu[005-008]"]),
        ({"servers_per_leaf": 3, "tiers": 3}, ["gpu[001-003]", "gpu[004-006]", "gpu[007-008]"]),
    ],
)
def test_slurm_loads_the_tree(shape, groups):
    files = dict(render_cluster(topology_of(gpus=64, fabric={"type": "roce"} | shape)))
    environment = ("env", "SLURM_CONF=/run/slurm-test/slurm.conf")
    with Lab() as lab:
        head = lab.add("head")
        head.run("hostname", "head")
        head.add_addresses({"lo": ["192.0.2.1/32"]})  # Look-ups fail with 127.0.0.1 alone.
        head.write("/run/slurm-test/slurm.conf", SLURM_CONF)
        head.write("/run/slurm-test/topology.conf", files["cluster/topology.conf"])
        head.start(*environment, "slurmctld", "-D", "-i")
        shown = wait_until(
            lambda: head.run(*environment, "scontrol", "show", "topology", check=False).stdout,
            "slurmctld",
        )
        log = head.path("/run/services.log").read_text()
    switches = [dict(word.split("=") for word in line.split()) for line in shown.splitlines()]
    assert [switch["Nodes"] for switch in switches if switch["Level"] == "0"] == groups
    assert max(switches, key=lambda switch: switch["Level"])["Nodes"] == "gpu[001-008]"
    assert [issue for issue in SLURM_COMPLAINTS if issue in log] == []


def test_nornir_loads_its_inventory(texts, tmp_path):
    for name in ("hosts", "groups"):
        (tmp_path / name).write_text(texts[f"cluster/nornir/{name}.yaml"])
    inventory = SimpleInventory(*(str(tmp_path / n) for n in ("hosts", "groups", "none"))).load()
    leaf = inventory.hosts["leaf01"]
    assert (leaf.hostname, leaf.platform, leaf["serial"]) == ("192.0.2.101", "sonic", "EX0101")
    assert {host.name for host in inventory.children_of_group("state_drained")} == {"spine02"}


def test_ansible_groups_list_known_hosts(texts):
    inventory = yaml.safe_load(texts["cluster/ansible/inventory.yaml"])["all"]
    assert list(inventory["children"]["role_server"]["hosts"]) == ["gpu001", "gpu002", "trainer-a"]
    assert inventory["hosts"]["spine01"]["ansible_host"] == "192.0.2.111"


def test_kubernetes_labels_tell_the_groups_apart(texts):
    nodes = yaml.safe_load_all(texts["cluster/kubernetes/node-labels.yaml"])
    groups = [node["metadata"]["labels"]["fabric.topograph.run/tier-0"] for node in nodes]
    assert groups == ["group001", "group001", "group002"]


def test_each_netbox_file_refers_only_to_earlier_ones(texts):
    table = {p.split("-", 1)[1][:-4]: rows(text) for p, text in texts.items() if "/netbox/" in p}
    assert {d["rack"] for d in table["devices"]} == {rack["name"] for rack in table["racks"]}
    interfaces = {(row["device"], row["name"]) for row in table["interfaces"]}
    assert {device for device, _ in interfaces} == {d["name"] for d in table["devices"]}
    ends = {(c[f"side_{s}_device"], c[f"side_{s}_name"]) for c in table["cables"] for s in "ab"}
    assert ends < interfaces
    assert {(row["device"], row["interface"]) for row in table["ip-addresses"]} == interfaces


def test_networkx_reads_the_topology(texts):
    graph = networkx.node_link_graph(json.loads(texts["topology.json"]), edges="edges")
    assert graph.number_of_edges() == len(rows(texts["cabling.csv"])) == 56
    assert graph.nodes["leaf01"]["role"] == "leaf"
