"""NVUE's startup.yaml, on RoCE and Spectrum-X."""

from tests.verify.seeding import TENANTS, Seed, put, replace, small

SPECTRUM_X = small({"type": "spectrum-x"})
OLDER = small({"type": "spectrum-x", "release": "5.14"})
TENANTED = small({"os": "cumulus"}, tenants=TENANTS)
CONFIG = "configs/leaf02/startup.yaml"
UPLINK = ("interface", "swp5s0")
BGP = ("vrf", "default", "router", "bgp")
DATA_QUEUE = ("qos", "congestion-control", "roce-400g", "traffic-class", "3")


def seed(name, check, *keys_and_value, intent=SPECTRUM_X):
    return Seed(name, intent, "leaf02", check, put(CONFIG, 0, "set", *keys_and_value))


def edited(name, check, pattern, replacement, intent=SPECTRUM_X):
    return Seed(name, intent, "leaf02", check, replace(CONFIG, pattern, replacement))


SEEDS = [
    edited("not YAML", "syntax", "^    qos:", "\tqos:"),
    edited("no `set` item", "syntax", "^- set:", "set:"),
    edited("a mistyped key", "syntax", "max-threshold", "max-treshold"),
    edited("a key of 5.14 on 5.15", "platform", "state: enabled", "enable: 'on'"),
    edited("a key of 5.15 on 5.14", "platform", "enable: 'on'", "state: enabled", OLDER),
    seed(
        "an undefined profile", "references", *UPLINK, "qos", "congestion-control", "profile", "x"
    ),
    edited("an undefined route map", "references", "route-map: TO-FABRIC", "route-map: UP"),
    seed("a split port is down", "links", *UPLINK, "link", "state", {"down": {}}),
    seed("an uplink has no FEC", "links", *UPLINK, "link", "fec", "off"),
    seed("a small MTU", "mtu", *UPLINK, "link", "mtu", 1500),
    seed("a cage is not split", "platform", "interface", "swp5", None),
    seed("PAM4 without negotiation", "platform", *UPLINK, "link", "auto-negotiate", "disabled"),
    seed("one uplink does not adapt", "platform", *UPLINK, "router", None),
    seed("adaptive routing is off globally", "platform", "router", "adaptive-routing", None),
    seed("a wrong ASN", "identities", "router", "bgp", "autonomous-system", 65999),
    edited("a wrong remote AS", "bgp-sessions", r"remote-as: \d+", "remote-as: 65999"),
    seed(
        "two paths", "ecmp-width", *BGP, "address-family", "ipv4-unicast", "multipaths", "ebgp", 2
    ),
    seed("the lossy RoCE mode", "lossless-chain", "qos", "roce", "mode", "lossy"),
    seed("one pool grew alone", "platform", "qos", "traffic-pool", "default-lossy", None),
    seed("no RoCE mode", "lossless-chain", "qos", "roce", None),
    seed("trusts PCP", "lossless-chain", "qos", "mapping", "default-global", "trust", "l2"),
    seed("no ECN", "ecn", *DATA_QUEUE, "ecn", "disable"),
    seed("ECN thresholds are swapped", "ecn", *DATA_QUEUE, "min-threshold", 2_000_000),
    seed("no watchdog on a port", "watchdog", *UPLINK, "qos", "pfc-watchdog", None),
    seed("a short cable length", "headroom", "qos", "pfc", "default-global", "cable-length", 1),
    seed("VXLAN is off", "platform", "nve", "vxlan", "state", "disabled", intent=TENANTED),
    edited("the tunnel overwrites DSCP", "platform", "action: copy", "action: set", TENANTED),
    edited("another tenant's VNI", "tenant-isolation", "'50001'", "'50002'", TENANTED),
]
