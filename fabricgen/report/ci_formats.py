"""A verdict and gates as JUnit XML and as SARIF 2.1.0, which CI systems show beside a change."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from typing import Literal
from urllib.parse import quote
from xml.etree import ElementTree

from fabricgen.report.verdict import finding_lines, place_of, unverified_advice
from fabricgen.verify.run import CHECKS
from fabricgen.verify.verdict import Finding, Verdict

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_JUNIT_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}

_EXPLANATIONS = {
    "gates": "Each of the intent's gates is simulated, and must reach its bandwidth or its time.",
    "predictions": "The collectives that `run` simulates must all finish.",
    "fabricgen": "The command must run to its end, so that every check has its say.",
}
"""For the rules that are no checks of `verify`."""
_LONGEST_DESCRIPTION = 1024
"""GitHub's limit."""


@dataclass(frozen=True, slots=True)
class CiCase:
    """One thing that a command judged: a check, a gate or the prediction."""

    group: str
    name: str
    status: Literal["passed", "failed", "error", "skipped"]
    """An error is something that had to be judged and could not be."""
    message: str = ""
    details: str = ""


Locate = Callable[[Finding | CiCase], tuple[str, int | None]]
"""Gives the file, relative to the repository, and the line at which to show a result."""


def junit_xml(verdict: Verdict | None, others: Sequence[CiCase] = ()) -> str:
    """One test case for each check of the verdict, if there is one, and for each of `others`."""
    cases = [*_check_cases(verdict), *others] if verdict else list(others)
    statuses = [case.status for case in cases]
    counts = {
        "tests": str(len(statuses)),
        "failures": str(statuses.count("failed")),
        "errors": str(statuses.count("error")),
        "skipped": str(statuses.count("skipped")),
    }
    suites = ElementTree.Element("testsuites", counts, name="fabricgen")
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="fabricgen")
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=case.group, name=case.name)
        if case.status in _JUNIT_TAGS:
            outcome = ElementTree.SubElement(
                element, _JUNIT_TAGS[case.status], message=case.message
            )
            outcome.text = case.details
        elif text := case.details or case.message:
            ElementTree.SubElement(element, "system-out").text = text
    ElementTree.indent(suites)
    document = ElementTree.tostring(suites, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_NOT_XML.sub("?", document)}\n'


def _check_cases(verdict: Verdict) -> Iterator[CiCase]:
    for check in verdict.checks:
        findings = [f for f in (*verdict.findings, *verdict.waived) if f.check == check.id]
        details = "\n".join([*check.notes, *(line for f in findings for line in finding_lines(f))])
        message = "; ".join(check.notes)
        if check.status == "failed":
            errors = [f"{f.device}: {f.message}" for f in findings if f.severity == "error"]
            message = (*errors, *check.notes, check.title)[0]
        yield CiCase("fabricgen", check.id, check.status, message, details)
    if verdict.unverified:
        # CI systems show a suite of passed and skipped cases as green.
        yield CiCase(
            "fabricgen", "verified", "error", f"Not verified. {unverified_advice(verdict)}"
        )


def sarif_json(verdict: Verdict | None, locate: Locate, others: Sequence[CiCase] = ()) -> str:
    """Findings, checks that could not read a config, and those of `others` that did not hold.

    Waived findings are left out, because GitHub shows a suppressed result as an open alert.
    """
    rules: dict[str, dict[str, object]] = {}
    results = []
    if verdict:
        explanations = {check.id: check.explanation for check in CHECKS}
        for check in verdict.checks:
            rules[check.id] = _rule(check.id, check.title, explanations.get(check.id, check.title))
        results += [_finding_result(finding, locate) for finding in verdict.findings]
        for check in verdict.unverified:
            case = CiCase(check.id, "Not verified", "error", "; ".join(check.notes))
            results.append(_case_result(case, locate))
    for case in others:
        if case.status in ("failed", "error"):
            explanation = _EXPLANATIONS.get(case.group, case.group)
            rules.setdefault(case.group, _rule(case.group, case.group, explanation))
            results.append(_case_result(case, locate))
    driver = {"name": "fabricgen", "version": version("fabricgen"), "rules": list(rules.values())}
    ran_whole = verdict is not None and not any(case.status == "error" for case in others)
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": ran_whole}],
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(id: str, title: str, explanation: str) -> dict[str, object]:
    text = " ".join(explanation.split())
    return {
        "id": id,
        "shortDescription": {"text": title},
        "fullDescription": {"text": text[:_LONGEST_DESCRIPTION]},
        "help": {"text": text},
    }


def _physical_location(file: str, line: int | None) -> dict[str, object]:
    return {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": line or 1}}


def _fingerprints(identity: str) -> dict[str, str]:
    return {"fabricgen/v1": sha256(identity.encode()).hexdigest()}


def _case_result(case: CiCase, locate: Locate) -> dict[str, object]:
    return {
        "ruleId": case.group,
        "level": "error",
        "message": {"text": f"{case.name}: {case.message}"},
        "locations": [{"physicalLocation": _physical_location(*locate(case))}],
        "partialFingerprints": _fingerprints(f"{case.group} {case.name}"),
    }


def _finding_result(finding: Finding, locate: Locate) -> dict[str, object]:
    text = f"{finding.device}: {finding.message}. Fix: {finding.fix}."
    location = {
        "physicalLocation": _physical_location(*locate(finding)),
        "logicalLocations": [{"name": finding.device}],
    }
    identity = "\n".join((finding.check, finding.device, finding.file, finding.message))
    return {
        "ruleId": finding.check,
        "level": finding.severity,
        "message": {"text": f"{text} In the build: {place_of(finding)}."},
        "locations": [location],
        "partialFingerprints": _fingerprints(identity),
    }
