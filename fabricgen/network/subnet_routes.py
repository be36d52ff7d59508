"""The hops that a subnet manager may give traffic between hosts.

It picks one of them for each destination, and adaptive routing any of them for each packet, so
what holds for all of them holds for the real tables. A mask is a set of destination switches.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from operator import or_

Hops = dict[str, dict[str, int]]
"""For each switch, the destinations that it may send to each neighbour."""


class SubnetRoutes:
    """Every hop that the routing engine allows in one subnet."""

    def __init__(
        self,
        guids: Mapping[str, int],
        links: Iterable[tuple[str, str]],
        edges: Iterable[str],
        roots: Collection[str],
    ) -> None:
        """`edges` are the switches with hosts. With `roots`, up/down; without, shortest paths."""
        self._neighbors: dict[str, dict[str, None]] = {name: {} for name in guids}
        for a, b in links:
            self._neighbors[a][b] = self._neighbors[b][a] = None
        self.bit = {name: 1 << index for index, name in enumerate(dict.fromkeys(edges))}
        self._is_up_down = bool(roots)
        if roots:
            depths = self._distances(roots)
        else:
            depths = {name: -hops for name, hops in self._distances(self.bit).items()}
        # OpenSM breaks a tie in rank by GUID.
        self._depth = {name: (depths.get(name, 0), guid) for name, guid in guids.items()}
        self._reach = dict.fromkeys(guids, 0) | self.bit
        self.hops = self._carried(self._search())

    def _distances(self, start: Iterable[str]) -> dict[str, int]:
        distances = dict.fromkeys(start, 0)
        waiting = list(distances)
        for name in waiting:
            for neighbor in self._neighbors[name]:
                if neighbor not in distances:
                    distances[neighbor] = distances[name] + 1
                    waiting.append(neighbor)
        return distances

    def _search(self) -> Hops:
        """Outwards from all destinations at once. No packet goes up after it has come down."""
        hops: Hops = {name: {} for name in self._neighbors}
        # For each switch, the destinations just found, and those of them that lie only downwards.
        frontier = {name: (bit, bit) for name, bit in self.bit.items()}
        while frontier:
            found: dict[str, tuple[int, int]] = {}
            for name, (reached, downwards) in frontier.items():
                for sender in self._neighbors[name]:
                    descends = self._is_up_down and self._depth[sender] < self._depth[name]
                    if new := (downwards if descends else reached) & ~self._reach[sender]:
                        hops[sender][name] = hops[sender].get(name, 0) | new
                        all_ways, down_only = found.get(sender, (0, 0))
                        found[sender] = all_ways | new, down_only | (new if descends else 0)
            for name, (reached, _) in found.items():
                self._reach[name] |= reached
            frontier = found
        return hops

    def _carried(self, hops: Hops) -> Hops:
        """Only the hops that a packet from a host can come to."""
        everything = (1 << len(self.bit)) - 1
        held = dict.fromkeys(hops, 0) | dict.fromkeys(self.bit, everything)
        changed = set(self.bit)
        while changed:
            senders, changed = changed, set()
            for name in senders:
                for neighbor, mask in hops[name].items():
                    if new := mask & held[name] & ~held[neighbor]:
                        held[neighbor] |= new
                        changed.add(neighbor)
        return {
            name: {far: mask & held[name] for far, mask in own.items() if mask & held[name]}
            for name, own in hops.items()
        }

    def unreachable(self) -> list[tuple[str, str]]:
        """For each switch with hosts that misses another, the first that it misses."""
        everything = (1 << len(self.bit)) - 1
        return [
            (name, next(far for far, bit in self.bit.items() if not bit & self._reach[name]))
            for name in self.bit
            if self._reach[name] != everything
        ]

    def idle_switches(self) -> list[str]:
        """The switches without hosts that no path crosses."""
        return [name for name, own in self.hops.items() if not own and name not in self.bit]

    def turning_switches(self) -> list[str]:
        """The switches where a packet that has come down goes up again."""
        turning = []
        for name, own in self.hops.items():
            above = [far for far in self._neighbors[name] if self._depth[far] < self._depth[name]]
            arriving = reduce(or_, (self.hops[far].get(name, 0) for far in above), 0)
            if any(arriving & own.get(far, 0) for far in above):
                turning.append(name)
        return turning

    def credit_loop(self) -> list[str]:
        """Switches whose buffers can wait on each other in a cycle; empty if there are none."""
        if not self.turning_switches():
            return []
        import networkx

        waits: networkx.DiGraph[tuple[str, str]] = networkx.DiGraph()
        for sender, own in self.hops.items():
            for name, mask in own.items():
                onward = (far for far, taken in self.hops[name].items() if taken & mask)
                waits.add_edges_from(((sender, name), (name, far)) for far in onward)
        for part in networkx.strongly_connected_components(waits):
            if len(part) > 1:
                cycle = networkx.find_cycle(waits.subgraph(part), min(part))
                return [link[0] for link, _ in cycle]
        return []
