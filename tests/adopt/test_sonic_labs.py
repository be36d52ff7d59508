"""SONiC as labs publish it: ports called swpN, idle cables, and a router that has no config."""

import json

import pytest

from fabricgen.errors import InputError
from tests.adopt.importing import findings, imported, verdict
from tests.support import in_process

UPLINKS = {"tor1": "10.4.0.0", "tor2": "10.4.0.2"}


def switch(name, asn, addresses, peers, platform):
    ports = {
        f"Ethernet{4 * n}": {
            "lanes": ",".join(str(4 * n + lane) for lane in range(4)),
            "speed": "100000",
            "index": str(n),
            "admin_status": "up",
        }
        for n in range(4)
    }
    interfaces = {port: {} for port in addresses}
    interfaces |= {f"{port}|{address}": {} for port, address in addresses.items()}
    metadata = {"hostname": name, "hwsku": "Lab-4", "platform": platform}
    metadata["docker_routing_config_mode"] = "split-unified"
    tables = {"DEVICE_METADATA": {"localhost": metadata}, "PORT": ports, "INTERFACE": interfaces}
    lines = ["frr defaults datacenter", f"router bgp {asn}"]
    lines += [f" neighbor {peer} remote-as external" for peer in peers]
    lines += [" address-family ipv4 unicast", "  redistribute connected", " exit-address-family"]
    return {
        f"{name}/config_db.json": json.dumps(tables | {"DEVICE_NEIGHBOR": {}}),
        f"{name}/frr.conf": "\n".join(lines) + "\n",
    }


def lab(platform, uplink, other_cables=()):
    """Each leaf has its server on the first port, and its uplink on the fourth."""
    towards = {"Ethernet0": "10.4.0.1/31", "Ethernet4": "10.4.0.3/31", "Ethernet8": "10.4.9.0/31"}
    files = switch("agg", 64700, towards, [*UPLINKS.values(), "10.4.9.1"], platform)
    cables = ["a_device,a_port,b_device,b_port", *other_cables]
    for n, (name, address) in enumerate(UPLINKS.items(), 1):
        own = {"Ethernet0": f"10.5.{n}.1/24", "Ethernet12": f"{address}/31"}
        files |= switch(name, 64700 + n, own, [f"10.4.0.{2 * n - 1}"], platform)
        cables += [f"{name},swp1,box{n},eth1", f"{name},{uplink},agg,swp{n}"]
    return files | {"cables.csv": "\n".join(cables) + "\n"}


def cabled_ports(result, name):
    return set(result.topology.devices[name].ports)


@pytest.mark.parametrize(
    ("platform", "uplink"), [("x86_64-lab-r0", "swp4"), ("x86_64-kvm_x86_64-r0", "swp51")]
)
def test_swp_names_find_their_ports(tmp_path, platform, uplink):
    result = imported(tmp_path, lab(platform, uplink))
    assert cabled_ports(result, "tor1") == {"Ethernet0", "Ethernet12"}
    assert any("names like swp1" in note for note in result.notes.assumed)
    assert {check for check, _ in findings(tmp_path)} == {"lossless-chain"}


def test_an_idle_cable_between_leaves_and_a_router_outside_are_left_out(tmp_path):
    others = ["tor1,swp2,tor2,swp2", "agg,swp3,wan-rtr1,em3"]
    result = imported(tmp_path, lab("x86_64-lab-r0", "swp4", others))
    assert set(result.topology.devices) == {"agg", "tor1", "tor2", "box1", "box2"}
    assert cabled_ports(result, "tor2") == {"Ethernet0", "Ethernet12"}
    assert {check for check, _ in findings(tmp_path)} == {"lossless-chain"}


@pytest.mark.slow
def test_an_empty_table_is_no_change(tmp_path):
    imported(tmp_path, lab("x86_64-lab-r0", "swp4"))
    diff = in_process("diff", "out", "out/intent.yaml", cwd=tmp_path)
    assert "No device, cable or config changes." in diff.stdout


@pytest.mark.parametrize(("versions", "is_applied"), [({}, True), ({"DATABASE": {}}, False)])
def test_an_address_without_its_bare_key_counts_only_where_sonic_migrates_it(
    tmp_path, versions, is_applied
):
    files = lab("x86_64-lab-r0", "swp4")
    tables = json.loads(files["tor1/config_db.json"]) | {"VERSIONS": versions}
    del tables["INTERFACE"]["Ethernet12"]
    imported(tmp_path, files | {"tor1/config_db.json": json.dumps(tables)})
    assert ("platform", "tor1") in findings(tmp_path)
    assert verdict(tmp_path).ok == is_applied


def test_cabling_that_names_none_of_the_switches_is_refused(tmp_path):
    cables = {"cables.csv": "a_device,a_port,b_device,b_port\nr1,eth1,r2,eth1\n"}
    with pytest.raises(InputError, match="the cabling joins r1, r2"):
        imported(tmp_path, lab("x86_64-lab-r0", "swp4") | cables)
