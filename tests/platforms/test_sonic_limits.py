"""The defaults keep to what each SONiC switch can do, and `verify` fails an intent beyond it."""

import json

import pytest

from fabricgen import api
from tests.verify.seeding import built, config_findings, small


def tables(build, device="leaf01"):
    return json.loads(build.read(f"configs/{device}/config_db.json"))


@pytest.mark.parametrize(
    ("switch", "release", "size", "queue"),
    [
        ("7060x6", "202511", "206", "9"),
        ("z9864f", "202605", "206", "9"),
        ("sn5600", "202511", "256", "4"),
    ],
)
def test_default_trimming_is_what_the_chip_can_do_and_is_marked_unconfirmed(
    switch, release, size, queue
):
    build = built(small({"type": "uec", "switch": switch}))
    trimming = tables(build)["SWITCH_TRIMMING"]["GLOBAL"]
    assert (build.intent.fabric.release, trimming["size"], trimming["queue_index"]) == (
        release,
        size,
        queue,
    )
    assert "configs/leaf01/frr.conf" in build.unconfirmed
    assert config_findings(api.verify(build)) == ()


def test_a_fabric_that_does_not_trim_keeps_its_release():
    build = built(small({"type": "uec"}, uec={"trimming": False}))
    assert (build.intent.fabric.release, build.unconfirmed) == ("202505", [])


@pytest.mark.parametrize(
    ("intent", "fix"),
    [
        (small({"type": "uec"}, uec={"trim_bytes": 256}), "`uec.trim_bytes: 206`"),
        (
            small({"type": "uec", "switch": "sn5600"}, uec={"trim_bytes": 64}),
            "`uec.trim_bytes: 256`",
        ),
        (small({"type": "uec", "release": "202505"}), "`fabric.release: 202511`"),
        (
            small(inventory={"devices": [{"name": "leaf01", "management": "192.0.2.9/24"}]}),
            "`gateway`",
        ),
    ],
)
def test_an_intent_that_states_more_builds_and_fails_verify_with_what_works(intent, fix):
    verdict = api.verify(built(intent))
    assert not verdict.ok
    assert [fix in finding.fix for finding in config_findings(verdict)] == [True]


@pytest.mark.parametrize(
    ("switch", "is_written"), [("sn5600", True), ("7060x6", False), ("z9864f", False)]
)
def test_hash_fields_are_written_only_where_the_chip_takes_them(switch, is_written):
    build = built(small({"switch": switch, "os": "sonic"}))
    assert ("SWITCH_HASH" in tables(build)) is is_written


def test_each_of_three_tiers_has_a_hash_seed_of_its_own():
    build = built(small({"tiers": 3, "spines": None}))
    types = [
        tables(build, name)["DEVICE_METADATA"]["localhost"]["type"]
        for name in ("leaf01", "spine01", "core01")
    ]
    assert types == ["BackEndToRRouter", "BackEndLeafRouter", "SpineRouter"]

    path = "configs/core01/config_db.json"
    as_before = build.edited({path: build.read(path).replace("SpineRouter", "BackEndLeafRouter")})
    (finding,) = config_findings(api.verify(as_before))
    assert (finding.device, finding.check) == ("core01", "load-balancing")
