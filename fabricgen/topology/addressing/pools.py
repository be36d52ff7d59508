"""Addresses and ASNs by position. Each is a pure function of a slot at `max_gpus`."""

from collections.abc import Iterator
from dataclasses import dataclass

from fabricgen.errors import Problem
from fabricgen.intent.schema.root import Intent
from fabricgen.ip import Prefix
from fabricgen.topology.sizing.design import Design


def bits_for(addresses: int) -> int:
    return (addresses - 1).bit_length()


@dataclass(frozen=True)
class Pools:
    intent: Intent
    design: Design

    @property
    def switched(self) -> bool:
        """InfiniBand has one IP subnet for a whole fabric, and no addresses on its switches."""
        return not self.intent.fabric.is_ethernet

    @property
    def routed_tiers(self) -> bool:
        return not self.switched and not self.design.radix.scheduled

    @property
    def numbered(self) -> bool:
        return self.routed_tiers and self.intent.routing.links == "numbered"

    @property
    def block_bits(self) -> int:
        """Size of a leaf's block; on InfiniBand, of a fabric's subnet."""
        layer = self.design.layer
        return bits_for(
            layer.leaves * layer.host_ports + 2 if self.switched else 2 * layer.host_ports
        )

    @property
    def plane_addresses(self) -> int:
        blocks = self.design.islands * (1 if self.switched else self.design.layer.leaves)
        return 1 << self.block_bits + bits_for(blocks)

    def host_block(self, plane: int, island: int, leaf_slot: int) -> Prefix:
        block = island if self.switched else leaf_slot * self.design.islands + island
        first = self.intent.addressing.hosts.address + plane * self.plane_addresses
        return Prefix(first + (block << self.block_bits), 32 - self.block_bits)

    def plane_prefix(self, plane: int) -> Prefix:
        return Prefix(self.host_block(plane, 0, 0).address, 32 - bits_for(self.plane_addresses))

    @property
    def leaf_links(self) -> int:
        return self.design.fabrics * self.design.layer.leaves * self.design.spines.uplinks

    def first_uplink_address(self, tier: int, index: int) -> int:
        """A switch's uplinks take consecutive /31s: the leaves' first, then the spines'."""
        design = self.design
        links = index * design.spines.uplinks
        if tier == 2:
            links = self.leaf_links + index * design.cores.uplinks
        return self.intent.addressing.links.address + 2 * links

    def loopback(self, tier: int, index: int) -> int:
        design = self.design
        before = (0, design.layer.leaves, design.layer.leaves + design.spine_slots)[tier - 1]
        return self.intent.addressing.loopbacks.address + 1 + before * design.fabrics + index

    def asn(self, tier: int, index: int, fabric_pod: int) -> int:
        """A path that turns down and up again repeats an ASN, so BGP never takes it."""
        pods = self.design.fabrics * self.design.pods
        return self.intent.addressing.asns.start + (1 + pods + index, 1 + fabric_pod, 0)[tier - 1]

    def needs(self) -> dict[str, int]:
        """How many addresses or ASNs each pool must hold at `max_gpus`."""
        design = self.design
        needs = {"hosts": design.planes * self.plane_addresses}
        if self.numbered:
            spine_links = design.fabrics * design.spine_slots * design.cores.uplinks
            needs["links"] = 2 * (self.leaf_links + spine_links)
        if self.routed_tiers:
            needs["loopbacks"] = 1 + design.fabrics * design.switch_slots
            needs["asns"] = 1 + design.fabrics * (design.pods + design.layer.leaves)
        elif not self.switched:
            needs |= {"loopbacks": 1 + design.fabrics, "asns": design.fabrics}
        return needs

    def shortages(self) -> Iterator[tuple[str, Problem]]:
        for key, needed in self.needs().items():
            if problem := shortage(self.intent, key, needed):
                yield key, problem


def shortage(intent: Intent, key: str, needed: int) -> Problem | None:
    pool = getattr(intent.addressing, key)
    if isinstance(pool, range):
        held, text, fix = (
            len(pool),
            f"{pool[0]}-{pool[-1]}",
            "widen it, as in 4200000000-4294967294",
        )
    else:
        held, text, fix = 1 << 32 - pool.length, str(pool), f"give it a /{32 - bits_for(needed)}"
    if needed <= held:
        return None
    cause = (
        f"the pool addressing.{key} ({text}) is exhausted: it holds {held:,}, "
        f"and {intent.max_gpus:,} GPUs need {needed:,}"
    )
    return intent.problem(cause, fix, f"addressing.{key}")
