"""A VLAN that the inventory pins, on each OS, as the vendor's own schema judges it."""

import pytest

from fabricgen.errors import InputError
from fabricgen.verify.run import verify_build
from tests.platforms.test_cumulus import dropped_by_schema
from tests.platforms.test_sonic import yang_check
from tests.support import needs_programs, needs_shared
from tests.verify.seeding import TENANTS, built, config_findings, small


def with_a_vlan(fabric, **keys):
    """The servers of leaf01 share VLAN 10."""
    leaf = built(small(fabric, **keys)).topology.devices["leaf01"]
    ports = []
    for number, port in enumerate((p for p in leaf.ports.values() if p.peer.rail is not None), 2):
        ports.append({"device": leaf.name, "port": port.name, "vlan": 10, "address": "10.5.0.1/24"})
        nic = {"device": port.peer.device, "port": port.peer.name}
        ports.append(nic | {"address": f"10.5.0.{number}/24"})
    return built(small(fabric, inventory={"ports": ports}, **keys))


@pytest.mark.parametrize("keys", [{}, {"tenants": TENANTS}], ids=["plain", "tenants"])
@pytest.mark.parametrize("os", ["sonic", "eos", "cumulus"])
def test_it_verifies(os, keys):
    verdict = verify_build(with_a_vlan({"os": os}, **keys))
    assert (config_findings(verdict), verdict.unverified) == ((), ())


@needs_shared("sonic/yang")
@needs_programs("yanglint")
def test_sonics_models_take_it(tmp_path):
    config = with_a_vlan({"os": "sonic"}, tenants=TENANTS).read("configs/leaf01/config_db.json")
    assert '"Vlan10|10.5.0.1/24"' in config
    (path := tmp_path / "config_db.json").write_text(config)
    assert yang_check([path]).stdout.splitlines() == [f"{path}: OK"]


@pytest.mark.parametrize("release", ["5.14", "5.15"])
def test_nvues_schema_keeps_all_of_it(release):
    build = with_a_vlan({"os": "cumulus", "release": release}, tenants=TENANTS)
    config = build.read("configs/leaf01/startup.yaml")
    assert "access: 10" in config
    assert not dropped_by_schema(config, release)


def test_a_port_to_a_spine_cannot_be_in_one():
    uplink = next(iter(built(small()).topology.devices["spine01"].ports.values())).peer
    pin = {"device": uplink.device, "port": uplink.name, "vlan": 10, "address": "10.5.0.0/31"}
    with pytest.raises(InputError, match="only a leaf's port to a host"):
        built(small(inventory={"ports": [pin]}))
