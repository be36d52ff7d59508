"""Whether a device is as well after its commit as it was before: BGP, LLDP, drops and pauses."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from napalm.base.exceptions import CommandErrorException

from fabricgen.deploy.changes.targets import Target, owner
from fabricgen.deploy.connect.fleet import DeviceSession
from fabricgen.deploy.platforms import PLATFORMS
from fabricgen.deploy.rollout.outcome import Limits
from fabricgen.ip import format_ip
from fabricgen.phrases import lowest_of
from fabricgen.topology.model import Device, Port, Topology

T = TypeVar("T")
Rates = dict[str, dict[str, float]]
"""`drops` or `pauses`, then the port, to events a second."""


@dataclass(frozen=True, slots=True)
class Links:
    """None stands for what the device could not tell."""

    sessions: dict[str, Any] | None
    """napalm's record of each enabled BGP peer."""
    neighbors: set[str] | None
    """The planned ports that have an LLDP neighbour."""


@dataclass(frozen=True, slots=True)
class Progression:
    """How far the rollout has come, which decides the sessions that must be up."""

    changed: frozenset[str]
    """Devices of this wave and of earlier ones."""
    waiting: frozenset[str]
    """Devices that may still run an older config."""
    awaits_far_ends: bool = False
    """The device's change needs both ends of its links, and that outage was allowed."""
    restoring: bool = False


def _if_known(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except (CommandErrorException, NotImplementedError, ValueError, KeyError):
        return None


def session_key(port: Port) -> str:
    """How `get_bgp_neighbors` names the peer on this port."""
    return format_ip(port.peer.address.address) if port.peer.address else port.name


def read_links(target: Target, session: DeviceSession) -> Links:
    def sessions() -> dict[str, Any]:
        vrfs = session.driver.get_bgp_neighbors().values()
        return {n: peer for vrf in vrfs for n, peer in vrf["peers"].items() if peer["is_enabled"]}

    def neighbors() -> set[str]:
        heard = {neighbor.local_port for neighbor in session.neighbors()}
        return heard & {port.name for port in target.ports()}

    return Links({} if target.is_host else _if_known(sessions), _if_known(neighbors))


def watch_counters(target: Target, session: DeviceSession, watch_s: float) -> Rates:
    def read() -> Any:
        return _if_known(lambda: PLATFORMS[target.os].read_counters(session.driver)) or {}

    if not (first := read()):
        return {}
    started = time.monotonic()
    time.sleep(watch_s)
    elapsed_s, second = time.monotonic() - started, read()
    return {
        kind: {port: count / elapsed_s for port, count in (second[kind] - first[kind]).items()}
        for kind in first.keys() & second.keys()
    }


def counter_problems(before: Rates, after: Rates, limits: Limits) -> Iterator[str]:
    """A port fails above the limit, unless it was at least half as bad before."""
    for kind, limit in (("drops", limits.drops_per_s), ("pauses", limits.pauses_per_s)):
        earlier, rates = before.get(kind, {}), after.get(kind, {})
        if bad := [p for p, rate in rates.items() if rate > max(limit, 2 * earlier.get(p, 0))]:
            yield f"{kind} rose to {max(rates[p] for p in bad):,.0f} a second on {lowest_of(bad)}"


def skipped_checks(target: Target, links: Links, rates: Rates) -> Iterator[str]:
    unknown = {"BGP": links.sessions is None, "LLDP": links.neighbors is None}
    if not target.is_host:
        unknown |= {f"{kind[:-1]} counters": kind not in rates for kind in ("drops", "pauses")}
    return (check for check, skipped in unknown.items() if skipped)


def _accepted(peer: Any) -> int:
    return sum(family["accepted_prefixes"] for family in peer["address_family"].values())


class LinkCheck:
    def __init__(self, topology: Topology, target: Target, before: Links, stage: Progression):
        self._before, self._stage = before, stage
        self._drained = any(device.drained for device in target.devices)
        self._far: dict[str, tuple[Port, Device]] = {}
        for port in target.ports():
            far = topology.peer_device(port)
            if far.is_switch and owner(far) != target.name:
                self._far[session_key(port)] = port, far
        self._peers = {port.name: owner(topology.peer_device(port)) for port in target.ports()}

    def problems(self, after: Links) -> list[str]:
        return [*self._bgp_problems(after), *self._lldp_problems(after)]

    def _excused(self, device: str) -> bool:
        """A change to both ends of a link breaks it until the second end has it too."""
        return self._stage.awaits_far_ends and device in self._stage.waiting

    def _lldp_problems(self, after: Links) -> Iterator[str]:
        lost = (self._before.neighbors or set()) - (after.neighbors or set())
        if lost := {port for port in lost if not self._excused(self._peers[port])}:
            yield f"the LLDP neighbour is gone from {lowest_of(lost)}"

    def _bgp_problems(self, after: Links) -> Iterator[str]:
        before, now = self._before.sessions or {}, after.sessions or {}
        was_up = {key for key, peer in before.items() if peer["is_up"]}
        is_up = {key for key, peer in now.items() if peer["is_up"]}
        # A session that the plan has must not vanish either, unless the plan is being undone.
        vanished = set() if self._stage.restoring else (was_up - now.keys()) & self._far.keys()
        fewer = len(is_up) < len(was_up)
        down = [
            key
            for key in (now.keys() - is_up) | vanished
            if self._must_be_up(key, key in was_up, key in before, fewer, after)
        ]
        if down:
            yield f"BGP is not up with {lowest_of(map(self._describe, down))}"
        silent = [
            key
            for key in was_up & is_up & self._far.keys()
            if _accepted(before[key]) and not _accepted(now[key])
            if not (self._drained or self._excused(self._far[key][1].name))
        ]
        if silent:
            yield f"BGP no longer accepts any route from {lowest_of(map(self._describe, silent))}"

    def _must_be_up(self, key: str, was_up: bool, existed: bool, fewer: bool, after: Links) -> bool:
        if key not in self._far:
            return was_up
        port, far = self._far[key]
        if self._excused(far.name):
            return False
        if was_up:
            return True
        if far.name in self._stage.waiting:
            return fewer and not existed
        if existed and far.name not in self._stage.changed:
            return False  # It was down already, and not because of this push.
        return after.neighbors is None or port.name in after.neighbors or fewer

    def _describe(self, key: str) -> str:
        return f"{self._far[key][1].name} ({key})" if key in self._far else key
