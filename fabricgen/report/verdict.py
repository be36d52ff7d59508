"""A verdict for the terminal and as JSON."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

from fabricgen.phrases import amount
from fabricgen.verify.verdict import CheckResult, FailureCase, Finding, Verdict

_SHOWN_FINDINGS = 50
_SHOWN_FAILURES = 12


@dataclass(frozen=True, slots=True)
class CheckExplanation:
    """What `verify --explain` says about one check."""

    id: str
    title: str
    explanation: str


def explanation_lines(explanations: Iterable[CheckExplanation]) -> Iterator[str]:
    """What `verify --explain` prints."""
    for each in explanations:
        yield f"{each.id}: {each.title}"
        yield textwrap.indent(textwrap.fill(each.explanation, 94), "  ")
        yield ""


def verdict_json(verdict: Verdict) -> dict[str, object]:
    """Return the document of `verify --json`."""
    return {
        "ok": verdict.ok,
        "verified": verdict.verified,
        "unverified": [check.id for check in verdict.unverified],
        **asdict(verdict),
    }


def place_of(finding: Finding) -> str:
    """Return a finding's file, with its line or key."""
    place = finding.file if finding.line is None else f"{finding.file}:{finding.line}"
    return f"{place} ({finding.key})" if finding.key else place


def finding_lines(finding: Finding) -> Iterator[str]:
    """Yield a finding as the terminal shows it."""
    label = "waived" if finding.waiver else finding.severity
    yield f"{label} [{finding.check}] {finding.device}: {finding.message}"
    yield f"  at:  {place_of(finding)}"
    if finding.patch:
        yield f"  likely cause: {finding.patch}"
    yield f"  why: {finding.waiver}" if finding.waiver else f"  fix: {finding.fix}"


def verdict_summary(verdict: Verdict) -> str:
    """Return the last line of `verify`: the verdict, and the counts."""
    statuses = Counter(check.status for check in verdict.checks)
    severities = Counter(finding.severity for finding in verdict.findings)
    checks = ", ".join(f"{statuses[s]} {s}" for s in ("passed", "failed", "skipped") if statuses[s])
    counts = [amount(n, severity) for severity, n in sorted(severities.items())]
    counts += [f"{len(verdict.waived):,} waived"] if verdict.waived else []
    outcome = "FAILED"
    if verdict.ok:
        outcome = "Verified" if verdict.verified else "Not verified"
    return f"{outcome}. Checks: {checks}. Findings: {', '.join(counts) or 'none'}."


def unverified_advice(verdict: Verdict) -> str:
    """Which checks stand between this build and `run` or `push`, and what to do about them."""
    ids = [check.id for check in verdict.unverified]
    return (
        f"{amount(len(ids), 'check')} could not read or model the configs: {', '.join(ids)}. "
        "`run` and `push` fail until they can, or the intent waives each check, as in "
        f"`waivers: [{{check: {ids[0]}, reason: ...}}]`."
    )


def check_label(verdict: Verdict, check: CheckResult) -> str:
    """Its status, except that a check with a warning is not shown as simply passed."""
    return "warning" if check.status == "passed" and verdict.warns(check) else check.status


def verdict_lines(verdict: Verdict, *, brief: bool = False) -> Iterator[str]:
    """`brief` leaves out the checks that passed, and the failure table."""
    width = max(len(check.id) for check in verdict.checks) + 2
    for check in verdict.checks:
        if not (brief and check.status == "passed"):
            label = "FAILED" if check.status == "failed" else check_label(verdict, check)
            yield f"{label:<9}{check.id:<{width}}{check.title}"
            yield from (f"{'':<{width + 11}}{note}" for note in check.notes)
    if verdict.failures and not brief:
        yield from _failure_lines(verdict.failures)
    findings = sorted(verdict.findings, key=lambda finding: finding.severity != "error")
    findings += verdict.waived
    for finding in findings[:_SHOWN_FINDINGS]:
        yield ""
        yield from finding_lines(finding)
    if len(findings) > _SHOWN_FINDINGS:
        yield f"\n{len(findings) - _SHOWN_FINDINGS:,} more findings; --json lists them all."
    if findings or not brief:
        yield ""
    yield from verdict.notes
    if verdict.batfish:
        yield str(verdict.batfish)
    if verdict.unverified:
        yield unverified_advice(verdict)
    yield verdict_summary(verdict)


def _failure_lines(cases: tuple[FailureCase, ...]) -> Iterator[str]:
    yield "\nAfter one failure of a     count  capacity left  NICs cut off  example"
    worst = sorted(cases, key=lambda case: (case.capacity_percent, -case.nics_cut_off))
    for case in worst[:_SHOWN_FAILURES]:
        yield (
            f"{case.kind:<24}{case.count:>8,}{case.capacity_percent:>14.1f}%"
            f"{case.nics_cut_off:>14,}  {case.example}"
        )
