"""Faults that the users of other generators have reported. Each docstring names the report."""

from collections import Counter

import pytest

from fabricgen.errors import InputError
from fabricgen.intent.load import load, parse_intent
from fabricgen.render.build import build_in_memory
from fabricgen.topology.expand import expand
from fabricgen.topology.model import Role
from tests.strategies import topology_of
from tests.support import ROOT, fabricgen

SMALL = "gpus: 16\nwiring: tor\nfabric: {type: roce, leaves: 2, spines: 2}\n"


def test_more_spines_move_no_leaf_or_host():
    """aristanetworks/avd 744"""

    def facts(spines):
        fabric = {"type": "roce", "leaves": 8, "spines": spines}
        topology = topology_of(gpus=96, fabric=fabric, addressing={"management": "192.0.2.0/24"})
        leaves = [d for d in topology.switches() if d.role is Role.LEAF]
        hosts = [(h.management, p.address) for h in topology.hosts() for p in h.ports.values()]
        return [(d.name, d.management, d.loopback, d.asn, d.aggregates) for d in leaves], hosts

    assert facts(4) == facts(6)


def test_leaves_with_different_uplink_counts_share_no_subnet():
    """aristanetworks/avd 5777"""
    cables = expand(load(ROOT / "intents/existing-fabric.yaml")).cables
    uplinks = Counter(cable.a.device for cable in cables)
    assert (uplinks["sw-a"], uplinks["sw-b"]) == (3, 2)
    assert len({cable.a.address.network for cable in cables}) == len(cables)


def test_values_that_yaml_would_convert_keep_their_meaning():
    """aristanetworks/avd 1160"""
    record = "{name: leaf01, asn: 65000.100, mac: 10:20:30:40:50:59, rack: 010, serial: NO}"
    leaf = expand(parse_intent(f"{SMALL}inventory:\n  devices:\n  - {record}\n")).devices["leaf01"]
    assert leaf.asn == 65000 * 65536 + 100
    assert (leaf.mac, leaf.rack, leaf.serial) == ("10:20:30:40:50:59", "010", "NO")


def test_a_repeated_key_is_refused_with_both_lines():
    """ipspace/netlab 1410"""
    with pytest.raises(InputError, match=r":5: duplicate key 'nodes': it is also on line 4"):
        parse_intent(f"{SMALL}nodes: []\nnodes: []\n")


def test_two_tenants_of_one_name_are_refused():
    """aristanetworks/avd 6751"""
    tenants = "tenants: [{name: a, servers: [gpu001]}, {name: a, servers: [gpu002]}]\n"
    with pytest.raises(InputError, match="duplicate tenant name 'a'"):
        expand(parse_intent(SMALL + tenants))


def test_an_exhausted_pool_is_named_with_the_size_needed():
    """ipspace/netlab 117"""
    with pytest.raises(InputError, match=r"addressing.links .* holds 4.* need 32\s+fix: .*/27"):
        expand(parse_intent(SMALL + "addressing: {links: 10.0.0.0/30}\n"))


def test_ids_do_not_stop_at_a_byte_or_at_the_private_16_bit_asns():
    """ipspace/netlab 2603 and 2606"""
    fabric = {"type": "roce", "servers_per_leaf": 1}
    topology = topology_of(gpus=1024, fabric=fabric, addressing={"management": "172.16.0.0/16"})
    leaves = [d for d in topology.switches() if d.role is Role.LEAF]
    for fact in ("asn", "loopback", "management"):
        assert len({getattr(leaf, fact) for leaf in leaves}) == 1024
    with pytest.raises(InputError, match=r"addressing.asns .* holds 1,023"):
        topology_of(gpus=1024, fabric=fabric, addressing={"asns": "64512-65534"})


def test_names_and_ports_are_in_natural_order():
    """aristanetworks/avd 2374"""
    topology = topology_of(
        gpus=96, wiring="tor", fabric={"type": "roce", "leaves": 12}, naming={"leaf": "leaf{n}"}
    )
    assert [d.name for d in topology.switches()][:12] == [f"leaf{n}" for n in range(1, 13)]
    lanes = [int(name.removeprefix("Ethernet")) for name in topology.devices["spine01"].ports]
    assert lanes == sorted(lanes)


@pytest.mark.slow
def test_bytes_depend_on_neither_the_hash_seed_nor_the_order_of_keys(tmp_path):
    """aristanetworks/avd 2988, NVIDIA/topograph 13"""
    lines = [*SMALL.splitlines(), "drained: [spine01]", "nodes: [{role: cpu, count: 3}]"]
    for seed, ordered in (("1", lines), ("2", lines[::-1])):
        (tmp_path / "intent.yaml").write_text("\n".join(ordered))
        result = fabricgen(
            "build", "intent.yaml", "-o", seed, cwd=tmp_path, env={"PYTHONHASHSEED": seed}
        )
        assert result.returncode == 0, result.stderr
    assert (tmp_path / "1/manifest.json").read_text() == (tmp_path / "2/manifest.json").read_text()


def test_zero_is_a_rail_and_a_port():
    """aristanetworks/avd 4420"""
    texts = build_in_memory(topology_of(gpus=16, fabric={"type": "roce", "leaves": 8})).texts
    assert '"rail": 0' in texts["cluster/nornir/hosts.yaml"]
    assert ",leaf01,Ethernet0," in texts["cabling.csv"]


def test_parallel_links_give_one_neighbour_each():
    """aristanetworks/avd 3054"""
    topology = expand(parse_intent(SMALL))
    config = build_in_memory(topology).texts["configs/leaf01/frr.conf"]
    uplinks = [p for p in topology.devices["leaf01"].ports.values() if p.cable.a is p]
    assert len(uplinks) == 8
    for port in uplinks:
        peer = str(port.peer.address).partition("/")[0]
        assert config.count(f"neighbor {peer} peer-group") == 1
