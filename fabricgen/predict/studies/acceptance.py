"""Holds a real cluster's nccl-tests log against the prediction for its build."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from fabricgen.errors import InputError, Problem
from fabricgen.formats.collectives import COLLECTIVES
from fabricgen.formats.nccl_log import LoggedTest, ResultRow, read_log
from fabricgen.intent.validate import MAX_PROBLEMS
from fabricgen.phrases import some_of
from fabricgen.predict.jobs import Job, Machine, place
from fabricgen.predict.runner import run_all
from fabricgen.predict.sizes import size_label
from fabricgen.predict.workloads.caveats import LARGE_BYTES
from fabricgen.predict.workloads.collectives import (
    CollectiveRequest,
    Prediction,
    bus_factor,
    predict,
    refuse_missed_failures,
)
from fabricgen.progress import Progress, no_progress

_LEAST_SMALL_RATIO = 0.5
# nccl-tests rounds a size down to divide among the ranks, and a small one even to nothing.
_ROUNDED_DOWN = 0.75
_LEAST_KNOWN_BYTES = 1 << 20
_POINT_TO_POINT = ("alltoall", "sendrecv")


@dataclass(frozen=True, slots=True)
class Measurement:
    """One row of the log, beside its prediction."""

    prediction: Prediction
    time_us: float
    busbw_gb_s: float
    ratio: float | None
    """Measured over predicted bandwidth. None if the simulation stalled."""
    short: bool


@dataclass(frozen=True, slots=True)
class Acceptance:
    """The verdict on a whole log."""

    tests: tuple[tuple[Measurement, ...], ...]
    tolerance: float
    failures: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def measurements(self) -> list[Measurement]:
        """The rows of all the log's tests, in their order."""
        return [each for test in self.tests for each in test]


def accept(
    machine: Machine,
    path: Path,
    stated: CollectiveRequest,
    tolerance: float,
    *,
    dask_address: str | None = None,
    progress: Progress = no_progress,
) -> Acceptance:
    """`stated` supplies what the log does not say. Its collective may be empty."""
    logged = read_log(path)
    # These count whichever test is asked for: a header that is missing may hide whose they are.
    failures = list(dict.fromkeys(filter(None, map(_why_incomplete, logged))))[:MAX_PROBLEMS]
    tests = [test for test in logged if test.rows]
    try:
        held, notes = _measure(machine, tests, str(path), stated, tolerance, dask_address, progress)
    except InputError as error:
        if not failures:
            raise
        held, notes = [], [f"The results were not judged: {error.problems[0].cause}."]
    failures += [failure for test, each in held for failure in _failures(test, each, tolerance)]
    measured = tuple(each for _, each in held)
    return Acceptance(measured, tolerance, tuple(failures), tuple(dict.fromkeys(notes)))


def _why_incomplete(test: LoggedTest) -> str | None:
    """None only for a test that ran to its end, and whose rows are there to be judged."""
    if test.failure:
        return f"the log reports a failure at {test.failure}"
    name = f"the test that starts at line {test.line}"
    if not test.rows:
        return f"{name} has no results: it hung, or its ranks ran as separate jobs"
    if not test.has_footer:
        last = size_label(test.rows[-1].size_bytes)
        return f"{name} stops after {last}, without its footer: it hung, or was killed or cut short"
    if missing := _missing_sizes(test):
        return f"{name} has no row for {some_of([size_label(size) for size in missing])}"
    return None


def _missing_sizes(test: LoggedTest) -> list[int]:
    """Of those that the header announces, the last and the large ones that have no row."""
    if test.sweep is None:
        return []
    announced = test.sweep.sizes()
    least_bytes = max(min(LARGE_BYTES, announced[-1]), _LEAST_KNOWN_BYTES)
    return [
        size
        for size in announced
        if size >= least_bytes
        and not any(_ROUNDED_DOWN * size <= row.size_bytes <= size for row in test.rows)
    ]


def _measure(
    machine: Machine,
    tests: list[LoggedTest],
    file: str,
    stated: CollectiveRequest,
    tolerance: float,
    dask_address: str | None,
    progress: Progress,
) -> tuple[list[tuple[LoggedTest, tuple[Measurement, ...]]], list[str]]:
    if not tests:
        return [], []
    tests = _selected(tests, stated.collective, file)
    asked: list[tuple[CollectiveRequest, ResultRow]] = []
    notes = []
    for test in tests:
        name, job = test.collective or "", _job(test, stated.job, file)
        shape = place(machine, job, stated.seed).shape
        _check_ranks(test, shape.ranks, file)
        if test.gpu and shape.gpu.id not in re.sub(r"\W", "", test.gpu.lower()):
            notes.append(
                f"The log's GPU is {test.gpu[:60]!r}, but the build's is {shape.gpu.title}."
            )
        base = replace(stated, collective=name, job=job)
        if name in _POINT_TO_POINT and len(tests) > 1:
            base = replace(base, algorithm=None, protocol=None)
        asked += [(replace(base, size_bytes=row.size_bytes), row) for row in test.rows]
    found = iter(_predictions(machine, asked, tolerance, dask_address, progress))
    held = [tuple(_hold(row, next(found), tolerance) for row in test.rows) for test in tests]
    return list(zip(tests, held, strict=True)), notes


def _predictions(
    machine: Machine,
    asked: list[tuple[CollectiveRequest, ResultRow]],
    tolerance: float,
    dask_address: str | None,
    progress: Progress,
) -> list[Prediction]:
    """One for each row. Rows that repeat a size share theirs."""
    limits_us: dict[CollectiveRequest, list[float]] = {request: [] for request, _ in asked}
    for request, row in asked:
        if row.size_bytes >= LARGE_BYTES:
            limits_us[request].append((1 - tolerance) * row.time_us)
    requests = [replace(each, limits_us=tuple(limits)) for each, limits in limits_us.items()]
    found = run_all(predict, machine, requests, dask_address=dask_address, progress=progress)
    refuse_missed_failures(found)
    by_request = dict(zip(limits_us, found, strict=True))
    return [by_request[request] for request, _ in asked]


def _selected(tests: list[LoggedTest], wanted: str, file: str) -> list[LoggedTest]:
    for test in tests:
        possible = [test.collective] if test.collective else _possible_collectives(test)
        if wanted in possible:
            possible = [wanted]
        test.collective = possible[0] if len(possible) == 1 else None
        if not wanted and test.collective not in COLLECTIVES:
            cause = f"{possible[0][:40]!r} is not a collective that can be predicted"
            if len(possible) > 1:
                cause = f"the log does not say whether this test is {' or '.join(possible)}"
            raise InputError(Problem(cause, "name one with --collective", file, test.rows[0].line))
    if chosen := [test for test in tests if not wanted or test.collective == wanted]:
        return chosen
    held = ", ".join(dict.fromkeys(test.collective or "another test" for test in tests))
    raise InputError(Problem(f"the log has no {wanted}, only {held}", "remove --collective", file))


def _possible_collectives(test: LoggedTest) -> list[str]:
    """Older logs do not name their test, but its columns mostly give it away."""
    row = max(test.rows, key=lambda each: each.size_bytes)
    reduces = row.operation not in (None, "none")
    factor = row.busbw_gb_s / row.algbw_gb_s if row.algbw_gb_s >= 1 else None
    if row.root is not None and row.root >= 0:
        return ["reduce" if reduces else "broadcast"]
    if factor and factor > 1.1:
        return ["all_reduce"]
    if row.size_bytes > row.elements * _element_bytes(row.element_type):
        if reduces:
            return ["reduce_scatter"]
        # An all-to-all cannot run in place, so that half is never checked.
        unchecked = [check == "N/A" for check in row.checks]
        if unchecked == [False, True] or (row.operation is None and "redop" in test.headings):
            return ["alltoall"]
        return ["all_gather"] if unchecked == [False, False] else ["all_gather", "alltoall"]
    if not reduces or row.checks[-1:] == ("N/A",) != row.checks[:1]:
        return ["sendrecv"]
    return ["sendrecv"] if factor and len(test.hosts) > 2 else ["all_reduce", "sendrecv"]


def _element_bytes(name: str) -> int:
    if bits := re.search(r"64|32|16|8", name):
        return int(bits[0]) // 8
    return {"double": 8, "half": 2, "char": 1}.get(name.lower(), 4)


def _job(test: LoggedTest, stated: Job, file: str) -> Job:
    """A list of ranks with gaps was shortened by hand, and counts as none."""
    ranks, sizes = len(test.hosts), set(Counter(test.hosts.values()).values())
    if not ranks or max(test.hosts) >= ranks or (stated.gpus or 0) > ranks:
        return stated
    if stated.gpus not in (None, ranks):
        cause = f"the log lists {ranks} ranks, not {stated.gpus}"
        raise InputError(Problem(cause, "remove --gpus", file))
    if len(sizes) > 1 and not stated.gpus_per_server:
        cause = "the log's servers ran different numbers of ranks"
        raise InputError(Problem(cause, "run the test with as many on each", file))
    return replace(stated, gpus=ranks, gpus_per_server=stated.gpus_per_server or sizes.pop())


def _check_ranks(test: LoggedTest, ranks: int, file: str) -> None:
    """The ratio of the two bandwidths shows how many ranks there were."""
    row = max(test.rows, key=lambda each: each.algbw_gb_s)
    expected = row.algbw_gb_s * bus_factor(test.collective or "", ranks)
    if abs(row.busbw_gb_s - expected) > 0.02 + expected / 2000:
        cause = (
            f"busbw {row.busbw_gb_s:g} and algbw {row.algbw_gb_s:g} do not come from "
            f"{test.collective} on {ranks} GPUs"
        )
        raise InputError(Problem(cause, "state the test's size with --gpus", file, row.line))


def _hold(row: ResultRow, prediction: Prediction, tolerance: float) -> Measurement:
    """By the time, since a small size's bandwidth is printed as 0.00.

    The cluster has to come close to the quickest time that an exact run could give.
    """
    ratio = round(prediction.time_us / row.time_us, 6) if prediction.time_us else None
    is_slow = prediction.bounds_us[0] < (1 - tolerance) * row.time_us
    short = ratio is not None and row.size_bytes >= LARGE_BYTES and is_slow
    return Measurement(prediction, row.time_us, row.busbw_gb_s, ratio, short)


def _failures(test: LoggedTest, held: tuple[Measurement, ...], tolerance: float) -> list[str]:
    """Small sizes vary much between healthy clusters, so they are judged together, and loosely."""
    name, failures = test.collective, []
    if test.has_wrong_values:
        failures.append(f"{name} returned wrong values")
    if any(each.ratio is None for each in held):
        failures.append(f"{name} never finished in the simulation, so it cannot be judged")
    if short := [each for each in held if each.short]:
        worst = min(short, key=lambda each: each.ratio or 0)
        failure = (
            f"{name} falls short at {len(short)} of its sizes, most at "
            f"{size_label(worst.prediction.size_bytes)}: {worst.busbw_gb_s:.1f} GB/s is "
            f"{worst.ratio:.0%} of the predicted {worst.prediction.busbw_gb_s:.1f}"
        )
        if (worst.ratio or 0) >= 1 - tolerance:
            most = worst.prediction.busbw_at(worst.prediction.bounds_us[0])
            failure += f", whose range reaches {most:.1f}, and an exact run is out of reach"
        failures.append(failure)
    small = [m.ratio for m in held if m.ratio and m.prediction.size_bytes < LARGE_BYTES]
    if small and median(small) < _LEAST_SMALL_RATIO:
        failures.append(f"{name} below 256M reaches a median {median(small):.0%} of the prediction")
    return failures
