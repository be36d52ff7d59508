"""GUIDs from a dump of ibnetdiscover."""

import random

import pytest
import yaml

from fabricgen.formats.ibnetdiscover import parse_ibnetdiscover
from fabricgen.render.source import build_of
from fabricgen.topology.cabling.guids import discover_guids
from fabricgen.topology.cabling.subnets import port_number
from tests.strategies import topology_of
from tests.support import fabricgen

SHAPES = {
    "one switch": {},
    "two tiers": {"tiers": 2, "servers_per_leaf": 2, "spines": 2},
    "three tiers": {"tiers": 3, "servers_per_leaf": 1, "pods": 2},
}


def intent(shape):
    return {"gpus": 32, "wiring": "tor", "fabric": {"type": "infiniband", **SHAPES[shape]}}


def real(guid):
    return guid ^ 0x5A << 56


def dump(topology, named, swapped=()):
    """In no order. Without `named`, each node has the description that it left the factory with."""
    moved = dict(zip(swapped, reversed(swapped), strict=True))

    def far_end(port):
        far = moved.get(port, port).peer
        return moved.get(far, far)

    def end(port):
        device = topology.devices[port.device]
        if device.is_switch:
            return f"S-{real(device.guid):016x}", f"[{port_number(port)}]"
        return f"H-{real(port.guid):016x}", f"[1]({real(port.guid):x})"

    def block(kind, description, ports):
        links = ('{}\t"{}"{}\n'.format(end(port)[1], *end(far_end(port))) for port in ports)
        return f'{kind}\t64 "{end(ports[0])[0]}"\t# "{description}"\n{"".join(links)}'

    blocks = [block("Switch", "Quantum-2", [*s.ports.values()]) for s in topology.switches()]
    blocks += [
        block("Ca", f"{port.device} {port.rdma_device}" if named else "ConnectX7", [port])
        for host in topology.hosts()
        for port in host.ports.values()
    ]
    random.Random(1).shuffle(blocks)
    return "\n".join(blocks)


def assert_all_right(topology, found):
    assert found.switches == {switch.name: real(switch.guid) for switch in topology.switches()}
    assert found.ports == {
        p: real(p.guid) for host in topology.hosts() for p in host.ports.values()
    }
    assert found.missing == []


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_guid_is_found_by_cabling(shape, named):
    topology = topology_of(**intent(shape))
    found = discover_guids(topology, parse_ibnetdiscover(dump(topology, named), "dump"))
    assert_all_right(topology, found)
    assert (found.miscabled, bool(found.by_position)) == ([], not named)


@pytest.mark.parametrize("towards", ["server", "spine"])
def test_swapped_cables_are_named_and_swap_no_guid(towards):
    topology = topology_of(**intent("two tiers"))
    ports = [
        next(
            p
            for p in topology.devices[leaf].ports.values()
            if topology.peer_device(p).role == towards
        )
        for leaf in ("leaf01", "leaf02")
    ]
    found = discover_guids(topology, parse_ibnetdiscover(dump(topology, True, ports), "dump"))
    assert_all_right(topology, found)
    assert {f"{p.device} {p.name}" for p in ports} <= {
        m.split(" leads")[0] for m in found.miscabled
    }


def test_the_inventory_ends_the_placeholders_and_joins_the_sites_own(tmp_path):
    data = intent("two tiers")
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump(data))
    (tmp_path / "dump.txt").write_text(dump(topology_of(**data), named=True))
    assert fabricgen("guids", "pod.yaml", "dump.txt", cwd=tmp_path).returncode == 0
    (tmp_path / "site.csv").write_text("name,serial\nleaf01,MT1\n")
    (tmp_path / "pod.yaml").write_text(
        yaml.safe_dump(data | {"inventory": ["site.csv", "guids.yaml"]})
    )
    build = build_of(tmp_path / "pod.yaml")
    assert build.placeholders == []
    assert build.topology.devices["leaf01"].serial == "MT1"
    again = fabricgen("guids", "pod.yaml", "dump.txt", cwd=tmp_path)
    assert (again.returncode, "--force" in again.stderr) == (2, True)
