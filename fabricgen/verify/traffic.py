"""Where the hosts' packets really go, given the computed routes."""

from fabricgen.network.routing.forwarding import Forwarding
from fabricgen.network.routing.prefixes import lowest_bit
from fabricgen.verify.expectation import Expectation


class HostTraffic:
    """The destinations whose packets cross each router, as masks of the Forwarding's."""

    def __init__(self, forwarding: Forwarding, expectation: Expectation) -> None:
        self._forwarding, self._tier = forwarding, expectation.tier
        self.carried = {name: expectation.wanted(name) for name in expectation.tier}
        """What reaches each router, from its own hosts or from a neighbour."""
        waiting = dict.fromkeys(name for name, mask in self.carried.items() if mask)
        while waiting:
            senders, waiting = waiting, {}
            for name in senders:
                for mask, neighbors in self.sent(name):
                    for neighbor in neighbors:
                        if mask & ~self.carried[neighbor]:
                            self.carried[neighbor] |= mask
                            waiting[neighbor] = None

    def sent(self, name: str) -> list[tuple[int, list[str]]]:
        """Each set of destinations that the router sends on, with the routers that get it."""
        return [
            (used, [neighbor for neighbor in neighbors if neighbor in self._tier])
            for mask, neighbors in self._forwarding.next_routers[name]
            if (used := mask & self.carried[name])
        ]

    def bounces(self) -> dict[str, int]:
        """The routers that send back up what came down to them, with those destinations."""
        tier = self._tier
        came_down, goes_up = dict.fromkeys(tier, 0), dict.fromkeys(tier, 0)
        for name in tier:
            for mask, neighbors in self.sent(name):
                for neighbor in neighbors:
                    if tier[neighbor] <= tier[name]:
                        came_down[neighbor] |= mask
                    if tier[neighbor] >= tier[name]:
                        goes_up[name] |= mask
        return {name: turned for name in tier if (turned := came_down[name] & goes_up[name])}

    def loops(self) -> list[tuple[int, list[str]]]:
        """Each destination that circles, with the routers of one cycle."""
        delivered = self._forwarding.delivered
        circling = {name: mask & ~delivered[name] for name, mask in self.carried.items()}
        circling = {name: mask for name, mask in circling.items() if mask}
        # What is neither delivered nor, in the end, dropped must circle. Strike out the dropped.
        changed = True
        while changed:
            changed = False
            for name, mask in circling.items():
                if not mask:
                    continue
                onward = 0
                for group, neighbors in self.sent(name):
                    for neighbor in neighbors:
                        onward |= group & circling.get(neighbor, 0)
                if mask & ~onward:
                    circling[name], changed = mask & onward, True
        loops, shown = [], 0
        for name, mask in circling.items():
            while mask & ~shown:
                destination = lowest_bit(mask & ~shown)
                shown |= 1 << destination
                loops.append((destination, self._cycle(name, 1 << destination, circling)))
        return loops

    def buffer_cycle(self) -> list[str]:
        """The routers round which full lossless buffers could wait on each other, if any."""
        if not self.bounces():  # Paths that only go up and then down cannot close a cycle.
            return []
        import networkx

        onward: dict[str, dict[str, int]] = {name: {} for name in self._tier}
        for name, hops in onward.items():
            for mask, neighbors in self.sent(name):
                for neighbor in neighbors:
                    hops[neighbor] = hops.get(neighbor, 0) | mask
        waits: networkx.DiGraph[tuple[str, str]] = networkx.DiGraph()
        for first, hops in onward.items():
            for second, mask in hops.items():
                waits.add_edges_from(
                    ((first, second), (second, third))
                    for third, further in onward[second].items()
                    if mask & further
                )
        cyclic = next(
            (c for c in networkx.strongly_connected_components(waits) if len(c) > 1), None
        )
        if cyclic is None:
            return []
        start = min(cyclic)
        paths = (networkx.shortest_path(waits, n, start) for n in waits[start] if n in cyclic)
        return [channel[1] for channel in min(paths, key=len)]

    def _cycle(self, start: str, destination: int, circling: dict[str, int]) -> list[str]:
        path = [start]
        while path[-1] not in path[:-1]:
            neighbors = next(n for mask, n in self.sent(path[-1]) if mask & destination)
            path.append(next(n for n in neighbors if circling.get(n, 0) & destination))
        return path[path.index(path[-1]) : -1]
