"""From an intent to the smallest design that fits it."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from math import gcd

from fabricgen.intent.catalogue.lookup import entry
from fabricgen.intent.equipment import host_mode
from fabricgen.intent.links import PortMode, uplink_mode
from fabricgen.intent.scalars import format_ratio
from fabricgen.intent.schema.root import Intent
from fabricgen.topology.sizing.design import Design, LeafLayer, Radix, ceil_div
from fabricgen.topology.sizing.tiers import UnfitError, add_upper_tiers


def size(intent: Intent) -> Design:
    """Raises UnfitError when no design meets the intent."""
    rails = entry(intent.hardware.servers, intent.server).gpus
    servers, max_servers = intent.gpus // rails, intent.max_gpus // rails
    no_layer = LeafLayer(rails, max_servers, 1, 1, 0, 0)
    frame = Design(
        radix_of(intent), intent.fabric.planes, rails, 1, servers, max_servers, no_layer, 1
    )
    if design := _one_tier(intent, frame):
        return design
    if intent.wiring == "rail-only":
        frame = replace(frame, islands=rails)
        if design := _one_tier(intent, frame):
            return design
    if intent.fabric.tiers == 1 or intent.fabric.spines == 0:
        cause = f"one tier cannot join {intent.max_gpus:,} GPUs in this way"
        raise UnfitError(cause, "tiers" if intent.fabric.tiers == 1 else "spines")
    return _several_tiers(intent, frame)


def radix_of(intent: Intent) -> Radix:
    fabric, hardware = intent.fabric, intent.hardware
    leaf = entry(hardware.switches, fabric.switch)
    upper = entry(hardware.switches, leaf.fabric_switch or leaf.id)
    nics = [entry(hardware.nics, group.nic) for group in intent.server_groups]
    modes = [host_mode(intent, leaf, fabric.os, fabric.planes, nic) for nic in nics]
    split = min(mode.split for mode in modes if mode)
    uplink = uplink_mode(leaf, fabric.os, split, fabric.uplink_speed)
    assert uplink is not None, "loading has checked the speeds"
    return Radix(leaf, upper, PortMode(fabric.link_speed, split), uplink)


def _node_nics(intent: Intent) -> list[int]:
    return [group.nics for group in intent.attached_nodes for _ in range(group.count)]


def _one_tier(intent: Intent, frame: Design) -> Design | None:
    fabric = intent.fabric
    asks_for_more = (
        fabric.spines
        or fabric.cores
        or fabric.service_leaves
        or (fabric.pods or 1) > 1
        or (fabric.tiers or 1) > 1
        or fabric.leaves not in (None, frame.islands)
        or (fabric.servers_per_leaf or frame.max_servers) < frame.max_servers
    )
    rails = frame.rails // frame.islands
    gpu_links = frame.max_servers * rails
    links = gpu_links + sum(_node_nics(intent))
    if asks_for_more or links > frame.radix.leaf_ports or (fabric.rails_per_leaf or rails) < rails:
        return None
    node_ports = tuple((0, port) for port in range(gpu_links, links))
    return replace(frame, layer=LeafLayer(rails, frame.max_servers, 1, 1, 0, links, node_ports))


def _several_tiers(intent: Intent, frame: Design) -> Design:
    first_failure = None
    for layers in _layer_choices(intent, frame):
        designs = []
        for layer in layers:
            try:
                designs.append(add_upper_tiers(intent.fabric, replace(frame, layer=layer)))
            except UnfitError as failure:
                first_failure = first_failure or failure
                if not failure.key:
                    break  # There are too many leaves, and emptier ones would be more still.
        if designs:
            return min(designs, key=lambda design: (design.tiers, design.switch_slots))
    assert first_failure is not None
    raise first_failure


def _layer_choices(intent: Intent, frame: Design) -> Iterator[Iterable[LeafLayer]]:
    """Batches of ways to fill the leaves. The first batch in which one works decides."""
    fabric, radix = intent.fabric, frame.radix
    capacity = radix.most_host_ports(fabric.oversubscription)
    rails_per_leaf = _rails_per_leaf(intent, frame)
    most = capacity // rails_per_leaf
    if most == 0 or (fabric.servers_per_leaf or 0) > most:
        wanted = (fabric.servers_per_leaf or 1) * rails_per_leaf
        raise UnfitError(_too_full(intent, wanted, capacity), "servers_per_leaf")
    if fabric.leaves:
        yield [_stated_layer(intent, frame, rails_per_leaf, capacity)]
        return

    def layers(counts: range) -> Iterator[LeafLayer]:
        return (_layer(intent, frame, rails_per_leaf, count, capacity) for count in counts)

    if fabric.servers_per_leaf:
        yield layers(range(fabric.servers_per_leaf, fabric.servers_per_leaf + 1))
        return
    uplink_gbps = radix.uplink_room(capacity) * radix.uplink.speed_gbps
    divides = Fraction(capacity * radix.host.speed_gbps, uplink_gbps) == fabric.oversubscription
    if radix.scheduled or (divides and fabric.redundancy == "none"):
        yield layers(range(most, most + 1))
    # A ratio that does not divide the ports can leave a prime number of uplinks, and so
    # one spine for each. Leaves that are a little emptier then need fewer switches.
    yield layers(range(most, most // 2, -1))
    if fabric.spines or fabric.redundancy != "none":
        yield layers(range(most // 2, 0, -1))


def _too_full(intent: Intent, host_ports: int, capacity: int) -> str:
    return (
        f"a leaf would need {host_ports:,} host ports, but {intent.fabric.switch} has {capacity} "
        f"at {format_ratio(intent.fabric.oversubscription)}"
    )


def _rails_per_leaf(intent: Intent, frame: Design) -> int:
    fabric, rails = intent.fabric, frame.rails // frame.islands
    if intent.wiring != "rail-optimized":
        if fabric.rails_per_leaf not in (None, rails):
            cause = f"rails_per_leaf has no meaning when the wiring is {intent.wiring}"
            raise UnfitError(cause, "rails_per_leaf")
        return rails
    if fabric.rails_per_leaf:
        if rails % fabric.rails_per_leaf:
            cause = f"{rails} rails cannot be put {fabric.rails_per_leaf} to a leaf"
            raise UnfitError(cause, "rails_per_leaf")
        return fabric.rails_per_leaf
    if fabric.leaves is None:
        return 1
    leaves = fabric.leaves - (fabric.service_leaves or 0)
    if leaves > 1 and rails > 1 and gcd(leaves, rails) == 1:
        raise UnfitError(f"{leaves} leaves cannot be shared evenly among {rails} rails", "leaves")
    return rails // gcd(leaves, rails)


def _stated_layer(intent: Intent, frame: Design, rails_per_leaf: int, capacity: int) -> LeafLayer:
    """Stated leaves share the servers of `max_gpus` evenly.

    Too few for that are the ones built so far. They fill one after the other, since a share that
    followed `gpus` would recable the servers at each growth.
    """
    fabric = intent.fabric
    per_group = frame.rails // rails_per_leaf
    leaves = (fabric.leaves or 0) - (fabric.service_leaves or 0)
    groups, odd = divmod(leaves, per_group)
    if odd or groups < 1:
        raise UnfitError(f"the leaves of GPU servers must be a multiple of {per_group}", "leaves")
    even_share = min(ceil_div(frame.max_servers, groups), capacity // rails_per_leaf)
    each = fabric.servers_per_leaf or even_share
    needed = ceil_div(frame.servers, groups)
    if each * rails_per_leaf > capacity or each < needed:
        room = min(capacity, each * rails_per_leaf)
        cause = _too_full(intent, needed * rails_per_leaf, room)
        raise UnfitError(f"with {fabric.leaves} leaves, {cause}", "leaves")
    layer = _layer(intent, frame, rails_per_leaf, each, capacity, groups)
    if layer.service_leaves and not fabric.service_leaves:
        raise UnfitError(f"{fabric.leaves} leaves have no ports left for the nodes", "leaves")
    return layer


def _layer(
    intent: Intent, frame: Design, rails_per_leaf: int, each: int, capacity: int, groups: int = 0
) -> LeafLayer:
    per_group = frame.rails // frame.islands // rails_per_leaf
    slots = max(groups, ceil_div(frame.max_servers, each))
    fullest = min(each, frame.max_servers) * rails_per_leaf
    layer = LeafLayer(rails_per_leaf, each, per_group, slots * per_group, 0, fullest, (), groups)
    nics = _node_nics(intent)
    if not nics and not intent.fabric.service_leaves:
        return layer
    loads = {
        leaf: max(0, min(each, frame.max_servers - leaf // per_group * each)) * rails_per_leaf
        for leaf in range(layer.gpu_leaves)
    }
    added, odd = divmod(intent.fabric.service_leaves or 0, frame.islands)
    if added or odd or sum(nics) > sum(capacity - load for load in loads.values()):
        added = added or max(ceil_div(sum(nics), capacity), min(2, max(nics, default=0)))
        loads = dict.fromkeys(range(layer.gpu_leaves, layer.gpu_leaves + added), 0)
        if odd or sum(nics) > added * capacity:
            cause = f"{intent.fabric.service_leaves} service leaves cannot hold the nodes evenly"
            raise UnfitError(cause, "service_leaves")
    ports = tuple(_emptiest_ports(loads, nics, capacity))
    fullest = max([fullest, *(port + 1 for _, port in ports)])
    return replace(layer, service_leaves=added, node_ports=ports, fullest=fullest)


def _emptiest_ports(
    loads: dict[int, int], nics: list[int], capacity: int
) -> Iterator[tuple[int, int]]:
    """Each node's NICs go to the emptiest leaves, and to different ones while there are enough."""
    free = sorted((load, leaf) for leaf, load in loads.items() if load < capacity)
    for wanted in nics:
        while wanted:
            taken = [heapq.heappop(free) for _ in range(min(wanted, len(free)))]
            wanted -= len(taken)
            for load, leaf in taken:
                yield leaf, load
                if load + 1 < capacity:
                    heapq.heappush(free, (load + 1, leaf))
