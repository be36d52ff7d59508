"""Predict every public nccl-tests run on the packet engine, and hold it against the measurement.

Usage: python benchmarks/accuracy.py [--data FOLDER] [--docs] [--points FILE]

Exits 1 if the runs that were not fitted miss a target. --docs renews docs/accuracy.svg and
docs/reference/accuracy-runs.md. --points writes every point as CSV.
"""

import argparse
import csv
import math
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from nccl_runs import DATA, Run, read_runs

from fabricgen.predict.runner import run_all
from fabricgen.predict.sizes import size_label
from fabricgen.predict.workloads.caveats import LARGE_BYTES
from fabricgen.predict.workloads.collectives import predict

DOCS = Path(__file__).resolve().parent.parent / "docs"
LARGE_TARGET, OVERALL_TARGET = 0.05, 0.15


class Point(NamedTuple):
    run: Run
    size_bytes: int
    measured: float
    predicted: float
    algorithm: str

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def predict_run(run: Run) -> list[Point]:
    found = run_all(predict, run.machine, [run.request(size) for size in run.busbw_gb_s])
    return [
        Point(run, p.size_bytes, run.busbw_gb_s[p.size_bytes], p.busbw_gb_s or 0.0, p.algorithm)
        for p in found
    ]


def medians(points: list[Point]) -> tuple[float, float]:
    """Of the absolute error: from 256 MB up, and over all sizes."""
    large = [abs(point.error) for point in points if point.size_bytes >= LARGE_BYTES]
    return median(large or [math.nan]), median(abs(point.error) for point in points)


def _percent(share: float) -> str:
    return "" if math.isnan(share) else f"{share:.1%}"


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def summary_table(groups: Iterable[tuple[str, list[Point]]]) -> Iterator[str]:
    yield _row("runs", "count", "points", "median, 256 MB up", "median, all", "90th percentile")
    yield _row(*["---"] * 6)
    for name, points in groups:
        errors = sorted(abs(point.error) for point in points)
        runs = len({point.run.id for point in points})
        figures = (*medians(points), errors[int(0.9 * (len(errors) - 1))])
        yield _row(name, runs, len(points), *map(_percent, figures))


def runs_table(by_run: list[list[Point]]) -> Iterator[str]:
    yield _row(
        *("run", "fitted", "servers x GPUs", "sizes", "algorithm at the largest", "measured GB/s"),
        *("predicted GB/s", "median, 256 MB up", "median, all", "worst"),
    )
    yield _row(*["---"] * 10)
    for points in by_run:
        run, last, worst = points[0].run, points[-1], max(points, key=lambda p: abs(p.error))
        sizes = "..".join(dict.fromkeys(size_label(p.size_bytes) for p in (points[0], last)))
        yield _row(
            run.id,
            "yes" if run.fitted else "no",
            f"{run.row['nodes']} x {run.row['gpus_per_node']} {run.row['gpu']}",
            sizes,
            last.algorithm,
            f"{last.measured:.1f}",
            f"{last.predicted:.1f}",
            *map(_percent, medians(points)),
            f"{worst.error:+.0%} at {size_label(worst.size_bytes)}",
        )


def plot(points: list[Point]) -> Iterator[str]:
    """Predicted over measured by size. Points beyond the axis sit on its edge."""

    def x_of(size: float) -> float:
        return round(60 + (math.log2(size) - 2) * 20.5, 1)

    def y_of(ratio: float) -> float:
        return round(190 - 150 * math.log2(min(max(ratio, 0.5), 2)), 1)

    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 750 390" font-size="12"'
    yield ' font-family="sans-serif"><rect width="750" height="390" fill="#fff"/>'
    for ratio in (0.5, 0.7, 0.85, 1, 1.15, 1.4, 2):
        yield f'<path d="M55 {y_of(ratio)}H735" stroke="{"#555" if ratio == 1 else "#ddd"}"/>'
        yield f'<text x="48" y="{y_of(ratio) + 4}" text-anchor="end">{ratio - 1:+.0%}</text>'
    for size in (1 << power for power in range(4, 35, 3)):
        yield f'<text x="{x_of(size)}" y="360" text-anchor="middle">{size_label(size)}</text>'
    yield '<text x="395" y="380" text-anchor="middle">message size (bytes)</text>'
    yield '<text x="55" y="22">Error of the predicted bus bandwidth:'
    yield ' <tspan fill="#0072b2">fitted runs</tspan>,'
    yield ' <tspan fill="#d55e00">other runs</tspan></text>'
    for fitted, colour, shift in ((True, "#0072b2", -3), (False, "#d55e00", 3)):
        yield f'<g fill="{colour}" opacity=".55" transform="translate({shift})">'
        for point in (each for each in points if each.run.fitted == fitted):
            yield f'<circle cx="{x_of(point.size_bytes)}" cy="{y_of(1 + point.error)}" r="2.5"/>'
        yield "</g>"
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--docs", action="store_true")
    parser.add_argument("--points", type=Path)
    options = parser.parse_args()
    by_run = [predict_run(run) for run in read_runs(options.data)]
    points = [point for each in by_run for point in each]
    unfitted = [point for point in points if not point.run.fitted]
    fitted = [point for point in points if point.run.fitted]
    print("\n".join(summary_table([("not fitted", unfitted), ("fitted", fitted), ("all", points)])))
    sources = sorted({point.run.source for point in points}, key=str.casefold)
    by_source = [(name, [p for p in points if p.run.source == name]) for name in sources]
    page = [
        "# Every measured run\n",
        "<!-- Generated by: python benchmarks/accuracy.py --docs -->\n",
        "Errors are in bus bandwidth. [accuracy.md](../accuracy.md) has the method.",
        "\n## By source\n\nEach is a repository on GitHub.\n",
        *summary_table(by_source),
        "\n## By run\n\nThe two bandwidths are those at the largest size.\n",
        *runs_table(by_run),
    ]
    if options.docs:
        (DOCS / "reference/accuracy-runs.md").write_text("\n".join(page) + "\n", encoding="utf-8")
        (DOCS / "accuracy.svg").write_text("\n".join(plot(points)) + "\n", encoding="utf-8")
    else:
        print("\n".join(page[3:]))
    if options.points:
        with options.points.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([Point._fields, *((p.run.id, *p[1:]) for p in points)])
    large, overall = medians(unfitted)
    sys.exit(large > LARGE_TARGET or overall > OVERALL_TARGET)


if __name__ == "__main__":
    main()
