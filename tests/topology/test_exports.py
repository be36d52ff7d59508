"""The exports, read by the programs that they are for."""

import csv
import io
import json
import subprocess
from contextlib import contextmanager

import napalm
import networkx
import pytest
import yaml
from nornir.plugins.inventory.simple import SimpleInventory

from fabricgen.intent.load import load
from fabricgen.intent.names import expand_names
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
SelectTypeParameters=CR_CPU
SlurmdTimeout=0
NodeName=gpu[001-008] NodeAddr=127.0.0.[11-18] CPUs=1 State=IDLE
PartitionName=all Nodes=ALL Default=YES
"""
SLURM = ("env", "SLURM_CONF=/run/slurm-test/slurm.conf")
TENANTS = [
    {"name": "red", "id": 1, "servers": ["gpu[001-003]", "gpu005"]},
    {"name": "blue", "id": 2, "servers": ["gpu004", "gpu[006-007]"]},
]
SLURM_COMPLAINTS = ("lack access", "Invalid hostnames", "no switch can reach", "Multiple leaf")


@pytest.fixture(scope="module")
def texts():
    return build_in_memory(expand(load(ROOT / "intents/day-two.yaml"))).texts


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@contextmanager
def slurm(topology_conf):
    """A controller that has loaded the file, and what it shows of it."""
    with Lab() as lab:
        head = lab.add("head")
        head.run("hostname", "head")
        head.add_addresses({"lo": ["192.0.2.1/32"]})  # Look-ups fail with 127.0.0.1 alone.
        head.write("/run/slurm-test/slurm.conf", SLURM_CONF)
        head.write("/run/slurm-test/topology.conf", topology_conf)
        head.start(*SLURM, "slurmctld", "-D", "-i")
        show = (*SLURM, "scontrol", "show", "topology")
        yield head, wait_until(lambda: head.run(*show, check=False).stdout, "slurmctld")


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
    with slurm(files["cluster/topology.conf"]) as (head, shown):
        log = head.path("/run/services.log").read_text()
    switches = [dict(word.split("=") for word in line.split()) for line in shown.splitlines()]
    assert [switch["Nodes"] for switch in switches if switch["Level"] == "0"] == groups
    assert max(switches, key=lambda switch: switch["Level"])["Nodes"] == "gpu[001-008]"
    assert [issue for issue in SLURM_COMPLAINTS if issue in log] == []


def with_tenants(**fabric):
    fabric = {"type": "roce", "servers_per_leaf": 4} | fabric
    return dict(render_cluster(topology_of(gpus=64, fabric=fabric, tenants=TENANTS)))


@needs_lab("slurmctld", "scontrol", "sbatch", "hostname")
@pytest.mark.slow
def test_slurm_refuses_a_job_that_would_span_two_tenants():
    with slurm(with_tenants()["cluster/topology.conf"]) as (head, _):

        def can_run(*options):
            job = ("sbatch", "--test-only", "--chdir=/", *options, "--wrap=true")
            return head.run(*SLURM, *job, check=False).returncode == 0

        assert can_run("--nodelist=gpu001,gpu005")
        assert not can_run("--nodelist=gpu003,gpu004")
        assert (can_run("--nodes=4"), can_run("--nodes=5")) == (True, False)


@pytest.mark.parametrize("fabric", [{}, {"tiers": 3}, {"servers_per_leaf": 8}])
def test_no_scheduler_has_two_tenants_under_one_parent(fabric):
    files = with_tenants(**fabric)
    tenants = [{"gpu001", "gpu002", "gpu003", "gpu005"}, {"gpu004", "gpu006", "gpu007"}, {"gpu008"}]
    slurm_tree, label_tree = networkx.Graph(), networkx.Graph()
    for line in files["cluster/topology.conf"].splitlines()[1:]:
        parent, children = (word.partition("=")[2] for word in line.split())
        slurm_tree.add_edges_from((parent, child) for child in expand_names(children))
    labels = {}
    for node in yaml.safe_load_all(files["cluster/kubernetes/node-labels.yaml"]):
        name = node["metadata"]["name"]
        labels[name] = node["metadata"]["labels"]
        label_tree.add_edges_from((name, label) for label in labels[name].items())
    for tree in (slurm_tree, label_tree):
        assert [part & labels.keys() for part in networkx.connected_components(tree)] == tenants
    flavors = yaml.safe_load_all(files["cluster/kubernetes/kueue-flavors.yaml"])
    wanted = [flavor["spec"]["nodeLabels"].items() for flavor in flavors]
    assert [{n for n in labels if own <= labels[n].items()} for own in wanted] == tenants


def test_the_label_script_labels_every_node_and_creates_none(tmp_path):
    files = with_tenants()
    kubectl = 'kubectl() { echo "$@"; case "$*" in *gpu004*) return 1;; esac; }\n'
    script = kubectl + files["cluster/kubernetes/label-nodes.sh"]
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 1  # gpu004 has not joined.
    labelled = {}
    for command in done.stdout.splitlines():
        words = command.removeprefix("label --overwrite nodes ").split()
        labels = dict(word.split("=") for word in words if "=" in word)
        labelled |= {word: labels for word in words if "=" not in word}
    nodes = yaml.safe_load_all(files["cluster/kubernetes/node-labels.yaml"])
    assert labelled == {node["metadata"]["name"]: node["metadata"]["labels"] for node in nodes}


def test_kueues_topology_can_gain_a_level(texts):
    """v1beta2 lets levels change, but only if the host name is the last before and after."""
    topology = yaml.safe_load(texts["cluster/kubernetes/kueue-topology.yaml"])
    assert topology["apiVersion"] == "kueue.x-k8s.io/v1beta2"
    assert topology["spec"]["levels"][-1] == {"nodeLabel": "kubernetes.io/hostname"}


@pytest.mark.parametrize(
    ("fabric", "configured"),
    [
        ({"type": "roce"}, {"leaf01"}),
        ({"type": "roce", "os": "eos"}, {"leaf01"}),
        ({"type": "spectrum-x"}, {"leaf01"}),
        ({"type": "drivenets", "leaves": 2}, {"fabric"}),
        ({"type": "infiniband"}, set()),
    ],
)
def test_what_takes_a_config_has_one_of_our_drivers_in_both_inventories(
    fabric, configured, tmp_path
):
    files = dict(render_cluster(topology_of(gpus=16, fabric=fabric)))
    for name in ("hosts", "groups"):
        (tmp_path / name).write_text(files[f"cluster/nornir/{name}.yaml"])
    inventory = SimpleInventory(*(str(tmp_path / n) for n in ("hosts", "groups", "none"))).load()
    hosts = [host for host in inventory.hosts.values() if host.platform not in (None, "linux")]
    drivers = {host.name: host.get_connection_parameters("napalm").platform for host in hosts}
    assert drivers.keys() == configured
    for host in hosts:
        assert napalm.get_network_driver(drivers[host.name]).__module__.startswith("fabricgen.")
        assert not host.get_connection_parameters("netmiko").platform.startswith("fabricgen")
    groups = yaml.safe_load(files["cluster/ansible/inventory.yaml"])["all"]["children"].values()
    assert drivers == {
        name: group["vars"]["ansible_network_os"]
        for group in groups
        if "vars" in group
        for name in group["hosts"]
    }


def netbox_tables(**keys):
    files = render_cluster(topology_of(gpus=16, fabric="roce", **keys))
    return {p.split("-", 1)[1][:-4]: rows(text) for p, text in files if "/netbox/" in p}


def test_a_second_cluster_shares_no_name_and_no_address_with_the_first_in_netbox():
    tenants = [{"name": "red", "id": 1, "servers": ["gpu001"]}]
    first = netbox_tables(tenants=tenants)
    second = netbox_tables(tenants=tenants, exports={"netbox_prefix": "b"})
    for table in ("devices", "racks", "vrfs"):
        assert not {row["name"] for row in first[table]} & {row["name"] for row in second[table]}
    addresses = [(row["vrf"], row["address"]) for t in (first, second) for row in t["ip-addresses"]]
    assert len(set(addresses)) == len(addresses)
    assert {vrf for vrf, _ in addresses} == {
        row["name"] for t in (first, second) for row in t["vrfs"]
    }
    sites = {row["name"]: row["site"] for row in second["devices"]}
    for cable in second["cables"]:
        assert all(sites[cable[f"side_{s}_device"]] == cable[f"side_{s}_site"] for s in "ab")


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
