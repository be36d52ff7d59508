"""eos.cfg."""

from tests.verify.seeding import TENANTS, Seed, remove, replace, small

EOS = small({"os": "eos"})
UNNUMBERED = small({"os": "eos"}, routing={"links": "unnumbered"})
TENANTED = small({"os": "eos"}, tenants=TENANTS)
FLOWLET = small({"os": "eos", "load_balancing": "flowlet"})
CONFIG = "configs/leaf02/eos.cfg"
UPLINK = r"(description spine01 .*\n(?:   .*\n)*?)"


def seed(name, check, pattern, replacement, intent=EOS, severity="error"):
    return Seed(name, intent, "leaf02", check, replace(CONFIG, pattern, replacement), severity)


def without(name, check, line, intent=EOS, severity="error"):
    return seed(name, check, rf"^ *{line}\n", "", intent, severity)


SEEDS = [
    Seed("the config is missing", EOS, "leaf02", "syntax", remove(CONFIG)),
    seed("a mistyped keyword", "syntax", "bandwidth percent 90", "bandwith percent 90"),
    seed("an undefined profile", "references", "service-profile ROCE-400G", "service-profile RO"),
    seed("an undefined map permits all", "references", "map TO-FABRIC out", "map TO-FABRIK out"),
    seed("an uplink is shut", "links", UPLINK + "   no shutdown", r"\1   shutdown"),
    seed("an uplink's speed", "links", UPLINK + "   speed .*", r"\1   speed 200g-4"),
    seed("no FEC", "links", "error-correction encoding .*", "no error-correction encoding"),
    seed("an uplink has the default MTU", "mtu", UPLINK + "   mtu .*\n", r"\1"),
    without("a port is left switched", "platform", "no switchport"),
    seed("link-level pause", "platform", UPLINK, r"\1   flowcontrol receive on\n"),
    seed("a low route limit", "platform", "maximum-routes 0", "maximum-routes 2"),
    seed("a wrong remote AS", "bgp-sessions", r"remote-as \d+", "remote-as 65999"),
    without("no `ip routing`", "reachability", "ip routing"),
    without("ECMP is off by default", "ecmp-width", "maximum-paths .*"),
    seed("RoCE in class 0", "lossless-chain", "26 to traffic-class 3", "26 to traffic-class 0"),
    seed("the profile trusts CoS", "lossless-chain", "trust dscp", "trust cos"),
    without("PFC is not on", "lossless-chain", "priority-flow-control on"),
    seed("PFC on another priority", "lossless-chain", "priority 3 no-drop", "priority 4 no-drop"),
    without("a port has no profile", "lossless-chain", "service-profile .*"),
    seed("CNPs queue with data", "control-class", "48 to traffic-class 6", "48 to traffic-class 3"),
    without("no ECN", "ecn", "random-detect ecn .*"),
    seed(
        "ECN in the wrong unit", "ecn", r"bytes (maximum-threshold \d+) bytes", r"kbytes \1 kbytes"
    ),
    without("the watchdog has no timeout", "watchdog", ".* watchdog default timeout .*"),
    seed("the watchdog only notifies", "watchdog", "action drop", "action notify-only"),
    without("no dynamic load balancing", "load-balancing", "ip hardware fib .*", FLOWLET),
    without("no IPv6 next hops", "platform", ".* ipv6 originate", UNNUMBERED),
    seed("no IPv4 over IPv6", "platform", "ip routing ipv6 interfaces", "ip routing", UNNUMBERED),
    without("EVPN without communities", "platform", ".* send-community", TENANTED),
    without("a tenant is not routed", "platform", "ip routing vrf red", TENANTED),
    without(
        "ECN stops at the tunnel", "platform", "vxlan qos ecn propagation", TENANTED, "warning"
    ),
    seed(
        "another tenant's routes",
        "tenant-isolation",
        "(route-target import evpn) .*",
        r"\g<0>\n      \1 50002:50002",
        TENANTED,
    ),
]
