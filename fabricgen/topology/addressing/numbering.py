"""Addresses and ASNs for whatever has no position in a design, and no pin either."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from netaddr import IPNetwork, cidr_merge

from fabricgen.errors import InputError, Problem
from fabricgen.intent.origin import Located
from fabricgen.intent.profile import profile_of
from fabricgen.ip import Prefix, format_ip
from fabricgen.topology.addressing.pools import bits_for
from fabricgen.topology.model import Cable, Device, Role, Topology

_INFINIBAND_SUBNET_BITS = 16


class Numbering:
    """Hands out the first that is free. `reserved` is what a design keeps of each pool."""

    def __init__(self, topology: Topology, reserved: Mapping[str, int]) -> None:
        self._topology, self._intent = topology, topology.intent
        self._next: dict[tuple[str, int], int] = {}
        self._reserved = reserved
        devices = topology.devices.values()
        self._used = {address for address, _, _ in _addresses(topology)}
        links = (cable.b.address for cable in topology.cables if topology.intent.fabric.is_ethernet)
        self._wide_links = {link.network for link in links if link and link.length < 30}
        self._spans = sorted(
            {(p.address, p.last) for d in devices for p in d.aggregates}
            | {(p.address, p.last) for p in self._wide_links}
            | {(address, address) for address in self._used}
        )
        self._wide = sorted(span for span in self._spans if span[0] < span[1])
        self._asns = {device.asn for device in devices}
        self._subnets: dict[tuple[int, int | None], Prefix] = {}

    def fill(self) -> None:
        topology = self._topology
        for cable in topology.cables:
            lower = topology.devices[cable.a.device]
            if cable.a.address:
                continue
            if lower.is_host and not self._intent.fabric.is_ethernet:
                cable.a.address = self._infiniband_address(cable)
            elif lower.is_host:
                self._number(cable, self._host_link(cable))
            elif self._is_numbered(lower, topology.devices[cable.b.device]):
                self._number(cable, self._take("links", 1).address)
        shared: dict[object, tuple[int | None, int | None]] = {}
        for switch in sorted(topology.switches(), key=lambda switch: switch.asn is None):
            if not profile_of(switch.os).files or switch.role is Role.NCF:
                continue
            peers = (switch.role, switch.plane, switch.pod)
            key = switch.cluster or (switch.name if switch.role is Role.LEAF else peers)
            asn, loopback = shared.get(key, (None, None))
            switch.asn = switch.asn or asn or self._take_asn()
            loopback = switch.loopback or (loopback if switch.cluster else None)
            switch.loopback = loopback or self._take("loopbacks", 0).address
            shared[key] = switch.asn, switch.loopback

    def _is_numbered(self, *ends: Device) -> bool:
        routed = bool(profile_of(ends[0].os).files) and ends[0].cluster is None
        return routed and all(self._topology.settings(e).routing.links == "numbered" for e in ends)

    def _number(self, cable: Cable, first: int) -> None:
        cable.b.address, cable.a.address = Prefix(first, 31), Prefix(first + 1, 31)
        self._used |= {first, first + 1}

    def _host_link(self, cable: Cable) -> int:
        """By the port's position in one of its leaf's blocks."""
        port, leaf = cable.b, self._topology.devices[cable.b.device]
        offset = 2 * ((port.cage - 1) * port.split + port.subport)
        for block in leaf.aggregates:
            # A design keeps the rest of a block for growth; a described fabric has no such plan.
            others = () if self._reserved else range(block.address, block.last, 2)
            for places in ([block.address + offset], others):
                for first in places:
                    is_free = first < block.last and self._used.isdisjoint((first, first + 1))
                    if is_free and not any(link.holds(first) for link in self._wide_links):
                        return first
        ports = self._topology.switch_models[leaf.model].cages * port.split
        block = self._take("hosts", bits_for(2 * ports), leaf.plane)
        leaf.aggregates += (block,)
        return block.address + offset

    def _infiniband_address(self, cable: Cable) -> Prefix:
        key = (cable.a.plane, cable.a.rail if self._intent.wiring == "rail-only" else None)
        if key not in self._subnets:
            room = 32 - plane_pool(self._topology, 0).length - 3 * (key[1] is not None)
            self._subnets[key] = self._take("hosts", min(_INFINIBAND_SUBNET_BITS, room), key[0])
        subnet = self._subnets[key]
        address = self._next["subnet", subnet.address] = 1 + self._next.get(
            ("subnet", subnet.address), subnet.address
        )
        if address >= subnet.last:
            raise self._exhausted("hosts")
        return Prefix(address, subnet.length)

    def _take(self, key: str, bits: int, plane: int = 0) -> Prefix:
        pool: Prefix = getattr(self._intent.addressing, key)
        if key == "hosts" and not self._reserved:
            pool = plane_pool(self._topology, plane)
        start = pool.address + self._reserved.get(key, key == "loopbacks")
        size, cursor = 1 << max(bits, 0), (key, pool.address)
        first = -(-self._next.get(cursor, start) // size) * size
        while (blocked := self._blocked_until(first, first + size - 1)) is not None:
            first = (blocked // size + 1) * size
        if first + size - 1 > pool.last:
            raise self._exhausted(key)
        self._next[cursor] = first + size
        if bits > 1:
            insort(self._wide, (first, first + size - 1))
        return Prefix(first, 32 - bits)

    def _blocked_until(self, first: int, last: int) -> int | None:
        for spans in (self._spans, self._wide):
            before = bisect_right(spans, (last, 1 << 32))
            if before and spans[before - 1][1] >= first:
                return spans[before - 1][1]
        return None

    def _take_asn(self) -> int:
        pool = self._intent.addressing.asns
        for offset in range(self._next.get(("asns", 0), self._reserved.get("asns", 0)), len(pool)):
            if pool[offset] not in self._asns:
                self._next["asns", 0] = offset + 1
                return pool[offset]
        raise self._exhausted("asns")

    def _exhausted(self, key: str) -> InputError:
        cause = f"the pool addressing.{key} is exhausted: what the inventory adds does not fit"
        return InputError(self._intent.problem(cause, "widen it", f"addressing.{key}"))


def plane_pool(topology: Topology, plane: int) -> Prefix:
    """A described fabric's planes take equal shares of the host pool."""
    pool = topology.intent.addressing.hosts
    length = min(32, pool.length + bits_for(topology.intent.fabric.planes))
    return Prefix(pool.address + (plane << 32 - length), length)


def _addresses(topology: Topology) -> Iterator[tuple[int, Device, str]]:
    """Every address, with its device and port. The boxes of a cluster share one loopback."""
    routers = set()
    for device in topology.devices.values():
        if device.loopback and (device.cluster or device.name) not in routers:
            routers.add(device.cluster or device.name)
            yield device.loopback, device, "loopback"
        if device.management:
            yield device.management.address, device, "management"
        for port in device.ports.values():
            if port.address:
                yield port.address.address, device, port.name


def duplicate_addresses(topology: Topology) -> Iterator[Problem]:
    inventory = topology.intent.inventory
    pins: dict[int, Located] = {r.address.address: r for r in inventory.ports if r.address}
    pins |= {r.loopback: r for r in inventory.devices if r.loopback}
    pins |= {r.management.address: r for r in inventory.devices if r.management}
    owners: dict[int, str] = {}
    for address, device, port in _addresses(topology) if pins else ():
        owner = f"{device.name} {port}"
        if owners.setdefault(address, owner) != owner and address in pins:
            cause = f"duplicate address {format_ip(address)}: {owners[address]} and {owner} have it"
            yield pins[address].problem(cause, "pin another, or move the pool out of its way")


def cover_host_links(topology: Topology) -> None:
    """Make each leaf's aggregates, and each plane's prefixes, cover their own links only."""
    by_leaf, by_plane = defaultdict(list), defaultdict(list)
    for cable in topology.cables:
        if cable.a.address and topology.devices[cable.a.device].is_host:
            by_leaf[cable.b.device].append(cable.a.address)
            by_plane[cable.a.plane].append(cable.a.address)
    everyone = sorted(link.address for links in by_leaf.values() for link in links)

    def covering(blocks: Iterable[Prefix], links: list[Prefix], *wide: Prefix) -> list[Prefix]:
        """The blocks that hold some of these links and no others, and the rest exactly."""
        ours = sorted(link.address for link in links)
        kept = [b for b in blocks if 0 < _count_in(b, ours) == _count_in(b, everyone)]
        rest = {p.network for p in (*links, *wide) if not any(b.covers(p) for b in kept)}
        merged = cidr_merge([IPNetwork((p.address, p.length), version=4) for p in rest])
        return sorted([*kept, *(Prefix(cidr.first, cidr.prefixlen) for cidr in merged)])

    stated = {r.name.lower(): r.aggregates for r in topology.intent.inventory.devices}
    leaves = [topology.devices[name] for name in by_leaf]
    for leaf in leaves if topology.intent.fabric.is_ethernet else ():
        # A pinned aggregate stays even if it holds other leaves' links: that is for `verify`.
        pinned = stated.get(leaf.name.lower()) or ()
        links = [link for link in by_leaf[leaf.name] if not any(b.covers(link) for b in pinned)]
        leaf.aggregates = (*pinned, *covering(set(leaf.aggregates) - set(pinned), links))
    for plane, links in sorted(by_plane.items()):
        pools = topology.host_prefixes.get(plane) or (plane_pool(topology, plane),)
        wide = (block for leaf in leaves if leaf.plane == plane for block in leaf.aggregates)
        topology.host_prefixes[plane] = tuple(covering(pools, links, *wide))


def _count_in(block: Prefix, addresses: list[int]) -> int:
    return bisect_right(addresses, block.last) - bisect_left(addresses, block.address)
