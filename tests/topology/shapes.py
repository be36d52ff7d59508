"""Random intents of odd sizes, wider than the small ones that other suites render."""

from hypothesis import assume
from hypothesis import strategies as st

from fabricgen.errors import InputError
from fabricgen.topology.sizing.suggestions import design_for
from tests.strategies import PLATFORMS, WIRINGS, intent_of

_OPTIONS = {
    "oversubscription": ["1:1", "2:1", "3:1", "3:2", "5:1", "7:1"],
    "planes": [1, 2, 4, 8],
    "tiers": [2, 3],
    "leaves": [2, 3, 4, 6, 8, 16, 24],
    "spines": [1, 2, 3, 4, 5, 6, 8, 16],
    "servers_per_leaf": [1, 2, 3, 5, 7],
    "rails_per_leaf": [2, 4, 8],
    "redundancy": ["n+1"],
    "core_oversubscription": ["2:1", "3:1"],
}


@st.composite
def odd_shapes(draw):
    fabric_type, os, switches = draw(st.sampled_from(PLATFORMS))
    fabric = {"type": fabric_type, "os": os, "switch": draw(st.sampled_from(switches))}
    for key in draw(st.lists(st.sampled_from(sorted(_OPTIONS)), max_size=3, unique=True)):
        fabric[key] = draw(st.sampled_from(_OPTIONS[key]))
    servers = draw(st.sampled_from([1, 2, 3, 5, 7, 9, 16, 17, 31, 33, 65]))
    data = {
        "gpus": 8 * servers,
        "max_gpus": 8 * (servers + draw(st.sampled_from([1, 0, 3, 40, 70]))),
        "server": draw(st.sampled_from(["dgx-h200", "dgx-a100", "dgx-b300", "mi300x"])),
        "wiring": draw(st.sampled_from(WIRINGS)),
        "fabric": fabric,
        "addressing": {"management": "172.16.0.0/16"},
    }
    if count := draw(st.sampled_from([0, 0, 1, 9])):
        data["nodes"] = [{"role": "storage", "count": count, "nics": draw(st.integers(1, 3))}]
    try:
        design_for(intent_of(**data))
    except InputError:
        assume(False)
    return data


def device_facts(topology):
    return {
        (d.name, d.role, d.asn, d.loopback, d.aggregates, d.management, d.guid, d.rack, d.rack_unit)
        for d in topology.devices.values()
    }


def cable_facts(topology):
    return {
        (*((p.device, p.name, p.address, p.guid) for p in (c.a, c.b)), c.length_m, c.media, c.label)
        for c in topology.cables
    }


def assert_only_adds(before, after):
    assert device_facts(before) - device_facts(after) == set()
    assert cable_facts(before) - cable_facts(after) == set()
