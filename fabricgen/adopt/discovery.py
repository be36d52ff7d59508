"""What an import has learnt so far, and how sure it is of each part."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from fabricgen.intent.catalogue.lookup import Catalogue, built_in
from fabricgen.intent.inventory.records import DeviceRecord, PortRecord
from fabricgen.intent.names import plain_name
from fabricgen.intent.tenant_ids import HIGHEST_ETHERNET_ID, missing_ids
from fabricgen.network.model import End, Host, Interface, Router
from fabricgen.ordering import commonest, natural_key
from fabricgen.topology.model import Role

Facts = dict[str, Any]
"""Keys of the intent, or fields of an inventory record, with their values."""
HOST_OS = "linux"
_LONGEST_TENANT_NAME = 12


def commonest_facts(each: Iterable[Facts]) -> Facts:
    listed = [facts for facts in each if facts]
    usual = commonest(map(repr, listed))
    return next((dict(facts) for facts in listed if repr(facts) == usual), {})


def name_key(text: str) -> str:
    return plain_name(text).lower()


def tenant(name: str, servers: list[str], id: int) -> Facts:
    """An entry of the intent's `tenants`, with the id if an intent can hold it."""
    entry: Facts = {
        "name": plain_name(name[-_LONGEST_TENANT_NAME:]) or "tenant",
        "servers": servers,
    }
    return entry | ({"id": id} if 0 < id <= HIGHEST_ETHERNET_ID else {})


def with_ids(tenants: list[Facts]) -> list[Facts]:
    """The same tenants, with a free id for each that could not keep its own."""
    ids = missing_ids([entry.get("id") for entry in tenants], HIGHEST_ETHERNET_ID)
    return [
        entry | {"id": ids[index]} if index in ids else entry for index, entry in enumerate(tenants)
    ]


def shown(end: End) -> str:
    return f"{end.device} {end.port}".strip()


@dataclass(slots=True)
class Notes:
    inferred: list[str] = field(default_factory=list)
    """What follows from the files."""
    assumed: list[str] = field(default_factory=list)
    """What the files do not say, with what was taken in its place."""
    warnings: list[str] = field(default_factory=list)
    """Where the files contradict each other, or something was left out."""
    unused: dict[str, str] = field(default_factory=dict)
    """Each file that was not used, and why."""


@dataclass(slots=True)
class Identity:
    """What a config says about its box, beyond what the verifier's model holds."""

    hostname: str = ""
    hardware: str = ""
    release: str = ""
    management: str | None = None
    gateway: str | None = None
    mac: str | None = None
    """The chassis's, as LLDP gives it. It need not be the management port's."""
    management_vrf: bool = False
    watchdog_ms: int | None = None
    keepalive_s: int | None = None
    services: dict[str, list[str]] = field(default_factory=dict)
    """The `ntp`, `dns` and `syslog` servers."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Port names, by their aliases in lower case."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """By port: what the config says is at the far end."""
    tables: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """SONiC's config_db."""


@dataclass(slots=True, eq=False)
class DiscoveredLink:
    """A link that some file claims. Once roles are known, `a` is the end nearer the hosts."""

    a: End
    b: End
    source: str
    observed: bool = False
    """A device reported it; it is not just written in a plan."""
    speed_gbps: int | None = None
    facts: Facts = field(default_factory=dict)
    missing: bool = False
    """Its ports are configured, but there is no cable."""

    @property
    def ends(self) -> tuple[End, End]:
        return self.a, self.b

    def near(self, device: str) -> End:
        return self.a if self.a.device == device else self.b

    def far(self, device: str) -> End:
        return self.b if self.a.device == device else self.a

    def __str__(self) -> str:
        return f"{shown(self.a)} to {shown(self.b)}"


@dataclass(slots=True, eq=False)
class Node:
    name: str
    os: str = HOST_OS
    identity: Identity = field(default_factory=Identity)
    router: Router | None = None
    host: Host | None = None
    role: Role = Role.SERVER
    plane: int = 0
    wires: list[DiscoveredLink] = field(default_factory=list)
    facts: Facts = field(default_factory=dict)
    port_facts: dict[str, Facts] = field(default_factory=dict)

    @property
    def is_host(self) -> bool:
        return self.os == HOST_OS

    def port(self, name: str) -> Facts:
        return self.port_facts.setdefault(name, {})

    def port_names(self) -> list[str]:
        return sorted((wire.near(self.name).port for wire in self.wires), key=natural_key)


@dataclass(slots=True)
class Discovery:
    nodes: dict[str, Node] = field(default_factory=dict)
    wires: list[DiscoveredLink] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """The configs without their secrets, by their paths in a build folder."""
    notes: Notes = field(default_factory=Notes)
    catalogue: Catalogue = field(default_factory=Catalogue)
    """Entries that the folder gave, or that were made from the configs."""
    stated_devices: dict[str, DeviceRecord] = field(default_factory=dict)
    stated_ports: dict[tuple[str, str], PortRecord] = field(default_factory=dict)
    """The folder's own records, by `name_key`. They overrule whatever is inferred."""
    fabric_type: str = "roce"
    planes: int = 1
    _by_key: dict[str, Node] = field(default_factory=dict)

    @property
    def hardware(self) -> Catalogue:
        return self.catalogue.before(built_in())

    def find(self, name: str) -> Node | None:
        return self._by_key.get(name_key(name))

    def add(self, name: str, os: str = HOST_OS) -> Node:
        """The node of this name, however it is spelled; a new one if there is none."""
        if (node := self.find(name)) is None:
            node = self.nodes[plain_name(name)] = Node(plain_name(name), os)
            self._by_key[name_key(name)] = node
        return node

    def remove(self, node: Node) -> None:
        del self.nodes[node.name], self._by_key[name_key(node.name)]

    def connect(self, wires: Iterable[DiscoveredLink]) -> None:
        self.wires = list(wires)
        for node in self.nodes.values():
            node.wires = []
        for wire in self.wires:
            for end in wire.ends:
                self.nodes[end.device].wires.append(wire)

    def stated(self, node: Node, key: str) -> Any:
        return getattr(self.stated_devices.get(name_key(node.name)), key, None)

    def hosts(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.is_host]

    def switches(self) -> list[Node]:
        return [n for n in self.nodes.values() if not n.is_host and n.role is not Role.NCC]

    def peers(self, node: Node) -> list[Node]:
        """One for each link."""
        return [self.nodes[wire.far(node.name).device] for wire in node.wires]

    def interface(self, end: End) -> Interface | None:
        node = self.nodes[end.device]
        owner = node.router or node.host
        return owner.interfaces.get(end.port) if owner and owner.interfaces else None

    def live_ports(self, switch: Node) -> Iterator[tuple[DiscoveredLink, Interface]]:
        """Its linked Ethernet ports that are configured and up."""
        carries_cells = bool(switch.router and switch.router.scheduled)
        for wire in (wire for wire in switch.wires if self.to_host(wire) or not carries_cells):
            if (port := self.interface(wire.near(switch.name))) and port.up:
                yield wire, port

    def to_host(self, wire: DiscoveredLink) -> bool:
        return any(self.nodes[end.device].is_host for end in wire.ends)
