"""The default prediction against --exact, on random collectives, fabrics and failures.

Usage: python -m benchmarks.default_error [--seed N] [--cases N] [--cache FOLDER] [--ranges]

A case holds if its time is within 3% of the exact run's, or within the exact runs' spread over
seeds, and if it names the same kind of bottleneck. `--ranges` shrinks the reach to a quarter of
each run, to see whether the ranges that long runs get hold the exact time. Exits with 1 on a miss.
"""

import argparse
import hashlib
import json
import sys
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from benchmarks.random_cases import Case, random_case
from fabricgen.errors import InputError
from fabricgen.predict.jobs import Machine
from fabricgen.predict.sampling.budgets import Work
from fabricgen.predict.workloads.collectives import Prediction, predict
from fabricgen.progress import Progress

TOLERANCE = 0.03
SPREAD_SEEDS = (1, 2, 3, 4, 5)
PACKETS = (2e6, 3e7)  # ten times the first sample, and more
_MOST_REPORTS = 2000  # one for each million events or so


@dataclass(frozen=True)
class Exact:
    time_us: float | None
    bottleneck: str
    packet_hops: int


@dataclass(frozen=True)
class Outcome:
    found: Prediction
    exact: Exact
    is_right: bool
    names_the_bottleneck: bool

    @property
    def error(self) -> float:
        return (self.found.time_us or 1) / (self.exact.time_us or 1) - 1


def kind_of(bottleneck: str) -> str:
    """Without the port and the figures."""
    return bottleneck.partition(":")[0]


def patience() -> Progress:
    """Gives up on a run that has collapsed into resending, and would take hours."""
    reports = count()

    def report(stage: str, done: int, total: int) -> None:
        if next(reports) > _MOST_REPORTS:
            raise TimeoutError

    return report


def exact_run(case: Case, machine: Machine, seed: int, cache: Path | None) -> Exact:
    request, key = case.request, f"{case} {case.request.size_bytes} {seed}"
    path = cache and cache / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    if path and path.exists():
        return Exact(*json.loads(path.read_text()))
    found = predict(machine, replace(request, exact=True, seed=seed), patience())
    figures = [found.time_us, found.network.bottleneck, found.packet_hops]
    if path:
        path.write_text(json.dumps(figures))
    return Exact(*figures)


def outcome_of(case: Case, cache: Path | None = None, shrinks_reach: bool = False) -> Outcome:
    machine, request = case.machine(), case.request
    exact = exact_run(case, machine, request.seed, cache)
    if shrinks_reach:  # A packet crosses at most four links.
        request = replace(request, budget=Work(exact.packet_hops / 4 / 4, request.budget.messages))
    found = predict(machine, request)
    if found.time_us is None or exact.time_us is None:
        return Outcome(found, exact, found.time_us == exact.time_us, names_the_bottleneck=True)
    is_right = abs(found.time_us / exact.time_us - 1) <= TOLERANCE
    names_it = kind_of(found.network.bottleneck) == kind_of(exact.bottleneck)
    if found.time_range_us:
        least_us, most_us = found.time_range_us
        return Outcome(found, exact, least_us <= exact.time_us <= most_us, names_it)
    if not is_right:
        times_us = [exact_run(case, machine, seed, cache).time_us or 0 for seed in SPREAD_SEEDS]
        is_right = min(times_us) <= found.time_us <= max(times_us)
    return Outcome(found, exact, is_right, names_it)


def line_of(outcome: Outcome) -> str:
    found, exact = outcome.found, outcome.exact
    words = [f"{outcome.error:+7.1%}", f"{found.packet_hops / exact.packet_hops:5.0%} of the hops"]
    words.append(f"{found.method:<12}")
    if found.time_range_us and exact.time_us:
        least, most = (each / exact.time_us - 1 for each in found.time_range_us)
        words.append(f"range {least:+.0%} to {most:+.0%}")
    if not outcome.is_right:
        words.append("MISSED")
    if not outcome.names_the_bottleneck:
        words.append(f"NAMES {kind_of(found.network.bottleneck)!r}")
        words.append(f"FOR {kind_of(exact.bottleneck)!r}")
    return " ".join(words)


def print_summary(outcomes: list[Outcome]) -> None:
    figures = [each for each in outcomes if not each.found.time_range_us]
    skipping = [each for each in figures if each.found.method == "extrapolated"]
    ranges = [each for each in outcomes if each.found.time_range_us]
    worst = max((abs(each.error) for each in figures), default=0)
    print(f"{len(figures)} figures, {len(skipping)} of them extrapolated; at worst {worst:.1%} off")
    print(f"  {sum(not each.is_right for each in figures)} missed")
    print(f"  {sum(not each.names_the_bottleneck for each in figures)} named another bottleneck")
    if ranges:
        errors = sorted(abs(each.error) for each in ranges)
        print(f"{len(ranges)} ranges; {sum(each.is_right for each in ranges)} hold the exact time")
        print(f"  their figures are {errors[len(errors) // 2]:.1%} off at the median")
        print(f"  {sum(not each.names_the_bottleneck for each in ranges)} named another bottleneck")
    for name, some in (("all", outcomes), ("the extrapolated figures", skipping)):
        hops = sum(each.found.packet_hops for each in some)
        exact_hops = sum(each.exact.packet_hops for each in some)
        print(f"{name} took {hops / max(exact_hops, 1):.0%} of the exact runs' packet hops")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--cache", type=Path, help="keeps the exact runs; empty it after a change")
    parser.add_argument("--ranges", action="store_true")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    outcomes: list[Outcome] = []
    for number in count():
        if len(outcomes) == options.cases:
            break
        case = random_case(options.seed, number, PACKETS)
        try:
            outcomes.append(outcome_of(case, options.cache, options.ranges))
        except TimeoutError:
            print(f"{number:>3} left out, as its exact run does not end in time  {case}")
            continue
        except InputError as error:  # The failure cuts the job in two.
            print(f"{number:>3} left out, as {error.problems[0].cause}  {case}")
            continue
        print(f"{number:>3} {line_of(outcomes[-1])}  {case}", flush=True)
    print_summary(outcomes)
    sys.exit(0 if all(each.is_right for each in outcomes) else 1)


if __name__ == "__main__":
    main()
