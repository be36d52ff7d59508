"""The order of a rollout: which devices change together, and which servers each wave disturbs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fabricgen.deploy.changes.change import ConfigChange, Impact
from fabricgen.deploy.changes.targets import Target, owner
from fabricgen.ordering import natural_key
from fabricgen.topology.model import Port, Role, Topology

_TOP_DOWN = (Role.CORE, Role.SPINE, Role.LEAF, Role.NCP, Role.NCF, Role.NCC, Role.MANAGER)
_TIER = {Role.LEAF: 1, Role.SPINE: 2, Role.CORE: 3}


@dataclass(frozen=True, slots=True)
class Wave:
    devices: tuple[str, ...]
    servers: tuple[str, ...]
    """Those whose traffic it interrupts."""
    canary: bool = False


class WavePlanner:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._uplinks: dict[str, Counter[str]] = {name: Counter() for name in topology.devices}
        self._below: dict[str, set[str]] = {name: set() for name in topology.devices}
        for cable in topology.cables:
            ends = [topology.devices[port.device] for port in (cable.a, cable.b)]
            lower, upper = sorted(ends, key=lambda device: _TIER.get(device.role, 0))
            if lower.role in _TIER and lower.role is not upper.role:
                self._below[upper.name].add(lower.name)
                if not upper.drained:
                    self._uplinks[lower.name][upper.name] += 1

    def uplink_ports(self, name: str) -> set[Port]:
        """Without those to drained switches."""
        if not (uplinks := self._uplinks.get(name)):
            return set()
        return {p for p in self._topology.devices[name].ports.values() if p.peer.device in uplinks}

    def stranded_by(self, *names: str) -> list[str]:
        """The switches whose only way up is through `names`."""
        gone = set(names)
        below = {lower for name in names for lower in self._below.get(name, ())}
        stranded = (n for n in below if self._uplinks[n] and self._uplinks[n].keys() <= gone)
        return sorted(stranded, key=natural_key)

    def plan(
        self,
        targets: Sequence[Target],
        changes: Mapping[str, ConfigChange],
        size: int,
        hosts_first: bool,
    ) -> list[Wave]:
        """Tier by tier from the top. The first device of each role is a canary, and goes alone."""
        groups: dict[tuple[bool, int], list[Target]] = {}
        for target in targets:
            role = target.devices[0].role
            rank = _TOP_DOWN.index(role) if role in _TOP_DOWN else len(_TOP_DOWN)
            groups.setdefault((target.is_host != hosts_first, rank), []).append(target)
        waves = []
        for _, (canary, *waiting) in sorted(groups.items()):
            waves.append(self._wave([canary], changes, canary=True))
            while waiting:
                members = self._fill(waiting, size)
                waves.append(self._wave(members, changes))
                waiting = [target for target in waiting if target not in members]
        return waves

    def _fill(self, waiting: list[Target], size: int) -> list[Target]:
        """At most half of any switch's uplinks, one subnet manager, and no spared switch."""
        members: list[Target] = []
        taken: Counter[str] = Counter()
        spared = self._spared(waiting[0].name)
        managers = set(self._topology.subnet_managers)
        for target in waiting:
            links = Counter(
                {n: self._uplinks[n][target.name] for n in self._below.get(target.name, ())}
            )
            fits = (
                all(2 * (taken[n] + links[n]) <= self._uplinks[n].total() for n in links)
                and target.name not in spared
                and not (target.name in managers and managers & {m.name for m in members})
            )
            if fits or not members:
                members.append(target)
                taken += links
            if len(members) == size:
                break
        return members

    @cached_property
    def _cores(self) -> list[str]:
        devices = self._topology.devices.values()
        return [
            device.name for device in devices if device.role is Role.CORE and not device.drained
        ]

    def _spared(self, first: str) -> set[str]:
        """The spines under one core of each plane. Half of each pod's spines is not enough:
        if pods lost different halves, no core would join them."""
        by_plane = {
            self._topology.devices[core].plane: self._below[core]
            for core in self._cores
            if first not in self._below[core]
        }
        return set().union(*by_plane.values())

    def _wave(
        self, members: list[Target], changes: Mapping[str, ConfigChange], canary: bool = False
    ) -> Wave:
        servers = {s for target in members for s in self.disturbed(target, changes[target.name])}
        names = tuple(target.name for target in members)
        return Wave(names, tuple(sorted(servers, key=natural_key)), canary)

    def disturbed(self, target: Target, change: ConfigChange) -> set[str]:
        """A server is disturbed when its own link or its only way up is interrupted."""
        topology = self._topology
        if change.impact is Impact.HITLESS:
            return set()
        if target.is_host:
            reroutes = target.name in topology.subnet_managers and "/etc/opensm/" in change.diff
            return {host.name for host in topology.hosts()} if reroutes else {target.name}
        ports = [port for port in target.ports() if not change.ports or port.name in change.ports]
        uplinks = self.uplink_ports(target.name)
        if uplinks and uplinks <= set(ports):
            ports = list(target.ports())
        cut_off = self.stranded_by(target.name)
        while cut_off:  # A spine without a core takes its leaves' way up with it.
            ports += [port for name in cut_off for port in topology.devices[name].ports.values()]
            cut_off = self.stranded_by(*cut_off)
        peers = (topology.peer_device(port) for port in ports)
        return {owner(peer) for peer in peers if peer.is_host}
