"""Turns faults into findings: waived ones apart, one for each root cause."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from fabricgen.intent.schema.settings import Waiver
from fabricgen.network.location import Location
from fabricgen.network.model import Network
from fabricgen.ordering import natural_key
from fabricgen.phrases import some_of
from fabricgen.verify.check import Check, Note, Violation
from fabricgen.verify.locate import Locator
from fabricgen.verify.verdict import CheckResult, Finding, Status

_SEPARATE_DEVICES = 3
"""With more devices than this, an equal fault has a common cause, such as a template."""
_PARSER_CHECKS = ("syntax", "references", "platform")
_OWN_CAUSES = (*_PARSER_CHECKS, "links", "mtu")
_Cause = tuple[str, str, str | None]


class FindingCollector:
    def __init__(self, network: Network, locator: Locator, waivers: Sequence[Waiver]) -> None:
        self.results: list[CheckResult] = []
        self.findings: list[Finding] = []
        self.waived: list[Finding] = []
        self.unused_waivers = list(waivers)
        self._network, self._locator, self._waivers = network, locator, waivers
        self._blamed: set[Location] = set()
        self._spoiled: set[tuple[str, str | None]] = set()
        """Files, or single ports in them, that the parser could not make sense of."""

    def record(self, check: Check, observations: Iterable[Violation | Note]) -> None:
        listed = list(observations)
        notes = [note for note in listed if isinstance(note, Note)]
        explained = any(finding.severity == "error" for finding in self.findings)
        causes: dict[_Cause, list[Violation]] = {}
        consequences: list[Violation] = []
        for fault in sorted(
            (f for f in listed if isinstance(f, Violation)), key=lambda f: f.follows
        ):
            if (explained and fault.follows) or self._has_known_cause(check, fault):
                consequences += [fault] if fault.severity == "error" else []
                continue
            waiver = self._waiver(check, fault.device)
            causes.setdefault((fault.severity, fault.message, waiver), []).append(fault)
            explained |= fault.severity == "error" and not waiver
        failed = bool(consequences)
        for (severity, _, waiver), faults in causes.items():
            (self.waived if waiver else self.findings).extend(self._merged(check, faults, waiver))
            if severity == "error" and not waiver:
                failed = True
                self._remember(check, faults)
        texts = list(dict.fromkeys(note.text for note in notes))
        if consequences and not causes:
            first = consequences[0]
            texts.append(f"follows from an earlier finding: {first.device}: {_text([first])}")
        unread = {
            device: self._waiver(check, device) for note in notes for device in note.unread_devices
        }
        texts += [f"waived: {reason}" for reason in dict.fromkeys(unread.values()) if reason]
        unverified = tuple(device for device, waiver in unread.items() if waiver is None)
        status: Status = "passed"
        if failed:
            status = "failed"
        elif any(note.skipped for note in notes):
            status = "skipped"
        self.results.append(CheckResult(check.id, check.title, status, tuple(texts), unverified))

    def _has_known_cause(self, check: Check, fault: Violation) -> bool:
        if check.id in _PARSER_CHECKS:
            return False
        if fault.location in self._blamed:
            return True
        spoilers = {(fault.location.file, None), (fault.location.file, fault.port)}
        return check.id not in _OWN_CAUSES and not spoilers.isdisjoint(self._spoiled)

    def _remember(self, check: Check, faults: list[Violation]) -> None:
        for fault in faults:
            if fault.location.line or len(fault.location.key) > 1:
                self._blamed.add(fault.location)
            if check.id not in _PARSER_CHECKS:
                continue
            owner = self._network.routers.get(fault.device) or self._network.hosts.get(fault.device)
            if owner and fault.port in (owner.interfaces or ()):
                self._spoiled.add((fault.location.file, fault.port))
            elif fault.port or check.id == "references":  # Something that many ports share.
                self._spoiled.add((fault.location.file, None))

    def _waiver(self, check: Check, device: str) -> str | None:
        for waiver in self._waivers:
            if waiver.check == check.id and fnmatchcase(device, waiver.device):
                if waiver in self.unused_waivers:
                    self.unused_waivers.remove(waiver)
                return waiver.reason
        return None

    def _merged(self, check: Check, faults: list[Violation], waiver: str | None) -> list[Finding]:
        by_device: dict[str, list[Violation]] = {}
        for fault in faults:
            by_device.setdefault(fault.device, []).append(fault)
        names = tuple(by_device)
        groups = [names] if len(names) > _SEPARATE_DEVICES else [(name,) for name in names]
        findings = []
        for devices in groups:
            own = sorted(by_device[devices[0]], key=lambda fault: natural_key(fault.port or ""))
            first, message = own[0], _text(own)
            if devices[1:]:
                message += f"; likewise on {some_of(devices[1:])}"
            findings.append(
                Finding(
                    check.id,
                    first.severity,
                    first.device,
                    first.location.file,
                    self._locator.line(first.location),
                    "/".join(first.location.key) or None,
                    message,
                    first.fix,
                    _ports(own),
                    devices,
                    waiver,
                )
            )
        return findings


def _ports(faults: list[Violation]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fault.port for fault in faults if fault.port))


def _text(faults: list[Violation]) -> str:
    first, ports = faults[0], _ports(faults)
    text = f"{some_of(ports)}: {first.message}" if ports else first.message
    return f"{text} ({first.detail})" if first.detail else text
