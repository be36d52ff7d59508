"""Which hosts of a subnet have GPUs, and which of their NICs are rails.

A subnet often holds more than the GPUs' network: the managers, login and storage hosts, and the
GPU servers' own storage NICs. A dump tells them apart only by their names and their cables.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from fabricgen.adopt.discovery import DiscoveredLink, Discovery, Node, name_key
from fabricgen.intent.inventory.records import PortRecord
from fabricgen.ordering import commonest, natural_key
from fabricgen.phrases import lowest_of
from fabricgen.platforms.infiniband.importer.names import NAMELESS_HOST
from fabricgen.topology.model import Role

_GPU_WORDS = re.compile(r"gpu|[dhm]gx")
_HOST_WORDS = {
    Role.MANAGER: re.compile(r"ufm|opensm|\bibsm\b"),
    Role.STORAGE: re.compile(r"gpfs|beegfs|\b(ddn|nsd|ost|mdt|mgs|nas|lnet|daos)\b"),
    Role.CPU: re.compile(r"admin|master|manage|gateway|\b(router|gw|bcm|mgt|mgr|adm|sched)\b"),
}
_STORAGE_SWITCH = re.compile(r"stor|lustre|weka|\b(stg|ddn|vast)\b")
_FEWEST_RAILS = 4
"""A host with this many adapters has them for GPUs. One with fewer may be any host."""
_MOST_SERVICE_HOSTS = 2


def _words(node: Node) -> str:
    return re.sub(r"[\d-]+", " ", node.name.lower())


def in_series(hosts: list[Node]) -> list[list[Node]]:
    """Return the hosts in groups whose names differ only in their digits."""
    series = defaultdict(list)
    for host in hosts:
        series["" if NAMELESS_HOST.fullmatch(host.name) else _words(host)].append(host)
    return list(series.values())


def _servers(discovery: Discovery) -> list[Node]:
    return [host for host in discovery.hosts() if host.role is Role.SERVER]


def _is_open(discovery: Discovery, host: Node) -> bool:
    """Neither a record nor its name says whether it has GPUs."""
    return not (discovery.stated(host, "role") or _GPU_WORDS.search(_words(host)))


def _adapter_count(host: Node) -> int:
    return sum(not wire.facts.get("is_second_port") for wire in host.wires)


def settle_roles(discovery: Discovery) -> None:
    """Take the GPUs from the hosts that are named or cabled unlike the GPU servers."""
    named = {
        host: role
        for host in discovery.hosts()
        for role, word in reversed(_HOST_WORDS.items())
        if _is_open(discovery, host) and word.search(_words(host))
    }
    nameless = [
        host
        for host in discovery.hosts()
        if NAMELESS_HOST.fullmatch(host.name) and _is_open(discovery, host)
    ]
    servers = [server for server in _servers(discovery) if server not in named]
    if len(servers) < 2 and len(nameless) > len(servers):  # Nothing else could run a job.
        servers = list(dict.fromkeys((*servers, *nameless)))
    if not servers:
        return
    for host in servers:
        host.role = Role.SERVER
    for host, role in named.items():
        host.role = role
    odd = [host for host in _unlike_the_servers(servers) if not discovery.stated(host, "role")]
    for host in odd:
        host.role = Role.CPU
    if odd:
        discovery.notes.assumed.append(
            f"{lowest_of(host.name for host in odd)}: taken to have no GPUs, for being named and "
            "cabled unlike the GPU servers. A CSV of name,role overrules it."
        )


def _unlike_the_servers(servers: list[Node]) -> Iterator[Node]:
    series = [(max(map(_adapter_count, hosts)), hosts) for hosts in in_series(servers)]
    adapters = Counter[int]()
    for count, hosts in series:
        adapters[count] += count * len(hosts)
    usual = max(adapters) if max(adapters) >= _FEWEST_RAILS else adapters.most_common(1)[0][0]
    for count, hosts in series:
        is_other_model = count >= _FEWEST_RAILS and len(hosts) > _MOST_SERVICE_HOSTS
        is_named_so = _GPU_WORDS.search(_words(hosts[0])) and 4 * count > usual
        if not (usual < 2 * count <= 2 * usual or is_other_model or is_named_so):
            yield from hosts


def mark_other_nics(discovery: Discovery) -> None:
    """Mark the links of GPU servers that are no rails."""
    others: list[tuple[Node, DiscoveredLink]] = []
    for servers in in_series(_servers(discovery)):
        others += _OtherNics(discovery, servers).find()
    for _, wire in others:
        wire.facts["serves_gpu"] = False
    if others:
        nics = lowest_of(f"{server.name} {_label(server, wire)}" for server, wire in others)
        discovery.notes.assumed.append(
            f"{nics}: taken to serve no GPU, as a storage NIC or a card's second port does. "
            "A CSV of device,port,serves_gpu overrules it."
        )


def _label(server: Node, wire: DiscoveredLink) -> str:
    far = wire.far(server.name)
    label: str = wire.near(server.name).port or wire.facts.get("nic_label") or ""
    return label or f"on {far.device} {far.port}"


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


_Clue = Callable[[Node, DiscoveredLink], bool]


class _OtherNics:
    """Finds the NICs that are no rails, on servers that are named alike."""

    def __init__(self, discovery: Discovery, servers: list[Node]) -> None:
        self._discovery, self._servers = discovery, servers
        self._rails = {server: list(server.wires) for server in servers}
        self._label_uses = Counter(_label(s, wire) for s in servers for wire in s.wires)

    def find(self) -> list[tuple[Node, DiscoveredLink]]:
        """Apply the sure clues, and then a weaker one if it explains an odd number of NICs."""
        clue: _Clue
        for clue in (self._is_stated_other, self._is_second_port, self._is_on_a_storage_switch):
            self._rails = self._without(clue)
        most = max(map(len, self._rails.values()))
        is_usual = most >= _FEWEST_RAILS or most == commonest(map(len, self._rails.values()))
        if not (_is_power_of_two(most) and is_usual):
            wanted = 1 << (most - 1).bit_length() - 1
            for clue in (
                self._is_not_in_the_catalogue,
                self._shares_a_leaf_with(Role.STORAGE),
                self._is_another_card,
                self._is_rare,
                self._shares_a_leaf_with(Role.STORAGE, Role.CPU, Role.MANAGER),
                self._is_on_a_lesser_leaf,
                self._is_the_last_of_five_or_nine,
            ):
                rails = self._without(clue)
                if max(map(len, rails.values())) == wanted:
                    self._rails = rails
                    break
        return [(s, wire) for s in self._servers for wire in s.wires if wire not in self._rails[s]]

    def _without(self, clue: _Clue) -> dict[Node, list[DiscoveredLink]]:
        """A server keeps the NICs that a record calls rails, and never loses all of them."""

        def is_rail(server: Node, wire: DiscoveredLink) -> bool:
            record = self._record(server, wire)
            is_stated = record is not None and (record.serves_gpu or record.rail is not None)
            return is_stated or not clue(server, wire)

        return {
            server: [wire for wire in wires if is_rail(server, wire)] or wires
            for server, wires in self._rails.items()
        }

    def _record(self, server: Node, wire: DiscoveredLink) -> PortRecord | None:
        key = name_key(server.name), _label(server, wire).lower()
        return self._discovery.stated_ports.get(key)

    def _leaf(self, server: Node, wire: DiscoveredLink) -> Node:
        return self._discovery.nodes[wire.far(server.name).device]

    def _is_stated_other(self, server: Node, wire: DiscoveredLink) -> bool:
        record = self._record(server, wire)
        return record is not None and record.serves_gpu is False

    def _is_second_port(self, server: Node, wire: DiscoveredLink) -> bool:
        return bool(wire.facts.get("is_second_port"))

    def _is_on_a_storage_switch(self, server: Node, wire: DiscoveredLink) -> bool:
        return _STORAGE_SWITCH.search(_words(self._leaf(server, wire))) is not None

    def _is_not_in_the_catalogue(self, server: Node, wire: DiscoveredLink) -> bool:
        """The server has every rail of a known model by its name, and this NIC beside them."""
        for model in self._discovery.hardware.servers:
            rails = {port.rdma_device for port in model.ports}
            if rails and rails <= self._label_uses.keys():
                return _label(server, wire) not in rails
        return False

    def _shares_a_leaf_with(self, *roles: Role) -> _Clue:
        hosts = (host for host in self._discovery.hosts() if host.role in roles)
        leaves = {leaf for host in hosts for leaf in self._discovery.peers(host)}
        return lambda server, wire: self._leaf(server, wire) in leaves

    def _is_another_card(self, server: Node, wire: DiscoveredLink) -> bool:
        def card(each: DiscoveredLink) -> tuple[object, object]:
            return each.facts.get("nic_device_id"), each.speed_gbps

        return card(wire) != commonest(map(card, self._rails[server]))

    def _is_on_a_lesser_leaf(self, server: Node, wire: DiscoveredLink) -> bool:
        """Its leaf has at most half as many uplinks as most of the server's others."""

        def uplinks(each: DiscoveredLink) -> int:
            wires = self._leaf(server, each).wires
            return sum(not self._discovery.to_host(other) for other in wires)

        usual = commonest(map(uplinks, self._rails[server])) or 0
        return len(self._rails[server]) > _FEWEST_RAILS and 2 * uplinks(wire) <= usual > 0

    def _is_the_last_of_five_or_nine(self, server: Node, wire: DiscoveredLink) -> bool:
        """One NIC beyond the rails is likelier than three or seven missing on every server."""
        wires = self._rails[server]
        last = max(wires, key=lambda each: natural_key(_label(server, each)))
        return len(wires) in (5, 9) and len(self._servers) > 1 and wire is last

    def _is_rare(self, server: Node, wire: DiscoveredLink) -> bool:
        """At most half of the servers have such a NIC. Unnamed ones count in their order."""
        if wire.near(server.name).port or wire.facts.get("nic_label"):
            return 2 * self._label_uses[_label(server, wire)] <= len(self._servers)
        usual_count = commonest(map(len, self._rails.values())) or 0
        return self._rails[server].index(wire) >= usual_count
