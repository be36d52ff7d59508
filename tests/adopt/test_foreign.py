"""Fabrics that fabricgen did not generate: each fault that is put in is found, and no other."""

import json
import re

import pytest

from fabricgen import api
from fabricgen.buildfolder.read import open_build
from fabricgen.platforms.sonic.dialect import SonicDialect
from fabricgen.render.source import build_of
from fabricgen.verify.run import verify_build
from tests.adopt import generators, handmade
from tests.adopt.importing import (
    assert_kept,
    cable_list,
    changed_values,
    edited,
    findings,
    imported,
    verdict,
    without_patches,
)
from tests.support import SHARED, needs_shared
from tests.verify.seeding import config_findings

HOST_CHECKS = {"host-routes", "nic-qos", "nccl", "mtu"}


def assert_adopted(tmp_path, result, secrets=()):
    out = tmp_path / "out"
    statuses = {check.id: check.status for check in verdict(tmp_path).checks}
    assert {statuses[check] for check in HOST_CHECKS} == {"skipped"}
    assert statuses["reachability"] == statuses["ecmp-width"] == "passed"
    assert_kept(tmp_path, result)
    written = "".join(path.read_text() for path in out.rglob("*") if path.is_file()) + repr(result)
    assert [secret for secret in secrets if secret in written] == []


@pytest.mark.parametrize("routing", ["frr.conf", "frrcfgd", "bgpcfgd"])
def test_an_irregular_sonic_fabric_is_clean(tmp_path, routing):
    result = imported(tmp_path, handmade.saved(routing))
    assert findings(tmp_path) == []
    assert_adopted(tmp_path, result, (handmade.PASSWORD, handmade.COMMUNITY, handmade.TACACS_KEY))
    devices, qos = result.topology.devices, result.topology.intent.qos
    assert (qos.roce_dscp, qos.roce_priority, qos.cnp_dscp, qos.cnp_priority) == (32, 4, 46, 5)
    assert [devices[leaf].rail for leaf in handmade.LEAVES] == [0, 1, 2, 3]
    assert (devices["gpu-01"].nic, devices["old-01"].nic) == ("connectx-7", "connectx-6")
    assert len(result.topology.cables) == len(handmade.cables())
    assert result.notes.warnings == [
        "agg-a Ethernet20 to leaf-r2 Ethernet260 is configured, but has no cable."
    ]


def test_without_the_patches_a_push_leaves_no_bgp_behind_in_the_tables(tmp_path):
    files = handmade.saved("frrcfgd")
    imported(tmp_path, files)
    build = build_of(without_patches(tmp_path))
    wanted = {name: build.read(f"configs/agg-a/{name}") for name in ("config_db.json", "frr.conf")}
    pushed = SonicDialect().complete({"config_db.json": files["agg-a_config_db.json"]}, wanted)
    assert [table for table in json.loads(pushed["config_db.json"]) if "BGP" in table] == []


def setting(table, key, field, value):
    return lambda db: db[table][key].update({field: value})


def renamed(table, old, new):
    return lambda db: db[table].update({new: db[table].pop(old)})


SONIC_FAULTS = {
    "no PFC": ("lossless-chain", setting("PORT_QOS_MAP", "Ethernet256", "pfc_enable", "")),
    "lossy DSCP": ("lossless-chain", setting("DSCP_TO_TC_MAP", "AI", "32", "0")),
    "other DSCP": ("lossless-chain", setting("DSCP_TO_TC_MAP", "AI", "34", "0")),
    "small MTU": ("mtu", setting("PORT", "Ethernet256", "mtu", "1500")),
    "shut port": ("links", setting("PORT", "Ethernet4", "admin_status", "down")),
    "slow port": ("links", setting("PORT", "Ethernet256", "speed", "200000")),
    "no ECN": ("ecn", lambda db: db["QUEUE"]["Ethernet8|4"].pop("wred_profile")),
    "no watchdog": ("watchdog", lambda db: db["PFC_WD"].pop("Ethernet8")),
    "no gateway": ("addresses", lambda db: db["INTERFACE"].pop("Ethernet8|10.3.0.4/31")),
    "typo": (
        "addresses",
        renamed("INTERFACE", "Ethernet256|10.9.2.1/31", "Ethernet256|10.9.22.1/31"),
    ),
    "duplicate": (
        "addresses",
        renamed("INTERFACE", "Ethernet256|10.9.2.1/31", "Ethernet256|10.9.0.1/31"),
    ),
    "remote AS": ("bgp-sessions", setting("BGP_NEIGHBOR", "default|10.9.2.0", "asn", "65009")),
    "own AS": ("bgp-sessions", setting("BGP_GLOBALS", "default", "local_asn", "65199")),
    "password": ("bgp-sessions", setting("BGP_PEER_GROUP", "default|CLOS", "auth_password", "x9")),
    "one path": (
        "ecmp-width",
        setting("BGP_GLOBALS_AF", "default|ipv4_unicast", "max_ebgp_paths", "1"),
    ),
    "silent leaf": ("reachability", lambda db: db.pop("ROUTE_REDISTRIBUTE")),
    "host name": ("identities", setting("DEVICE_METADATA", "localhost", "hostname", "leaf-r9")),
}


@pytest.mark.parametrize("fault", SONIC_FAULTS)
def test_a_fault_in_the_sonic_fabric(tmp_path, fault):
    check, change = SONIC_FAULTS[fault]
    imported(
        tmp_path,
        handmade.saved("frrcfgd", lambda name, db: name == "leaf-r3" and change(db)),
        for_building=False,
    )
    assert findings(tmp_path) == [(check, "leaf-r3")]


@pytest.mark.parametrize("server", ["gpu-02", "old-01"])
def test_a_server_on_the_wrong_rails(tmp_path, server):
    laid = handmade.cables()
    first, second = (laid.index(cable) for cable in [c for c in laid if c[0] == server][:2])
    laid[first], laid[second] = (
        laid[first][:2] + laid[second][2:],
        laid[second][:2] + laid[first][2:],
    )
    imported(tmp_path, handmade.saved() | {"patching.csv": cable_list(laid)}, for_building=False)
    assert findings(tmp_path) == [("rails", server)]


def test_a_missing_server_cable_shifts_no_rail(tmp_path):
    laid = [cable for cable in handmade.cables() if cable[:2] != ("old-01", "ens2np0")]
    result = imported(
        tmp_path, handmade.saved() | {"patching.csv": cable_list(laid)}, for_building=False
    )
    assert [port.rail for port in result.topology.devices["old-01"].ports.values()] == [0, 2, 3]
    assert (findings(tmp_path), changed_values(result)) == ([("rails", "old-01")], [])


def test_stock_sonic_announces_no_routed_port(tmp_path):
    def route_one(name, db):
        if name == "leaf-r1":
            del db["VLAN_MEMBER"]["Vlan100|Ethernet0"], db["VLAN_INTERFACE"]["Vlan100|10.1.0.0/31"]
            db["INTERFACE"] |= {"Ethernet0": {}, "Ethernet0|10.1.0.0/31": {}}

    imported(tmp_path, handmade.saved("bgpcfgd", route_one))
    assert findings(tmp_path) == [("reachability", "leaf-r1")]


def test_servers_that_share_a_vlan_keep_it_with_or_without_the_patches(tmp_path):
    def one_vlan(name, db):
        if name in handmade.LEAVES:
            members = [key.partition("|")[2] for key in db["VLAN_MEMBER"]]
            db["VLAN"] = {"Vlan10": {"vlanid": "10"}}
            db["VLAN_MEMBER"] = {f"Vlan10|{port}": {"tagging_mode": "untagged"} for port in members}
            db["VLAN_INTERFACE"] = {"Vlan10": {}, f"Vlan10|10.{name[-1]}.0.1/24": {}}

    result = imported(tmp_path, handmade.saved("bgpcfgd", one_vlan))
    assert findings(tmp_path) == []
    assert_kept(tmp_path, result)
    rewritten = build_of(without_patches(tmp_path))
    assert config_findings(verify_build(rewritten)) == ()
    tables = json.loads(rewritten.read("configs/leaf-r1/config_db.json"))
    assert "Vlan10|10.1.0.1/24" in tables["VLAN_INTERFACE"]
    assert "via: 10.1.0.1" in rewritten.read("hosts/gpu-01/netplan.yaml")


def unknown_board(name, db):
    db["DEVICE_METADATA"]["localhost"] |= {"hwsku": "Acme-9000", "platform": "x86_64-acme-r0"}
    db["BUFFER_PROFILE"]["rdma_out"] = db["BUFFER_PROFILE"].pop("egress_lossless_profile")
    for row in db["BUFFER_QUEUE"].values():
        row["profile"] = row["profile"].replace("egress_lossless_profile", "rdma_out")


def own_buffers(name, db):
    db["BUFFER_POOL"]["ingress_lossless_pool"]["size"] = "50000000"
    db["BUFFER_PROFILE"]["pg_lossless_400000_40m_profile"] |= {"xoff": "300000", "size": "320000"}


def old_syntax(name, db):
    for row in db["QUEUE"].values():
        row["scheduler"] = f"[SCHEDULER|{row['scheduler']}]"
    db["PORT_QOS_MAP"] = {",".join(db["PORT_QOS_MAP"]): db["PORT_QOS_MAP"]["Ethernet0"]}


@pytest.mark.parametrize("change", [unknown_board, own_buffers, old_syntax])
def test_other_hardware_and_habits(tmp_path, change):
    result = imported(tmp_path, handmade.saved(change=change))
    assert (findings(tmp_path), changed_values(result)) == ([], [])
    assert_adopted(tmp_path, result)


@needs_shared("sonic/examples/roce_leaf.json")
def test_the_example_leaf_alone(tmp_path):
    tables = json.loads((SHARED / "sonic/examples/roce_leaf.json").read_text())
    frr = "router bgp 4200000101\n bgp router-id 10.255.0.1\n"
    result = imported(tmp_path, {"a/config_db.json": json.dumps(tables), "a/frr.conf": frr})
    (finding,) = [f for f in verdict(tmp_path).findings if f.check != "single-failure"]
    assert (finding.severity, "ignores SWITCH_HASH" in finding.message) == ("warning", True)
    assert {what for what, *_ in changed_values(result)} <= {"address", "enabled"}
    assert "There is no config for" in result.notes.warnings[0]
    assert result.topology.intent.qos.other_dscps[24] == 3


@pytest.mark.parametrize("underlay", ["numbered", "unnumbered"])
@pytest.mark.slow
def test_avd_is_clean(tmp_path, underlay):
    result = imported(tmp_path, generators.avd(underlay))
    assert (findings(tmp_path), changed_values(result)) == ([], [])
    assert_adopted(tmp_path, result, generators.SECRETS)
    assert result.topology.intent.routing.links == underlay


@pytest.mark.slow
def test_avd_with_an_evpn_overlay(tmp_path):
    result = imported(tmp_path, generators.avd(overlay=True))
    assert [(f.check, f.severity) for f in verdict(tmp_path).findings] == [("platform", "warning")]
    assert list(result.topology.tenants) == ["GPU"]
    assert_kept(tmp_path, result)


@pytest.mark.parametrize(
    ("check", "old", "new"),
    [
        ("mtu", "mtu 9214", "mtu 1500"),
        ("bgp-sessions", "remote-as 65100", "remote-as 65111"),
        ("ecmp-width", "maximum-paths 4", "maximum-paths 1"),
        ("lossless-chain", "   service-profile AI\n", ""),
        ("lossless-chain", "priority 3 no-drop", "priority 2 no-drop"),
        ("addresses", "10.255.255.5/31", "10.255.254.5/31"),
        ("references", "service-profile AI", "service-profile A1"),
        ("reachability", "   redistribute connected\n", ""),
    ],
)
def test_a_fault_in_avd(tmp_path, check, old, new):
    imported(
        tmp_path, edited(generators.avd(), "intended/DC1-LEAF2.cfg", old, new), for_building=False
    )
    assert findings(tmp_path) == [(check, "DC1-LEAF2")]


def test_everyday_eos_lines_are_understood(tmp_path):
    lines = "platform trident mmu queue profile R\n   ingress threshold 1/16\n"
    lines += "router general\n   router-id ipv4 10.255.0.4\nip routing\n"
    files = edited(generators.avd(), "intended/DC1-LEAF2.cfg", "ip routing\n", lines)
    imported(tmp_path, files)
    assert findings(tmp_path) == []


def test_cumulus_as_commands_with_stock_roce(tmp_path):
    files, cables = {}, []
    for n, name in enumerate(["leaf1", "leaf2", "spine1", "spine2"]):
        bgp, peers = "vrf default router bgp", "swp31-32" if n < 2 else "swp1-2"
        lines = [
            f"system hostname {name}",
            f"interface lo ip address 10.0.0.{n + 1}/32",
            "interface swp1-2,31-32 qos pfc-watchdog state enable",
            "qos roce enable on",
            f"router bgp autonomous-system {65101 + min(n, 2)}",
            f"{bgp} address-family ipv4-unicast redistribute connected enable on",
            f"{bgp} neighbor {peers} remote-as external",
            f"{bgp} neighbor {peers} password hunter22",
        ]
        for m in (1, 2) if n < 2 else ():
            lines.append(f"interface swp{m} ip address 10.{n + 1}.{m}.1/24")
            cables.append((f"dgx{m}", f"ens{n}", name, f"swp{m}"))
            cables.append((name, f"swp{30 + m}", f"spine{m}", f"swp{n + 1}"))
        files[f"{name}.txt"] = "".join(f"nv set {line}\n" for line in lines)
    result = imported(tmp_path, files | {"cables.csv": cable_list(cables)})
    assert (findings(tmp_path), changed_values(result)) == ([], [])
    assert_adopted(tmp_path, result, ["hunter22"])
    assert "dgx1 ens0" in " ".join(result.notes.assumed)


def test_a_trunk_to_elsewhere_is_no_finding(tmp_path):
    trunk = "interface Ethernet60/1\n   switchport mode trunk\n   channel-group 5 mode active\n"
    files = edited(
        generators.avd(), "intended/DC1-LEAF2.cfg", "ip routing\n", trunk + "ip routing\n"
    )
    imported(tmp_path, files)
    assert findings(tmp_path) == []


@pytest.fixture(scope="module")
def netlab(tmp_path_factory):
    return generators.netlab(tmp_path_factory.mktemp("netlab"))


def with_ecmp(files):
    """netlab leaves EOS at its default of one path."""
    asns = {n: re.search(r"router bgp \d+", files[f"node_files/{n}/bgp"])[0] for n in ("l1", "l2")}
    return files | {
        f"node_files/{n}/ecmp": f"{line}\n  maximum-paths 8\n" for n, line in asns.items()
    }


NO_QOS = ("lossless-chain", "saved")


@pytest.mark.slow
def test_netlab_as_it_comes(tmp_path, netlab):
    imported(tmp_path, netlab)
    assert findings(tmp_path) == [("ecmp-width", "l1"), ("ecmp-width", "l2"), NO_QOS]


def test_netlab_with_ecmp_is_clean(tmp_path, netlab):
    result = imported(tmp_path, with_ecmp(netlab))
    assert [(f.check, f.severity) for f in verdict(tmp_path).findings] == [(NO_QOS[0], "warning")]
    assert changed_values(result) == []
    assert_adopted(tmp_path, result)
    assert api.simulate(open_build(tmp_path / "out"), "alltoall", [1 << 16])[0].busbw_gb_s > 0


@pytest.mark.parametrize(
    ("check", "file", "old", "new"),
    [
        ("bgp-sessions", "l1/bgp", "remote-as 65000", "remote-as 65001"),
        ("reachability", "l2/bgp", "network 172.16.1.0/24", ""),
        ("links", "l2/initial", " no shutdown", ""),
        ("bgp-sessions", "l3/bgp", "remote-as: 65000", "remote-as: 65001"),
    ],
)
def test_a_fault_in_netlab(tmp_path, netlab, check, file, old, new):
    imported(
        tmp_path, edited(with_ecmp(netlab), f"node_files/{file}", old, new), for_building=False
    )
    assert findings(tmp_path) == sorted([(check, file[:2]), NO_QOS])
