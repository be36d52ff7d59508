"""Fabrics as they are found: without servers, with VLANs and bonds, and beside other networks."""

import re

import pytest

from fabricgen import api
from fabricgen.errors import InputError
from fabricgen.render.source import build_of
from fabricgen.report.plan import plan_lines
from fabricgen.topology.sizing.counts import count_topology
from fabricgen.verify.run import verify_build
from tests.adopt import small_fabric
from tests.adopt.importing import (
    assert_kept,
    cable_list,
    edited,
    findings,
    imported,
    verdict,
    without_patches,
    write,
)
from tests.verify.seeding import config_findings

BOTH = pytest.mark.parametrize("os", ["eos", "cumulus"])


def statuses(tmp_path):
    return {check.id: check.status for check in verdict(tmp_path).checks}


def roles(result):
    return {name: device.role.value for name, device in result.topology.devices.items()}


def with_cables(files, os, *more):
    return files | {"cables.csv": cable_list([*small_fabric.cables(os), *more])}


@BOTH
def test_switches_without_servers_verify_by_what_the_leaves_announce(tmp_path, os):
    result = imported(tmp_path, small_fabric.saved(os, servers=False))
    assert roles(result) == {"lf1": "leaf", "lf2": "leaf", "sp1": "spine", "sp2": "spine"}
    assert findings(tmp_path) == []
    found = statuses(tmp_path)
    assert {found[id] for id in ("bgp-sessions", "reachability", "ecmp-width")} == {"passed"}
    assert {found[id] for id in ("rails", "host-routes", "nic-qos", "nccl")} == {"skipped"}
    assert_kept(tmp_path, result)


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        ("maximum-paths 8", "maximum-paths 1", "ecmp-width"),
        ("remote-as 65100", "remote-as 65109", "bgp-sessions"),
        (
            "   redistribute connected\n",
            "   redistribute connected\n   neighbor CLOS route-map NO in\nroute-map NO deny 10\n",
            "reachability",
        ),
    ],
)
def test_a_fault_is_found_without_servers(tmp_path, old, new, check):
    imported(tmp_path, edited(small_fabric.saved("eos", servers=False), "lf1.txt", old, new))
    assert findings(tmp_path) == [(check, "lf1")]


def test_a_leaf_that_announces_nothing_is_not_verified(tmp_path):
    files = small_fabric.saved("eos", servers=False)
    imported(tmp_path, edited(files, "lf1.txt", "   redistribute connected\n", ""))
    assert "reachability" in [check.id for check in verdict(tmp_path).unverified]


def test_switches_without_servers_have_a_plan_and_no_trace(tmp_path):
    imported(tmp_path, small_fabric.saved("eos", servers=False))
    assert "0 GPUs" in "".join(plan_lines(api.plan(tmp_path / "out/intent.yaml")))
    with pytest.raises(InputError, match="has no servers"):
        api.trace(tmp_path / "out", "lf1", "lf2")
    with pytest.raises(InputError, match="has no servers"):
        api.compare(tmp_path / "out/intent.yaml")


def test_switches_without_servers_cannot_be_simulated_or_grown(tmp_path):
    imported(tmp_path, small_fabric.saved("eos", servers=False))
    with pytest.raises(InputError, match="no GPU servers"):
        api.simulate(tmp_path / "out", sizes="1M")
    with (tmp_path / "out/intent.yaml").open("a") as intent:
        intent.write("gpus: 8\n")
    with pytest.raises(InputError, match="cannot grow"):
        build_of(tmp_path / "out/intent.yaml")


def test_the_only_spine_may_be_called_spine(tmp_path):
    files = small_fabric.saved("eos")
    cables = [cable for cable in small_fabric.cables("eos") if "sp2" not in cable]
    files = {"cables.csv": cable_list(cables).replace("sp1", "spine")} | {
        name.replace("sp1", "spine"): files[name].replace("sp1", "spine")
        for name in ("lf1.txt", "lf2.txt", "sp1.txt")
    }
    result = imported(tmp_path, files)
    assert roles(result)["spine"] == "spine"
    assert_kept(tmp_path, result)


@BOTH
def test_a_vlan_with_a_gateway_is_kept_even_without_the_patches(tmp_path, os):
    result = imported(tmp_path, small_fabric.saved(os, vlan=True))
    assert findings(tmp_path) == []
    assert_kept(tmp_path, result)
    rewritten = build_of(without_patches(tmp_path))
    verified = verify_build(rewritten)
    assert (config_findings(verified), verified.unverified) == ((), ())
    netplan = rewritten.read("hosts/node2/netplan.yaml")
    assert "10.8.1.253/24" in netplan
    assert "via: 10.8.1.1" in netplan


@pytest.mark.parametrize("name", ["oob-dhcp", "bastion01", "zeus"])
def test_a_host_with_one_link_beside_the_gpu_servers_has_no_gpus(tmp_path, name):
    files = with_cables(
        small_fabric.saved("cumulus", vlan=True), "cumulus", ("lf1", "swp9", name, "eth1")
    )
    files["lf1.txt"] += "nv set interface swp9 bridge domain br_default access 10\n"
    result = imported(tmp_path, files)
    assert (count_topology(result.topology).gpus, roles(result)[name]) == (4, "cpu")


def test_the_out_of_band_network_and_the_front_end_are_no_rails(tmp_path):
    others = [("tor9", "swp1", "lf1", "eth0"), ("tor9", "swp2", "node1", "eno1")]
    others += [("lf1", "swp8", "node1", "iDRAC"), ("lf2", "swp7", "node2", "eth9")]
    files = with_cables(small_fabric.saved("cumulus"), "cumulus", *others)
    files["tor9.txt"] = "nv set system hostname tor9\nnv set interface swp1-2 link state up\n"
    files["lf2.txt"] += (
        "nv set interface swp7 link state up\nnv set interface bond7 bond member swp7\n"
    )
    result = imported(tmp_path, files)
    assert "tor9" not in result.topology.devices
    assert (count_topology(result.topology).gpus, len(result.topology.cables)) == (4, 8)
    assert findings(tmp_path) == []
    assert statuses(tmp_path)["reachability"] == "passed"
    assert_kept(tmp_path, result)


def test_a_rail_that_only_lacks_its_address_stays_a_finding(tmp_path):
    line = "nv set interface swp1 ip address 10.8.1.2/31\n"
    result = imported(tmp_path, edited(small_fabric.saved("cumulus"), "lf1.txt", line, ""))
    assert findings(tmp_path) == [("addresses", "lf1")]
    assert_kept(tmp_path, result)


def test_a_stretched_vlan_is_simulated_on_assumed_routes(tmp_path):
    files = small_fabric.saved("cumulus", vlan=True)
    for leaf in ("lf1", "lf2"):
        files[f"{leaf}.txt"] = files[f"{leaf}.txt"].replace("10.8.2.1/24", "10.8.1.2/24")
        files[f"{leaf}.txt"] += "nv set bridge domain br_default vlan 10 vni 1010\n"
    result = imported(tmp_path, files)
    assert (findings(tmp_path), statuses(tmp_path)["reachability"]) == ([], "skipped")
    assert_kept(tmp_path, result)
    notes = api.simulate(tmp_path / "out", collective="alltoall", sizes="64K").notes
    assert any("routing is assumed" in note for note in notes)


def test_two_forms_of_one_config_are_one_config(tmp_path):
    files = small_fabric.saved("cumulus")
    typed = "".join(f"cumulus@lf1:mgmt:~$ {line}\n" for line in files["lf1.txt"].splitlines()[::-1])
    imported(tmp_path, files | {"typed/lf1.sh": typed})
    assert findings(tmp_path) == []
    with pytest.raises(InputError, match="two different configs"):
        imported(tmp_path, files | {"typed/lf1.sh": typed.replace("400G", "200G")}, force=True)


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_second_lossless_priority_is_checked_and_kept(tmp_path, is_whole):
    first = "   priority-flow-control priority 3 no-drop\n"
    files = small_fabric.saved("eos")
    for switch in small_fabric.SWITCHES[not is_whole :]:
        files = edited(files, f"{switch}.txt", first, first + first.replace("3", "4"))
    result = imported(tmp_path, files)
    assert statuses(tmp_path)["other-lossless"] == "passed"
    assert findings(tmp_path) == ([] if is_whole else [("other-lossless", "lf1")])
    assert_kept(tmp_path, result)


def test_an_mlag_pairs_own_links_are_skipped_and_not_blamed(tmp_path):
    peer_links = [("lf1", f"swp{n}", "lf2", f"swp{n}") for n in (7, 8)]
    files = with_cables(small_fabric.saved("cumulus"), "cumulus", *peer_links)
    for leaf in ("lf1", "lf2"):
        files[f"{leaf}.txt"] += "nv set interface swp7-8\n"
        files[f"{leaf}.txt"] += "nv set interface peerlink bond member swp7-8\n"
        files[f"{leaf}.txt"] += "nv set interface swp7-8 qos pfc-watchdog state enable\n"
    result = imported(tmp_path, files)
    assert (findings(tmp_path), statuses(tmp_path)["bgp-sessions"]) == ([], "skipped")
    assert_kept(tmp_path, result)


@pytest.mark.parametrize("announces", [True, False])
def test_a_bond_to_a_storage_host_hides_no_missing_route_to_the_gpus(tmp_path, announces):
    files = with_cables(small_fabric.saved("cumulus"), "cumulus", ("lf1", "swp7", "storage1", "e0"))
    files["lf1.txt"] += "nv set interface bond7 bond member swp7\n"
    files["lf1.txt"] += "nv set interface swp7 qos pfc-watchdog state enable\n"
    if not announces:
        files["lf1.txt"] = re.sub(".*redistribute.*\n", "", files["lf1.txt"])
    imported(tmp_path, files, for_building=False)
    assert findings(tmp_path) == ([] if announces else [("reachability", "lf1")])


def test_a_first_look_names_the_users_own_file_in_a_skipped_check(tmp_path):
    files = small_fabric.saved("eos")
    files["lf1.txt"] += "interface Ethernet1\n   ip access-group EDGE in\n"
    checks = api.verify(write(tmp_path / "saved", files)).checks
    assert any("(lf1.txt:" in note for check in checks for note in check.notes)


def test_a_link_between_switches_that_was_never_made_routed_is_named_so(tmp_path):
    files = small_fabric.saved("eos")
    for switch, address in (("lf1", "10.7.1.3/31"), ("sp1", "10.7.1.2/31")):
        files = edited(files, f"{switch}.txt", f"   no switchport\n   ip address {address}\n", "")
    imported(tmp_path, files, for_building=False)
    assert any("the port is switched" in f.message for f in verdict(tmp_path).findings)


@pytest.mark.parametrize("content", ["", "nv set system hostname lf1\0\n"])
def test_a_failed_export_of_a_cabled_switch_stops_the_import(tmp_path, content):
    with pytest.raises(InputError, match=r"lf1\.txt: cannot be read"):
        imported(tmp_path, small_fabric.saved("cumulus") | {"lf1.txt": content})
