"""Every command takes a NIC by the same names."""

import json

import pytest

from fabricgen.errors import InputError
from fabricgen.network.nics import NicNames
from fabricgen.network.parse import read_network
from fabricgen.predict.fabric.cluster import model_cluster
from fabricgen.predict.fabric.failures import parse_failures
from fabricgen.predict.workloads.flows import read_flows
from fabricgen.verify.context import CheckContext
from fabricgen.verify.trace import find_nic
from tests.support import in_process
from tests.verify.seeding import built, small


@pytest.fixture(scope="module")
def context():
    build = built(small())
    return CheckContext(build, read_network(build))


@pytest.mark.parametrize(
    "form", ["gpu003:2", "GPU003:Rail2", "gpu003/2", "gpu003:{name}", "gpu003:{rdma}", "{ip}", "18"]
)
def test_each_form_names_one_nic_in_failures_flows_and_traces(context, form, tmp_path):
    (nic,) = (port for port in context.network.boxes["gpu003"].nic_ports if port.rail == 2)
    address = str(context.topology.devices["gpu003"].ports[nic.name].address).partition("/")[0]
    name = form.format(name=nic.name, rdma=nic.rdma_device, ip=address)

    cluster = model_cluster(context.network, failures=parse_failures([name], [f"{name}=50%@1us"]))
    wiring = cluster.fabric.wiring
    for fault in cluster.faults:
        nodes = wiring.port_node[list(fault.ports)]
        assert [wiring.node_names[node] for node in nodes] == [f"gpu003:{nic.name}"]

    (tmp_path / "flows.csv").write_text(f"src,dst,bytes\n{name},gpu001,1M\n")
    (source,) = read_flows(tmp_path / "flows.csv", cluster).workload.src
    assert wiring.node_names[source] == f"gpu003:{nic.name}"

    assert find_nic(context, name) == ("gpu003", nic.name)


def test_a_rail_is_its_port_on_every_plane():
    network = read_network(built("{gpus: 16, fabric: {type: roce, planes: 2}}"))
    assert len(NicNames(network).find("gpu002:1")) == 2
    (fault,) = model_cluster(network, failures=parse_failures(["gpu002:1"])).faults
    assert len(fault.ports) == 2


def test_a_host_alone_fails_whole_and_a_wrong_rail_is_explained(context):
    (fault,) = model_cluster(context.network, failures=parse_failures(["gpu003"])).faults
    assert len(fault.ports) == 8
    with pytest.raises(InputError, match="a rail from 0 to 7"):
        model_cluster(context.network, failures=parse_failures(["gpu003:8"]))


def test_a_slow_nic_slows_a_collective_and_a_gate_takes_the_same_name(tmp_path):
    gate = "gates: [{size: 1M, min_busbw_gb_s: 1, down: 'gpu002:2'}]"
    (tmp_path / "i.yaml").write_text(f"gpus: 16\nfabric: roce\n{gate}")

    def time_us(*options):
        command = ("simulate", "i.yaml", "--collective", "permutation", "--sizes", "4M", "--json")
        return json.loads(in_process(*command, *options, cwd=tmp_path).stdout)["results"][0][
            "time_us"
        ]

    assert time_us("--slow", "gpu002:2=50%") > 1.7 * time_us()
    gates = json.loads(in_process("run", "i.yaml", "--json", cwd=tmp_path).stdout)["gates"]
    assert [(gate["down"], gate["status"]) for gate in gates] == [
        ([], "passed"),
        (["gpu002:2"], "failed"),
    ]
