"""Settings that a SONiC switch's chip, release, daemons or models cannot take."""

from tests.verify.seeding import TENANTS, Seed, put, small, together

DB = "configs/spine01/config_db.json"
LEAF_DB = "configs/leaf01/config_db.json"
TOMAHAWK = small({"type": "uec"})
SPECTRUM = small({"type": "uec", "switch": "sn5600"})
MANAGED = small(addressing={"management": "192.0.2.0/24"})
TRIMMING = ("SWITCH_TRIMMING", "GLOBAL")


def spine(name, intent, *keys_and_value, severity="error", check="platform"):
    return Seed(name, intent, "spine01", check, put(DB, *keys_and_value), severity)


SEEDS = [
    spine("Tomahawk 5 trims to 256 bytes", TOMAHAWK, *TRIMMING, "size", "256"),
    spine("Tomahawk 5 trims into queue 4", TOMAHAWK, *TRIMMING, "queue_index", "4"),
    spine("Spectrum trims to 128 bytes", SPECTRUM, *TRIMMING, "size", "128"),
    spine("Spectrum trims into queue 9", SPECTRUM, *TRIMMING, "queue_index", "9", check="syntax"),
    spine(
        "hash fields on Broadcom",
        TOMAHAWK,
        *("SWITCH_HASH", "GLOBAL", "ecmp_hash", ["SRC_IP", "IN_PORT"]),
        severity="warning",
    ),
    spine(
        "a spine with the leaves' hash seed",
        small(),
        *("DEVICE_METADATA", "localhost", "type", "ToRRouter"),
        severity="warning",
        check="load-balancing",
    ),
    spine("an address without a gateway", MANAGED, "MGMT_INTERFACE", {"eth0|192.0.2.9/24": {}}),
    spine(
        "a gateway of the other family",
        MANAGED,
        *("MGMT_INTERFACE", "eth0|2001:db8::9/64", {"gwaddr": "192.0.2.1"}),
    ),
    spine(
        "the old management address stays",
        MANAGED,
        *("MGMT_INTERFACE", "eth0|198.51.100.9/24", {"gwaddr": "198.51.100.1"}),
        severity="warning",
    ),
    spine("NTP in a VRF that is off", MANAGED, "NTP", "global", {"vrf": "mgmt"}),
    spine(
        "a management route is announced",
        MANAGED,
        *("STATIC_ROUTE", "203.0.113.0/24", {"nexthop": "192.0.2.1"}),
        severity="warning",
    ),
    Seed(
        "a VNI is mapped twice",
        small(tenants=TENANTS),
        "leaf01",
        "platform",
        together(
            put(LEAF_DB, "VLAN", "Vlan10", {"vlanid": "10"}),
            put(LEAF_DB, "VXLAN_TUNNEL_MAP", "vtep|again", {"vlan": "Vlan10", "vni": "50001"}),
        ),
    ),
]
