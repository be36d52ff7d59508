"""A valid table or field is never a syntax error and never passes in silence. A misspelt one is."""

import json

import pytest

from fabricgen.network.parse import read_network
from fabricgen.platforms.sonic.parser.tables import READ_TABLES, topics_of_table
from fabricgen.verify.run import verify_build
from tests.grammars import yang
from tests.grammars.judging import misspellings, skipped_checks, syntax_errors
from tests.grammars.test_frr import PATHS, ROUTES
from tests.support import needs_programs, needs_shared
from tests.verify.seeding import TENANTS, built, ip, port, small

CONFIG = "configs/leaf01/config_db.json"
ONE_LEAF = small({"tiers": 1, "spines": None, "servers_per_leaf": None}, gpus=8)
needs_yang = [needs_shared("sonic/yang"), needs_programs("yanglint"), pytest.mark.slow]
# An entry of each table of frrcfgd, all in use
FRRCFGD = {
    "DEVICE_METADATA": {
        "localhost": {"frr_mgmt_framework_config": "true", "docker_routing_config_mode": "unified"}
    },
    "BGP_GLOBALS": {"default": {"local_asn": "65001"}},
    "BGP_GLOBALS_AF": {"default|ipv4_unicast": {}},
    "BGP_GLOBALS_AF_NETWORK": {"default|ipv4_unicast|10.9.0.0/24": {}},
    "BGP_GLOBALS_AF_AGGREGATE_ADDR": {"default|ipv4_unicast|10.9.0.0/16": {}},
    "BGP_PEER_GROUP": {"default|SPINES": {}},
    "BGP_PEER_GROUP_AF": {"default|SPINES|ipv4_unicast": {}},
    "BGP_NEIGHBOR": {"default|10.9.0.1": {"asn": "65002", "peer_group_name": "SPINES"}},
    "BGP_NEIGHBOR_AF": {"default|10.9.0.1|ipv4_unicast": {"admin_status": "up"}},
    "ROUTE_REDISTRIBUTE": {"default|connected|bgp|ipv4": {"route_map": ["USED"]}},
    "ROUTE_MAP": {"USED|10": {"route_operation": "permit"}},
}


def with_yang(test):
    for mark in needs_yang:
        test = mark(test)
    return test


def with_tables(tables, build=None):
    build = build or built(small())
    document = json.loads(build.read(CONFIG))
    for name, table in tables.items():
        for key, row in table.items():
            if row is None:
                del document[name][key]
            else:
                document.setdefault(name, {}).setdefault(key, {}).update(row)
    return build.edited({CONFIG: json.dumps(document)})


@with_yang
def test_every_table_and_every_field_of_a_read_table_is_known_by_name():
    tables = yang.tables()
    assert len(tables) > 200
    assert [t for t in tables if t not in READ_TABLES and topics_of_table(t) is None] == []
    unknown = [
        f"{table} {field}"
        for table, known in READ_TABLES.items()
        for field in tables.get(table, {}).keys() - known.names
        if table != "DEVICE_METADATA"
    ]
    assert unknown == []


@with_yang
def test_no_table_of_the_models_is_a_syntax_error():
    others = {table: {"x": {}} for table in yang.tables() if table not in READ_TABLES}
    assert syntax_errors(with_tables(others)) == []


@with_yang
def test_no_value_that_the_models_spell_out_is_a_syntax_error():
    rows = {"STATIC_ROUTE": {"default|10.8.0.0/16": {"nexthop": "10.9.0.1"}}}
    rows |= {"VLAN": {"Vlan7": {"vlanid": "7"}}, "VLAN_INTERFACE": {"Vlan7": {}}}
    base = with_tables(FRRCFGD | rows, built(ONE_LEAF))
    document, tried, errors = json.loads(base.read(CONFIG)), 0, []
    assert syntax_errors(base) == []
    for table in document.keys() & READ_TABLES.keys():
        key = next(key for key in document[table] if key != "GLOBAL" or table != "PFC_WD")
        for field, values in yang.tables()[table].items():
            # Other fields of the entry narrow these.
            for value in [] if field in ("vlanid", "POLL_INTERVAL") else values:
                tried += 1
                edited = with_tables({table: {key: {field: value}}}, base)
                errors += [f"{table} {field} {value}: {e}" for e in syntax_errors(edited)]
    assert tried > 400
    assert errors == []


@pytest.mark.slow
def test_each_table_and_field_that_is_read_is_an_error_when_misspelt():
    clean = with_tables(FRRCFGD, built(small(tenants=TENANTS)))
    text, passed = clean.read(CONFIG), []
    tables = {name: table for name, table in json.loads(text).items() if name in READ_TABLES}
    fields = {field for table in tables.values() for row in table.values() for field in row}
    for word in sorted({*tables, *fields} - {"default_pfcwd_status", "synchronous_mode"}):
        for wrong in misspellings(word):
            edited = clean.edited({CONFIG: text.replace(f'"{word}":', f'"{wrong}":')})
            if not syntax_errors(edited):
                passed.append(wrong)
    assert len(fields) > 50
    assert passed == []


def acl(kind, ports, action):
    return {
        "ACL_TABLE": {"EDGE": {"type": kind, "ports": ports}},
        "ACL_RULE": {"EDGE|1": {"PRIORITY": "1", "PACKET_ACTION": action}},
    }


@pytest.mark.parametrize(
    ("tables", "skipped"),
    [
        ({"SFLOW": {"global": {"admin_state": "up"}}, "MCLAG_DOMAIN": {"1": {}}}, set()),
        ({"INTERFACE": {"Ethernet0": {"nat_zone": "1", "mpls": "disable"}}}, set()),
        ({"NAT_GLOBAL": {"Values": {"admin_mode": "disabled"}}}, set()),
        ({"PORTCHANNEL_MEMBER": {"PortChannel1|Ethernet504": {}}}, set()),
        ({"BGP_NEIGHBOR": {"192.0.2.1": {"asn": "65200"}}}, set()),
        ({"BGP_DEVICE_GLOBAL": {"STATE": {"tsa_enabled": "false"}}}, set()),
        (acl("CTRLPLANE", [], "DROP"), set()),
        (acl("L3", ["Ethernet504"], "DROP"), set()),
        (acl("L3", ["Ethernet0"], "FORWARD"), set()),
        (acl("L3", ["Ethernet0"], "DROP"), {"reachability"}),
        ({"NAT_GLOBAL": {"Values": {"admin_mode": "enabled"}}}, {"reachability"}),
        ({"POLICY_BINDING_TABLE": {"CtrlPlane": {"INGRESS_QOS_POLICY": "CPU"}}}, set()),
        ({"ECMP_LOADSHARE_TABLE_IPV6": {"ipv6": {"ipv6_src_ip": "true"}}}, set()),
        ({"PBH_RULE": {"HASH|1": {}}}, PATHS),
        ({"WRED_PROFILE": {"OTHER": {"field_of_a_later_release": "1"}}}, {"ecn"}),
        ({"BGP_DEVICE_GLOBAL": {"STATE": {"tsa_enabled": "true"}}}, ROUTES),
        ({"STATIC_ROUTE": {"default|100.64.0.0/10": {"ifname": "Ethernet0"}}}, ROUTES),
        ({"OSPFV2_ROUTER": {"default": {"enable": "true"}}}, ROUTES),
    ],
)
def test_only_the_checks_that_depend_on_an_entry_are_skipped(tables, skipped):
    verdict = verify_build(with_tables(tables))
    assert (verdict.ok, verdict.findings) == (True, ())
    assert skipped_checks(verdict) == skipped


def test_an_uplink_in_a_port_channel_is_no_fault_and_the_lossless_chain_is_still_checked():
    uplink = port(built(small()), "leaf01", "spine01")
    bundled = {
        "INTERFACE": {uplink.name: None, f"{uplink.name}|{uplink.address}": None},
        "PORTCHANNEL": {"PortChannel1": {"admin_status": "up"}},
        "PORTCHANNEL_MEMBER": {f"PortChannel1|{uplink.name}": {}},
        "PORTCHANNEL_INTERFACE": {"PortChannel1": {}, f"PortChannel1|{uplink.address}": {}},
    }
    verdict = verify_build(with_tables(bundled))
    assert (verdict.ok, verdict.findings) == (True, ())
    assert {"addresses", "bgp-sessions", "mtu"} <= skipped_checks(verdict)
    lossy = bundled | {"PORT_QOS_MAP": {uplink.name: {"pfc_enable": ""}}}
    assert [f.check for f in verify_build(with_tables(lossy)).findings] == ["lossless-chain"]


@pytest.mark.parametrize(
    "tables",
    [
        {"VXLAN_TUNNEL_MAP": {"vtep|map": {"vlan": "Vlan7", "vni": "7007"}}},
        {"VLAN_INTERFACE": {"Vlan7": {"static_anycast_gateway": "true"}}},
        {"VLAN_MEMBER": {"Vlan7|PortChannel9": {"tagging_mode": "tagged"}}},
        acl("L3", ["Vlan7"], "DROP"),
    ],
    ids=["stretched", "anycast gateway", "peer link", "ACL"],
)
def test_what_is_not_modelled_on_a_vlan_counts_at_its_ports(tables):
    address = port(built(small()), "leaf01", "gpu001").address
    switched = with_tables(
        {
            "INTERFACE": {"Ethernet0": None, f"Ethernet0|{address}": None},
            "VLAN": {"Vlan7": {"vlanid": "7"}},
            "VLAN_MEMBER": {"Vlan7|Ethernet0": {"tagging_mode": "untagged"}},
            "VLAN_INTERFACE": {"Vlan7": {}, f"Vlan7|{address}": {}},
        }
    )
    assert verify_build(switched).verified
    build = with_tables(tables, switched)
    assert "Ethernet0" in {issue.port for issue in read_network(build).issues if issue.topics}
    assert "reachability" in skipped_checks(verify_build(build))


def test_a_neighbor_that_only_the_tables_add_to_a_kept_frr_conf_is_not_passed_over():
    nic = ip(port(built(small()), "gpu001", "leaf01"))
    assert (
        skipped_checks(verify_build(with_tables({"BGP_NEIGHBOR": {nic: {"asn": "1"}}}))) == ROUTES
    )
