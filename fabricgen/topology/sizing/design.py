"""A sized fabric: the counts from which every position follows.

Positions are slots of the fabric at `max_gpus`. A smaller cluster leaves some of them empty, which
is why growth only adds.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.links import PortMode


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


@dataclass(frozen=True)
class Radix:
    """The ports that the switches offer."""

    leaf: SwitchModel
    upper: SwitchModel
    host: PortMode
    uplink: PortMode

    @property
    def leaf_ports(self) -> int:
        return self.leaf.cages * self.host.split

    @property
    def upper_ports(self) -> int:
        return self.upper.cages * self.uplink.split

    @property
    def scheduled(self) -> bool:
        return bool(self.leaf.fabric_cages)

    def uplink_room(self, host_ports: int) -> int:
        if self.scheduled:
            return self.leaf.fabric_cages
        if self.host.split == self.uplink.split:
            return self.leaf_ports - host_ports
        return (self.leaf.cages - ceil_div(host_ports, self.host.split)) * self.uplink.split

    def uplinks_needed(self, host_ports: int, ratio: Fraction) -> int:
        down_gbps = host_ports * self.host.speed_gbps * ratio.denominator
        return ceil_div(down_gbps, self.uplink.speed_gbps * ratio.numerator)

    def most_host_ports(self, ratio: Fraction) -> int:
        counts = range(self.leaf_ports, 0, -1)
        return next((n for n in counts if self.uplinks_needed(n, ratio) <= self.uplink_room(n)), 0)


@dataclass(frozen=True, slots=True)
class Fanout:
    """Each lower switch spreads `uplinks` links over `switches` upper ones."""

    switches: int = 0
    uplinks: int = 0

    def ends(self, lower: int) -> list[tuple[int, int]]:
        """The upper switch and its port, for each uplink of the `lower`-th switch.

        Links are dealt round-robin, so where they do not divide, the odd ones rotate.
        """
        links = range(lower * self.uplinks, (lower + 1) * self.uplinks)
        return sorted((link % self.switches, link // self.switches) for link in links)

    def ports_taken(self, lowers: int) -> int:
        """On the fullest upper switch."""
        return ceil_div(lowers * self.uplinks, self.switches)


@dataclass(frozen=True)
class LeafLayer:
    """How hosts fall on the leaves of one island."""

    rails_per_leaf: int
    servers_per_leaf: int
    leaves_per_group: int
    gpu_leaves: int
    service_leaves: int
    fullest: int
    """Host links of the fullest leaf at `max_gpus`."""
    node_ports: tuple[tuple[int, int], ...] = ()
    """Leaf and port of each NIC of the CPU, storage and manager nodes, in their order."""
    groups_built: int = 0
    """Groups whose leaves are built even while they have no servers."""

    @property
    def leaves(self) -> int:
        return self.gpu_leaves + self.service_leaves

    @property
    def host_ports(self) -> int:
        """Ports of a leaf that are set aside for hosts."""
        return max(self.fullest, self.servers_per_leaf * self.rails_per_leaf)


@dataclass(frozen=True)
class Design:
    radix: Radix
    planes: int
    rails: int
    islands: int
    """Unconnected fabrics in a plane: one for each rail when rail-only, else one."""
    servers: int
    max_servers: int
    layer: LeafLayer
    leaves_per_pod: int
    spines: Fanout = Fanout()
    """From a leaf to the spines of its pod."""
    cores: Fanout = Fanout()
    """From a spine to its own row of cores. Each spine of a pod has a different row."""

    @property
    def tiers(self) -> int:
        return 1 + bool(self.spines.switches) + bool(self.cores.switches)

    @property
    def fabrics(self) -> int:
        return self.planes * self.islands

    @property
    def pods(self) -> int:
        return ceil_div(self.layer.leaves, self.leaves_per_pod)

    @property
    def spine_slots(self) -> int:
        return self.pods * self.spines.switches

    @property
    def core_slots(self) -> int:
        return self.spines.switches * self.cores.switches

    @property
    def switch_slots(self) -> int:
        return self.layer.leaves + self.spine_slots + self.core_slots

    @cached_property
    def built_leaves(self) -> list[int]:
        layer = self.layer
        groups = max(ceil_div(self.servers, layer.servers_per_leaf), layer.groups_built)
        built = {*range(groups * layer.leaves_per_group), *range(layer.gpu_leaves, layer.leaves)}
        return sorted(built | {leaf for leaf, _ in layer.node_ports})

    @cached_property
    def built_spines(self) -> list[int]:
        pods = sorted({leaf // self.leaves_per_pod for leaf in self.built_leaves})
        each = self.spines.switches
        return [pod * each + position for pod in pods for position in range(each)]

    def index(self, plane: int, island: int, slot: int, slots: int) -> int:
        """A switch's place among all those of its tier."""
        return (plane * slots + slot) * self.islands + island
