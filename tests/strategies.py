"""Hypothesis strategies for small, valid intents of every fabric type and shape.

`intents()` gives resolved intents, `intent_data()` the plain data that a user would write. Both
take `types`, `systems`, `wirings`, `tiers`, `planes`, `tenants` and `max_servers` to narrow them.
"""

import yaml
from hypothesis import assume
from hypothesis import strategies as st

from fabricgen.errors import InputError
from fabricgen.intent.load import parse_intent
from fabricgen.topology.expand import expand
from fabricgen.topology.sizing.suggestions import design_for

PLATFORMS = (
    ("roce", "sonic", ("sn5600", "7060x6", "z9864f")),
    ("roce", "eos", ("7060x6",)),
    ("roce", "cumulus", ("sn5600",)),
    ("spectrum-x", "cumulus", ("sn5600", "sn5640")),
    ("infiniband", "infiniband", ("qm9700", "qm8700", "q3400")),
    ("uec", "sonic", ("7060x6", "z9864f", "sn5600")),
    ("drivenets", "dnos", ("ncp5",)),
)
TYPES = ("roce", "spectrum-x", "infiniband", "uec", "drivenets")
WIRINGS = ("rail-optimized", "tor", "rail-only")
SERVERS = ("dgx-h200", "dgx-h100", "dgx-a100", "dgx-b200", "mi300x")


def intent_of(**data):
    """`intent_of(gpus=64, fabric={"type": "roce", "leaves": 2})`"""
    return parse_intent(yaml.safe_dump(data))


def topology_of(**data):
    return expand(intent_of(**data))


@st.composite
def _shape(draw, tiers, wiring, servers):
    """Few servers to a leaf, so that a handful of them fill two or three tiers."""
    if tiers == 1:
        return {}
    shape = {
        "tiers": tiers,
        "servers_per_leaf": draw(st.integers(1, max(1, min(3, servers - 1)))),
        "oversubscription": draw(st.sampled_from(["1:1", "1:1", "2:1", "3:1"])),
    }
    if wiring == "rail-optimized":
        shape["rails_per_leaf"] = draw(st.sampled_from([1, 2, 4]))
    if tiers == 2 and (spines := draw(st.sampled_from([2, None, 3, 4]))):
        shape["spines"] = spines * (8 if wiring == "rail-only" else 1)
    if tiers == 3 and draw(st.booleans()):
        shape["redundancy"] = "n+1"
    return shape


@st.composite
def intent_data(
    draw,
    types=TYPES,
    systems=None,
    wirings=WIRINGS,
    tiers=(2, 1, 3),
    planes=(1, 1, 2),
    tenants=False,
    max_servers=6,
):
    """With `tenants`, some of the intents have two tenants."""
    platforms = [p for p in PLATFORMS if p[0] in types and (systems is None or p[1] in systems)]
    fabric_type, os, switches = draw(st.sampled_from(platforms))
    wiring = draw(st.sampled_from(wirings))
    servers = draw(st.integers(2, max_servers))
    fabric = {"type": fabric_type, "os": os, "switch": draw(st.sampled_from(switches))}
    fabric["planes"] = draw(st.sampled_from(planes))
    fabric |= draw(_shape(draw(st.sampled_from(tiers)), wiring, servers))
    data = {
        "gpus": 8 * servers,
        "max_gpus": 8 * (servers + draw(st.sampled_from([0, 0, 1, 4]))),
        "server": draw(st.sampled_from(SERVERS)),
        "wiring": wiring,
        "fabric": fabric,
        "mtu": draw(st.sampled_from([9000, 4200])),
    }
    if draw(st.integers(0, 3)) == 3:
        data["nodes"] = [{"role": draw(st.sampled_from(["storage", "cpu"])), "count": 2}]
    if os in ("sonic", "eos", "cumulus") and draw(st.booleans()):
        data["routing"] = {"links": "unnumbered"}
    if tenants and draw(st.booleans()):
        data["tenants"] = [
            {"name": "red", "id": 1, "servers": ["gpu001"]},
            {"name": "blue", "id": 2, "servers": [f"gpu[002-{servers:03}]"]},
        ]
    try:
        design_for(intent_of(**data))
    except InputError:
        assume(False)
    return data


def intents(**limits):
    return intent_data(**limits).map(lambda data: intent_of(**data))


def topologies(**limits):
    return intents(**limits).map(expand)
