"""What takes a live link or route away for good is an outage, on every platform."""

import json
from functools import cache

import pytest
import yaml

from fabricgen.deploy.changes.change import Impact
from fabricgen.deploy.changes.targets import build_targets
from fabricgen.render.build import build_in_memory
from fabricgen.review.review import review_change
from tests.deploy.fabric import small_topology

SYSTEMS = ["sonic", "eos", "cumulus", "dnos"]
TENANT = {"name": "red", "id": 1, "servers": ["gpu001", "gpu002"]}


@cache
def _built(os, settings):
    fabric = {"type": "roce", "os": os, "leaves": 2, "spines": 2}
    if os == "dnos":
        fabric = {"type": "drivenets", "leaves": 2}
    return build_in_memory(small_topology(**{"gpus": 8, "fabric": fabric} | json.loads(settings)))


def built(os, **settings):
    return _built(os, json.dumps(settings))


def files_of(build, target):
    return {name: build.read(path) for name, path in target.sources.items()}


def changes(old, new):
    before = {target.name: target for target in build_targets(old, ())}
    return {
        t.name: t.dialect.compare(files_of(old, before[t.name]), files_of(new, t))
        for t in build_targets(new, ())
        if t.name in before
    }


def push_over(os, edit):
    """The change that a push makes on a leaf whose running config has had `edit`."""
    build = built(os)
    target = next(
        t for t in build_targets(build, ()) if t.devices[0].role != "spine" and not t.is_host
    )
    wanted, dialect = files_of(build, target), target.dialect
    running = dialect.merge(wanted, edit)
    return dialect.compare(running, dialect.complete(running, wanted))


def sonic(frr_conf="", **tables):
    return {"config_db.json": json.dumps(tables), "frr.conf": frr_conf}


def nvue(**tree):
    return {"startup.yaml": yaml.safe_dump([{"set": tree}])}


def nvue_router(**router):
    return nvue(vrf={"default": {"router": router}})


ASN = 4200000002
BGP = f"router bgp {ASN}\n"
UP = {"Ethernet504": {"admin_status": "up"}}
GATEWAY = {"ip": {"address": {"10.9.0.1/24": {}}}}
LOST = {
    "takes Ethernet504 out of service": [
        ("sonic", sonic(PORT=UP, INTERFACE={"Ethernet504|10.9.0.0/31": {}})),
        ("sonic", sonic(PORT=UP, VLAN_MEMBER={"Vlan10|Ethernet504": {}})),
        ("sonic", sonic(PORT=UP, PORTCHANNEL_MEMBER={"PortChannel1|Ethernet504": {}})),
    ],
    "takes Ethernet99/1 out of service": [
        ("eos", {"eos.cfg": "interface Ethernet99/1\n   switchport access vlan 10\n"}),
        ("eos", {"eos.cfg": "interface Ethernet99/1\n   no switchport\n   ipv6 enable\n"}),
    ],
    "takes swp99 out of service": [
        ("cumulus", nvue(interface={"swp99": GATEWAY})),
        ("cumulus", nvue(interface={"swp99": {"bridge": {"domain": {"br_default": {}}}}})),
    ],
    "takes ge400-9/0/9 out of service": [
        (
            "dnos",
            {
                "dnos.cfg": "interfaces\n  ge400-9/0/9\n    admin-state enabled\n"
                "    ipv4-address 10.9.0.0/31\n  !\n!\n"
            },
        ),
    ],
    "removes the subnet 10.9.0.0/24": [
        ("sonic", sonic(VLAN_INTERFACE={"Vlan10|10.9.0.1/24": {}})),
        ("sonic", sonic(INTERFACE={"Ethernet0|10.9.0.1/24": {}})),
        ("eos", {"eos.cfg": "interface Vlan10\n   ip address 10.9.0.1/24\n"}),
        ("cumulus", nvue(interface={"vlan10": GATEWAY})),
        ("dnos", {"dnos.cfg": "interfaces\n  irb10\n    ipv4-address 10.9.0.1/24\n  !\n!\n"}),
    ],
    "removes the route to 10.8.0.0/16": [
        ("sonic", sonic(STATIC_ROUTE={"default|10.8.0.0/16": {"nexthop": "10.128.0.0"}})),
        ("sonic", sonic("ip route 10.8.0.0/16 10.128.0.0\n")),
        ("cumulus", nvue_router(static={"10.8.0.0/16": {"via": {"10.128.0.0": {}}}})),
    ],
    "ends the BGP session with 10.7.0.1": [
        ("sonic", sonic(f"router bgp {ASN}\n neighbor 10.7.0.1 remote-as 65000\n")),
        ("sonic", sonic(BGP_NEIGHBOR={"10.7.0.1": {"asn": "65000"}})),
        ("eos", {"eos.cfg": f"router bgp {ASN}\n   neighbor 10.7.0.1 remote-as 65000\n"}),
        ("cumulus", nvue_router(bgp={"neighbor": {"10.7.0.1": {"remote-as": 65000}}})),
        ("dnos", {"dnos.cfg": "protocols\n  bgp 1\n    neighbor 10.7.0.1\n      remote-as 2\n"}),
    ],
    "withdraws its static routes": [
        ("eos", {"eos.cfg": f"ip route 10.8.0.0/16 10.1.1.1\n{BGP}   redistribute static\n"}),
    ],
    "withdraws its default routes": [
        ("sonic", sonic(f"{BGP} address-family ipv4 unicast\n  neighbor FABRIC default-originate")),
        ("eos", {"eos.cfg": f"{BGP}   neighbor FABRIC default-originate always\n"}),
    ],
    "withdraws its ospf routes": [
        ("sonic", sonic("router ospf\n network 10.0.0.0/8 area 0\n")),
        ("cumulus", nvue_router(ospf={"enable": "on"})),
    ],
    "stops announcing 10.6.0.0/16": [
        ("sonic", sonic(f"router bgp {ASN}\n address-family ipv4 unicast\n  network 10.6.0.0/16")),
        ("eos", {"eos.cfg": f"router bgp {ASN}\n   network 10.6.0.0/16\n"}),
        (
            "cumulus",
            nvue_router(bgp={"address-family": {"ipv4-unicast": {"network": {"10.6.0.0/16": {}}}}}),
        ),
    ],
}


@pytest.mark.parametrize(
    ("reason", "os", "edit"), [(reason, *case) for reason, cases in LOST.items() for case in cases]
)
def test_what_the_build_does_not_keep_is_an_outage_and_is_named(reason, os, edit):
    change = push_over(os, edit)
    assert (change.impact, change.reasons[0]) == (Impact.OUTAGE, reason)
    if "out of service" in reason:
        assert not any("flap" in other for other in change.reasons)


def test_an_unused_port_that_is_shut_is_no_outage_and_does_not_flap():
    change = push_over("sonic", sonic(PORT=UP))
    assert (change.impact, change.reasons) == (
        Impact.INTERRUPTS,
        ("shuts the unused port Ethernet504",),
    )


@pytest.mark.parametrize("os", SYSTEMS)
def test_diff_rates_the_removal_of_a_server_an_outage_of_that_server_alone(os):
    configs = review_change(built(os), built(os, left_out=["gpu002"]), simulate=False).configs
    worst = configs.groups[0]
    assert (worst.impact, "out of service" in worst.reasons[0]) == (Impact.OUTAGE, True)
    assert not any("flap" in reason for group in configs.groups for reason in group.reasons)


@pytest.mark.parametrize("os", SYSTEMS[:3])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"drained": ["spine01"]}),
        ({}, {"drained": ["leaf01", "gpu[001-004]"]}),
        ({"drained": ["spine01"]}, {}),
        ({"left_out": ["gpu002"]}, {}),
        ({}, {"routing": {"links": "unnumbered"}}),
        ({"routing": {"links": "unnumbered"}}, {}),
        ({}, {"addressing": {"links": "10.200.0.0/16"}}),
        ({}, {"tenants": [TENANT]}),
        ({"tenants": [TENANT]}, {"tenants": [TENANT | {"servers": ["gpu001"]}]}),
        ({"tenants": [TENANT]}, {}),
    ],
    ids=str,
)
def test_drains_growth_new_link_numbers_and_tenants_lose_nothing(os, old, new):
    found = changes(built(os, **old), built(os, **new))
    assert any(found.values())
    reasons = {reason for change in found.values() for reason in change.reasons}
    assert not [r for r in reasons if r.startswith(("takes ", "removes the", "ends ", "stops "))]
    if "tenants" not in old | new:
        assert max(change.impact for change in found.values()) < Impact.OUTAGE


def test_a_server_that_loses_a_nic_or_a_route_has_an_outage():
    build = built("sonic")
    target = build_targets(build, ("gpu001",))[0]
    running = files_of(build, target)

    def rated(edit):
        netplan = yaml.safe_load(running["netplan.yaml"])
        edit(netplan["network"]["ethernets"])
        candidate = running | {"netplan.yaml": yaml.safe_dump(netplan)}
        change = target.dialect.compare(running, candidate)
        return change.impact, change.reasons[0]

    assert rated(lambda nics: nics.pop("rail1")) == (Impact.OUTAGE, "takes rail1 out of service")
    impact, reason = rated(lambda nics: [nic.pop("routes") for nic in nics.values()])
    assert (impact, reason.startswith("removes the route to 100.64.")) == (Impact.OUTAGE, True)
    assert rated(lambda nics: nics["rail1"].update(mtu=1500))[0] is Impact.INTERRUPTS
