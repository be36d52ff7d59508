"""The physical plan, and day two."""

import json

import pytest

from fabricgen.errors import InputError
from fabricgen.intent.load import load
from fabricgen.render.build import build_in_memory
from fabricgen.topology.expand import expand
from fabricgen.topology.physical.bom import bill_of_materials
from tests.strategies import topology_of
from tests.support import ROOT
from tests.topology.shapes import assert_only_adds

SMALL = {"gpus": 32, "wiring": "tor", "fabric": {"type": "roce", "leaves": 2, "spines": 2}}


def quantity(parts, *words):
    return sum(part.quantity for part in parts if all(word in part.id for word in words))


def test_twin_port_optics_count_per_cage():
    """A scalable unit: 8 leaves and 4 spines with 32 full cages each, and 4 cages a DGX."""
    parts = bill_of_materials(topology_of(gpus=256, server="dgx-h100", fabric="infiniband"))
    assert quantity(parts, "optic", "2x400g-switch") == 12 * 32
    assert quantity(parts, "optic", "2x400g-host") == 32 * 4
    assert quantity(parts, "fibre") == 512
    assert all(part.cost is None for part in parts)


def test_copper_counts_once_and_needs_no_optics():
    parts = bill_of_materials(topology_of(gpus=16, fabric="roce"))
    assert (quantity(parts, "copper"), quantity(parts, "optic")) == (8, 0)


def test_cost_comes_from_the_users_prices_and_includes_spares():
    materials = {"spares_percent": 10, "prices": {"copper": 100}}
    parts = bill_of_materials(topology_of(gpus=16, fabric="roce", materials=materials))
    priced = [part for part in parts if part.cost]
    assert [(part.quantity, part.spares, part.cost) for part in priced] == [(4, 1, 500)] * 2


def test_the_power_limit_sets_the_racks_and_with_them_the_lengths():
    dense, sparse = (
        topology_of(gpus=256, fabric="roce", racks={"power_kw": kw}) for kw in (45, 12)
    )
    assert [len({host.rack for host in t.hosts()}) for t in (dense, sparse)] == [8, 32]
    assert sum(c.length_m for c in sparse.cables) > sum(c.length_m for c in dense.cables)


def test_a_longer_cable_gets_more_headroom():
    cable = topology_of(**SMALL).cables[0]
    ends = {"a_device": cable.a.device, "a_port": cable.a.name}
    ends |= {"b_device": cable.b.device, "b_port": cable.b.name}

    def headroom(**facts):
        texts = build_in_memory(topology_of(**SMALL, inventory={"cables": [ends | facts]})).texts
        config = json.loads(texts["configs/leaf01/config_db.json"])
        profile = config["BUFFER_PG"][f"{cable.b.name}|3"]["profile"]
        return int(config["BUFFER_PROFILE"][profile]["xoff"])

    assert headroom(length_m=200) > headroom(length_m=3)
    with pytest.raises(InputError, match="is 80 m long, but multimode reaches 50 m"):
        headroom(length_m=80, media="multimode")


@pytest.mark.parametrize("change", [{"drained": "spine01"}, {"left_out": "gpu[002-003]"}])
def test_day_two_changes_renumber_nothing(change):
    changed = topology_of(**SMALL, **change)
    assert_only_adds(changed, topology_of(**SMALL))
    assert changed.devices["spine01"].drained or "gpu002" not in changed.devices


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"drained": "spine[01-02]"}, "would cut off"),
        ({"drained": "leaf01"}, "would cut off NICs of gpu001, gpu002"),
        ({"drained": "spine1"}, "did you mean 'spine01'"),
        ({"left_out": "leaf01"}, "not a host"),
        ({"overrides": {"leaves": {"mtu": 4200}}}, "did you mean 'leaf'"),
        ({"naming": {"leaf": "sw{n}", "spine": "sw{n}"}}, "sw1"),
        ({"racks": {"power_kw": 5}}, "a rack has 48 units and 5 kW"),
        ({"inventory": {"devices": [{"name": "leaf01", "loopback": "10.126.0.2"}]}}, "duplicate"),
    ],
)
def test_refusals(change, cause):
    with pytest.raises(InputError, match=cause):
        topology_of(**SMALL, **change)


def test_a_devices_override_beats_its_roles():
    topology = topology_of(**SMALL, overrides={"leaf": {"mtu": 9100}, "leaf02": {"mtu": 9200}})
    assert [topology.settings(d).mtu for d in topology.switches()] == [9100, 9200, 9000, 9000]


def test_pins_are_kept():
    devices = expand(load(ROOT / "intents/day-two.yaml")).devices
    assert "trainer-a" in devices and "gpu003" not in devices
    assert str(devices["leaf01"].ports["Ethernet64"].peer.address) == "198.51.100.0/31"
    assert devices["gpu001"].ports["enp24s0np0"].peer.name == "Ethernet504"


def test_a_described_fabric_only_grows(tmp_path):
    path = ROOT / "intents/existing-fabric.yaml"
    text = path.read_text().replace("gpus: 8", "gpus: 12").replace("../", f"{ROOT}/")
    (tmp_path / "grown.yaml").write_text(text)
    grown = expand(load(tmp_path / "grown.yaml"))
    assert len(list(grown.hosts())) == 6
    assert_only_adds(expand(load(path)), grown)


def test_nodes_added_later_move_no_management_address():
    def addresses(**more):
        topology = topology_of(**SMALL, addressing={"management": "192.0.2.0/24"}, **more)
        return {(device.name, device.management) for device in topology.devices.values()}

    assert addresses() < addresses(nodes=[{"role": "storage", "count": 2}])
