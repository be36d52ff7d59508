"""One seeded, congested run of each kind of fabric and congestion control, to the picosecond."""

import json

from fabricgen.sim.engine import simulate
from tests.golden.files import assert_golden
from tests.sim.fabrics import KINDS, MIB, clos, flows


def test_each_congestion_control_runs_as_it_did(pytestconfig):
    senders = [4, 5, 6, 8, 9, 12, 1, 2, 3]
    receivers = [0, 0, 0, 0, 0, 0, 13, 14, 10]
    lines = []
    for kind in KINDS:
        result = simulate(clos(kind), flows(senders, receivers, 8 * MIB), seed=3, exact=True)
        finish_ns = [round(float(time_ns), 3) for time_ns in result.finish_ns]
        lines.append(f"{kind}: {result.packet_hops} hops, finished at {json.dumps(finish_ns)}\n")
    assert_golden(pytestconfig, "engine.txt", "".join(lines))
