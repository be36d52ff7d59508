"""A DriveNets cluster's dnos.cfg."""

from tests.verify.seeding import TENANTS, Seed, remove, replace, small

DRIVENETS = small({"type": "drivenets"})
TENANTED = small({"type": "drivenets"}, tenants=TENANTS)
CONFIG = "configs/fabric/dnos.cfg"
HOST_PORT = r"(  ge400-1/0/0/0\n)"


def seed(name, check, pattern, replacement, intent=DRIVENETS):
    return Seed(name, intent, "fabric", check, replace(CONFIG, pattern, replacement))


SEEDS = [
    Seed("the config is missing", DRIVENETS, "fabric", "syntax", remove(CONFIG)),
    seed("a tenant in the management VRF", "platform", "instance red", "instance mgmt0", TENANTED),
    seed("a mistyped keyword", "syntax", "strict-priority", "strict-priorty"),
    seed("another vendor's word", "syntax", HOST_PORT + ".*enabled", r"\1    admin-state up"),
    seed("an undefined policy", "references", "qos policy ROCE-400G", "qos policy ROCE"),
    seed("an undefined class map", "references", "class ROCE-400G-DATA", "class DATA"),
    seed("a host port is down", "links", HOST_PORT + ".*enabled", r"\1    admin-state disabled"),
    seed("a fabric port is down", "links", r"(fab-ncp800-1/0/0\n.*)enabled", r"\1disabled"),
    seed("an NCP is disabled", "links", r"(  ncp 1\n.*)enabled", r"\1disabled"),
    seed("an NCF is no member", "links", r"  ncf 1\n(    .*\n)+  !\n", ""),
    seed("another breakout", "links", "breakout 2x400g", "breakout 4x200g"),
    seed("a cage is not split", "platform", r"  ge800-1/0/0\n.*breakout.*\n  !\n", ""),
    seed("no FEC", "links", "fec rs", "fec none"),
    seed("a small MTU", "mtu", "mtu 9000", "mtu 1500"),
    seed("a wrong address", "addresses", r"ipv4-address 100\.64\.\S+", "ipv4-address 10.9.9.0/31"),
    seed("another DSCP", "lossless-chain", "dscp 26", "dscp 24"),
    seed("another queue", "lossless-chain", "queue 3", "queue 4"),
    seed("a port has no PFC", "lossless-chain", ".*control traffic-class 3\n", ""),
    seed("a port has no policy", "lossless-chain", "    qos policy .*\n", ""),
    seed("CNPs in best effort", "control-class", "dscp 48", "dscp 46"),
    seed("no ECN", "ecn", " *ecn .*\n", ""),
    seed("no watchdog", "watchdog", ".*control watchdog .*\n", ""),
    seed(
        "a port in no VRF", "tenant-isolation", r"    interface ge400-0/0/0/0\.3001\n", "", TENANTED
    ),
    seed("a wrong VLAN", "addresses", "vlan-id 3001", "vlan-id 3002", TENANTED),
]
