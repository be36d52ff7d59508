"""Which server sends to which on each channel, and whose slices each one waits for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fabricgen.predict.nccl.schedule import Pattern, tree_depth
from fabricgen.sim.fabric import Ints


class _Hops(NamedTuple):
    """One channel, by the servers' places in the job."""

    src: list[int]
    dst: list[int]
    feeds: list[tuple[int, int]]
    parts: list[int]


@dataclass(frozen=True)
class Connections:
    """The connections between servers, with one entry of each array for each connection."""

    src: Ints
    dst: Ints
    channel: Ints
    parts: Ints
    """Slices in each of its messages."""
    feeder: Ints
    """With `fed`, one row for each connection that passes on what another brought."""
    fed: Ints


def connect(pattern: Pattern, servers: int, channels: int, nics: int) -> Connections:
    """Channel c uses NIC c modulo `nics`, and a NIC's channels take the two trees in turn."""
    first, second = (_hops(pattern, servers, which) for which in range(2))
    hops = [second if channel // nics % 2 else first for channel in range(channels)]
    count = len(first.src)
    feeds = np.concatenate(
        [np.array(h.feeds, dtype=np.int64).reshape(-1, 2) + at * count for at, h in enumerate(hops)]
    )
    return Connections(
        src=np.concatenate([each.src for each in hops]),
        dst=np.concatenate([each.dst for each in hops]),
        channel=np.repeat(np.arange(channels), count),
        parts=np.concatenate([each.parts for each in hops]),
        feeder=feeds[:, 0],
        fed=feeds[:, 1],
    )


def tree_parents(servers: int, which: int) -> dict[int, int]:
    """Odd places are the first tree's leaves. The second is its mirror image, or shifted by one."""

    def parent(place: int) -> int:
        lowest = place & -place
        above = place ^ lowest | lowest << 1
        return above if above < servers else place ^ lowest

    def moved(place: int) -> int:
        if not which:
            return place
        return (place + 1) % servers if servers % 2 else servers - 1 - place

    return {moved(place): moved(parent(place)) for place in range(1, servers)}


def _hops(pattern: Pattern, servers: int, which: int) -> _Hops:
    if pattern == "tree":
        return _tree(tree_parents(servers, which))
    if pattern == "pat":
        return _pat(servers)
    src = list(range(servers))
    fed = src
    if pattern == "chain":  # An open ring: its last server sends nothing, and its first is not fed.
        src = src[:-1]
        fed = src[1:]
    elif pattern == "next":
        fed = []
    feeds = [((place - 1) % servers, place) for place in fed]
    return _Hops(src, [(place + 1) % servers for place in src], feeds, [1] * len(src))


def _tree(parents: dict[int, int]) -> _Hops:
    """Each server but the root has a connection up, and one that comes down to it."""
    up = {child: at for at, child in enumerate(parents)}
    down = {child: at + len(up) for child, at in up.items()}
    tops = [child for child, parent in parents.items() if parent not in parents]
    feeds = [(up[top], down[other]) for top in tops for other in tops]
    for child, parent in parents.items():
        if parent in parents:
            feeds += [(up[child], up[parent]), (down[parent], down[child])]
    src, dst = [*parents, *parents.values()], [*parents.values(), *parents]
    return _Hops(src, dst, feeds, [1] * len(src))


def _pat(servers: int) -> _Hops:
    """The farthest peer gets one part, and each nearer one what has been gathered so far."""
    hops = _Hops([], [], [], [])
    for stage in range(tree_depth(servers)):
        distance = 1 << tree_depth(servers) - 1 - stage
        for place in range(servers):
            if stage:
                feeder = (stage - 1) * servers + (place - 2 * distance) % servers
                hops.feeds.append((feeder, len(hops.src)))
            hops.src.append(place)
            hops.dst.append((place + distance) % servers)
            hops.parts.append(len(range(distance, servers, 2 * distance)))
    return hops
