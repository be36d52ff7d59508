"""Failures as users name them: `spine01`, `gpu003:2`, `leaf01:Ethernet256=25%@50us`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fabricgen.errors import InputError, Problem
from fabricgen.network.nics import NicNames
from fabricgen.phrases import some_of
from fabricgen.sim.fabric import SimWiring
from fabricgen.sim.faults import LinkFault
from fabricgen.spelling import did_you_mean

_FAILURE = re.compile(
    r"(?P<device>[^:=@\s]+)\s*(?::\s*(?P<port>[^=@]+?))?\s*"
    r"(?:=\s*(?P<percent>[0-9]{1,3}(?:\.[0-9]{1,6})?)\s*%)?\s*"
    r"(?:@\s*(?P<time>[0-9]{1,9}(?:\.[0-9]{1,9})?)\s*(?P<unit>ns|us|µs|μs|ms|s))?"
)
MOST_FAILURES = 1000
MOST_FAILURE_TIMES = 64
_NANOSECONDS = {"ns": 1.0, "ms": 1e6, "s": 1e9}
_LONGEST_TEXT = 300
_LATEST_NS = 1e14
_LEAST_PERCENT = 0.1


@dataclass(frozen=True, slots=True)
class FailureSpec:
    """One `--fail` or `--slow`, before its names are looked up."""

    device: str
    port: str | None = None
    """A port of the device, or a neighbour for all the links to it. None is the whole device."""
    speed_share: float = 0.0
    at_ns: float | None = None
    """None is long before the run, so that routing has settled."""
    text: str = field(default="", compare=False)
    """As it was written."""


def parse_failure(text: str, *, slow: bool = False) -> FailureSpec:
    """Read the value of `--fail`, or of `--slow`. Raises InputError if it has another form."""
    option, example = ("--slow", "spine01=25%") if slow else ("--fail", "spine01")
    match = _FAILURE.fullmatch(text.strip()) if len(text) <= _LONGEST_TEXT else None
    fix = f"write DEVICE[:PORT]{'=PERCENT%' if slow else ''}[@TIME], as in {example}@50us"
    if match is None or bool(match["percent"]) != slow:
        raise InputError(Problem(f"{option} {text[:80]!r} is not understood", fix))
    percent = float(match["percent"] or 0)
    if slow and not _LEAST_PERCENT <= percent <= 100:
        cause = f"{option} {text!r}: a link keeps {_LEAST_PERCENT}% to 100% of its speed"
        raise InputError(Problem(cause, "use --fail for a link that is down"))
    at_ns = float(match["time"]) * _NANOSECONDS.get(match["unit"], 1e3) if match["time"] else None
    if (at_ns or 0) > _LATEST_NS:
        raise InputError(Problem(f"{option} {text!r} lies more than a day ahead", fix))
    return FailureSpec(match["device"], match["port"], percent / 100, at_ns, text.strip())


def parse_failures(down: Sequence[str], slow: Sequence[str] = ()) -> list[FailureSpec]:
    """Raises InputError for one that is not understood, and for too many."""
    if len(down) + len(slow) > MOST_FAILURES:
        cause = f"there are more than {MOST_FAILURES:,} failures"
        raise InputError(Problem(cause, "name whole devices, or DEVICE:NEIGHBOUR"))
    failures = [parse_failure(text) for text in down]
    failures += [parse_failure(text, slow=True) for text in slow]
    if len({each.at_ns for each in failures} - {None}) > MOST_FAILURE_TIMES:
        cause = f"the failures happen at more than {MOST_FAILURE_TIMES} different times"
        raise InputError(Problem(cause, "let several happen at once"))
    return failures


def fault_of(
    wiring: SimWiring, failure: FailureSpec, nic_names: NicNames | None = None
) -> LinkFault:
    """Find the engine's ports that a failure names. A scenario has no `nic_names`."""
    try:
        ports = _device_ports(wiring, failure)
    except InputError:
        if nic_names is None or not _may_name_a_nic(failure, nic_names):
            raise
        ports = _nic_ports(wiring, failure, nic_names)
    return LinkFault(tuple(ports), failure.speed_share, failure.at_ns, failure.text)


def _device_ports(wiring: SimWiring, failure: FailureSpec) -> list[int]:
    """All ports of the device, or the one that is named, or those that lead to a neighbour."""
    # An endpoint is named `host:interface`, so a host's name covers all its endpoints.
    devices = [name.partition(":")[0] for name in wiring.node_names]
    device = _spelled(failure.device, devices, "device")
    ports = [port for port, node in enumerate(wiring.port_node.tolist()) if devices[node] == device]
    if failure.port is None:
        return ports
    names = {port: (wiring.port_names[port], devices[wiring.peer_node[port]]) for port in ports}
    known = [name for pair in names.values() for name in pair]
    wanted = _spelled(failure.port, known, f"working port or neighbour of {device}")
    return [port for port in ports if wanted in names[port]]


def _may_name_a_nic(failure: FailureSpec, nic_names: NicNames) -> bool:
    """Whether it starts with a host's name, or is a rank or an address."""
    first = failure.device.partition("/")[0]
    return nic_names.is_host(first) or first.replace(".", "").isdecimal()


def _nic_ports(wiring: SimWiring, failure: FailureSpec, nic_names: NicNames) -> list[int]:
    name = failure.device if failure.port is None else f"{failure.device}:{failure.port}"
    nodes = [wiring.node_names.index(f"{end.device}:{end.port}") for end in nic_names.find(name)]
    ports = [port for port in wiring.endpoint_port[nodes].tolist() if port >= 0]
    if not ports:
        raise InputError(Problem(f"the link of {name} is shut down already", "name another NIC"))
    return ports


def missed_failures(faults: Iterable[LinkFault], end_ns: float) -> tuple[str, ...]:
    """The names of the timed faults that lie beyond the end of a run."""
    return tuple(fault.name for fault in faults if (fault.at_ns or 0) >= end_ns)


def never_happened(names: Sequence[str], end_us: float, what: str = "the traffic") -> Problem:
    """Return the error for timed failures that come after the end of the run."""
    cause = f"{some_of(names)} never happened: {what} ends after {end_us:,.1f} us"
    return Problem(cause, "give an earlier time, or none for a failure that is already there")


def _spelled(name: str, known: list[str], what: str) -> str:
    spellings = {each.casefold(): each for each in known if each}
    if name.casefold() not in spellings:
        fix = did_you_mean(name, spellings.values()) if spellings else ""
        raise InputError(Problem(f"there is no {what} named {name!r}", fix))
    return spellings[name.casefold()]
