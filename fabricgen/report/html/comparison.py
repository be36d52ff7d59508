"""A comparison of fabrics, laid out for the page."""

from dataclasses import dataclass
from itertools import groupby

from fabricgen.predict.studies.comparison import Comparison, ComparisonRow
from fabricgen.predict.studies.trial import CASES
from fabricgen.report.comparison import equipment_rows, range_text, value_text
from fabricgen.report.html.charts import Chart, size_chart


@dataclass(frozen=True, slots=True)
class Line:
    """One row of the table."""

    label: str
    cells: list[tuple[str, str, bool]]
    """A value, its range, and whether it is among those that are clearly ahead."""
    verdict: str


@dataclass(frozen=True, slots=True)
class ComparisonView:
    """All that the template needs to show a comparison."""

    names: list[str]
    equipment: list[tuple[str, list[str]]]
    sections: list[tuple[str, list[Line]]]
    charts: list[Chart]
    notes: list[str]


def comparison_view(comparison: Comparison) -> ComparisonView:
    """Lay a comparison out as tables and charts."""
    names = list(comparison.trials)
    sections = [
        (title, [_line(row, names) for row in rows])
        for title, rows in groupby(comparison.rows, lambda row: row.section)
    ]
    cases = [c for c in CASES if c.collective == "all_reduce" and c.state == "healthy"]
    curves = {
        name: [(float(c.size_bytes), trial.predictions[c].busbw_gb_s or 0.0) for c in cases]
        for name, trial in comparison.trials.items()
        if all(case in trial.predictions for case in cases)
    }
    charts = [size_chart("All-reduce bus bandwidth", "GB/s", curves)] if curves else []
    return ComparisonView(
        names, equipment_rows(comparison), sections, charts, list(comparison.notes)
    )


def _line(row: ComparisonRow, names: list[str]) -> Line:
    ahead = row.leaders if len(row.leaders) < len(row.figures) else ()
    cells = [(value_text(row, name), range_text(row, name), name in ahead) for name in names]
    return Line(row.label, cells, row.verdict or "")
