"""What to order: boxes, racks, optics by the cage, and cables by kind and length."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from math import ceil

from fabricgen.errors import InputError
from fabricgen.intent.catalogue.hardware import Entry
from fabricgen.ordering import natural_key
from fabricgen.spelling import did_you_mean
from fabricgen.topology.cabling.portnames import has_known_ports
from fabricgen.topology.model import Cable, Port, Topology
from fabricgen.topology.physical.media import MEDIA

_TWIN_PORT_GBPS = 800
"""From this bandwidth up, a module that is split has two fibre connectors."""

_Connector = tuple[str, int, int]
"""A device, a cage, and a socket of the module in it."""


@dataclass(frozen=True, slots=True)
class Part:
    id: str
    category: str
    description: str
    quantity: int
    unit_power_w: int = 0
    spares: int = 0
    unit_price: Decimal | None = None

    @property
    def power_w(self) -> int:
        return self.quantity * self.unit_power_w

    @property
    def cost(self) -> Decimal | None:
        return None if self.unit_price is None else self.unit_price * (self.quantity + self.spares)


def bill_of_materials(topology: Topology) -> list[Part]:
    materials = topology.intent.materials
    share = Decimal(str(materials.spares_percent)) / 100
    small_parts = sorted(_cabling_parts(topology), key=lambda p: (p.category, natural_key(p.id)))
    parts = [
        *_box_parts(topology),
        *(replace(part, spares=ceil(part.quantity * share)) for part in small_parts),
    ]
    _refuse_misspelt_prices(topology, [part.id for part in parts])
    return [replace(part, unit_price=_price(materials.prices, part.id)) for part in parts]


def _price(prices: Mapping[str, float], part: str) -> Decimal | None:
    """`fibre-multimode` prices every length that has no price of its own."""
    keys = [key for key in prices if f"{part}-".startswith(f"{key}-")]
    return Decimal(str(prices[max(keys, key=len)])) if keys else None


def _refuse_misspelt_prices(topology: Topology, parts: list[str]) -> None:
    """A price list may hold parts that this build does not need, but not a typo."""
    intent = topology.intent
    hardware = intent.hardware
    boxes = [model.id for model in (*hardware.servers, *hardware.nics, *hardware.switches)]
    kinds = ("rack", "optic", "fibre", "copper", "active-copper")
    problems = [
        intent.problem(
            f"no part is called {key!r}", did_you_mean(key, parts), f"materials.prices.{key}"
        )
        for key in intent.materials.prices
        if key not in boxes and not f"{key}-".startswith(tuple(f"{kind}-" for kind in kinds))
    ]
    if problems:
        raise InputError(problems)


def _box_parts(topology: Topology) -> Iterator[Part]:
    def part(model: Entry, category: str, count: int, power_w: int = 0) -> Part:
        return Part(model.id, category, model.title or model.id, count, power_w)

    devices = topology.devices.values()
    for name, count in Counter(d.model for d in devices if d.is_switch).items():
        switch = topology.switch_models[name]
        yield part(switch, "switch", count, switch.power_w)
    for name, count in Counter(d.model for d in devices if not d.is_switch).items():
        server = topology.server_models[name]
        yield part(server, "server", count, server.power_w)
    nics = Counter[str]()
    for host in topology.hosts():
        nics[host.nic or ""] += len({port.cage for port in host.ports.values()})
    for name, count in nics.items():
        yield part(topology.nic_models[name], "nic", count)
    racks = topology.intent.racks
    description = f"Rack, {racks.units} units, {racks.power_kw:g} kW"
    yield Part("rack", "rack", description, len({device.rack for device in devices}))


def cage_of(topology: Topology, port: Port) -> tuple[int, int, int]:
    """The cage on the box, the links that it holds, and this one's place among them.

    Two NICs of a DGX share one twin-port cage.
    """
    if port.rail is not None:
        host = topology.devices[port.device]
        server = topology.server_models[host.model]
        known = has_known_ports(server, topology.nic_models[host.nic or ""], port.split)
        if known and port.rail < len(server.ports) and (cage := server.ports[port.rail].cage):
            rails = [rail for rail, nic in enumerate(server.ports) if nic.cage == cage]
            return cage, len(rails), rails.index(port.rail)
    return port.cage, port.split, port.subport


def _cabling_parts(topology: Topology) -> Iterator[Part]:
    modules: dict[tuple[str, int], tuple[str, int, int, bool]] = {}
    runs: dict[_Connector, list[tuple[_Connector, Cable]]] = defaultdict(list)
    far_ends: dict[_Connector, _Connector] = {}
    shuffled: set[_Connector] = set()

    def connector(port: Port, media: str) -> _Connector:
        cage, links, place = cage_of(topology, port)
        if not MEDIA[media].optical:
            return port.device, cage, 0
        on_host = port.rdma_device is not None
        modules[port.device, cage] = (media, links, port.speed_gbps, on_host)
        return port.device, cage, place * _sockets(links, port.speed_gbps) // links

    for cable in topology.cables:
        lower, upper = connector(cable.a, cable.media), connector(cable.b, cable.media)
        runs[upper].append((lower, cable))
        if far_ends.setdefault(lower, upper) != upper:
            shuffled.add(lower)
    for module, count in Counter(modules.values()).items():
        yield _optic(*module, count)
    assemblies = Counter[tuple[str, int, int, float]]()
    for legs in runs.values():
        first, ends = legs[0][1], {lower for lower, _ in legs}
        if MEDIA[first.media].optical and not shuffled.isdisjoint(ends):
            assemblies.update((cable.media, 0, 0, cable.length_m) for _, cable in legs)
        else:
            gbps = 0 if MEDIA[first.media].optical else len(legs) * first.a.speed_gbps
            assemblies[first.media, len(ends), gbps, max(c.length_m for _, c in legs)] += 1
    for assembly, count in assemblies.items():
        yield _assembly(*assembly, count)


def _sockets(links: int, speed_gbps: int) -> int:
    return 2 if links > 1 and links * speed_gbps >= _TWIN_PORT_GBPS else 1


def _optic(media: str, links: int, speed_gbps: int, on_host: bool, count: int) -> Part:
    medium, end = MEDIA[media], "host" if on_host else "switch"
    ports = f"{links}x{speed_gbps}G" if links > 1 else f"{speed_gbps}G"
    large = links * speed_gbps >= _TWIN_PORT_GBPS
    return Part(
        f"optic-{media}-{ports.lower()}-{end}",
        "optic",
        f"Transceiver, {ports}, {media}, {end} end",
        count,
        medium.twin_port_w if large else medium.single_port_w,
    )


def _assembly(media: str, legs: int, gbps: int, length_m: float, count: int) -> Part:
    """No legs stands for one link of a shuffle, which fans out at both ends."""
    shape = {0: "-shuffle", 1: ""}.get(legs, f"-1to{legs}")
    words = {0: ", one link of a shuffle", 1: ""}.get(legs, f", breakout 1 to {legs}")
    if MEDIA[media].optical:
        stem, title = f"fibre-{media}", f"Fibre, {media}"
    else:
        stem, title = f"{media}-{gbps}g", f"Cable, {media}, {gbps}G"
    return Part(f"{stem}{shape}-{length_m:g}m", "cable", f"{title}{words}, {length_m:g} m", count)
