"""Whether switches or servers change first, so that no NIC sends in an unprotected class.

A class is a DSCP with its PFC priority. To move RoCE from class A to class B:

    the switches protect    the NICs send    order
    A, then A and B         A, then B        switches first
    A and B, then B         A, then B        servers first
    A, then B               A, then B        neither order stays lossless
"""

from collections.abc import Iterable
from typing import NamedTuple

from fabricgen.deploy.changes.dialect import LosslessClasses

_NONE: LosslessClasses = frozenset()


class Transition(NamedTuple):
    """A device's lossless classes before and after its change. None is unknown."""

    old: LosslessClasses | None
    new: LosslessClasses | None


def servers_go_first(switches: Iterable[Transition], servers: Iterable[Transition]) -> bool | None:
    """Return whether the servers must change before the switches. None if neither order works."""
    known = {(old, new) for old, new in switches if old is not None and new is not None}
    no_longer_protected = _NONE.union(*(old - new for old, new in known))
    sent_before = sent_after = newly_sent = _NONE
    for old, new in servers:
        # A server whose settings are unknown may send in any class.
        sent_before |= no_longer_protected if old is None else old
        sent_after |= no_longer_protected if new is None else new
        newly_sent |= (new or _NONE) - (old or _NONE)
    if sent_after & no_longer_protected or not all(newly_sent <= new for _, new in known):
        return None
    if not sent_before & no_longer_protected:
        return False
    is_protected_already = all(newly_sent <= old for old, _ in known)
    return True if is_protected_already else None
