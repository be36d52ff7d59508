"""Gates that a change weakens, and waivers that it adds: what makes later changes pass."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from math import inf

from fabricgen.intent.schema.root import Intent
from fabricgen.intent.schema.settings import Waiver
from fabricgen.intent.schema.workloads import Gate
from fabricgen.phrases import amount, some_of

_LIMITS = {"min_busbw_gb_s", "max_time_us", "spines_down", "down"}


def weakened_gates(old: Intent, new: Intent) -> Iterator[str]:
    """One sentence for each old gate of which the new gates no longer demand everything."""
    for gate in old.gates:
        same_job = [other for other in new.gates if _job(other) == _job(gate)]
        if not same_job:
            yield f"gate removed: {_in_full(gate)}"
        elif not all(any(_covers(other, part) for other in same_job) for part in _demands(gate)):
            now = "; ".join(map(_in_full, same_job))
            yield f"gate weakened: it was that {_in_full(gate)}, and is now that {now}"


def new_waivers(old: tuple[Waiver, ...], new: tuple[Waiver, ...]) -> Iterator[str]:
    """One sentence for each waiver that accepts more than the old ones did."""
    unchanged = {(known.check, known.device) for known in old}
    for waiver in new:
        if (waiver.check, waiver.device) in unchanged:
            continue
        patterns = [known.device for known in old if known.check == waiver.check]
        if not any(_includes(pattern, waiver.device) for pattern in patterns):
            devices = "every device" if waiver.device == "*" else waiver.device
            yield f"new waiver of {waiver.check} on {devices}: {waiver.reason}"


def _includes(pattern: str, other: str) -> bool:
    """Whether `pattern` surely matches every device that `other` does."""
    is_one_name = not set(other) & set("*?[")
    return pattern in ("*", other) or (is_one_name and fnmatchcase(other, pattern))


def _job(gate: Gate) -> dict[str, object]:
    return gate.model_dump(exclude=_LIMITS)


def _demands(gate: Gate) -> Iterator[Gate]:
    """The gate as gates of one limit in one state of the fabric each."""
    with_named_down = gate.model_copy(update={"spines_down": 0})
    with_spines_down = gate.model_copy(update={"down": ()})
    for in_one_state in (with_named_down, with_spines_down):
        if gate.min_busbw_gb_s:
            yield in_one_state.model_copy(update={"max_time_us": None})
        if gate.max_time_us:
            yield in_one_state.model_copy(update={"min_busbw_gb_s": None})


def _covers(gate: Gate, demand: Gate) -> bool:
    return (
        (gate.min_busbw_gb_s or 0) >= (demand.min_busbw_gb_s or 0)
        and (gate.max_time_us or inf) <= (demand.max_time_us or inf)
        and gate.spines_down >= demand.spines_down
        and set(gate.down) >= set(demand.down)
    )


def _in_full(gate: Gate) -> str:
    from fabricgen.predict.studies.gates import describe  # It loads numba, which takes a second.

    down = []
    if gate.spines_down:
        down.append(f"{amount(gate.spines_down, 'spine')} down")
    if gate.down:
        down.append(f"{some_of(gate.down)} down")
    return f"{describe(gate)}, also with {' or '.join(down)}" if down else describe(gate)
