"""Version 1 is frozen: an upgrade must never renumber a live fabric.

A change that fails here needs a new `version`. To add a case, write its record with
`python -m tests.topology.test_version_1`, which leaves the existing ones alone.
"""

import hashlib
import json
from pathlib import Path

import pytest

from fabricgen.intent.load import intent_data, parse_intent
from fabricgen.topology.expand import expand
from fabricgen.topology.sizing.counts import count_topology

GOLDEN = Path(__file__).with_name("version_1.json")
CASES = {
    "roce": "{gpus: 512, fabric: roce}",
    "one-switch": "{gpus: 16, fabric: roce}",
    "eos": "{gpus: 136, fabric: {type: roce, os: eos}}",
    "cumulus": "{gpus: 136, fabric: {type: roce, os: cumulus, oversubscription: 3}}",
    "spectrum-x": "{gpus: 256, server: dgx-b300, fabric: spectrum-x}",
    "uec": "{gpus: 256, server: mi300x, fabric: uec}",
    "infiniband": "{gpus: 520, fabric: infiniband, nodes: [{role: manager, count: 2}]}",
    "hdr": "{gpus: 160, server: dgx-a100, fabric: infiniband}",
    "drivenets": "{gpus: 512, wiring: tor, fabric: drivenets, nodes: [{role: storage, count: 8}]}",
    "rail-only": "{gpus: 256, wiring: rail-only, fabric: roce}",
    "planes": "{gpus: 264, fabric: {type: roce, planes: 2}}",
    "three-tiers": "{gpus: 512, max_gpus: 16384, fabric: roce}",
    "management": "{gpus: 136, fabric: roce, addressing: {management: 172.16.0.0/16}}",
}


def fingerprint(rows):
    """The first and last rows show what moved; the digest covers all of them."""
    lines = [" ".join(map(str, row)) for row in rows]
    return [lines[0], lines[-1], hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]]


def record(text):
    topology = expand(parse_intent(text))
    data, devices = intent_data(topology.intent), topology.devices.values()
    defaults = {key: data[key] for key in ("server", "nic", "wiring", "mtu")}
    for section in ("fabric", "addressing", "naming", "racks", "qos", "routing"):
        defaults |= {f"{section}.{key}": value for key, value in data[section].items()}
    return {
        "defaults": defaults,
        "switches": count_topology(topology).switches,
        "names": fingerprint((d.name, d.role.value, d.rack, d.rack_unit) for d in devices),
        "asns": fingerprint((d.name, d.asn) for d in topology.switches()),
        "addresses": fingerprint(
            (d.name, d.loopback, d.management, *d.aggregates) for d in devices
        ),
        "cables": fingerprint(
            (c.a.device, c.a.name, c.a.address, c.b.device, c.b.name, c.b.address, c.length_m)
            for c in topology.cables
        ),
    }


@pytest.mark.parametrize("case", CASES)
def test_nothing_moved(case):
    frozen, found = json.loads(GOLDEN.read_text())[case], record(CASES[case])
    # New keys may come, but the old ones keep their defaults.
    found["defaults"] = {key: found["defaults"].get(key) for key in frozen["defaults"]}
    assert found == frozen


if __name__ == "__main__":
    records = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    records |= {case: record(text) for case, text in CASES.items() if case not in records}
    lines = ",\n".join(f'"{case}": {json.dumps(value)}' for case, value in records.items())
    GOLDEN.write_text(f"{{\n{lines}\n}}\n")
