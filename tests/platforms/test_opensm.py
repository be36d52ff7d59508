"""Real OpenSM brings up the generated fabric, and the verifier's model agrees with its tables."""

import re
from collections import Counter
from itertools import combinations

import pytest

from fabricgen.network.parse import read_network
from fabricgen.platforms.infiniband.parser.known_options import UPSTREAM, is_known
from fabricgen.render.source import build_of
from fabricgen.topology.cabling.subnets import planned_subnets
from fabricgen.verify.checks.infiniband.partitions import first_slots
from fabricgen.verify.checks.infiniband.routes import engine_in_use, routes_of
from fabricgen.verify.context import CheckContext
from fabricgen.verify.run import verify_build
from tests.platforms.opensm import managed, needs_opensm
from tests.strategies import intent_of, topology_of
from tests.support import needs_programs
from tests.verify.faults.infiniband import MASTER, SEEDS, TENANTED
from tests.verify.seeding import built, config_findings, replace

pytestmark = needs_opensm
SHAPES = {
    "a partly filled leaf": {
        "gpus": 40,
        "fabric": {"tiers": 2, "servers_per_leaf": 3, "spines": 2},
    },
    "three tiers": {
        "gpus": 48,
        "wiring": "tor",
        "fabric": {"tiers": 3, "servers_per_leaf": 1, "pods": 3},
    },
    "33 servers": {"gpus": 264, "fabric": {}},
}
FAULTS = {seed.name: seed for seed in SEEDS}


def model_of(build):
    context = CheckContext(build, read_network(build))
    (planned,) = planned_subnets(build.topology)
    settings = context.network.subnet
    return engine_in_use(context, planned, settings)[0], routes_of(context, planned, settings)


def assert_routes_agree(build, subnet):
    engine, routes = model_of(build)
    assert subnet.engine == engine.removeprefix("ar_")
    used = set()
    for path in subnet.paths():
        for hop in path[:-1]:
            assert routes.hops[hop.device][hop.peer.device] & routes.bit[path[-1].device]
        used |= {hop.device for hop in path}
    assert set(routes.hops) - used == set(routes.idle_switches())
    assert subnet.has_credit_loop() == bool(routes.credit_loop())


@needs_programs("ibdmchk")
@pytest.mark.parametrize("engine", ["updn", "ftree"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_the_requested_engine_routes_without_credit_loops(shape, engine, tmp_path):
    data = SHAPES[shape] | {"infiniband": {"subnet_manager": "opensm", "routing_engine": engine}}
    build = build_of(intent_of(**data | {"fabric": data["fabric"] | {"type": "infiniband"}}))
    assert config_findings(verify_build(build)) == ()
    with managed(build, tmp_path) as subnet:
        assert (subnet.engine, subnet.errors) == (engine, [])
        assert_routes_agree(build, subnet)
        assert not subnet.has_credit_loop()
        assert "-I- no credit loops found" in subnet.ibdmchk()


@pytest.mark.parametrize("conf", ["opensm.conf", "opensm-standby.conf"])
def test_upstream_passes_over_only_nvidias_engine_and_options(conf, tmp_path):
    with managed(built(TENANTED), tmp_path, conf) as subnet:
        assert subnet.engine == "updn"
        ignored = {re.split("['\"]", error)[1] for error in subnet.errors}
        assert "ar_updn" in ignored
        assert all(is_known(name) and name not in UPSTREAM for name in ignored - {"ar_updn"})
        uplinks = Counter(path[0] for path in subnet.paths() if len(path) > 1)
        assert len(uplinks) == 32
        assert max(uplinks.values()) - min(uplinks.values()) <= 1


@pytest.mark.parametrize(
    "name",
    [
        *("a root is left out", "no roots", "a leaf is a root", "a drained root", "minhop"),
        *("NVIDIA's engine upstream", "ftree with an LMC", "a mistyped option"),
    ],
)
def test_faulty_routing_is_what_the_model_says(name, tmp_path):
    build = FAULTS[name].build()
    with managed(build, tmp_path) as subnet:
        assert_routes_agree(build, subnet)


def ring():
    """Three leaves and three spines, each leaf without its cables to one spine."""
    topology = topology_of(
        gpus=24,
        wiring="tor",
        fabric={"type": "infiniband", "tiers": 2, "servers_per_leaf": 1, "spines": 3},
        infiniband={"subnet_manager": "opensm"},
    )
    for cable in list(topology.cables):
        if cable.b.device.startswith("spine") and cable.a.device[-1] == cable.b.device[-1]:
            topology.cables.remove(cable)
            for port in (cable.a, cable.b):
                del topology.devices[port.device].ports[port.name]
    return topology


@needs_programs("ibdmchk")
def test_a_credit_loop_is_found_where_the_real_tables_have_one(tmp_path):
    """Only traffic from a spine's own hosts can close this ring, so each spine gets one."""
    topology = ring()
    for number in (1, 2, 3):
        leaf, spine = (topology.devices[f"{role}0{number}"] for role in ("leaf", "spine"))
        port = next(p for p in leaf.ports.values() if p.rail is None and p.peer.rail == 7)
        del leaf.ports[port.name]
        port.device, port.cage, port.subport = spine.name, 30, 0
        port.name = f"P{29 * port.split + 1}"
        spine.ports[port.name] = port
    clean = build_of(topology)
    build = clean.edited(replace(MASTER, "engine .*", "engine minhop")(clean))
    with managed(build, tmp_path) as subnet:
        assert subnet.has_credit_loop()
        assert "-E- credit loops in routing" in subnet.ibdmchk()
        assert_routes_agree(build, subnet)
    findings = [f for f in verify_build(build).findings if f.check == "credit-loops"]
    assert "wait on each other in a cycle" in findings[0].message
    assert findings[0].message.count(" > ") == 6


PARTITION_FAULTS = [
    *("no partition file", "a partition is not ended", "a line of over 4096 bytes"),
    *("a mistyped defmember", "limited members", "the key is not in slot 0", "a node GUID"),
    *("the default partition is open", "two tenants share a key", "a port in another tenant"),
]


@pytest.mark.parametrize("name", [None, *PARTITION_FAULTS])
def test_the_ports_hold_the_keys_that_the_model_says(name, tmp_path):
    build = FAULTS[name].build() if name else built(TENANTED)
    settings = read_network(build).subnet
    hosts = list(build.topology.hosts())
    # The manager's own port is a full member of the default partition as well.
    ports = [list(host.ports.values())[host is hosts[0]] for host in hosts]
    with managed(build, tmp_path) as subnet:
        lids = subnet.lids()
        tables = {port: subnet.pkeys(lids[port.guid]) for port in ports}
    for port, table in tables.items():
        assert set(table) == {
            p.pkey | (0x8000 if port.guid in p.full else 0)
            for p in settings.partitions
            if port.guid in p.full | p.limited
        }
        if sum(p.index0 and port.guid in p.full for p in settings.partitions) < 2:
            assert table[0] & 0x7FFF == first_slots(settings)[port.guid].pkey

    def can_talk(a, b):
        return any((x | y) & 0x8000 and not (x ^ y) & 0x7FFF for x in a for y in b)

    tenant = {port: build.topology.devices[port.device].tenant for port in ports}
    is_sound = all(
        can_talk(tables[a][:1], tables[b][:1])
        if tenant[a] == tenant[b]
        else not can_talk(tables[a], tables[b])
        for a, b in combinations(ports, 2)
    )
    assert verify_build(build).ok == is_sound == (name is None)


@pytest.mark.parametrize("name", [None, "the level is dropped", "one lane"])
def test_the_ports_use_the_lanes_that_the_model_says(name, tmp_path):
    build = FAULTS[name].build() if name else built(TENANTED)
    with managed(build, tmp_path) as subnet:
        lanes = subnet.lanes(max(subnet.lids().values()), 1)
    assert lanes == read_network(build).subnet.host_sl_to_vl
