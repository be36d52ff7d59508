"""An audit, as text and as JSON."""

from collections.abc import Iterator

from fabricgen.deploy.audit.run import Audit
from fabricgen.phrases import some_of
from fabricgen.report.push import change_json, diff_blocks


def audit_json(audit: Audit) -> dict[str, object]:
    """Return the document of `audit --json`."""
    return {
        "ok": audit.ok,
        "drift": [{"device": n, **change_json(c)} for n, c in audit.drift.items() if c],
        "pending": audit.pending,
        "unsaved": audit.unsaved,
        "not_in_effect": [{"device": n, "problems": p} for n, p in audit.not_in_effect.items()],
        "devices_checked": len(audit.drift),
        "cabling": [
            {
                "kind": fault.kind,
                "message": fault.message,
                "moves": [
                    {
                        "far_end": move.far_end._asdict(),
                        "from": move.from_port._asdict(),
                        "to": move.to_port._asdict(),
                    }
                    for move in fault.moves
                ],
            }
            for fault in audit.cabling.faults
        ],
        "cables_right": audit.cabling.right,
        "cables_unchecked": audit.cabling.unchecked,
        "unread": [{"device": n, "problem": f.message} for n, f in audit.failures.items()],
        "notes": audit.notes,
    }


def audit_lines(audit: Audit) -> Iterator[str]:
    """Yield what `audit` prints."""
    drifted = sum(map(bool, audit.drift.values()))
    if drifted:
        yield "Drift (- on the device, + in the build), rated by what pushing it would do:"
        yield from diff_blocks(audit.drift)
    cabling = audit.cabling
    yield from (f"{number}. {fault.message}" for number, fault in enumerate(cabling.faults, 1))
    yield from (f"{name} was not read: {f.message}" for name, f in audit.failures.items())
    for name in audit.pending:
        yield f"{name} has a pending commit: its config reverts unless that is confirmed."
    for name in audit.unsaved:
        yield f"{name} has not saved its config: it would boot with another. A push saves it."
    for name, problems in audit.not_in_effect.items():
        yield f"{name} stores settings that are not in effect: {some_of(problems)}."
    yield from audit.notes
    if audit.drift:
        yield f"Configs: {drifted} of {len(audit.drift)} devices have drifted."
    yield (
        f"Cables: {cabling.right} right, {cabling.unchecked} not checked; "
        f"faults: {len(cabling.faults)}."
    )
