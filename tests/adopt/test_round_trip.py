"""Our own builds come back as the same topology, and an import can be changed step by step."""

import re

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from fabricgen.buildfolder.read import open_build
from fabricgen.intent.load import load
from fabricgen.render.build import build_in_memory
from fabricgen.render.source import build_of
from fabricgen.review.review import review_change
from fabricgen.topology.expand import expand
from fabricgen.verify.run import verify_build
from tests.adopt import handmade
from tests.adopt.importing import changed_values, findings, imported, shape
from tests.strategies import intent_of, intents
from tests.verify.seeding import config_findings

# A partition lists GUIDs, which only a dump of the subnet ties to servers.
INTENTS = intents(tenants=True, max_servers=4).filter(
    lambda i: i.fabric.is_ethernet or not i.tenants
)


def saved_build(topology, hosts):
    """Only configs and cables: nothing that holds the plan."""
    kept = ("configs/", "infiniband/", "cabling.csv", *["hosts/"] * hosts)
    texts = build_in_memory(topology).texts
    return {p: t for p, t in texts.items() if p.startswith(kept) and "ibsim" not in p}


@settings(max_examples=8, phases=[Phase.generate])
@given(INTENTS, st.booleans())
@pytest.mark.slow
def test_random_builds(tmp_path_factory, intent, hosts):
    topology, folder = expand(intent), tmp_path_factory.mktemp("trip")
    assume(sum(1 for _ in topology.switches()) <= 10)
    # IPoIB addresses stand only in the hosts' files.
    result = imported(folder, saved_build(topology, hosts or not intent.fabric.is_ethernet))
    assert shape(expand(load(folder / "out/intent.yaml"))) == shape(topology)
    assert (findings(folder), changed_values(result), result.notes.warnings) == ([], [], [])


def test_a_whole_build_folder_gives_the_same_configs(tmp_path):
    qos = {"roce_dscp": 24, "ecn_min_bytes": 100_000, "ecn_max_bytes": 900_000, "watchdog_ms": 300}
    intent = intent_of(
        gpus=16,
        fabric={"type": "roce", "leaves": 2},
        qos=qos,
        routing={"password_secret": "PW", "keepalive_s": 5},
        system={"ntp": ["ntp.example.net"], "management_vrf": True},
        addressing={"management": "192.0.2.0/24"},
    )
    build = build_in_memory(expand(intent))
    result = imported(tmp_path, dict(build.texts) | {"manifest.json": build.manifest.dump()})
    again = build_of(tmp_path / "out/intent.yaml")
    for path in (path for path in build.texts if path.startswith("configs/")):
        assert again.texts[path] == build.texts[path]
    assert result.changes == []
    assert (tmp_path / "out/hosts/_common/fabricgen-nic").exists()


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handmade")
    imported(folder, handmade.saved())
    return folder / "out"


def variant(out, pattern, replacement):
    text, count = re.subn(pattern, replacement, (out / "intent.yaml").read_text())
    assert count
    (path := out / "variant.yaml").write_text(text)
    return build_of(path)


@pytest.mark.slow
def test_growth_only_adds(out):
    grown = variant(out, r"gpus: 24", "gpus: 64")
    review = review_change(build_of(out / "intent.yaml"), grown, simulate=False)
    assert {"gpu-07", "gpu-16", "leaf-r5"} <= set(review.devices.added)
    for difference in (review.devices, review.cables):
        assert (difference.removed, difference.moved, difference.changed) == ((), (), ())
    assert config_findings(verify_build(grown)) == ()
    assert "Ethernet20" not in grown.topology.devices["agg-a"].ports  # The missing cable's.


@pytest.mark.parametrize(
    ("group", "cost"),
    [
        ("asns", {"ASN"}),
        ("loopbacks", {"loopback"}),
        ("link-addresses", {"address"}),
        ("(host-addresses|aggregates)", {"address"}),
        ("site", {"management address"}),
        ("aggregates", set()),
        ("mtus", set()),
    ],
)
def test_pins_drop_one_group_at_a_time(out, group, cost):
    dropped = variant(out, rf"  - inventory/{group}.csv.*\n", "")
    review = review_change(build_of(out / "intent.yaml"), dropped, simulate=False)
    assert {change.what for change in review.devices.changed} == cost
    assert review.configs.groups
    assert review.verifies


def test_without_any_pins_the_intent_is_a_design(out):
    designed = variant(out, r"(?s)overrides:.*(catalogue: \S+\n)inventory:.*", r"\1")
    review = review_change(open_build(out), designed, simulate=False)
    assert (review.gpus_before, review.gpus_after, review.verifies) == (24, 24, True)
    assert review.cables.moved or review.cables.removed
