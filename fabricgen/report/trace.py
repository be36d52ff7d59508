"""A trace for the terminal and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from fabricgen.phrases import amount
from fabricgen.verify.trace import Hop, Trace


def trace_json(trace: Trace) -> dict[str, object]:
    """Return the document of `trace --json`."""
    return {
        "ok": trace.ok,
        "source": trace.source._asdict(),
        "target": trace.target._asdict(),
        "dscp": trace.dscp,
        "path_count": sum(trace.outcomes.values()),
        "outcomes": trace.outcomes,
        "paths": [asdict(path) for path in trace.paths],
        "notes": trace.notes,
    }


def trace_lines(trace: Trace) -> Iterator[str]:
    """Yield what `trace` prints."""
    total = sum(trace.outcomes.values())
    marking = "" if trace.dscp is None else f", DSCP {trace.dscp}"
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in trace.outcomes.items())
    ends = f"{' '.join(trace.source)} to {' '.join(trace.target)}"
    yield f"{ends}{marking}: {amount(total, 'path')} ({outcomes})"
    yield from (f"Note: {note}." for note in trace.notes)
    for number, path in enumerate(trace.paths, 1):
        yield f"\nPath {number}: {path.outcome}"
        width = max(len(hop.device) for hop in path.hops)
        for hop in path.hops:
            ports = f"{hop.in_port} > {hop.out_port or 'no route'}"
            treatment = _treatment(hop, trace.dscp is None)
            yield f"  {hop.device:<{width}}  {ports:<28}{treatment}".rstrip()
    if total > len(trace.paths):
        yield f"\n{total - len(trace.paths):,} more; --paths shows them."


def trace_explanation(trace: Trace) -> str:
    """Say in a few lines whether the packet arrives, and if not, where it stops and why."""
    ends = f"from {':'.join(trace.source)} to {':'.join(trace.target)}"
    total = sum(trace.outcomes.values())
    path = trace.paths[0]  # A failing one comes first.
    route = " > ".join(hop.device for hop in path.hops)
    if trace.ok:
        return f"Every path {ends} arrives ({total:,} in all), such as that over {route}."
    last = path.hops[-1]
    if path.outcome == "loop":
        stop = f"The packet loops: {route}."
    elif last.out_port is not None:
        stop = f"The packet stops at another host, to which {last.device} {last.out_port} leads."
    else:
        stop = (
            f"The packet stops at {last.device}, which it enters on {last.in_port}: "
            f"{last.device} has no route to the target."
        )
    failing = total - trace.outcomes.get("delivered", 0)
    lines = [f"{failing:,} of {amount(total, 'path')} {ends} did not arrive.", stop]
    if len(path.hops) > 1 and path.outcome != "loop":
        lines.append(f"It came over {route}.")
    lines += [f"Note: {note}." for note in trace.notes]
    return "\n".join(lines)


def _treatment(hop: Hop, infiniband: bool) -> str:
    if hop.queue is None:
        return ""
    if infiniband:
        return f"SL {hop.traffic_class}, VL {hop.queue}, credits"
    loss, ecn = "lossless" if hop.lossless else "lossy", "ECN" if hop.marks_ecn else "no ECN"
    return f"class {hop.traffic_class}, queue {hop.queue}, {loss}, {ecn}"
