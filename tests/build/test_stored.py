"""Builds that earlier releases wrote still open. Add one for each new format, and change none."""

import zipfile

import pytest

from fabricgen import api
from tests.support import ROOT
from tests.verify.seeding import config_findings


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/stored/*.zip")), ids=lambda p: p.stem)
def test_a_stored_build_verifies_and_its_intent_gives_the_same_fabric(archive, tmp_path):
    with zipfile.ZipFile(archive) as files:
        files.extractall(tmp_path)
    assert config_findings(api.verify(tmp_path)) == ()
    again = api.build(tmp_path / "intent.yaml")
    assert again.read("cabling.csv") == (tmp_path / "cabling.csv").read_text()
    leaf = again.topology.devices["leaf01"]
    assert (leaf.serial, leaf.asn, str(leaf.management)) == ("EX1", 4200000002, "192.0.2.10/24")
    assert len(again.intent.gates) == 1
