"""Fit the GPUs' and the library's timings to the runs that nccl_runs.py marks for fitting.

Usage: python benchmarks/fit.py [--data FOLDER] [--rounds N]

It prints values for inventories/catalogue/gpus.yaml and fabricgen/predict/nccl/timing.py. The
search starts from their present values, and uses the closed form of an idle fabric in place of the
packet engine. accuracy.py then measures the result on the engine.
"""

import argparse
import re
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from nccl_runs import DATA, Run, read_runs
from scipy.optimize import least_squares

from fabricgen.intent.catalogue.lookup import built_in, entry
from fabricgen.predict.jobs import place
from fabricgen.predict.nccl.choose import idle_time_ns, schedule_of
from fabricgen.predict.nccl.shape import CommunicatorShape
from fabricgen.predict.nccl.timing import ProtocolTiming, Timing
from fabricgen.predict.workloads.caveats import LARGE_BYTES
from fabricgen.predict.workloads.collectives import bus_factor

FAMILY_KEYS = ("block_gb_s", "start_us", "enqueue_us", "hop_us", "proxy_us", "jitter_us")
RATES = {
    "a100 scale_up_gb_s": ("a100",),
    "a100 pcie_gb_s": ("a100",),
    "h100 scale_up_gb_s": ("h100",),
    "h100 nvls_gb_s": ("h100",),
    "h100 nvls_network_gb_s": ("h100",),
    "h100 nvls_step_us": ("h100",),
    "b200 nvls_step_us": ("b200", "b300"),
    "b200 scale_up_gb_s": ("b200", "b300"),
    "b200 nvls_gb_s": ("b200", "b300"),
    "b200 nvls_network_gb_s": ("b200", "b300"),
    "mi300x scale_up_gb_s": ("mi300x", "mi325x"),
    "mi355x scale_up_gb_s": ("mi355x", "mi350x"),
    "mi300x pcie_gb_s": ("mi300x", "mi325x", "mi355x", "mi350x"),
}
"""Each with the GPUs that share it."""
UNITS = ("ll start_us", "ll hops", "ll proxies", "simple block_share", "simple wait_share")
"""These define the units of others, and are not fitted."""

UNEXPLAINED = re.compile(r"h100-10n-g8-(ar|ag|rs)|together-b200-(?!1n)\d+n-a.-ring")
"""Rings that stay 12% to 26% under their NICs' rate, for no known reason. They get no weight."""

TOLERATED = 0.03  # errors beyond this count in proportion, so that an outlier cannot pull far
PULL = 0.6  # towards the starting values, for what the runs hardly constrain
Values = dict[str, float]


def present_values() -> Values:
    gpus, values = built_in().gpus, {}
    for key, value in asdict(Timing()).items():
        inner = value if isinstance(value, dict) else {"": value}
        values |= {f"{key} {name}".strip(): each for name, each in inner.items()}
    for gpu in gpus:
        values |= {f"{gpu.family} {key}": getattr(gpu, key) for key in FAMILY_KEYS}
    return values | {key: getattr(entry(gpus, key.split()[0]), key.split()[1]) for key in RATES}


def with_values(shape: CommunicatorShape, values: Values) -> CommunicatorShape:
    gpu = shape.gpu
    figures = {key: values[f"{gpu.family} {key}"] for key in FAMILY_KEYS}
    figures |= {key.split()[1]: values[key] for key, ids in RATES.items() if gpu.id in ids}
    timing = {
        key: ProtocolTiming(**{name: values[f"{key} {name}"] for name in value})
        if isinstance(value, dict)
        else values[key]
        for key, value in asdict(shape.timing).items()
    }
    return replace(shape, gpu=gpu.model_copy(update=figures), timing=Timing(**timing))


class Points:
    def __init__(self, runs: list[Run]) -> None:
        self.runs = [(run, place(run.machine, run.request(1).job, 1).shape) for run in runs]
        self.large = np.array([size >= LARGE_BYTES for run in runs for size in run.busbw_gb_s])
        # Runs of one source share its quirks, and large sizes are what clusters are judged by.
        published = Counter(run.source for run in runs)
        shares = [published[run.source] ** -0.5 * (not UNEXPLAINED.match(run.id)) for run in runs]
        self.weights = np.repeat(shares, [len(run.busbw_gb_s) for run in runs])
        self.weights *= np.where(self.large, 6, 2)

    def errors(self, values: Values) -> np.ndarray:
        """Logarithms of predicted over measured."""
        ratios = []
        for run, plain in self.runs:
            shape, request = with_values(plain, values), run.request(1)
            factor = bus_factor(request.collective, shape.ranks)
            for size, measured in run.busbw_gb_s.items():
                schedule = schedule_of(shape, request.collective, size, request.algorithm)
                ratios.append(size / idle_time_ns(shape, schedule) * factor / measured)
        return np.log(ratios)

    def summary(self, values: Values) -> str:
        errors = np.abs(np.expm1(self.errors(values)))
        return f"median {np.median(errors[self.large]):.1%} large, {np.median(errors):.1%} all"


def fit(points: Points, start: Values, rounds: int) -> Values:
    """Fit the values' logarithms, for about the least absolute error, in `rounds` steps."""
    keys = [key for key in start if key not in UNITS]

    def values_at(logs: np.ndarray) -> Values:
        return start | {
            key: start[key] * float(np.exp(x)) for key, x in zip(keys, logs, strict=True)
        }

    def residuals(logs: np.ndarray) -> np.ndarray:
        """Their squares add up to the weighted, smoothed absolute errors plus the pull."""
        errors = points.errors(values_at(logs))
        costs = points.weights * (np.hypot(errors, TOLERATED) - TOLERATED)
        return np.concatenate([np.sign(errors) * np.sqrt(costs), np.sqrt(PULL) * logs])

    return values_at(least_squares(residuals, np.zeros(len(keys)), max_nfev=rounds).x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args()
    points = Points([run for run in read_runs(options.data) if run.fitted])
    start = present_values()
    found = fit(points, start, options.rounds)
    for key, value in found.items():
        print(f"{key:28}{start[key]:9.3g} -> {value:.3g}")
    print(f"before: {points.summary(start)}\nafter:  {points.summary(found)}")


if __name__ == "__main__":
    main()
