"""Whether switches or servers change first, so that no NIC sends in an unprotected class."""

from collections.abc import Iterable, Mapping

from fabricgen.deploy.changes.dialect import LosslessClasses
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.rollout.outcome import Step

Transition = tuple[LosslessClasses | None, LosslessClasses | None]
"""A device's old and new lossless classes. None is unknown."""


def servers_go_first(switches: Iterable[Transition], servers: Iterable[Transition]) -> bool | None:
    """None means that neither order stays lossless."""
    known = {(old, new) for old, new in switches if old is not None and new is not None}
    nics = set(servers)
    dropped = frozenset().union(*(old - new for old, new in known))
    # A server whose settings are unknown may send in any class.
    sent = frozenset().union(*(dropped if old is None else old for old, _ in nics))
    will_send = frozenset().union(*(dropped if new is None else new for _, new in nics))
    taken_up = frozenset().union(
        *((new or frozenset()) - (old or frozenset()) for old, new in nics)
    )
    if will_send & dropped or not all(taken_up <= new for _, new in known):
        return None
    if not sent & dropped:
        return False
    return True if all(taken_up <= old for old, _ in known) else None


def read_transitions(fleet: Fleet, steps: Mapping[str, Step]) -> dict[str, Transition]:
    """Those of the push, and of the devices that --limit left out but that its QoS bears on."""
    transitions: dict[str, Transition] = {}
    stirred: set[bool] = set()
    for name, step in steps.items():
        target = fleet.targets[name]
        old, new = map(target.dialect.lossless, (step.running, step.candidate))
        if step.is_new_box:
            old = new
        transitions[name] = old, new
        before, after = old or frozenset(), new or frozenset()
        if (after - before) if target.is_host else (new is not None and before - after):
            stirred.add(target.is_host)

    def read(target: Target) -> LosslessClasses | None:
        with fleet.session(target) as session:
            return session.dialect.lossless(session.running())

    others = [n for n, t in fleet.targets.items() if n not in steps and stirred - {t.is_host}]
    classes = fleet.each("reading QoS", others, read)[0]
    return transitions | {name: (classes.get(name), classes.get(name)) for name in others}
