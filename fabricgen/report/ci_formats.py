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

from fabricgen.report.verdict import finding_lines, unverified_advice
from fabricgen.verify.verdict import CheckResult, Finding, Verdict

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_JUNIT_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}

Locate = Callable[[Finding], tuple[str, int | None]]
"""A finding's file, relative to the repository, and its line there."""


@dataclass(frozen=True, slots=True)
class CiCase:
    """One thing that a command judged: a check, a gate or the prediction."""

    group: str
    name: str
    status: Literal["passed", "failed", "error", "skipped"]
    """An error is something that had to be judged and could not be."""
    message: str = ""
    details: str = ""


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


def sarif_json(
    verdict: Verdict | None, locate: Locate, source: str, others: Sequence[CiCase] = ()
) -> str:
    """Findings, checks that could not read a config, and those of `others` that did not hold.

    What has no place in a config stands at `source`, the intent or the build's copy of it.
    """
    titles: dict[str, str] = {}
    results = []
    if verdict:
        titles = {check.id: check.title for check in verdict.checks}
        results += [_result(finding, locate) for finding in (*verdict.findings, *verdict.waived)]
        results += [_unverified(check, source) for check in verdict.unverified]
    for case in others:
        if case.status in ("failed", "error"):
            titles.setdefault(case.group, case.group)
            results.append(_error_at(source, case.group, case.name, case.message))
    rules = [{"id": id, "shortDescription": {"text": title}} for id, title in titles.items()]
    driver = {"name": "fabricgen", "version": version("fabricgen"), "rules": rules}
    ran_whole = verdict is not None and not any(case.status == "error" for case in others)
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": ran_whole}],
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _unverified(check: CheckResult, source: str) -> dict[str, object]:
    return _error_at(source, check.id, "Not verified", "; ".join(check.notes))


def _error_at(source: str, rule: str, subject: str, message: str) -> dict[str, object]:
    physical = {"artifactLocation": {"uri": quote(source)}, "region": {"startLine": 1}}
    return {
        "ruleId": rule,
        "level": "error",
        "message": {"text": f"{subject}: {message}"},
        "locations": [{"physicalLocation": physical}],
        "partialFingerprints": {"fabricgen/v1": sha256(f"{rule} {subject}".encode()).hexdigest()},
    }


def _result(finding: Finding, locate: Locate) -> dict[str, object]:
    file, line = locate(finding)
    identity = "\n".join((finding.check, finding.device, finding.file, finding.message))
    physical = {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": line or 1}}
    result: dict[str, object] = {
        "ruleId": finding.check,
        "level": finding.severity,
        "message": {"text": f"{finding.device}: {finding.message}. Fix: {finding.fix}."},
        "locations": [
            {"physicalLocation": physical, "logicalLocations": [{"name": finding.device}]}
        ],
        "partialFingerprints": {"fabricgen/v1": sha256(identity.encode()).hexdigest()},
    }
    if finding.waiver:
        result["suppressions"] = [{"kind": "external", "justification": finding.waiver}]
    return result
