"""Route-maps between BGP and the forwarding table."""

from tests.verify.seeding import TENANTS, Seed, append, replace, small

LEAF, SPINE = "configs/leaf02/frr.conf", "configs/spine01/frr.conf"
ONLY_HOST_ROUTES = ("route-map KERNEL permit 10", " match ip address prefix-len 32")
LOOPBACKS = (
    "ip prefix-list LOOPBACKS permit 0.0.0.0/0 ge 32",
    "route-map KERNEL permit 10",
    " match ip address prefix-list LOOPBACKS",
)


def leaf(name, *lines, check="reachability", intent=None, severity="error"):
    return Seed(name, intent or small(), "leaf02", check, append(LEAF, *lines), severity)


SEEDS = [
    leaf("a map that denies", "route-map ANY-NAME deny 10", "ip protocol bgp route-map ANY-NAME"),
    leaf("a map for any protocol", *ONLY_HOST_ROUTES, "ip protocol any route-map KERNEL"),
    leaf("an undefined map", "ip protocol bgp route-map ABSENT", check="references"),
    leaf(
        "a source that the switch lacks",
        *("route-map SOURCE permit 10", " set src 192.0.2.9", "ip protocol bgp route-map SOURCE"),
        check="platform",
        severity="warning",
    ),
    leaf(
        "a map in a tenant's VRF",
        *("route-map KERNEL deny 10", "vrf Vrfred", " ip protocol bgp route-map KERNEL"),
        intent=small(tenants=TENANTS),
    ),
    Seed(
        "a spine attracts what it does not install",
        small(),
        "spine01",
        "reachability",
        append(SPINE, *LOOPBACKS, "ip protocol bgp route-map KERNEL"),
    ),
    Seed(
        "a spine waits for routes that it never installs",
        small(),
        "spine01",
        "ecmp-width",
        append(SPINE, *LOOPBACKS, "ip protocol bgp route-map KERNEL", "bgp suppress-fib-pending"),
    ),
    Seed(
        "a table-map",
        small(),
        "leaf02",
        "reachability",
        replace(LEAF, r"^(  maximum-paths \d+)$", r"\1\n  table-map CONNECTED"),
    ),
]
