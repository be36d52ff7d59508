"""What the parsers read from the rendered files is what the intent asked for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fabricgen.network.model import End
from fabricgen.network.parse import read_network
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.render.source import build_of
from fabricgen.topology.expand import expand
from tests.strategies import intent_of

PLATFORMS = [
    {"type": "roce", "os": "sonic"},
    {"type": "roce", "os": "eos"},
    {"type": "roce", "os": "cumulus", "release": "5.14"},
    {"type": "spectrum-x"},
    {"type": "uec"},
    {"type": "drivenets"},
]


@st.composite
def topologies(draw, platform):
    servers, scheduled = draw(st.integers(3, 5)), platform["type"] == "drivenets"
    shape = {"tiers": 2, "servers_per_leaf": draw(st.integers(1, 2)), "spines": 2}
    keys = {"gpus": 8 * servers, "wiring": "tor", "mtu": draw(st.sampled_from([4500, 9000]))}
    if draw(st.booleans()):
        keys["tenants"] = [{"name": "red", "servers": ["gpu[001-002]"]}]
    if platform["type"] not in ("infiniband", "drivenets"):
        keys["routing"] = {"links": draw(st.sampled_from(["numbered", "unnumbered"]))}
    if platform["type"] == "roce" or scheduled:
        low_bytes = 1024 * draw(st.integers(100, 300))
        keys["qos"] = {
            "roce_dscp": draw(st.integers(8, 39)),
            "roce_priority": 3 if platform.get("os") == "cumulus" else draw(st.integers(2, 5)),
            "ecn_min_bytes": low_bytes,
            "ecn_max_bytes": 4 * low_bytes,
        }
    if platform["type"] == "infiniband":
        del keys["mtu"]
    return expand(intent_of(fabric=platform | shape, **keys))


def assert_switch_port(topology, port, interface):
    intent, peer = topology.intent, topology.peer_device(port)
    assert interface.up
    assert interface.speed_gbps == port.speed_gbps
    assert interface.addresses == ((port.address,) if port.address else ())
    if peer.cluster:
        return
    assert interface.mtu == topology.port_mtu(port)
    assert (interface.vrf == DEFAULT_VRF) == (peer.tenant is None)
    if intent.fabric.type != "uec":
        qos, priority = interface.qos, intent.qos.roce_priority
        assert qos.dscp_to_class[intent.qos.roce_dscp] == priority
        assert qos.pfc_priorities == {priority}
        if intent.qos.ecn_min_bytes:
            ecn = qos.queues[priority].ecn
            assert ecn.min_bytes == intent.qos.ecn_min_bytes
            assert ecn.max_bytes == intent.qos.ecn_max_bytes


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: "-".join(platform.values()))
@given(data=st.data())
@settings(max_examples=12)
def test_ethernet(platform, data):
    topology = data.draw(topologies(platform))
    network = read_network(build_of(topology))
    assert network.issues == []
    for switch in topology.switches():
        if switch.asn:
            bgp = network.router_of(switch.name).bgp[DEFAULT_VRF]
            assert (bgp.asn, bgp.router_id) == (switch.asn, switch.loopback)
        for port in switch.ports.values():
            assert_switch_port(topology, port, network.interface(End(switch.name, port.name)))
    for host in (host for host in topology.hosts() if host.ports):
        parsed = network.hosts[host.name]
        planned = {name: (port.address,) for name, port in host.ports.items()}
        assert {name: port.addresses for name, port in parsed.interfaces.items()} == planned
        is_uec = platform["type"] == "uec"
        wanted = topology.intent.uec.data_dscp if is_uec else topology.intent.qos.roce_dscp
        assert parsed.nic.data_dscp == wanted


@given(topologies({"type": "infiniband"}))
@settings(max_examples=12)
def test_infiniband(topology):
    network = read_network(build_of(topology))
    assert network.issues == []
    members = {partition.pkey: partition.full for partition in network.subnet.partitions}
    for tenant in topology.tenants.values():
        ports = [p for name in tenant.servers for p in topology.devices[name].ports.values()]
        assert members[tenant.pkey] == {port.guid for port in ports}
    spines = {switch.guid for switch in topology.switches() if switch.role == "spine"}
    assert network.subnet.root_guids == spines
