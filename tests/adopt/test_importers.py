"""An importer reads a config through its platform's syntax, so it takes every spelling."""

from fabricgen import api
from fabricgen.adopt.importer import importer_of


def test_eos_abbreviations_and_ranges_keep_their_descriptions():
    config = (
        "hostn leaf01\nint Et1/1\n desc gpu001 rail0\nint Et2/1,3/1\n desc spare\n"
        "int Ma1\n vrf MGMT\n ip addr 192.0.2.5/24\nip route vrf MGMT 0.0.0.0/0 192.0.2.1\n"
    )
    identity = importer_of("eos").identity({"eos.cfg": config})
    assert identity.descriptions == {
        "Ethernet1/1": "gpu001 rail0",
        "Ethernet2/1": "spare",
        "Ethernet3/1": "spare",
    }
    assert identity.hostname == "leaf01"
    assert (identity.management, identity.gateway) == ("192.0.2.5/24", "192.0.2.1")


def test_a_range_of_cumulus_breakouts_describes_each_port():
    config = "nv set interface swp1-2s0-1 description spare\n"
    identity = importer_of("cumulus").identity({"startup.yaml": config})
    assert list(identity.descriptions) == ["swp1s0", "swp1s1", "swp2s0", "swp2s1"]


def test_servers_with_rccls_file_are_taken_to_have_amd_gpus(tmp_path):
    api.build({"gpus": 16, "server": "mi300x", "fabric": "roce"}, tmp_path / "running")
    result = api.import_fabric(tmp_path / "running", tmp_path / "adopted")
    assert result.topology.intent.server == "mi300x"
