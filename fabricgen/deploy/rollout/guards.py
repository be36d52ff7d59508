"""What stops a push after the devices were read and the waves planned, and before any change.

A new guard is a function from a RolloutPlan to its refusals, listed in `push.GUARDS`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from fabricgen.buildfolder.read import Build
from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.change import ConfigChange, Impact
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.changes.waves import Wave
from fabricgen.deploy.rollout.outcome import Options, Step
from fabricgen.phrases import lowest_of


@dataclass(frozen=True, slots=True)
class RolloutPlan:
    """All that a guard may look at."""

    build: Build
    options: Options
    targets: Mapping[str, Target]
    """All of the build's, also those that --limit leaves out."""
    steps: Mapping[str, Step]
    """The running config and the candidate of each device that was read. They hold secrets."""
    changes: Mapping[str, ConfigChange]
    """Of the devices that change, rated as parts of the whole."""
    waves: Sequence[Wave]
    read_running: Callable[[Sequence[str]], dict[str, Files]]
    """Reads further devices, and leaves out those that do not answer."""


@dataclass(frozen=True, slots=True)
class Refusal:
    """One reason not to start."""

    message: str
    """Free of secrets."""
    needs_flag: bool = False
    """A flag of the commit lifts it, so a dry run only tells of it, and does not fail."""


Guard = Callable[[RolloutPlan], Iterable[Refusal]]


def unconfirmed_lines(plan: RolloutPlan) -> Iterator[Refusal]:
    """Refuse to give a switch lines whose syntax no public source confirms."""
    marked = {path for path in plan.build.unconfirmed if path.startswith("configs/")}
    names = [name for name in plan.changes if marked & set(plan.targets[name].sources.values())]
    if names and not plan.options.allow_unconfirmed:
        yield Refusal(
            f"The config of {lowest_of(names)} has lines that no public source confirms. "
            "Read those marked UNCONFIRMED, then pass --allow-unconfirmed.",
            needs_flag=True,
        )


def outage(plan: RolloutPlan) -> Iterator[Refusal]:
    """Refuse to let a device stop forwarding, or lose a live link or route for good."""
    names = [name for name, change in plan.changes.items() if change.impact is Impact.OUTAGE]
    if names and not plan.options.allow_outage:
        message = f"This is an outage of {lowest_of(names)}. Pass --allow-outage to accept it."
        yield Refusal(message, needs_flag=True)
