"""One style of name for the adapters of like hosts, so that their rails can be compared.

rdma-ndd describes an adapter as `gpu001 mlx5_1`. OFED's start script calls the same one
`gpu001 HCA-2`: it counts the host's RDMA devices from 1, in the order of their names as text.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from fabricgen.adopt.discovery import Discovery
from fabricgen.formats.ibnetdiscover import IbNode
from fabricgen.ordering import commonest
from fabricgen.phrases import lowest_of
from fabricgen.platforms.infiniband.importer.names import NodeName

_COUNTED = re.compile(r"HCA-([1-9]\d?)", re.IGNORECASE)
_RDMA_DEVICE = re.compile(r"([a-z][a-z0-9]*_)(\d{1,2})")


def in_one_style(
    discovery: Discovery, nodes: Mapping[str, IbNode], names: Mapping[str, NodeName]
) -> dict[str, NodeName]:
    """Return the names, with each odd adapter named as those in its place on other hosts are."""
    adapters = {id: node for id, node in nodes.items() if not node.is_switch and node.links}
    settled = dict(names)
    translation = _translation({names[id].label for id in adapters})
    by_host: dict[str, list[str]] = defaultdict(list)
    for id in adapters:
        by_host[names[id].device].append(id)
    for ids in by_host.values():
        counted = [id for id in ids if _COUNTED.fullmatch(names[id].label)]
        if all(names[id].label.upper() in translation for id in counted):
            for id in counted:
                settled[id] = replace(names[id], label=translation[names[id].label.upper()])
    _Places(adapters, settled, by_host).fill_gaps()
    if changed := [id for id in adapters if settled[id] != names[id]]:
        old, new = names[changed[0]], settled[changed[0]]
        discovery.notes.assumed.append(
            f"{lowest_of({settled[id].device for id in changed})}: adapters are named as on the "
            f"other hosts, so {f'{old.device} {old.label}'.strip()} is {new.device} {new.label}."
        )
    return settled


def _translation(labels: set[str]) -> dict[str, str]:
    """The RDMA device of each `HCA-n`, where some other host has a device of that name."""
    devices = [match for label in labels if (match := _RDMA_DEVICE.fullmatch(label))]
    counts = [int(match[1]) for label in labels if (match := _COUNTED.fullmatch(label))]
    if not (devices and counts):
        return {}
    prefix = commonest(sorted(match[1] for match in devices))
    total = max(*counts, *(int(match[2]) + 1 for match in devices))
    by_number = [f"{prefix}{number}" for number in range(total)]
    # As text, mlx5_10 comes before mlx5_2. The order that explains more of the names is taken.
    choices = (
        {f"HCA-{count}": order[count - 1] for count in counts if order[count - 1] in labels}
        for order in (sorted(by_number), by_number)
    )
    return max(choices, key=len)


def _style(label: str) -> str:
    return re.sub(r"\d.*", "", label)


class _Places:
    """What the adapters on each leaf are usually called, and which leaves a host usually has."""

    def __init__(
        self,
        adapters: Mapping[str, IbNode],
        names: dict[str, NodeName],
        by_host: Mapping[str, list[str]],
    ) -> None:
        self._names, self._by_host = names, by_host
        self._link = {id: next(iter(node.links.values())) for id, node in adapters.items()}
        labels = defaultdict(list)
        for id, link in self._link.items():
            if names[id].label:
                labels[link.peer].append(names[id].label)
        self._labels_on = dict(labels)
        self._nameless = {
            (link.peer, link.peer_port): id
            for id, link in self._link.items()
            if names[id].is_made_up and not adapters[id].is_router
        }
        self._leaf_sets = {self._leaves(ids) for ids in by_host.values()}

    def _leaves(self, ids: list[str]) -> frozenset[str]:
        return frozenset(self._link[id].peer for id in ids)

    def fill_gaps(self) -> None:
        """Change the names, in place."""
        named = {h: ids for h, ids in self._by_host.items() if not self._names[ids[0]].is_made_up}
        for host, ids in named.items():
            own = [*ids, *self._strays(ids)]
            for id in own:
                self._names[id] = NodeName(host, self._names[id].label)
            if len({_style(self._names[id].label) for id in own}) > 1:
                self._relabel(own)

    def _strays(self, ids: list[str]) -> list[str]:
        """Adapters that lost their name, and sit exactly where this host lacks one.

        That is on the leaves which another host has beyond this one's, and on the port number that
        this host has on all of its own.
        """
        leaves, ports = self._leaves(ids), {self._link[id].peer_port for id in ids}
        if len(ports) > 1 or not self._nameless:
            return []
        port = min(ports)
        for whole in sorted((each for each in self._leaf_sets if each > leaves), key=sorted):
            places = [(leaf, port) for leaf in sorted(whole - leaves)]
            if len(places) <= len(leaves) and all(place in self._nameless for place in places):
                return [self._nameless.pop(place) for place in places]
        return []

    def _relabel(self, ids: list[str]) -> None:
        """An adapter of another style than its leaf's others takes their name, if that is free."""
        for id in ids:
            name = self._names[id]
            others = list(self._labels_on.get(self._link[id].peer, ()))
            if name.label in others:
                others.remove(name.label)
            usual = commonest(others) or ""
            is_free = all(self._names[each].label != usual for each in ids)
            if usual and is_free and _style(usual) != _style(name.label):
                self._names[id] = replace(name, label=usual)
