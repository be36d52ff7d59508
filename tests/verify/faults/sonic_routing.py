"""Addresses, BGP, policy and tenants on SONiC."""

from tests.verify.seeding import (
    TENANTS,
    Seed,
    append,
    built,
    ip,
    port,
    put,
    replace,
    small,
    together,
)

TWO_TIERS = small()
THREE_TIERS = small({"tiers": 3, "spines": None, "pods": 2, "redundancy": "n+1"})
UNNUMBERED = small(routing={"links": "unnumbered"})
DRAINED = small(drained=["spine02"])
SECRET = small(routing={"password_secret": "BGP_PASSWORD"})
SHARED = small(tenants=TENANTS)
LEAF, SPINE = "configs/leaf02/frr.conf", "configs/spine01/frr.conf"
DB = "configs/leaf02/config_db.json"

_plan = built(TWO_TIERS)
_devices = _plan.topology.devices
UPLINK = port(_plan, "leaf02", "spine01")
PEER = ip(UPLINK.peer)
OWN, OTHER = (str(_devices[name].aggregates[0]) for name in ("leaf02", "leaf03"))
ALL_HOSTS = str(_plan.topology.host_prefixes[0][0])


def leaf(name, check, edit, intent=TWO_TIERS, severity="error"):
    return Seed(name, intent, "leaf02", check, edit, severity)


def spine(name, check, edit, intent=TWO_TIERS):
    return Seed(name, intent, "spine01", check, edit)


def in_family(path, *lines):
    return replace(path, "^(  maximum-paths .*)$", "\n".join([r"\1", *lines]))


def in_map(path, name, *lines):
    return replace(path, f"^(route-map {name} permit 10)$", "\n".join([r"\1", *lines]))


def deny(path, name, prefix):
    return append(
        path,
        f"ip prefix-list X seq 5 permit {prefix}",
        f"route-map {name} deny 5",
        " match ip address prefix-list X",
    )


def summarise(name):
    return in_family(f"configs/{name}/frr.conf", f"  aggregate-address {ALL_HOSTS} summary-only")


def static(name, prefix, towards):
    return append(
        f"configs/{name}/frr.conf", f"ip route {prefix} {ip(port(_plan, name, towards).peer)}"
    )


NO_FILTER = replace(LEAF, " match ip address prefix-list OWN\n", "")

SEEDS = [
    leaf("mistyped heading", "syntax", append(LEAF, "ruoter bgp 1")),
    leaf(
        "mistyped keyword", "syntax", replace(LEAF, "log-neighbor-changes", "log-neighbour-changes")
    ),
    leaf("route-map is undefined", "references", replace(LEAF, "TO-FABRIC out", "TO-FABRC out")),
    leaf(
        "prefix-list is undefined",
        "references",
        replace(LEAF, "address prefix-list OWN", "address prefix-list MINE"),
    ),
    leaf(
        "uplink in another subnet", "addresses", replace(DB, f"{UPLINK.address}", "10.200.0.1/31")
    ),
    leaf(
        "uplink has its peer's address",
        "addresses",
        replace(DB, f"{UPLINK.address}", str(UPLINK.peer.address)),
    ),
    leaf(
        "uplink has a wider mask", "addresses", replace(DB, f"{UPLINK.address}", f"{ip(UPLINK)}/24")
    ),
    leaf(
        "gateway address is missing", "addresses", replace(DB, r'^ *"Ethernet0\|\d+\.\d+\..*\n', "")
    ),
    leaf(
        "second address of another link",
        "addresses",
        put(DB, "INTERFACE", f"Ethernet0|{port(_plan, 'leaf03', 'spine01').address}", {}),
    ),
    leaf("no link-local address", "addresses", put(DB, "INTERFACE", UPLINK.name, {}), UNNUMBERED),
    leaf(
        "another leaf's ASN",
        "identities",
        replace(LEAF, r"^router bgp \d+", f"router bgp {_devices['leaf03'].asn}"),
    ),
    spine(
        "an ASN of its own", "identities", replace(SPINE, r"^router bgp \d+", "router bgp 65001")
    ),
    leaf(
        "a spine's router id", "identities", replace(LEAF, "router-id .*", "router-id 10.126.0.1")
    ),
    leaf(
        "another loopback", "identities", replace(DB, r"Loopback0\|[\d.]+", "Loopback0|10.99.0.1")
    ),
    leaf("wrong remote AS", "bgp-sessions", replace(LEAF, r"remote-as \d+", "remote-as 65001")),
    leaf("neighbor is missing", "bgp-sessions", replace(LEAF, f"^ neighbor {PEER} .*\n", "", 0)),
    leaf(
        "neighbor address mistyped", "bgp-sessions", replace(LEAF, f" {PEER} ", " 10.200.0.9 ", 0)
    ),
    leaf(
        "neighbor is shut down",
        "bgp-sessions",
        replace(LEAF, f"neighbor {PEER} description.*", f"neighbor {PEER} shutdown"),
    ),
    leaf(
        "neighbor left its group",
        "bgp-sessions",
        replace(LEAF, f"^ neighbor {PEER} peer-group.*\n", ""),
    ),
    spine(
        "group is not activated",
        "bgp-sessions",
        replace(SPINE, "^  neighbor FABRIC activate\n", ""),
    ),
    leaf(
        "password at one end",
        "bgp-sessions",
        replace(LEAF, "FABRIC timers.*", "FABRIC password abc"),
    ),
    spine("password is missing", "bgp-sessions", replace(SPINE, "^.* password .*\n", ""), SECRET),
    spine(
        "password differs", "bgp-sessions", replace(SPINE, "password .*", "password abc"), SECRET
    ),
    leaf(
        "unnumbered peer is missing",
        "bgp-sessions",
        replace(LEAF, f"^ neighbor {UPLINK.name} .*\n", "", 0),
        UNNUMBERED,
    ),
    leaf(
        "stray neighbor",
        "bgp-sessions",
        replace(
            LEAF, "^( neighbor FABRIC peer-group)$", r"\1\n neighbor 10.200.0.9 remote-as 65001"
        ),
        severity="warning",
    ),
    leaf("hosts are not redistributed", "reachability", replace(LEAF, "^  redistribute.*\n", "")),
    leaf("aggregate is missing", "reachability", replace(LEAF, "^  aggregate-address.*\n", "")),
    leaf("export denies all", "reachability", replace(LEAF, "TO-FABRIC permit", "TO-FABRIC deny")),
    leaf("import denies one leaf", "reachability", deny(LEAF, "FROM-FABRIC", OTHER)),
    leaf(
        "no policy where FRR demands one",
        "reachability",
        together(
            replace(LEAF, "defaults datacenter", "defaults traditional"),
            replace(LEAF, "^.*FROM-FABRIC in\n", ""),
        ),
    ),
    leaf("IP forwarding is off", "reachability", append(LEAF, "no ip forwarding")),
    spine("static black hole", "reachability", append(SPINE, f"ip route {OTHER} blackhole")),
    leaf(
        "claims another's hosts",
        "reachability",
        together(
            append(LEAF, f"ip route {OTHER} blackhole", f"ip prefix-list OWN seq 5 permit {OTHER}"),
            in_family(LEAF, f"  network {OTHER}"),
        ),
    ),
    leaf(
        "no-export on its routes",
        "reachability",
        in_map(LEAF, "TO-FABRIC", " set community no-export"),
    ),
    leaf("one path", "ecmp-width", replace(LEAF, r"maximum-paths \d+", "maximum-paths 1")),
    spine("one path down", "ecmp-width", replace(SPINE, r"maximum-paths \d+", "maximum-paths 1")),
    spine("spine withholds one leaf", "ecmp-width", deny(SPINE, "TO-FABRIC", OTHER)),
    spine(
        "spine rejects all", "ecmp-width", replace(SPINE, "FROM-FABRIC permit", "FROM-FABRIC deny")
    ),
    spine(
        "spine prepends",
        "ecmp-width",
        in_map(SPINE, "TO-FABRIC", f" set as-path prepend {_devices['spine01'].asn}"),
    ),
    spine("spine sets a metric", "ecmp-width", in_map(SPINE, "TO-FABRIC", " set metric 50")),
    spine("one spine summarises", "ecmp-width", summarise("spine01")),
    leaf(
        "prefers one neighbor",
        "ecmp-width",
        together(
            in_family(LEAF, f"  neighbor {PEER} route-map BEST in"),
            append(LEAF, "route-map BEST permit 10", " set local-preference 200"),
        ),
    ),
    leaf("static route over one uplink", "ecmp-width", static("leaf02", OTHER, "spine01")),
    Seed(
        "core prepends",
        THREE_TIERS,
        "core01",
        "ecmp-width",
        in_map("configs/core01/frr.conf", "TO-FABRIC", " set as-path prepend 65001"),
    ),
    Seed(
        "drained spine attracts",
        DRAINED,
        "spine02",
        "ecmp-width",
        replace("configs/spine02/frr.conf", " match ip address prefix-list OWN\n", ""),
    ),
    spine("static route back to a leaf", "loops", static("spine01", OTHER, "leaf02")),
    leaf("no export filter", "leaf-transit", NO_FILTER, severity="warning"),
    leaf(
        "no export filter, and spines accept",
        "leaf-transit",
        together(NO_FILTER, in_family(SPINE, "  neighbor FABRIC allowas-in 1")),
    ),
    leaf(
        "port in another tenant's VRF",
        "tenant-isolation",
        together(
            put(DB, "VRF", "Vrfblue", {}), put(DB, "INTERFACE", "Ethernet0", "vrf_name", "Vrfblue")
        ),
        SHARED,
    ),
    leaf(
        "port in the default VRF", "tenant-isolation", put(DB, "INTERFACE", "Ethernet0", {}), SHARED
    ),
    leaf(
        "imports another tenant",
        "tenant-isolation",
        replace(LEAF, "^(  advertise ipv4 unicast)$", r"\1\n  route-target import *:50001 *:50002"),
        SHARED,
    ),
    leaf(
        "another tenant's VNI",
        "tenant-isolation",
        together(replace(LEAF, "50001", "50002", 0), replace(DB, "50001", "50002", 0)),
        SHARED,
    ),
    leaf(
        "VNI differs between the files", "platform", replace(LEAF, "vni 50001", "vni 50009"), SHARED
    ),
    leaf(
        "VRF is not advertised",
        "reachability",
        replace(LEAF, "^  advertise ipv4 unicast\n", ""),
        SHARED,
    ),
    leaf(
        "EVPN export denies all",
        "reachability",
        replace(LEAF, "EVPN-TO-FABRIC permit", "EVPN-TO-FABRIC deny"),
        SHARED,
    ),
    spine(
        "EVPN is not activated",
        "bgp-sessions",
        replace(SPINE, r"(l2vpn evpn\n)  neighbor FABRIC activate\n", r"\1"),
        SHARED,
    ),
    leaf("no room for VXLAN", "mtu", put(DB, "PORT", UPLINK.name, "mtu", "9000"), SHARED),
]
