"""What `run` prints."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from fabricgen.predict.collectives import Prediction
from fabricgen.predict.comparison import Comparison
from fabricgen.predict.gates import GateResult, gates_hold
from fabricgen.predict.suite import Forecast
from fabricgen.predict.training import Step
from fabricgen.report.build import BuildResult, build_json, build_lines
from fabricgen.report.ci_formats import Case
from fabricgen.report.comparison import comparison_json, comparison_lines
from fabricgen.report.plan import headline
from fabricgen.report.reasons import switch_counts
from fabricgen.report.simulation import prediction_lines, predictions_json
from fabricgen.report.training import step_json, step_lines
from fabricgen.report.verdict import verdict_json, verdict_lines
from fabricgen.topology.sizing.counts import count_topology
from fabricgen.verify.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Run:
    """All that the main job found."""

    build: BuildResult
    verdict: Verdict
    forecast: Forecast
    gates: tuple[GateResult, ...] = ()
    step: Step | None = None
    comparison: Comparison | None = None
    report: Path | None = None
    """Where report.html is. None for a build in memory."""

    @property
    def predictions(self) -> tuple[Prediction, ...]:
        """One for each collective and size that `run` predicts."""
        return self.forecast.predictions

    @property
    def notes(self) -> tuple[str, ...]:
        """Those of the build, the verdict, the predictions and the training step."""
        step_notes = self.step.notes if self.step else ()
        return (*self.build.notes, *self.verdict.notes, *self.forecast.notes, *step_notes)

    @property
    def ok(self) -> bool:
        """The build is verified, its collectives were predicted and finish, and its gates hold."""
        return self.verdict.verified and self.is_predicted and gates_hold(self.gates)

    @property
    def is_predicted(self) -> bool:
        return self.forecast.ok and not self.forecast.skipped

    @property
    def outcome(self) -> str:
        """The verdict in a word or two."""
        if self.ok:
            return "Passed"
        nothing_failed = self.verdict.ok and self.is_predicted and gates_hold(self.gates)
        return "Not verified" if nothing_failed else "FAILED"


def run_cases(run: Run) -> list[Case]:
    """What `run` judges beyond the checks, for JUnit and SARIF."""
    forecast = run.forecast
    cases = []
    if forecast.skipped:
        cases.append(Case("predictions", "collectives", "error", forecast.skipped))
    elif not forecast.ok:
        stalls = (
            f"{p.collective}: {p.network.stall}" for p in forecast.predictions if p.network.stall
        )
        cases.append(Case("predictions", "collectives", "failed", next(stalls, "")))
    for gate in run.gates:
        status = "error" if gate.status == "skipped" else gate.status
        cases.append(Case("gates", gate.title, status, gate.message))
    return cases


def run_json(run: Run) -> dict[str, object]:
    forecast = run.forecast
    return {
        "ok": run.ok,
        "build": build_json(run.build),
        "verify": verdict_json(run.verdict),
        "simulate": predictions_json(forecast.predictions, forecast.notes)
        | {"skipped": forecast.skipped},
        "gates": [asdict(gate) for gate in run.gates],
        "training": run.step and step_json(run.step),
        "compare": run.comparison and comparison_json(run.comparison),
        "report": str(run.report),
    }


def run_lines(run: Run) -> Iterator[str]:
    counts = count_topology(run.build.topology)
    yield f"{headline(run.build.intent, counts)}; {switch_counts(counts.switches)}."
    yield from build_lines(run.build)
    yield from verdict_lines(run.verdict, brief=True)
    yield ""
    if run.forecast.skipped:
        yield f"Simulation skipped: {run.forecast.skipped}.\n"
    for _, sizes in groupby(run.forecast.predictions, lambda each: each.collective):
        yield from prediction_lines(list(sizes), ())
        yield ""
    yield from (f"Note: {note}" for note in run.forecast.notes)
    if run.step:
        yield from ("", *step_lines(run.step), "")
    if run.comparison:
        yield from ("", *comparison_lines(run.comparison), "")
    for gate in run.gates:
        status = "FAILED" if gate.status == "failed" else gate.status
        yield f"Gate {status}: {gate.title}: {gate.message}."
    yield f"{run.outcome}. The report is {run.report}"
