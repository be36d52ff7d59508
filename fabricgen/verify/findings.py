"""Turns the checks' violations into findings: one for each root cause, and waived ones apart.

A missing DSCP map breaks the lossless chain on 64 ports, and makes three later checks fail too. The
user gets one finding that names the ports. The later checks fail, and say what they follow from.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from fabricgen.intent.schema.settings import Waiver
from fabricgen.network.location import Location
from fabricgen.network.model import Network
from fabricgen.ordering import natural_key
from fabricgen.phrases import some_of
from fabricgen.verify.check import Basis, Check, Note, Violation
from fabricgen.verify.context import EarlierFaults
from fabricgen.verify.locate import Locator
from fabricgen.verify.verdict import CheckResult, FailureCase, Finding, Severity, Status

_SEPARATE_DEVICES = 3
"""With more devices than this, an equal fault has a common cause, such as a template."""
_OF_THE_TEXT = (Basis.TEXT, Basis.NAMES)


class _Cause(NamedTuple):
    """Violations that agree in these are one finding."""

    severity: Severity
    message: str
    waiver: str | None

    @property
    def fails(self) -> bool:
        return self.severity == "error" and self.waiver is None


class FindingCollector:
    """Takes each check's observations in turn, and keeps the parts of the verdict."""

    def __init__(self, network: Network, locator: Locator, waivers: Sequence[Waiver]) -> None:
        self.results: list[CheckResult] = []
        self.findings: list[Finding] = []
        self.waived: list[Finding] = []
        self.failure_cases: list[FailureCase] = []
        self.unused_waivers = list(waivers)
        self._network, self._locator, self._waivers = network, locator, waivers
        self._violations: dict[str, list[Violation]] = {}
        """By check, waived ones too."""
        self._reported: set[Location] = set()
        """Lines and keys at which an error has been reported."""
        self._in_doubt: set[tuple[str, str | None]] = set()
        """Files, or single ports in them, that the parser could not make sense of."""

    def faults_before(self, check: Check) -> EarlierFaults:
        """What the checks that this one follows have found."""
        found = [each for other in check.follows for each in self._violations.get(other.id, ())]
        errors = (finding for finding in self.findings if finding.severity == "error")
        return EarlierFaults(
            dead_links=frozenset(each.dead_link for each in found if each.dead_link is not None),
            wrong_asns=frozenset(each.device for each in found if each.wrong_asn),
            devices=frozenset(name for finding in errors for name in finding.devices),
        )

    def record(self, check: Check, observations: Sequence[Violation | Note | FailureCase]) -> None:
        """Add the check's result, and a finding for each cause that no earlier check has named."""
        self.failure_cases += [each for each in observations if isinstance(each, FailureCase)]
        notes = [each for each in observations if isinstance(each, Note)]
        violations = [each for each in observations if isinstance(each, Violation)]
        self._violations[check.id] = violations
        causes, consequences = self._sort_out(check, violations)
        for cause, alike in causes.items():
            listed = self.waived if cause.waiver else self.findings
            listed += self._merged(check, alike, cause.waiver)
            if cause.fails:
                self._remember(check, alike)

        texts = list(dict.fromkeys(note.text for note in notes))
        if consequences and not causes:
            first = consequences[0]
            texts.append(f"follows from an earlier finding: {first.device}: {_text([first])}")
        unread = {
            device: self._waiver(check.id, device)
            for note in notes
            for device in note.unread_devices
        }
        texts += [f"waived: {reason}" for reason in dict.fromkeys(unread.values()) if reason]
        unverified = tuple(device for device, waiver in unread.items() if waiver is None)

        status: Status = "passed"
        if consequences or any(cause.fails for cause in causes):
            status = "failed"
        elif any(note.skipped for note in notes):
            status = "skipped"
        self.results.append(CheckResult(check.id, check.title, status, tuple(texts), unverified))

    def _sort_out(
        self, check: Check, violations: list[Violation]
    ) -> tuple[dict[_Cause, list[Violation]], list[Violation]]:
        """The new causes, and the errors that only follow from a known one."""
        causes: dict[_Cause, list[Violation]] = {}
        consequences: list[Violation] = []
        has_error = any(finding.severity == "error" for finding in self.findings)
        # One that is marked as following stays a finding if no error, even of this check, is left.
        for violation in sorted(violations, key=lambda each: each.follows):
            if (has_error and violation.follows) or self._has_known_cause(check, violation):
                if violation.severity == "error":
                    consequences.append(violation)
                continue
            waiver = self._waiver(check.id, violation.device)
            cause = _Cause(violation.severity, violation.message, waiver)
            causes.setdefault(cause, []).append(violation)
            has_error = has_error or cause.fails
        return causes, consequences

    def _has_known_cause(self, check: Check, violation: Violation) -> bool:
        if check.basis in _OF_THE_TEXT:
            return False
        if violation.location in self._reported:
            return True
        file = violation.location.file
        in_doubt = (file, None) in self._in_doubt or (file, violation.port) in self._in_doubt
        return in_doubt and check.basis is Basis.MODEL

    def _remember(self, check: Check, violations: list[Violation]) -> None:
        for violation in violations:
            location, device = violation.location, violation.device
            if location.line or len(location.key) > 1:  # A whole file or table is too vague.
                self._reported.add(location)
            if check.basis not in _OF_THE_TEXT:
                continue
            owner = self._network.routers.get(device) or self._network.hosts.get(device)
            if owner and violation.port in (owner.interfaces or ()):
                self._in_doubt.add((location.file, violation.port))
            elif violation.port or check.basis is Basis.NAMES:  # Something that many ports share.
                self._in_doubt.add((location.file, None))

    def is_waived(self, check_id: str, device: str) -> bool:
        """Return whether a waiver covers this check on this device. That counts as its use."""
        return self._waiver(check_id, device) is not None

    def _waiver(self, check_id: str, device: str) -> str | None:
        """The reason of the first waiver that covers this check on this device."""
        for waiver in self._waivers:
            if waiver.check == check_id and fnmatchcase(device, waiver.device):
                if waiver in self.unused_waivers:
                    self.unused_waivers.remove(waiver)
                return waiver.reason
        return None

    def _merged(self, check: Check, alike: list[Violation], waiver: str | None) -> list[Finding]:
        """One finding for each of a few devices, or one for all of many."""
        by_device: dict[str, list[Violation]] = {}
        for violation in alike:
            by_device.setdefault(violation.device, []).append(violation)
        names = tuple(by_device)
        groups = [names] if len(names) > _SEPARATE_DEVICES else [(name,) for name in names]
        findings = []
        for devices in groups:
            own = sorted(by_device[devices[0]], key=lambda each: natural_key(each.port or ""))
            first, message = own[0], _text(own)
            if devices[1:]:
                message += f"; likewise on {some_of(devices[1:])}"
            finding = Finding(
                check=check.id,
                severity=first.severity,
                device=first.device,
                file=first.location.file,
                line=self._locator.line(first.location),
                key="/".join(first.location.key) or None,
                message=message,
                fix=first.fix,
                ports=_ports(own),
                devices=devices,
                waiver=waiver,
            )
            findings.append(finding)
        return findings


def _ports(faults: list[Violation]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fault.port for fault in faults if fault.port))


def _text(faults: list[Violation]) -> str:
    first, ports = faults[0], _ports(faults)
    text = f"{some_of(ports)}: {first.message}" if ports else first.message
    return f"{text} ({first.detail})" if first.detail else text
