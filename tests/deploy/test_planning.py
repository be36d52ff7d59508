"""What needs no device: waves, the order of QoS changes, ratings and secrets."""

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fabricgen.deploy.changes.change import ConfigChange, Impact
from fabricgen.deploy.changes.lossless import servers_go_first
from fabricgen.deploy.changes.targets import build_targets, find_targets
from fabricgen.deploy.changes.waves import WavePlanner
from fabricgen.deploy.connect.access import Access
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.rollout.ordering import plan_rollout
from fabricgen.deploy.rollout.outcome import ConfigState, DeviceOutcome, Options, Outcome, Step
from fabricgen.errors import InputError
from fabricgen.intent.load import parse_intent
from fabricgen.platforms.eos.dialect import EosDialect
from fabricgen.progress import no_progress
from fabricgen.redact import hide_settings
from fabricgen.render.build import build_in_memory
from fabricgen.topology.expand import expand
from tests.deploy.fabric import small_topology

SHAPES = [
    expand(parse_intent(text))
    for text in (
        "{gpus: 512, fabric: roce}",
        "{gpus: 512, fabric: roce, drained: [spine01]}",
        "{gpus: 264, fabric: {type: roce, planes: 2}}",
        "{gpus: 1024, fabric: {type: roce, tiers: 3, pods: 2}}",
    )
]


@settings(max_examples=40)
@given(st.sampled_from(SHAPES), st.integers(1, 64), st.randoms())
def test_no_wave_parts_the_leaves_of_a_plane(topology, size, random):
    targets = [t for t in find_targets(topology, ()).values() if random.random() < 0.9]
    changes = {target.name: ConfigChange("x", Impact.OUTAGE) for target in targets}
    waves = WavePlanner(topology).plan(targets, changes, size, hosts_first=False)
    assert sorted(name for wave in waves for name in wave.devices) == sorted(changes)
    assert waves[0].canary and len(waves[0].devices) == 1
    graph = topology.graph
    for wave in waves:
        assert len(wave.devices) <= size
        left = [s for s in topology.switches() if not s.drained and s.name not in wave.devices]
        for plane in {switch.plane for switch in left}:
            leaves = {s.name for s in left if s.role == "leaf" and s.plane == plane}
            parts = networkx.connected_components(graph.subgraph(s.name for s in left))
            assert any(leaves <= part for part in parts)


A, B, LOSSY = frozenset({(26, 3)}), frozenset({(34, 4)}), frozenset()


@pytest.mark.parametrize(
    ("switch", "server", "first"),
    [
        ((LOSSY, A), (LOSSY, A), False),
        ((A, LOSSY), (A, LOSSY), True),
        ((A, A | B), (A, B), False),
        ((A | B, B), (A, B), True),
        ((A, B), (A, B), None),
        ((A, A), (A, B), None),
        ((A, LOSSY), (A, A), None),
        ((A, LOSSY), (None, None), None),
        ((A, A), (None, A), False),
    ],
)
def test_a_class_is_protected_before_it_is_used_and_unused_before_it_is_not(switch, server, first):
    assert servers_go_first([switch], [server]) is first


def planned(os, old, new):
    """The outcome of a dry run on devices that run the build of `old`."""
    fabric = {"type": "roce", "os": os, "leaves": 2, "spines": 2}
    before, after = (build_in_memory(small_topology(fabric=fabric, **s)) for s in (old, new))
    targets, steps = build_targets(after, ()), {}
    for target in targets:
        running, wanted = (
            {n: b.read(p) for n, p in target.sources.items()} for b in (before, after)
        )
        steps[target.name] = Step(running, wanted, target.dialect.compare(running, wanted))
    outcome = Outcome("push", False, {name: DeviceOutcome(ConfigState.OLD) for name in steps})
    fleet = Fleet(targets, Access(), (), no_progress)
    unfit = plan_rollout(after.topology, fleet, steps, Options(), outcome)
    return outcome, max(device.change.impact for device in outcome.devices.values()), unfit


each_os = pytest.mark.parametrize("os", ["sonic", "eos", "cumulus"])


@each_os
def test_pfc_goes_on_at_the_switches_first_and_off_at_the_servers_first(os):
    lossy = {"qos": {"pfc": False}}
    assert planned(os, lossy, {})[0].waves[0].devices == ("spine01",)
    assert planned(os, {}, lossy)[0].waves[0].devices == ("gpu001",)


@each_os
def test_new_ecn_thresholds_disturb_nobody(os):
    outcome, impact, _ = planned(os, {}, {"qos": {"ecn_probability_percent": 33}})
    assert (len(outcome.waves), impact) == (4, Impact.HITLESS)
    assert not any(wave.servers for wave in outcome.waves)


@each_os
@pytest.mark.parametrize(
    "change",
    [
        {"routing": {"password_secret": "KEY"}},
        {"addressing": {"asns": 65000}},
        {"addressing": {"links": "10.200.0.0/16"}},
        {"routing": {"links": "unnumbered"}},
    ],
)
def test_a_change_to_both_ends_of_every_uplink_is_an_outage_of_every_server(os, change):
    outcome, impact, unfit = planned(os, {}, change)
    assert (impact, unfit) == (Impact.OUTAGE, True)
    assert outcome.waves[0].servers == ("gpu001", "gpu002")


def test_eos_sets_the_management_address_after_the_vrf_that_would_wipe_it():
    running = {"eos.cfg": "interface Management1\n   ip address 192.0.2.5/24\n"}
    wanted = {"eos.cfg": "interface Management1\n   vrf MGMT\n"}
    assert "vrf MGMT\n   ip address" in EosDialect().complete(running, wanted)["eos.cfg"]


def test_each_manager_gets_its_own_settings_for_each_subnet():
    built = build_in_memory(
        small_topology(fabric={"type": "infiniband", "leaves": 2}, wiring="rail-only")
    )
    settings = [
        {name: path for name, path in target.sources.items() if "/opensm" in path}
        for target in build_targets(built, ())
    ]
    assert settings == [
        {f"opensm/{stem}.conf": f"infiniband/{stem}{rank}.conf" for stem in ("opensm", "opensm-2")}
        for rank in ("", "-standby")
    ]


def test_limit_takes_patterns_and_roles_and_names_a_typo():
    built = build_in_memory(small_topology())
    chosen = build_targets(built, ("LEAF*1, spine", "gpu002"))
    assert {target.name for target in chosen} == {"leaf01", "spine01", "spine02", "gpu002"}
    with pytest.raises(InputError, match="did you mean leaf01"):
        build_targets(built, ("laef01",))


@pytest.mark.parametrize(
    "line",
    [
        " neighbor FABRIC password 7 MARK",
        "username admin secret sha512 MARK",
        "snmp-server community MARK ro",
        "tacacs-server host 192.0.2.9 key 7 MARK",
        '"passkey": "MARK"',
        "hashed-password: MARK",
        "- SNMP_COMMUNITY MARK TYPE RO",
        "sm_key MARK",
    ],
)
def test_secrets_are_hidden(line):
    assert hide_settings(line) == line.replace("MARK", "<hidden>")
