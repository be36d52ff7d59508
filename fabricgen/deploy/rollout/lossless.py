"""Reads which classes each device of a push keeps lossless, before and after its change."""

from collections.abc import Mapping

from fabricgen.deploy.changes.dialect import LosslessClasses
from fabricgen.deploy.changes.lossless import Transition
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.rollout.outcome import Step

_NONE: LosslessClasses = frozenset()


def read_transitions(fleet: Fleet, steps: Mapping[str, Step]) -> dict[str, Transition]:
    """Return the transition of each device of the push.

    Where the push's QoS bears on devices that --limit left out, those are read and added.
    """
    transitions: dict[str, Transition] = {}
    needs_switches = needs_servers = False
    for name, step in steps.items():
        target = fleet.targets[name]
        new = target.dialect.lossless(step.candidate)
        old = new if step.is_new_box else target.dialect.lossless(step.running)
        transitions[name] = Transition(old, new)
        if target.is_host and (new or _NONE) - (old or _NONE):
            needs_switches = True  # A server starts to send in another class.
        elif not target.is_host and new is not None and (old or _NONE) - new:
            needs_servers = True  # A switch stops protecting a class.

    def read(target: Target) -> LosslessClasses | None:
        with fleet.session(target) as session:
            return session.dialect.lossless(session.running())

    left_out = [
        name
        for name, target in fleet.targets.items()
        if name not in steps and (needs_servers if target.is_host else needs_switches)
    ]
    classes, _ = fleet.each("reading QoS", left_out, read)
    for name in left_out:
        transitions[name] = Transition(classes.get(name), classes.get(name))
    return transitions
