"""Real FRR runs the rendered frr.conf files, and its next hops are the computed ones."""

import pytest

from fabricgen.ip import format_ip
from fabricgen.network.parse import read_network
from fabricgen.network.routing.underlay import Underlay
from tests.lab.frr import needs_frr, start_routers, wait_for_convergence
from tests.lab.nodes import Lab
from tests.verify.faults.sonic_routing import NO_FILTER, SPINE, deny, in_family, in_map, summarise
from tests.verify.seeding import built, replace, small, together

pytestmark = [needs_frr, pytest.mark.slow]

RAILS = small({"rails_per_leaf": 4, "oversubscription": "2:1"}, gpus=16, wiring="rail-optimized")
THIN = small({"oversubscription": "2:1"})


def start(lab, build, network, hosts=()):
    """Addresses come from the parsed config_db.json and netplan, as the devices would set them."""
    nodes = {**network.routers, **{name: network.hosts[name] for name in hosts}}
    links = [link for link in network.links if link.b.device in nodes]
    addresses = {name: {} for name in nodes}
    for link in links:
        for end in link.ends:
            if end.device in nodes:
                addresses[end.device][end.port] = list(map(str, network.interface(end).addresses))
    for name, router in network.routers.items():
        addresses[name]["lo"] = [str(a) for lo in router.loopbacks.values() for a in lo.addresses]
    configs = {name: build.read(f"configs/{name}/frr.conf") for name in network.routers}
    # Absent hosts are stood in for by one node, so that their leaf ports have a carrier.
    wired = [
        (*(k.a if k.a.device in nodes else ("absent", f"p{i}")), *k.b) for i, k in enumerate(links)
    ]
    start_routers(lab, configs, addresses | {"absent": {}}, wired)
    return [lab[name] for name in network.routers]


def computed(underlay):
    return {
        name: {str(prefix): set(ports) for prefix, ports in underlay.table(name).items() if ports}
        for name in underlay.network.routers
    }


def apply_host_routes(node, host):
    commands = [f"rule add from {prefix} table {table}" for prefix, table in host.source_rules]
    commands += [
        f"route add {r.prefix} via {format_ip(r.via)} dev {r.interface} table {r.table}"
        for r in host.routes
        if r.table
    ]
    node.shell(
        "\n".join(
            ["set -e", "sysctl -qw net.ipv4.conf.all.rp_filter=0", *(f"ip {c}" for c in commands)]
        )
    )


def test_hosts_on_different_rails_reach_each_other_and_links_can_fail():
    build = built(RAILS)
    network = read_network(build)
    underlay = Underlay(network)
    with Lab() as lab:
        routers = start(lab, build, network, network.hosts)
        assert wait_for_convergence(routers) == computed(underlay)
        for host in network.hosts.values():
            apply_host_routes(lab[host.name], host)
        first, second = (list(network.hosts[n].interfaces.values()) for n in ("gpu001", "gpu002"))
        source, target = (format_ip(nic.addresses[0].address) for nic in (first[0], second[7]))
        assert lab["gpu001"].run("ping", "-c1", "-W3", "-I", source, target).returncode == 0

        failed = next(i for i, k in enumerate(network.links) if k.a.device == "leaf01")
        lab["leaf01"].set_link(network.links[failed].a.port, False)
        after = underlay.after_failure(frozenset({failed}))
        assert computed(after) != computed(underlay)
        assert wait_for_convergence(routers, sessions_down=2) == computed(after)
        assert lab["gpu001"].run("ping", "-c1", "-W3", "-I", source, target).returncode == 0


def _many_policy_faults(build):
    devices = build.topology.devices
    return together(
        deny(SPINE, "TO-FABRIC", devices["leaf03"].aggregates[0]),
        replace("configs/leaf01/frr.conf", r"remote-as \d+", "remote-as 65001"),
        in_map("configs/leaf04/frr.conf", "TO-FABRIC", " set community no-export"),
        in_map("configs/spine02/frr.conf", "TO-FABRIC", " set metric 50"),
    )(build)


def _transit(build):
    return together(
        NO_FILTER,
        in_family(SPINE, "  neighbor FABRIC allowas-in 1"),
        deny(
            "configs/leaf03/frr.conf", "FROM-FABRIC", build.topology.devices["leaf01"].aggregates[0]
        ),
        summarise("spine02"),
        replace("configs/leaf04/frr.conf", "defaults datacenter", "defaults traditional"),
        replace("configs/leaf04/frr.conf", "^.*TO-FABRIC out\n", ""),
    )(build)


@pytest.mark.parametrize(
    ("intent", "edit", "sessions_down"),
    [
        (small({"oversubscription": "4:1"}, routing={"links": "unnumbered"}), None, 0),
        (small({"tiers": 3, "spines": None, "pods": 2, "oversubscription": "4:1"}), None, 0),
        (THIN, _many_policy_faults, 2),
        (THIN, _transit, 0),
    ],
    ids=["unnumbered", "three tiers", "policy faults", "transit and summary"],
)
def test_next_hops_equal_the_computed_ones(intent, edit, sessions_down):
    build = built(intent)
    build = build.edited(edit(build)) if edit else build
    network = read_network(build)
    with Lab() as lab:
        routers = start(lab, build, network)
        assert wait_for_convergence(routers, sessions_down) == computed(Underlay(network))


def _table_maps(build):
    """Each switch filters its forwarding table in another way."""
    first, second = (build.topology.devices[name] for name in ("leaf01", "leaf02"))

    def without(leaf):
        """All routes with these next hops. FRR 8.4 at times drops one that is kept beside them."""
        return (
            f"ip prefix-list GONE permit {leaf.aggregates[0]}",
            f"ip prefix-list GONE permit {format_ip(leaf.loopback)}/32",
            *("route-map KERNEL deny 10", " match ip address prefix-list GONE"),
            "route-map KERNEL permit 20",
        )

    def before_bgp(path, *lines):
        """So that no route is learned before its filter is in place."""
        return replace(path, "^router bgp", "\n".join([*lines, "router bgp"]))

    in_zebra, table_map = "ip protocol bgp route-map KERNEL", "  table-map KERNEL"
    return together(
        before_bgp(SPINE, *without(first), in_zebra),
        before_bgp("configs/spine02/frr.conf", *without(second), in_zebra),
        replace("configs/spine02/frr.conf", "^ bgp log-.*", " bgp suppress-fib-pending"),
        # zebra never gets the line that matches a path, so the entry lets every route in.
        before_bgp(
            "configs/leaf01/frr.conf",
            *("bgp as-path access-list NONE deny .*", "route-map KERNEL permit 10"),
            *(" match as-path NONE", in_zebra),
            *("route-map NOTHING deny 10", "ip protocol any route-map NOTHING"),
        ),
        before_bgp(
            "configs/leaf02/frr.conf",
            "route-map KERNEL deny 10",
            "ip protocol any route-map KERNEL",
        ),
        before_bgp(
            "configs/leaf03/frr.conf",
            f"bgp as-path access-list FIRST permit _{first.asn}$",
            *("route-map KERNEL permit 10", " on-match goto 30", "route-map KERNEL deny 20"),
            *("route-map KERNEL deny 30", " match as-path FIRST", "route-map KERNEL permit 40"),
        ),
        in_family("configs/leaf03/frr.conf", table_map),
        before_bgp("configs/leaf04/frr.conf", "ip protocol bgp route-map ABSENT"),
    )(build)


def test_the_kernel_gets_the_routes_that_zebras_maps_and_table_maps_let_in():
    build = built(THIN)
    build = build.edited(_table_maps(build))
    network = read_network(build)
    expected = computed(Underlay(network))
    assert len({len(table) for table in expected.values()}) > 2
    with Lab() as lab:
        assert wait_for_convergence(start(lab, build, network), quiet_s=3) == expected
