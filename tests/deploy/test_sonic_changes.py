"""What a push makes of a change to a SONiC switch, worked out without one."""

import json

import pytest

from fabricgen.deploy.changes.change import Impact
from fabricgen.deploy.rollout.outcome import Options
from fabricgen.platforms.sonic.steps import plan_steps
from fabricgen.platforms.sonic.syntax import write_tables
from tests.deploy.sonic_matrix import (
    BUILDS,
    CHANGES,
    IN_VRF,
    MANAGED,
    RED_AND_BLUE,
    build_on,
    leaf_files,
    tables_of_change,
    tenants,
)
from tests.deploy.standins import sonic as standin
from tests.verify.seeding import built

DB = "config_db.json"


def files_of(keys, release="202505", switch="sn5600"):
    return leaf_files(build_on(switch, release, keys))[1]


def edited(files, **tables):
    return files | {DB: write_tables(json.loads(files[DB]) | tables)}


def pushed(running, keys, switch="sn5600"):
    """The tables that a push leaves, and its rating."""
    dialect, wanted = leaf_files(build_on(switch, "202505", keys))
    candidate = dialect.complete(running, wanted)
    return json.loads(candidate[DB]), dialect.compare(running, candidate)


def accepted_after(configs):
    """What the stand-in's daemons hold once they have been given these configs in turn."""
    held, old = {"vrf": {}, "vni": {}, "map": {}}, {}
    for new in configs:
        list(standin.vrfmgrd(old, new, held["vni"]))
        list(standin.intfmgrd(old, new, held["vrf"]))
        list(standin.vxlanmgrd(old, new, held["map"]))
        old = new
    return held


TENANCIES = [
    {},
    RED_AND_BLUE,
    tenants(red=(1, 1, 2, 3), blue=(2, 4)),
    tenants(red=(2, 1, 3), blue=(1, 2, 4)),
    tenants(blue=(1, 1, 2, 3, 4)),
    tenants(green=(2, 2, 4), red=(7, 1, 3)),
]


@pytest.mark.parametrize("before", TENANCIES)
def test_the_daemons_follow_the_steps_between_any_tenants_and_back_from_any_step(before):
    old = json.loads(files_of(before)[DB])
    for after in TENANCIES:
        new = json.loads(files_of(after)[DB])
        forth, back = ([t for verb, t in way if verb == "replace"] for way in plan_steps(old, new))
        assert accepted_after([old, *forth]) == accepted_after([new])
        for done in range(len(forth) + 1):
            assert accepted_after([old, *forth[:done], *back]) == accepted_after([old])
        if after != before:
            assert accepted_after([old, new]) != accepted_after([new])  # One replace is not enough.


def test_a_move_interrupts_only_the_server_that_moves():
    old, new = json.loads(files_of(RED_AND_BLUE)[DB]), json.loads(files_of(RED_AND_BLUE)[DB])
    new["INTERFACE"]["Ethernet0"]["vrf_name"] = "Vrfblue"
    cleared, wait, _ = plan_steps(old, new).apply
    gone = old["INTERFACE"].keys() - cleared.argument["INTERFACE"].keys()
    assert {key.partition("|")[0] for key in gone} == {"Ethernet0"}
    assert wait == ("await", "INTERFACE_TABLE|Ethernet0")


@pytest.mark.parametrize("switch", ["sn5600", "z9864f"])
def test_the_watchdog_goes_before_a_ports_qos_and_comes_after_it(switch):
    old, new = tables_of_change(switch, "202605", "one server goes and another comes")
    for steps in plan_steps(old, new):
        assert list(dict.fromkeys(step.verb for step in steps)) == ["delete", "replace", "write"]


def test_a_tenant_that_comes_or_goes_resets_no_bgp_session():
    one, two = tenants(red=(1, 1, 3)), RED_AND_BLUE
    _, added = pushed(files_of(one | {"left_out": ["gpu002", "gpu004"]}), two)
    _, removed = pushed(files_of(two), tenants(red=(1, 1, 2, 3, 4)))
    assert (added.impact, removed.impact) == (Impact.HITLESS, Impact.INTERRUPTS)
    assert "resets every BGP session" not in removed.reasons


def test_a_new_loopback_under_a_tunnel_needs_a_reload():
    _, change = pushed(
        files_of(RED_AND_BLUE), RED_AND_BLUE | {"addressing": {"loopbacks": "10.1.0.0/16"}}
    )
    assert change.restarts_services
    assert "VXLAN_TUNNEL" in change.reasons[0]


def test_removing_the_hash_fields_needs_a_reload_only_where_they_applied():
    fields = {"GLOBAL": {"ecmp_hash": ["SRC_IP"]}}
    _, change = pushed(edited(files_of({}, switch="7060x6"), SWITCH_HASH=fields), {}, "7060x6")
    assert (bool(change), change.impact) == (True, Impact.HITLESS)
    dialect, files = leaf_files(build_on("sn5600", "202505", {}))
    assert dialect.compare(files, edited(files, SWITCH_HASH={})).restarts_services


@pytest.mark.parametrize(
    ("keys", "reloads"),
    [("mtu: 4200", False), ("qos: {roce_priority: 4}", True), ("qos: {pfc: false}", True)],
)
def test_a_change_too_large_for_the_updater_goes_by_reload(keys, reloads):
    intent = "gpus: 512\nfabric: roce\n"
    (dialect, old), (_, new) = leaf_files(built(intent)), leaf_files(built(intent + keys))
    assert dialect.compare(old, new).restarts_services is reloads


def test_filling_a_leafs_free_ports_is_hitless_however_many_they_are():
    intent = "gpus: 512\nfabric: roce\n"
    (dialect, old), (_, new) = (
        leaf_files(built(intent + "left_out: ['gpu[002-064]']")),
        leaf_files(built(intent)),
    )
    assert dialect.compare(old, new).impact is Impact.HITLESS


def test_after_a_reload_a_switch_gets_as_long_as_sonics_own_tests_give_it():
    _, reload = pushed(files_of({"qos": {"pfc": False}}), {})
    _, edit = pushed(files_of({}), {"mtu": 4200})
    options = Options()
    assert (options.settle_s_after(edit), options.revert_in_s_after(edit)) == (180, 900)
    assert (options.settle_s_after(reload), options.revert_in_s_after(reload)) == (
        420 + 420 + 240,
        1800,
    )


def test_the_colours_that_an_earlier_build_wrote_cost_no_reload_on_202505():
    own_ecn = BUILDS["own ECN"]
    running = files_of(own_ecn, release="202511")  # All three colours follow the intent.
    assert not pushed(running, own_ecn)[1]
    assert pushed(running, CHANGES["ECN thresholds"][1])[1].impact is Impact.HITLESS


def test_a_new_management_address_replaces_the_old_one_and_its_routes():
    addresses = {
        "eth0|198.51.100.9/24": {"gwaddr": "198.51.100.1", "forced_mgmt_routes": ["10.9.0.0/16"]},
        "eth0|2001:db8::9/64": {"gwaddr": "2001:db8::1"},
    }
    routes = {"0.0.0.0/0": {"nexthop": "198.51.100.1"}}
    tables, _ = pushed(edited(files_of({}), MGMT_INTERFACE=addresses, STATIC_ROUTE=routes), MANAGED)
    (new_key,) = json.loads(files_of(MANAGED)[DB])["MGMT_INTERFACE"]
    assert tables["MGMT_INTERFACE"].keys() == {new_key, "eth0|2001:db8::9/64"}
    assert tables["MGMT_INTERFACE"][new_key]["forced_mgmt_routes"] == ["10.9.0.0/16"]
    assert "STATIC_ROUTE" not in tables


@pytest.mark.parametrize(
    "keys", [BUILDS["services"], MANAGED], ids=["turned off", "section removed"]
)
def test_the_management_vrf_goes_off_and_takes_its_services_along(keys):
    running = edited(
        files_of(IN_VRF),
        TACPLUS_SERVER={"192.0.2.8": {"vrf": "mgmt"}},
        SNMP_AGENT_ADDRESS_CONFIG={"0.0.0.0|161|mgmt": {}},
    )
    tables, _ = pushed(running, keys)
    assert tables["SNMP_AGENT_ADDRESS_CONFIG"] == {"0.0.0.0|161|": {}}
    assert tables["MGMT_VRF_CONFIG"] == {"vrf_global": {"mgmtVrfEnabled": "false"}}
    assert '"mgmt"' not in json.dumps(tables)


def test_the_management_vrf_comes_on_and_takes_the_switchs_own_services_along():
    (key,) = json.loads(files_of(MANAGED)[DB])["MGMT_INTERFACE"]
    address = key.removeprefix("eth0|").partition("/")[0]
    running = edited(
        files_of(MANAGED),
        NTP_SERVER={"192.0.2.5": {}},
        SYSLOG_SERVER={"192.0.2.6": {"source": address}},
        TACPLUS_SERVER={"192.0.2.8": {"priority": "1"}},
        RADIUS_SERVER={"192.0.2.7": {"vrf": "default"}, "10.9.9.9": {"src_intf": "Loopback0"}},
        SNMP_AGENT_ADDRESS_CONFIG={f"{address}|161|": {}, "10.126.0.1|161|": {}},
    )
    keys = MANAGED | {"system": {"management_vrf": True}}
    tables, _ = pushed(running, keys)
    assert tables["NTP"] == {"global": {"vrf": "mgmt"}}
    assert tables["SYSLOG_SERVER"]["192.0.2.6"]["vrf"] == "mgmt"
    assert tables["TACPLUS_SERVER"] == {"192.0.2.8": {"priority": "1", "vrf": "mgmt"}}
    assert [row.get("vrf") for _, row in sorted(tables["RADIUS_SERVER"].items())] == [None, "mgmt"]
    assert tables["SNMP_AGENT_ADDRESS_CONFIG"].keys() == {f"{address}|161|mgmt", "10.126.0.1|161|"}
    assert not pushed(running | {DB: write_tables(tables)}, keys)[1]


def test_a_build_that_says_nothing_of_management_leaves_it_alone():
    assert not pushed(files_of(IN_VRF), {})[1]


def test_a_vrf_that_was_never_on_is_not_turned_off():
    assert not pushed(edited(files_of(MANAGED), MGMT_VRF_CONFIG={}), MANAGED)[1]


def test_a_spine_stops_announcing_the_management_route_that_it_keeps():
    dialect, files = leaf_files(build_on("sn5600", "202505", MANAGED))
    wanted = files | {DB: files[DB].replace("BackEndToRRouter", "BackEndLeafRouter")}
    running = edited(wanted, STATIC_ROUTE={"203.0.113.0/24": {"nexthop": "192.0.2.1"}})
    change = dialect.compare(running, dialect.complete(running, wanted))
    assert change.diff == "+ STATIC_ROUTE 203.0.113.0/24 advertise false"


def test_a_tagged_route_in_frr_conf_is_compared_unless_bgpcfgd_wrote_it():
    dialect, files = leaf_files(build_on("sn5600", "202505", MANAGED))
    routed = files | {"frr.conf": files["frr.conf"] + "ip route 203.0.113.0/24 192.0.2.1 tag 1\n"}
    assert dialect.compare(files, routed)
    running = edited(routed, STATIC_ROUTE={"203.0.113.0/24": {"nexthop": "192.0.2.1"}})
    assert not dialect.compare(running, dialect.complete(running, files))


def test_another_platform_is_the_wrong_hardware_but_another_sku_is_not():
    dialect, files = leaf_files(build_on("sn5600", "202505", {}))
    factory = files | {DB: files[DB].replace("Mellanox-SN5600-O128", "ACS-SN5600")}
    assert dialect.wrong_hardware(factory, files) == ""
    assert "platform" in dialect.wrong_hardware(files_of({}, switch="7060x6"), files)
