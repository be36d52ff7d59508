"""Values that the real program refuses, and settings that end up applied to nothing."""

from tests.verify.faults.cumulus import BGP, CONFIG, SPECTRUM_X
from tests.verify.seeding import Seed, append, change, put, replace, small

SONIC, EOS, INFINIBAND = small(), small({"os": "eos"}), small({"type": "infiniband"})
FRR, DB = "configs/leaf02/frr.conf", "configs/leaf02/config_db.json"
EOS_CFG, NETPLAN = "configs/leaf02/eos.cfg", "hosts/gpu002/netplan.yaml"
LONG_NUMBER = "9" * 5000


def frr(name, pattern, replacement, check="syntax"):
    return Seed(name, SONIC, "leaf02", check, replace(FRR, pattern, replacement))


def eos(name, line, check="syntax"):
    return Seed(name, EOS, "leaf02", check, replace(EOS_CFG, "^end", f"{line}\nend"))


def netplan(name, pattern, replacement, intent=SONIC, check="syntax"):
    return Seed(name, intent, "gpu002", check, replace(NETPLAN, pattern, replacement))


def sonic(name, edit, check="syntax"):
    return Seed(name, SONIC, "leaf02", check, edit)


def add_vlan(tables):
    tables["VLAN"] = {"Vlan4095": {"vlanid": "4095"}}


SEEDS = [
    netplan("an IPoIB NIC is renamed", "ibp24s0:", "x:", INFINIBAND, "addresses"),
    netplan("a huge IPoIB MTU", r"mtu: \d+", "mtu: 99999999999", INFINIBAND),
    netplan("netplan version 3", "version: 2", "version: 3"),
    netplan("a metric that is no number", r"metric: \d+", "metric: {}"),
    netplan("a flag that is no boolean", "optional: true", "optional: maybe"),
    Seed("a stray key for netplan", SONIC, "gpu002", "syntax", append(NETPLAN, "bonds: {}")),
    frr("route-map sequence 0", r"\Z", "route-map TO-FABRIC permit 0\n"),
    frr("route-map sequence -1", r"\Z", "route-map TO-FABRIC permit -1\n"),
    frr("too many paths", r"maximum-paths \d+", "maximum-paths 99999"),
    frr("a hold time of 1", "timers 3 9", "timers 9 1"),
    frr("another leaf's name", "hostname leaf02", "hostname leaf01", "platform"),
    sonic("a port that others name is gone", put(DB, "PORT", "Ethernet504", None), "references"),
    sonic(
        "pauses are tied to no group",
        put(DB, "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "FABRIC", {}),
        "platform",
    ),
    sonic("no map of pauses", put(DB, "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", {}), "references"),
    sonic("VLAN 4095", change(DB, add_vlan)),
    sonic(
        "an endless port name",
        put(DB, "PORT", f"Ethernet{LONG_NUMBER}", {"lanes": "600", "speed": "25000"}),
    ),
    sonic("an endless queue range", put(DB, "QUEUE", f"Ethernet0|7-{LONG_NUMBER}", {})),
    eos("an endless VLAN range", "vlan 1-999999999"),
    eos("lane 0", "interface Ethernet39/0", "platform"),
    eos("a cage that is not there", "interface Ethernet99/1", "platform"),
    Seed("a short hold time", EOS, "leaf02", "syntax", replace(EOS_CFG, "3 9$", "9 1")),
    Seed(
        "an endless port number",
        SPECTRUM_X,
        "leaf02",
        "syntax",
        put(CONFIG, 0, "set", "interface", "swp99999999999", {"type": "swp"}),
    ),
    Seed(
        "a cage that Spectrum lacks",
        SPECTRUM_X,
        "leaf02",
        "platform",
        put(CONFIG, 0, "set", "interface", "swp99", {"type": "swp"}),
    ),
    Seed(
        "a hold time in superscript",
        SPECTRUM_X,
        "leaf02",
        "syntax",
        put(CONFIG, 0, "set", *BGP, "peer-group", "FABRIC", "timers", "hold", "²"),
    ),
    Seed(
        "the standby has other QoS options",
        INFINIBAND,
        "gpu002",
        "subnet-managers",
        replace("infiniband/opensm-standby.conf", "qos_max_vls 2", "qos_max_vls 0"),
    ),
]
