"""Fast-forwarding against --exact on random congested traffic, late starts and failures.

Usage: python -m benchmarks.fast_forward [RUNS [FIRST_SEED]]

Each run that congestion control makes the engine simulate whole is also run with a reach that is
too short for that, which shows the error that a range has to cover.
"""

import sys

import numpy as np

from fabricgen.sim.engine import simulate
from fabricgen.sim.fastforward import ROUGH_ERROR, SETTLED_ERROR
from fabricgen.sim.faults import LinkFault
from fabricgen.sim.result import Result
from tests.sim.fabrics import KINDS, MIB, clos, flows, port

HOSTS = 12


def errors_of(seed: int) -> tuple[str, float | None, float | None]:
    """The error of the default, and of a rough run. None stands where there was no such run."""
    random = np.random.default_rng(seed)
    kind = str(random.choice([kind for kind in KINDS if kind != "lossy"]))
    spines, count = int(random.choice([1, 2, 4])), random.integers(2, 7)
    fabric = clos(kind, 3, HOSTS // 3, spines, link_delay_ns=random.choice([300, 700, 1000]))
    src = random.integers(HOSTS, size=count)
    dst = (src + random.integers(1, HOSTS, size=count)) % HOSTS
    if random.random() < 0.4:
        dst = np.where(src == dst[0], dst, dst[0])
    start_ns = random.integers(3, size=count) * 2e6 * (random.random() < 0.4)
    workload = flows(src, dst, random.integers(30, 400, size=count) * MIB, delay_ns=start_ns)
    share = float(random.choice([0, 0.3])) if spines > 1 else 0.3
    faults = [LinkFault((port(fabric, "leaf0", "spine0"),), share, 3e6)] * bool(
        random.random() < 0.3
    )
    fast = simulate(fabric, workload, faults=faults)
    if fast.method == "extrapolated":
        exact = simulate(fabric, workload, faults=faults, exact=True)
        return kind, error_between(fast, exact), None
    packets = workload.size_bytes.sum() / fabric.transport.payload_bytes
    rough = simulate(fabric, workload, faults=faults, budget_packets=packets / 2)
    return kind, None, error_between(rough, fast) if rough.is_rough else None


def error_between(fast: Result, exact: Result) -> float:
    """The worse of the errors in the last and the mean finish."""
    ratios = fast.end_ns / exact.end_ns, fast.finish_ns.mean() / exact.finish_ns.mean()
    return float(np.abs(np.array(ratios) - 1).max())


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 500
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    runs = [errors_of(seed) for seed in range(first, first + count)]
    for name, column, bound in (("fast-forwarded", 1, SETTLED_ERROR), ("rough", 2, ROUGH_ERROR)):
        errors = sorted((run[column], run[0]) for run in runs if run[column] is not None)
        misses = sum(error > bound for error, _ in errors)
        print(f"{len(errors)} of {count} runs {name}, {misses} off by more than {bound:.0%}")
        print("  the worst:", ", ".join(f"{error:.1%} ({kind})" for error, kind in errors[:-6:-1]))


if __name__ == "__main__":
    main()
