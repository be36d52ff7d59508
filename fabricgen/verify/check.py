"""What a check is: a generator of violations and notes, whose docstring `--explain` prints.

@check("lldp", "every switch runs LLDP", Topic.DEVICE, applies=on_ethernet)
def lldp(context: CheckContext) -> Observations:
    '''Without LLDP, `audit` cannot find a swapped cable.'''
    for router in context.routers(Topic.DEVICE):
        if not router.runs_lldp:
            yield context.violation(router.name, Topic.DEVICE, "LLDP is off", "turn it on")
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from inspect import cleandoc
from typing import TYPE_CHECKING

from fabricgen.network.location import Location, Topic
from fabricgen.network.model import End
from fabricgen.verify.verdict import FailureCase, Severity

if TYPE_CHECKING:
    from fabricgen.verify.context import CheckContext


@dataclass(frozen=True, slots=True)
class Violation:
    """One thing that is wrong at one place.

    Violations with equal messages become one finding, so a message names no port and no peer.
    """

    device: str
    location: Location
    message: str
    """What is wrong, and its consequence."""
    fix: str
    _: KW_ONLY
    port: str | None = None
    detail: str = ""
    """What differs from one instance to the next. A finding shows the first."""
    severity: Severity = "error"
    follows: bool = False
    """An error found earlier explains it: the check fails, but adds no finding."""
    dead_link: int | None = None
    """The index of a link that can carry no IP because of it. Later checks take that as given."""
    unreached: tuple[End, ...] = ()
    """NICs that it cuts off, where it lies in the routing and at no one port."""
    wrong_asn: bool = False
    """The device has another ASN than planned, which explains what later checks find in BGP."""


@dataclass(frozen=True, slots=True)
class Note:
    """Something that a check says beside its verdict."""

    text: str
    skipped: bool = False
    """The check, or a part of it, did not run."""
    unread_devices: tuple[str, ...] = ()
    """Those whose config the check needed, and could not read or model."""


def skipped(reason: str) -> Note:
    """There was nothing to check: the intent turns the feature off, or the OS chooses by itself."""
    return Note(reason, skipped=True)


def unread(reason: str, devices: Iterable[str]) -> Note:
    """There was something to check, but it could not be seen, so the build is not verified."""
    return Note(reason, skipped=True, unread_devices=tuple(devices))


Observations = Iterator[Violation | Note | FailureCase]
"""All that a check yields. A FailureCase is a row of the verdict's table of single failures."""
CheckFunction = Callable[["CheckContext"], Observations]


class Basis(Enum):
    """What a check judges, which decides whether an earlier finding can explain its own."""

    TEXT = auto()
    """What the parser said of the text. An error here leaves one port, or the file, in doubt."""
    NAMES = auto()
    """Undefined names. Anything in the file may use one, so an error leaves all of it in doubt."""
    CABLE = auto()
    """Plain settings of a link, which hold even where other parts of the file are in doubt."""
    MODEL = auto()
    """The parsed model. Where the text is in doubt, a violation is taken to follow from that."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """One named check. `check` makes them, and `verify.run.CHECKS` lists them in order."""

    id: str
    title: str
    explanation: str
    run: CheckFunction
    topics: frozenset[Topic]
    """What it reads from switch configs, so that it can say when that is unconfirmed or unknown."""
    applies: Callable[["CheckContext"], bool]
    """False where the fabric has no such mechanism; the check is then not listed."""
    follows: tuple["Check", ...]
    """The checks whose dead links and wrong ASNs it gets as `context.earlier`. They run first."""
    basis: Basis
    stage: str
    """What the progress bar says while it runs."""


def check(
    id: str,
    title: str,
    *topics: Topic,
    applies: Callable[["CheckContext"], bool] = lambda _: True,
    follows: tuple[Check, ...] = (),
    basis: Basis = Basis.MODEL,
    stage: str = "Verifying",
) -> Callable[[CheckFunction], Check]:
    """Turn a generator of observations into a Check. The arguments are that class's fields."""

    def define(run: CheckFunction) -> Check:
        return Check(
            id=id,
            title=title,
            explanation=cleandoc(run.__doc__ or title),
            run=run,
            topics=frozenset(topics),
            applies=applies,
            follows=follows,
            basis=basis,
            stage=stage,
        )

    return define
