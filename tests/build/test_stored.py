"""Builds that earlier releases wrote still open. Add one for each new format, and change none."""

import tarfile
import zipfile

import pytest

from fabricgen import api
from fabricgen.buildfolder.read import open_build
from fabricgen.intent.pin import pin_tenant_ids
from tests.support import ROOT
from tests.verify.seeding import config_findings

SITES = [
    *("roce-sonic", "roce-sonic-tenants", "roce-eos", "roce-eos-tenants", "roce-cumulus-tenants"),
    *("spectrum-x", "uec", "infiniband-tenants", "drivenets-tenants", "drivenets-64"),
    *("day-two", "existing-fabric"),
]
WRONG_AS_BUILT = {
    "existing-fabric": {"rails"},  # It is miswired.
    "spectrum-x": {"platform"},  # Its script turns congestion control off.
    "uec": {"platform"},  # Its script sets no DSCP for ACKs and trimmed packets.
}


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/stored/*.zip")), ids=lambda p: p.stem)
def test_a_stored_build_verifies_and_its_intent_gives_the_same_fabric(archive, tmp_path):
    with zipfile.ZipFile(archive) as files:
        files.extractall(tmp_path)
    found = {f.severity: f.message for f in config_findings(api.verify(tmp_path))}
    assert found.keys() == {"error", "warning"}
    assert "has no gateway" in found["error"]  # SONiC has always refused that.
    assert "pause storms" in found["warning"]
    again = api.build(tmp_path / "intent.yaml")
    assert again.read("cabling.csv") == (tmp_path / "cabling.csv").read_text()
    leaf = again.topology.devices["leaf01"]
    assert (leaf.serial, leaf.asn, str(leaf.management)) == ("EX1", 4200000002, "192.0.2.10/24")
    assert len(again.intent.gates) == 1


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Intents of each OS and fabric type, as the first release built them, and one import."""
    folder = tmp_path_factory.mktemp("sites")
    with tarfile.open(ROOT / "tests/stored/sites-format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def numbering(topology):
    """All that an upgrade must not move."""
    devices = [
        (d.name, d.model, d.nic, d.rack, d.rack_unit, d.asn, d.loopback, d.management, d.tenant)
        for d in topology.devices.values()
    ]
    cables = [
        [(end.device, end.name, end.address, end.speed_gbps) for end in (cable.a, cable.b)]
        for cable in topology.cables
    ]
    tenants = [(t.name, t.vni, t.vlan, t.pkey) for t in topology.tenants.values()]
    return devices, cables, tenants


@pytest.mark.parametrize("name", SITES)
def test_a_stored_site_opens_and_its_intents_renumber_nothing(sites, name, tmp_path):
    stored = open_build(sites / "builds" / name)
    errors = {f.check for f in api.verify(stored).findings if f.severity == "error"}
    assert errors == WRONG_AS_BUILT.get(name, set())
    for intent in (sites / "intents" / f"{name}.yaml", stored.folder / "intent.yaml"):
        pin_tenant_ids(intent)
        again = api.build(intent, tmp_path / intent.stem)
        assert numbering(again.topology) == numbering(stored.topology)


def test_a_stored_import_opens_and_builds(sites):
    stored = open_build(sites / "builds/imported")
    assert api.verify(stored).ok
    assert numbering(api.expand(stored.folder / "intent.yaml")) == numbering(stored.topology)
