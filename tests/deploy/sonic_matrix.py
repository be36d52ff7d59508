"""Builds and everyday changes that SONiC's own validator and updater have judged.

sonic_verdicts.json holds what they said, and how they were run.
"""

import json

from fabricgen.deploy.changes.targets import find_targets
from tests.verify.seeding import built, small

RELEASES = {
    "sn5600": ("202505", "202511", "202605"),
    "7060x6": ("202505", "202511", "202605"),
    "z9864f": ("202605",),
}
MANAGED = {"addressing": {"management": "192.0.2.0/24"}}
SERVICES = {"ntp": ["192.0.2.5"], "dns": ["192.0.2.6"], "syslog": ["192.0.2.7"]}
IN_VRF = MANAGED | {"system": SERVICES | {"management_vrf": True}}
LONG_CABLE = {"a_device": "gpu002", "b_device": "leaf01", "length_m": 100}
FAR = {"inventory": {"cables": [LONG_CABLE | {"a_port": "enp24s0np0", "b_port": "Ethernet56"}]}}
UEC = {"fabric": {"type": "uec"}}


def tenants(**ids_and_servers):
    """Servers 1 and 2 are on leaf01, which is the switch that the changes are judged on."""
    listed = [
        {"name": name, "id": id, "servers": [f"gpu00{number}" for number in servers]}
        for name, (id, *servers) in ids_and_servers.items()
    ]
    return {"tenants": listed}


RED_AND_BLUE = tenants(red=(1, 1, 3), blue=(2, 2, 4))
BUILDS = {
    "defaults": {},
    "unnumbered": {"routing": {"links": "unnumbered"}},
    "tenants": RED_AND_BLUE,
    "services": MANAGED | {"system": SERVICES},
    "management VRF": IN_VRF,
    "own ECN": {"qos": {"ecn_min_bytes": 2_000_000, "ecn_max_bytes": 3_000_000}},
    "three tiers": {"fabric": {"tiers": 3, "spines": None}},
    "UEC": UEC,
    "no gateway": {"inventory": {"devices": [{"name": "leaf01", "management": "192.0.2.9/24"}]}},
}
CHANGES = {
    "ECN thresholds": (
        {},
        {
            "qos": {
                "ecn_min_bytes": 200_000,
                "ecn_max_bytes": 900_000,
                "ecn_probability_percent": 33,
            }
        },
    ),
    "ECN off": ({}, {"fabric": {"congestion_control": "none"}}),
    "watchdog timers": ({}, {"qos": {"watchdog_ms": 800}}),
    "scheduler weights": ({}, {"qos": {"data_weight": 50}}),
    "PFC off": ({}, {"qos": {"pfc": False}}),
    "PFC on": ({"qos": {"pfc": False}}, {}),
    "another DSCP": ({}, {"qos": {"roce_dscp": 24}}),
    "another priority": ({}, {"qos": {"roce_priority": 4}}),
    "MTU": ({}, {"mtu": 4200}),
    "a server comes": ({"left_out": ["gpu002"]}, {}),
    "a server goes": ({}, {"left_out": ["gpu002"]}),
    "a server comes, on a longer cable": ({"left_out": ["gpu002"]}, FAR),
    "one server goes and another comes": ({"left_out": ["gpu001"]}, {"left_out": ["gpu002"]}),
    "new link addresses": ({}, {"addressing": {"links": "10.64.0.0/16"}}),
    "unnumbered": ({}, BUILDS["unnumbered"]),
    "the first tenants": ({}, RED_AND_BLUE),
    "the last tenants go": (RED_AND_BLUE, {}),
    "a server changes its tenant": (RED_AND_BLUE, tenants(red=(1, 1, 2, 3), blue=(2, 4))),
    "a tenant gets another id": (RED_AND_BLUE, tenants(red=(1, 1, 3), blue=(7, 2, 4))),
    "services": (MANAGED, BUILDS["services"]),
    "management VRF off": (IN_VRF, BUILDS["services"]),
    "a new management address": (MANAGED, {"addressing": {"management": "198.51.100.0/24"}}),
    "UEC: ECN thresholds": (
        UEC,
        UEC | {"qos": {"ecn_min_bytes": 80_000, "ecn_max_bytes": 4_000_000}},
    ),
    "UEC: trimming on": (UEC | {"uec": {"trimming": False}}, UEC),
}


def cases(names):
    """Trimming needs 202511, so 202505 has no UEC cases."""
    return [
        (switch, release, name)
        for switch, releases in RELEASES.items()
        for release in releases
        for name in names
        if not (name.startswith("UEC") and release == "202505")
    ]


def build_on(switch, release, keys):
    shape = {"switch": switch, "os": "sonic", "release": release, "servers_per_leaf": 2}
    others = {key: value for key, value in keys.items() if key != "fabric"}
    return built(small(shape | keys.get("fabric", {}), **others))


def leaf_files(build):
    """Returns leaf01's dialect and files."""
    target = find_targets(build.topology, ())["leaf01"]
    return target.dialect, target.built_files(build)


def tables_of_change(switch, release, name):
    """CONFIG_DB of leaf01 before the change, and as a push would leave it."""
    old, new = (build_on(switch, release, keys) for keys in CHANGES[name])
    dialect, wanted = leaf_files(new)
    running = leaf_files(old)[1]
    return [
        json.loads(files["config_db.json"])
        for files in (running, dialect.complete(running, wanted))
    ]
