"""A check is a generator of faults and notes. Its docstring is what `--explain` prints."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from inspect import cleandoc
from typing import TYPE_CHECKING

from fabricgen.network.location import Location, Topic
from fabricgen.verify.verdict import Severity

if TYPE_CHECKING:
    from fabricgen.verify.context import CheckContext


@dataclass(frozen=True, slots=True)
class Violation:
    """Faults with equal messages become one finding, so a message names no port and no peer."""

    device: str
    location: Location
    message: str
    """What is wrong, and its consequence."""
    fix: str
    port: str | None = None
    detail: str = ""
    """What differs from one instance to the next. A finding shows the first."""
    severity: Severity = "error"
    follows: bool = False
    """An error found earlier explains it: the check fails, but adds no finding."""


@dataclass(frozen=True, slots=True)
class Note:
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


Observations = Iterator[Violation | Note]


@dataclass(frozen=True, slots=True)
class Check:
    id: str
    title: str
    explanation: str
    run: Callable[["CheckContext"], Observations]
    topics: frozenset[Topic]
    """What it reads from switch configs, so that it can say when that is unconfirmed or unknown."""
    applies: Callable[["CheckContext"], bool]
    """False where the fabric has no such mechanism; the check is then not listed."""


def check(
    id: str, title: str, *topics: Topic, applies: Callable[["CheckContext"], bool] = lambda _: True
) -> Callable[[Callable[["CheckContext"], Observations]], Check]:
    def define(run: Callable[["CheckContext"], Observations]) -> Check:
        return Check(id, title, cleandoc(run.__doc__ or title), run, frozenset(topics), applies)

    return define
