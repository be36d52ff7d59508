"""What holds midway through a rollout, while some switches run the old config and some the new.

Two builds can each verify and still be unsafe together. If tenant `green` takes the VNI that `red`
had, a leaf that has changed joins `green` to `red` on every leaf that has not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from fabricgen.intent.names import plain_name
from fabricgen.network.model import End, Host, Network, Router
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.network.reach import Pairs, count_pairs, reach_by_routes
from fabricgen.network.routing.destinations import find_attachments
from fabricgen.network.routing.forwarding import Forwarding
from fabricgen.network.routing.prefixes import bits
from fabricgen.network.subnet import DEFAULT_PKEY

MOST_STATES = 16
"""A longer rollout has this many of its states computed, evenly spread."""
_LONGEST_TENANT_NAME = 12


@dataclass(frozen=True, slots=True)
class Transition:
    """What goes wrong between the waves of a rollout. All is well if nothing is set."""

    leaks: tuple[str, ...] = ()
    """Each way in which the rollout would join two tenants, as a sentence with its fix."""
    pairs_cut: Pairs = field(default_factory=Pairs)
    """NICs that reach each other before and after, but not in the worst state between."""
    cut_after_wave: int | None = None
    """The wave, counted from 1, that leaves the fabric in that state."""


def check_transition(old: Network, new: Network, waves: Sequence[Sequence[str]]) -> Transition:
    """Check the way from `old` to `new` when the routers change in these waves.

    Identifiers are compared between the two ends, which covers every order of the devices. Routes
    are computed after each wave that changes any.
    """
    leaks = list(handovers(old, new))
    changing = {
        name
        for wave in waves
        for name in wave
        if _routing_of(old.routers.get(name)) != _routing_of(new.routers.get(name))
    }
    numbers = [number for number, wave in enumerate(waves, 1) if changing.intersection(wave)]
    if len(numbers) < 2:
        return Transition(tuple(leaks))

    def state_after(number: int) -> Forwarding:
        pushed = {name for wave in waves[:number] for name in wave}
        return Forwarding(_mixed(old, new, pushed))

    first, last = state_after(0), state_after(len(waves))
    ends = [reach_by_routes(first), reach_by_routes(last)]
    joined_anyway = _joined_tenants(first).keys() | _joined_tenants(last).keys()
    # A server that moves to another tenant leaves its old peers, whenever its leaf's turn comes.
    was = _tenants_of_nics(first)
    staying = [nic for nic, tenant in _tenants_of_nics(last).items() if was.get(nic) == tenant]
    found = Transition(tuple(leaks))
    for number in _evenly_spread(numbers[:-1], MOST_STATES):
        state = state_after(number)
        joined = [how for pair, how in _joined_tenants(state).items() if pair not in joined_anyway]
        if joined and not found.leaks:
            fix = "Give each tenant route targets that no other has before or after the change."
            found = replace(found, leaks=(f"After wave {number}, {joined[0]}. {fix}",))
        cut = count_pairs(staying, joined_in=ends, apart_in=reach_by_routes(state))
        if cut.count > found.pairs_cut.count:
            found = replace(found, pairs_cut=cut, cut_after_wave=number)
    return found


def gains_identifiers(old: Network, new: Network) -> bool:
    """Whether some tenant gets a VNI, VLAN or P_Key in `new` that it does not have in `old`."""
    before = _holders(old)
    return any(held.keys() - before.get(id, {}).keys() for id, held in _holders(new).items())


def handovers(old: Network, new: Network) -> Iterator[str]:
    """A sentence for each VNI, VLAN or P_Key that `new` takes from its tenant in `old`."""
    before = _holders(old)
    for identifier, holders in _holders(new).items():
        earlier = before.get(identifier)
        taker = next((name for name in holders if earlier and name not in earlier), None)
        if earlier and taker:
            owner, device = next(iter(earlier.items()))
            yield (
                f"{identifier} is tenant {owner}'s on {device}, and would become tenant {taker}'s, "
                f"which joins the two until every device has changed. Give {taker} an `id` that "
                f"no tenant has now, or first take {owner} off it in a change of its own."
            )


def _holders(network: Network) -> dict[str, dict[str, str]]:
    """For each VNI, VLAN and P_Key that serves a host: the tenants that use it, and where."""
    holders: dict[str, dict[str, str]] = {}
    for attachment in find_attachments(network):
        if attachment.vrf == DEFAULT_VRF:
            continue
        router = network.routers[attachment.router]
        port = router.interfaces[network.links[attachment.link].b.port]
        identifiers = []
        if attachment.vrf in router.vnis:
            identifiers.append(f"VNI {router.vnis[attachment.vrf]}")
        if port.tagged:  # An untagged VLAN never leaves its switch.
            identifiers.append(f"VLAN {port.vlan} of {router.name}")
        for identifier in identifiers:
            holders.setdefault(identifier, {}).setdefault(_tenant(attachment.vrf), router.name)
    managers = network.subnet.managers if network.subnet else []
    for manager in managers:
        for partition in manager.settings.partitions:
            if partition.pkey != DEFAULT_PKEY and (partition.full or partition.limited):
                tenants = holders.setdefault(f"P_Key {partition.pkey:#06x}", {})
                tenants.setdefault(_tenant(partition.name), manager.host)
    return holders


def _tenant(vrf_or_partition: str) -> str:
    """The name as an intent has it. SONiC puts `Vrf` before it, and an import shortens it."""
    return plain_name(vrf_or_partition.removeprefix("Vrf")[-_LONGEST_TENANT_NAME:]).lower()


def _routing_of(router: Router | None) -> object:
    """All of a router that decides who reaches whom."""
    if router is None:
        return None
    ports = [
        (port.name, port.up, port.addresses, port.link_local, port.vrf)
        for port in (*router.interfaces.values(), *router.loopbacks.values())
    ]
    return ports, router.bgp, router.static_routes, router.forwards, router.vtep, router.vnis


def _mixed(old: Network, new: Network, pushed: set[str]) -> Network:
    """The new cables, with each router on its old config unless it has been pushed."""
    routers = {name: old.routers[name] for name in new.routers if name in old.routers}
    routers |= {name: router for name, router in new.routers.items() if name in pushed}
    # Servers change in waves of their own, so only the switches' side of their links counts.
    hosts = {name: Host(name, host.locations) for name, host in new.hosts.items()}
    return Network(new.boxes, new.links, routers, hosts)


def _tenants_of_nics(state: Forwarding) -> dict[End, str]:
    tenants = [_tenant(destination.vrf) for destination in state.destinations]
    return {nic: tenants[index] for nic, index in state.destination_of.items()}


def _joined_tenants(state: Forwarding) -> dict[frozenset[str], str]:
    """Each pair of tenants of which one reaches the other, with an example."""
    own: dict[str, int] = {}
    for (_, vrf), destinations in state.sets.in_vrf.items():
        own[_tenant(vrf)] = own.get(_tenant(vrf), 0) | destinations
    joined: dict[frozenset[str], str] = {}
    for router, vrf in state.sets.in_vrf:
        for index in bits(state.reachable_from(router, vrf) & ~own[_tenant(vrf)]):
            far = state.destinations[index]
            names = _tenant(vrf), _tenant(far.vrf)
            example = f"tenant {names[0]} on {router} reaches tenant {names[1]} on {far.router}"
            joined.setdefault(frozenset(names), example)
    return joined


def _evenly_spread(numbers: list[int], most: int) -> list[int]:
    if len(numbers) <= most:
        return numbers
    return [numbers[step * (len(numbers) - 1) // (most - 1)] for step in range(most)]
