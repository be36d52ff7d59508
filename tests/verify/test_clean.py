"""No false findings: on clean builds, and after edits that change nothing that matters."""

import json
import random
import re

import pytest
from hypothesis import given, settings

from fabricgen.render.source import build_of
from fabricgen.verify.run import verify_build
from tests.strategies import intents
from tests.verify.seeding import (
    TENANTS,
    append,
    built,
    change,
    config_findings,
    put,
    replace,
    small,
    together,
)

DB, FRR = "configs/leaf02/config_db.json", "configs/leaf02/frr.conf"


@given(intents(tenants=True))
@settings(max_examples=30)
@pytest.mark.slow
def test_a_clean_build_has_no_finding(intent):
    verdict = verify_build(build_of(intent))
    assert config_findings(verdict) == ()
    assert verdict.ok


@pytest.mark.parametrize(
    "intent",
    [
        "{gpus: 8, fabric: roce}",
        small(drained=["spine01"]),
        small(drained=["leaf01", "gpu001"]),
        small(left_out=["gpu002"], max_gpus=64),
        small(qos={"pfc": False}),
        small({"congestion_control": "none"}),
        small(qos={"roce_dscp": 24, "roce_priority": 5, "cnp_dscp": 40, "cnp_priority": 7}),
        small({"type": "uec"}, qos={"pfc": True}),
        small({"type": "uec"}, uec={"trimming": False}),
        small({"redundancy": "n+1", "spines": None}),
        small(tenants=TENANTS[:1], drained=["spine02"]),
        small(overrides={"spine": {"qos": {"ecn_min_bytes": 200_000, "ecn_max_bytes": 900_000}}}),
    ],
    ids=lambda _: "",
)
def test_the_options_of_an_intent_give_no_finding(intent):
    verdict = verify_build(built(intent))
    assert config_findings(verdict) == ()
    assert verdict.ok


def shuffled(build):
    def shuffle(value):
        if not isinstance(value, dict):
            return value
        items = list(value.items())
        random.Random(1).shuffle(items)
        return {key: shuffle(inner) for key, inner in items}

    return {DB: json.dumps(shuffle(json.loads(build.read(DB))), indent="\t")}


def other_dscp_everywhere(build):
    changes = {}
    for path in build.manifest.files:
        text = build.read(path)
        if path.endswith("config_db.json"):
            changes[path] = text.replace('"26": "3"', '"26": "0"').replace('"24": "0"', '"24": "3"')
        elif path.endswith(("nic.conf", "nccl.conf")):
            changes[path] = text.replace("data_dscp 26", "data_dscp 24").replace("TC=106", "TC=98")
    return changes


def thresholds(low, high):
    def function(db):
        for profile in db["WRED_PROFILE"].values():
            for key in profile:
                if match := re.search("(min|max)_threshold", key):
                    profile[key] = str(low if match[1] == "min" else high)

    return change(DB, function)


HARMLESS = {
    "keys in another order": shuffled,
    "renamed maps": replace(DB, '"FABRIC"', '"AZURE"', 0),
    "renamed WRED profile": replace(DB, "ECN_400G", "AZURE_LOSSLESS", 0),
    "renamed lossless profile": replace(DB, r"pg_lossless_400000_(\d+)m_profile", r"roce_\1", 0),
    "SONiC's stock thresholds": thresholds(1048576, 2097152),
    "lower thresholds": thresholds(65536, 262144),
    "a table that we do not own": put(DB, "SNMP", "LOCATION", {"Location": "hall 2"}),
    "a second lossless priority": put(DB, "PORT_QOS_MAP", "Ethernet0", "pfc_enable", "3,4"),
    "a larger MTU towards a NIC": put(DB, "PORT", "Ethernet0", "mtu", "9216"),
    "another DSCP on every device": other_dscp_everywhere,
    "comments and blank lines": replace(FRR, "^!$", "\n! reviewed\n# also a comment\n", 0),
    "no indentation": replace(FRR, "^ +", "", 0),
    "wide spacing": replace(FRR, " ", "  ", 0),
    "renamed policies": together(replace(FRR, "FABRIC", "UP", 0), replace(FRR, "OWN", "ME", 0)),
    "remote-as external": replace(FRR, r"remote-as \d+", "remote-as external", 0),
    "other timers": replace(FRR, r"timers \d+ \d+", "timers 10 30"),
    "an unused list": append(FRR, "ip prefix-list SPARE seq 5 permit 192.0.2.0/24"),
    "a route to elsewhere": append(FRR, "ip route 192.0.2.0/24 blackhole"),
    "NCCL logging": append("hosts/gpu002/nccl.conf", "NCCL_DEBUG=WARN"),
    "ToS without the ECN bit": replace("hosts/gpu002/nccl.conf", "TC=106", "TC=104"),
    "netplan in block style": change("hosts/gpu002/netplan.yaml", lambda data: None),
    "cable plan from a spreadsheet": replace("cabling.csv", ",", ";", 0),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_edit_gives_no_finding(name):
    clean = built(small())
    assert config_findings(verify_build(clean.edited(HARMLESS[name](clean)))) == ()
