"""A comparison of fabrics, as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby

from fabricgen.predict.sizes import size_label
from fabricgen.predict.studies.comparison import RANGES, Comparison, ComparisonRow
from fabricgen.predict.studies.trial import Trial


def comparison_json(comparison: Comparison) -> dict[str, object]:
    """Return the document of `compare --json`."""
    rows = comparison.rows
    return {
        "ok": True,
        "candidates": [
            {
                "name": name,
                **equipment(trial),
                "figures": {
                    row.key: {end: round(x, 6) for end, x in asdict(row.figures[name]).items()}
                    for row in rows
                    if name in row.figures
                },
                "beyond_measured_data": comparison.beyond_the_data[name],
            }
            for name, trial in comparison.trials.items()
        ],
        "not_possible": comparison.refused,
        "verdicts": {
            row.key: {"verdict": row.verdict, "leaders": row.leaders} for row in rows if row.verdict
        },
        "notes": [RANGES, *comparison.trial_notes],
    }


def equipment(trial: Trial) -> dict[str, object]:
    """Return the hardware and settings that set a candidate apart."""
    intent, fabric = trial.intent, trial.intent.fabric
    return {
        "fabric": fabric.type,
        "switch": fabric.switch,
        "nic": intent.nic,
        "load_balancing": fabric.load_balancing,
        "queue_pairs": intent.nccl.queue_pairs,
    }


def equipment_rows(comparison: Comparison) -> list[tuple[str, list[str]]]:
    """Return `equipment` as rows of a label and a cell for each candidate."""
    every = [equipment(trial) for trial in comparison.trials.values()]
    return [(key.replace("_", " "), [str(each[key]) for each in every]) for key in every[0]]


def value_text(row: ComparisonRow, name: str) -> str:
    """Format a candidate's figure, or a dash if it has none."""
    return f"{row.figures[name].value:,.{row.decimals}f}" if name in row.figures else "-"


def range_text(row: ComparisonRow, name: str) -> str:
    """Format the range of a candidate's figure. Empty if it has none."""
    figure = row.figures.get(name)
    if figure is None or figure.low == figure.high:
        return ""
    return f"{figure.low:,.{row.decimals}f}-{figure.high:,.{row.decimals}f}"


def trial_line(name: str, trial: Trial) -> str:
    """Return one candidate's main figures, to show while the others are still running."""
    healthy = (found for case, found in trial.predictions.items() if case.state == "healthy")
    largest = {found.collective: found for found in healthy}
    figures = [
        f"{found.collective} {size_label(found.size_bytes)} {found.busbw_gb_s or 0:,.0f} GB/s"
        for found in largest.values()
    ]
    if trial.step:
        figures.append(f"a training step {trial.step.time.total * 1e3:,.0f} ms")
    return f"{name}: {', '.join(figures) or 'nothing finished'}"


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    """Yield what `compare` prints."""
    names = list(comparison.trials)
    # A line is a heading, or a label with a cell for each candidate and a verdict.
    table: list[str | tuple[str, list[str], str]] = [("", names, "")]
    table += [(label, cells, "") for label, cells in equipment_rows(comparison)]
    for section, rows in groupby(comparison.rows, lambda row: row.section):
        table.append(f"\n{section}")
        for row in rows:
            table.append((row.label, [value_text(row, name) for name in names], ""))
            if any(ranges := [range_text(row, name) for name in names]):
                table.append(("  range", ranges, row.verdict or ""))
    cells = [line for line in table if isinstance(line, tuple)]
    first = max(len(label) for label, _, _ in cells)
    widths = [max(len(each[at]) for _, each, _ in cells) + 2 for at in range(len(names))]
    for line in table:
        if isinstance(line, str):
            yield line
        else:
            label, values, verdict = line
            columns = "".join(map(str.rjust, values, widths))
            yield f"  {label:<{first}}{columns}  {verdict}".rstrip()
    yield ""
    yield from (f"Note: {note}" for note in comparison.notes)
