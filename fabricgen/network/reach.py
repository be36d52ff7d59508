"""Which NICs reach which, and how many pairs differ in that between states of a fabric.

A cluster has too many pairs to list, so NICs that reach the same NICs form a group, and a set of
groups is one integer: bit i stands for group i.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import and_
from typing import NamedTuple

from fabricgen.network.model import End, Network
from fabricgen.network.routing.forwarding import Forwarding, compute_forwarding
from fabricgen.network.routing.prefixes import bits
from fabricgen.topology.cabling.subnets import planned_subnets
from fabricgen.topology.model import Topology


@dataclass(frozen=True, slots=True)
class Pairs:
    """A number of pairs of NICs, with one of them as an example."""

    count: int = 0
    """Each direction counts."""
    example: str | None = None


class Reach(NamedTuple):
    """NICs fall into groups whose members all reach the same groups."""

    group_of: dict[End, int]
    reached: list[int]
    """For each group, a mask of groups."""


def reach_of(topology: Topology, network: Network) -> Reach:
    """Who reaches whom: by routes on Ethernet, and by partitions on InfiniBand."""
    if not topology.intent.fabric.is_ethernet:
        return _by_partition(topology, network)
    return reach_by_routes(compute_forwarding(network))


def reach_by_routes(forwarding: Forwarding) -> Reach:
    """Who reaches whom on Ethernet. NICs that every switch routes alike form one group."""
    reached = [forwarding.reachable_from(d.router, d.vrf) for d in forwarding.destinations]
    return Reach(forwarding.destination_of, reached)


def _by_partition(topology: Topology, network: Network) -> Reach:
    """Two ports of one subnet talk if they share a partition, and one is a full member."""
    partitions = network.subnet.partitions if network.subnet else []
    groups: dict[tuple[int, frozenset[int], frozenset[int]], int] = {}
    group_of = {}
    for subnet in planned_subnets(topology):
        for port in subnet.host_ports:
            full = frozenset(p.pkey for p in partitions if port.guid in p.full)
            member = full | {p.pkey for p in partitions if port.guid in p.limited}
            key = (subnet.number, full, member)
            group_of[End(port.device, port.name)] = groups.setdefault(key, len(groups))
    reached = [
        sum(
            1 << index
            for (far_subnet, far_full, far_member), index in groups.items()
            if number == far_subnet and (full & far_member or member & far_full)
        )
        for number, full, member in groups
    ]
    return Reach(group_of, reached)


def _nics(topology: Topology) -> Iterator[tuple[Hashable, End]]:
    """Yield each NIC with its position. Another fabric type renames it, but does not move it."""
    for host in topology.hosts():
        for port in host.ports.values():
            yield (host.name, port.cage, port.subport), End(host.name, port.name)


def lost_and_gained(
    old: Topology, old_reach: Reach, new: Topology, new_reach: Reach
) -> tuple[Pairs, Pairs]:
    """The pairs that lose their path, and those that gain one, among the NICs that both have."""
    old_nics, new_nics = dict(_nics(old)), dict(_nics(new))
    shared = {nic: old_nics[position] for position, nic in new_nics.items() if position in old_nics}
    # The old groups under the NICs' new names, so that both sides speak of the same NICs.
    groups = {
        nic: old_reach.group_of[was] for nic, was in shared.items() if was in old_reach.group_of
    }
    before = Reach(groups, old_reach.reached)
    lost = count_pairs(shared, joined_in=[before], apart_in=new_reach)
    gained = count_pairs(shared, joined_in=[new_reach], apart_in=before)
    return lost, gained


def count_pairs(nics: Iterable[End], joined_in: Sequence[Reach], apart_in: Reach) -> Pairs:
    """The pairs of these NICs that have a path in all of `joined_in`, but none in `apart_in`."""
    states = [*joined_in, apart_in]
    # NICs that share a group in every state behave alike, and are counted together as a class.
    by_groups: dict[tuple[int | None, ...], list[End]] = {}
    for nic in nics:
        by_groups.setdefault(tuple(state.group_of.get(nic) for state in states), []).append(nic)
    classes = list(by_groups.values())
    *joined, apart = (
        _classes_reached(state, [groups[number] for groups in by_groups])
        for number, state in enumerate(states)
    )

    @cache
    def nics_in(mask: int) -> int:
        return sum(len(classes[index]) for index in bits(mask))

    total, example = 0, None
    for index, members in enumerate(classes):
        cut = reduce(and_, (reached[index] for reached in joined)) & ~apart[index]
        includes_itself = cut >> index & 1
        count = len(members) * (nics_in(cut) - includes_itself)
        if count and example is None:
            far = next(nic for i in bits(cut) for nic in classes[i] if nic != members[0])
            example = f"{' '.join(members[0])} to {' '.join(far)}"
        total += count
    return Pairs(total, example)


def _classes_reached(state: Reach, group_of_class: list[int | None]) -> list[int]:
    """For each class, the mask of the classes that it reaches in this state."""
    classes_of_group = [0] * len(state.reached)
    for index, group in enumerate(group_of_class):
        if group is not None:
            classes_of_group[group] |= 1 << index

    @cache
    def classes_of(groups: int) -> int:
        return sum(classes_of_group[group] for group in bits(groups))

    return [0 if group is None else classes_of(state.reached[group]) for group in group_of_class]
