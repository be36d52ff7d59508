"""Site facts that would strand a device are refused; those that merely do not fit are named."""

import pytest

from fabricgen import api
from fabricgen.errors import InputError
from fabricgen.intent.inventory.files import read_inventory
from fabricgen.render.source import build_of
from fabricgen.report.plan import plan_lines
from fabricgen.topology.warnings import topology_warnings
from tests.strategies import intent_of, topology_of


def with_devices(*devices, fabric="roce", **keys):
    return topology_of(gpus=16, fabric=fabric, inventory={"devices": list(devices)}, **keys)


@pytest.mark.parametrize(
    "text",
    [
        "name,ip,netmask\nleaf01,192.0.2.10,255.255.255.192\n",
        "name,ip,Prefix length\nleaf01,192.0.2.10,/26\n",
        "name,ip\nleaf01,192.0.2.10 255.255.255.192\n",
    ],
)
def test_a_netmask_is_read(text, tmp_path):
    (tmp_path / "site.csv").write_text(text)
    assert str(read_inventory(tmp_path / "site.csv").devices[0].management) == "192.0.2.10/26"


@pytest.mark.parametrize("os", ["sonic", "eos", "cumulus"])
def test_an_address_without_a_length_reaches_the_box_but_is_not_configured(os):
    leaf, fabric = {"name": "leaf01", "management": "192.0.2.10"}, {"type": "roce", "os": os}
    build = build_of(with_devices(leaf, fabric=fabric))
    holders = {path for path, text in build.texts.items() if "192.0.2.10" in text}
    assert "cluster/nornir/hosts.yaml" in holders
    assert not any(path.startswith("configs/") for path in holders)
    assert "no prefix length: leaf01" in topology_warnings(build.topology)[0]
    pooled = with_devices(leaf, fabric=fabric, addressing={"management": "192.0.2.0/25"})
    assert str(pooled.devices["leaf01"].management_interface) == "192.0.2.10/25"


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"management": "192.0.2.10/24", "gateway": "198.51.100.1"}, "outside the management"),
        ({"management": "192.0.2.10", "gateway": "192.0.2.1"}, "with its prefix length"),
        ({"management": "192.0.2.255/24"}, "first or last address"),
        ({"management": "192.0.2.10 255.0.255.0"}, "not an IPv4 address"),
        ({"asn": 23456}, "BGP keeps for itself"),
    ],
)
def test_an_unusable_fact_is_refused(facts, cause):
    with pytest.raises(InputError, match=cause):
        with_devices({"name": "leaf01", **facts})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"tenants": [{"name": "MGMT", "servers": ["gpu001"]}]}, "would share"),
        ({"qos": {"other_dscps": {26: 1}}}, "another class"),
        ({"routing": {"password_secret": "hunter2"}}, "this is not allowed"),
        (
            {
                "fabric": "infiniband",
                "inventory": {
                    "ports": [{"device": "gpu001", "port": "ibp24s0", "address": "172.16.0.1/24"}]
                },
            },
            "reaches none",
        ),
    ],
)
def test_a_setting_that_would_do_harm_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        topology_of(**{"gpus": 16, "fabric": "roce"} | keys)


def test_facts_that_do_not_fit_the_design_are_named():
    models, racks, _unplaced = topology_warnings(
        with_devices(
            {"name": "leaf01", "model": "7060x6", "rack": "B", "rack_unit": 99},
            {"name": "gpu001", "model": "Our own GPU box", "rack": "A", "rack_unit": 10},
            {"name": "gpu002", "rack": "A", "rack_unit": 12},
        )
    )
    assert models.endswith(": leaf01 (sn5600 with sonic).")
    assert racks.endswith(": leaf01 is too high, gpu001 overlaps gpu002.")


def test_the_plan_gives_both_speeds_of_a_mixed_fleet():
    servers = [{"model": "dgx-h100", "count": 3}, {"model": "dgx-b300", "count": 2}]
    lines = plan_lines(api.plan(intent_of(servers=servers, fabric="infiniband")))
    assert any("40 to hosts at 400G and 800G" in line for line in lines)


def test_a_rack_without_a_place_makes_its_cables_lengths_a_guess():
    def warnings(rack, **inventory):
        devices = [{"name": "gpu001", "rack": rack}]
        topology = topology_of(gpus=16, fabric="roce", inventory={"devices": devices, **inventory})
        return topology_warnings(topology)

    (warning,) = warnings("far-away")
    assert warning.startswith("Cable lengths, and so PFC headroom, are guesses")
    assert warning.endswith(": far-away.")
    assert warnings("far-away", racks=[{"rack": "far-away", "row": 3, "bay": 1}]) == []
    planned = topology_of(gpus=16, fabric="roce")
    assert warnings(planned.devices["gpu001"].rack) == []
    measured = [
        {"a_device": "gpu001", "a_port": port.name, "length_m": 20}
        | {"b_device": port.peer.device, "b_port": port.peer.name}
        for port in planned.devices["gpu001"].ports.values()
    ]
    assert warnings("far-away", cables=measured) == []
