"""Site facts, and pins that hold names, addresses, ASNs and cables as they already are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, StringConstraints

from fabricgen.errors import Problem
from fabricgen.formats.ibrate import RATE_PATTERN
from fabricgen.intent.identifiers import (
    Address,
    Asn,
    Guid,
    HostAddress,
    LinkAddress,
    Mac,
    Network,
    PciAddress,
    PortName,
    Tag,
)
from fabricgen.intent.origin import Located
from fabricgen.intent.scalars import (
    AnyCase,
    Count,
    Gbps,
    Id,
    Index,
    Line,
    Metres,
    Name,
    OneOrMany,
    Section,
    Whole,
    also_spelled,
)
from fabricgen.ip import format_ip

_Words = BeforeValidator(
    lambda value: value.replace(",", " ").split() if isinstance(value, str) else value
)

Media = Annotated[
    Literal["copper", "active-copper", "multimode", "single-mode", "single-mode-fr4"],
    also_spelled(
        {
            **dict.fromkeys(("dac", "dac-passive", "passive-copper"), "copper"),
            **dict.fromkeys(("acc", "aec", "dac-active"), "active-copper"),
            **dict.fromkeys(("mmf", "mmf-om3", "mmf-om4", "mmf-om5", "aoc"), "multimode"),
            **dict.fromkeys(("smf", "smf-os1", "smf-os2", "singlemode"), "single-mode"),
        }
    ),
]


class DeviceRecord(Located):
    """Facts about one device. Whatever is left out is as the design has it."""

    name: Name
    """The device's name."""
    planned_name: Name | None = None
    """The name that the design gives this device, when `name` replaces it."""
    management: HostAddress | None = None
    """Management address, with its prefix length."""
    gateway: Address | None = None
    """Management gateway."""
    mac: Mac | None = None
    """MAC of the management port."""
    serial: Tag | None = None
    """Serial number."""
    guid: Guid | None = None
    """InfiniBand node GUID."""
    rack: Tag | None = None
    """Rack name."""
    rack_unit: Annotated[Count, Field(le=100)] | None = None
    """The lowest unit that it takes."""
    asn: Asn | None = None
    """Pinned ASN, plain or dotted."""
    loopback: Address | None = None
    """Pinned loopback address."""
    aggregates: Annotated[tuple[Network, ...], _Words] | None = None
    """Pinned prefixes that a leaf announces for its host links."""
    role: Annotated[Line, AnyCase] | None = None
    """`server`, `cpu`, `storage`, `manager`, `leaf`, `spine`, `core`, `ncp`, `ncf` or `ncc`."""
    model: Line | None = None
    """Catalogue id, in a complete inventory. Default: the intent's server or switch."""
    os: Line | None = None
    """A switch's network OS, in a complete inventory. Default: the fabric's."""
    nic: Id | None = None
    """Catalogue id of a host's NICs, in a complete inventory."""
    plane: Index | None = None
    """A switch's plane, from 0, in a complete inventory."""
    pod: Index | None = None
    """Its pod, from 0, in a complete inventory. Default: worked out from the cables."""
    rail: Index | None = None
    """The rail that a leaf serves, in a complete inventory. Default: that of most of its NICs."""


class PortRecord(Located):
    """Facts about one cabled port."""

    device: Name
    """The device's name."""
    port: PortName
    """The port's name."""
    planned_port: PortName | None = None
    """The name that the design gives this NIC interface, when `port` replaces it."""
    address: LinkAddress | None = None
    """Pinned address. On a /31 or /30, the other end follows."""
    numbered: bool | None = None
    """`false` gives the link no IPv4 address, as on an unnumbered link or a member of a bond."""
    vlan: Annotated[Count, Field(le=4094)] | None = None
    """Makes a leaf's port to a host an access port of this VLAN. Its `address` is then the VLAN's
    gateway, which the other ports of that VLAN share."""
    guid: Guid | None = None
    """Port GUID of an InfiniBand NIC."""
    rdma_device: PortName | None = None
    """A NIC's RDMA device, such as `mlx5_0`."""
    pci: PciAddress | None = None
    """A NIC port's PCI address, such as `0000:18:00.0`. A udev rule then gives it its names."""
    mac: Mac | None = None
    """An Ethernet NIC port's MAC. It identifies the port where `pci` is left out."""
    rail: Annotated[Whole, Field(ge=0, le=63)] | None = None
    """The GPU that a NIC serves, in a complete inventory."""
    serves_gpu: bool | None = None
    """False for a GPU server's NIC that is no rail, such as its storage NIC, in a complete
    inventory."""
    split: Annotated[Count, Field(le=8)] | None = None
    """Ports in a switch port's cage, in a complete inventory. Default: as its speed suggests."""
    cage: Annotated[Count, Field(le=4096)] | None = None
    """A switch port's cage, from 1. Needed only for a name that is unusual on its OS."""
    subport: Annotated[Whole, Field(ge=0, le=7)] | None = None
    """Its place in that cage, from 0."""
    mtu: Annotated[Whole, Field(ge=68, le=65535)] | None = None
    """A switch port's MTU, where it is not the switch's."""
    headroom_m: Metres | None = None
    """The cable length that SONiC sizes its PFC headroom for. Default: the cable's."""


class CableRecord(Located):
    """A cable that is pinned, or that is planned but absent."""

    a_device: Name
    """One end's device."""
    a_port: PortName
    """Its port."""
    b_device: Name
    """The other end's device."""
    b_port: PortName
    """Its port."""
    speed_gbps: Gbps | None = None
    """Link speed."""
    infiniband_rate: Annotated[str, StringConstraints(pattern=RATE_PATTERN)] | None = None
    """The width and generation at which the link was found to run, such as `2xNDR`."""
    length_m: Metres | None = None
    """Real length."""
    media: Media | None = None
    """Kind of cable. NetBox's words, such as `dac-passive`, `mmf-om4` and `smf`, are understood."""
    label: Tag | None = None
    """What its labels say."""
    missing: bool = False
    """The design has this cable, but the site does not.
    In a complete inventory, the switch ports at its ends stay configured."""


class RackRecord(Located):
    """Where one of the site's own racks stands."""

    rack: Tag
    """Rack name."""
    row: Count
    """Row, from 1."""
    bay: Count
    """Place in the row, from 1."""


class Inventory(Section):
    """Site facts and pins."""

    complete: bool = False
    """The inventory lists every device and cable there is, in place of a computed design."""
    devices: Annotated[tuple[DeviceRecord, ...], OneOrMany] = ()
    """Facts and pins of devices."""
    ports: Annotated[tuple[PortRecord, ...], OneOrMany] = ()
    """Facts and pins of ports."""
    cables: Annotated[tuple[CableRecord, ...], OneOrMany] = ()
    """Pinned cables."""
    racks: Annotated[tuple[RackRecord, ...], OneOrMany] = ()
    """Places of racks."""

    @property
    def describes_running_fabric(self) -> bool:
        """Whether the fabric exists already, so that even an unwise choice must be accepted."""
        return self.complete

    def duplicates(self) -> Iterator[Problem]:
        """Yield a problem for each name, address, port or place that two records claim."""
        seen: dict[tuple[str, str], list[Located]] = defaultdict(list)
        for record, what, value in self._unique_values():
            if value is not None:
                seen[what, str(value).lower()].append(record)
        for (what, value), records in seen.items():
            for record in records[1:]:
                cause = f"duplicate {what} {value}: it is also {records[0].place()}"
                yield record.problem(cause, f"give each its own {what}")

    def _unique_values(self) -> Iterator[tuple[Located, str, Any]]:
        for device in self.devices:
            yield device, "name", device.name
            yield device, "planned name", device.planned_name
            yield device, "MAC", device.mac
            yield device, "serial", device.serial
            if device.rack and device.rack_unit:
                yield device, "rack position", f"{device.rack} unit {device.rack_unit}"
            yield device, "GUID", device.guid and hex(device.guid)
            if device.management:
                yield device, "management address", format_ip(device.management.address)
        node_guids = {device.name: device.guid for device in self.devices}
        for port in self.ports:
            yield port, "port", f"{port.device} {port.port}"
            yield port, "PCI address", port.pci and f"{port.device} {port.pci}"
            yield port, "NIC MAC", port.mac
            if port.guid and port.guid == node_guids.get(port.device):
                del node_guids[port.device]  # A NIC's first port may carry the node's own GUID.
            else:
                yield port, "GUID", port.guid and hex(port.guid)
        for cable in self.cables:
            if not cable.missing:
                yield cable, "cable end", f"{cable.a_device} {cable.a_port}"
                yield cable, "cable end", f"{cable.b_device} {cable.b_port}"
        for rack in self.racks:
            yield rack, "rack", rack.rack
            yield rack, "rack place", f"row {rack.row}, bay {rack.bay}"


RecordT = TypeVar("RecordT", bound=Located)


def merge_inventories(parts: Sequence[Inventory]) -> Inventory:
    """Return several files as one inventory. Each may say something about one device or port."""
    return Inventory.model_construct(
        complete=any(part.complete for part in parts),
        devices=_joined([part.devices for part in parts], "name"),
        ports=_joined([part.ports for part in parts], "device", "port"),
        cables=tuple(record for part in parts for record in part.cables),
        racks=tuple(record for part in parts for record in part.racks),
    )


def _joined(files: list[tuple[RecordT, ...]], *keys: str) -> tuple[RecordT, ...]:
    """Records that contradict each other, or repeat in one file, stay apart as duplicates."""
    records: list[RecordT] = []
    earlier: dict[tuple[str, ...], int] = {}  # Where each record of the earlier files stands.
    for file in files:
        here: dict[tuple[str, ...], int] = {}
        for record in file:
            identity = tuple(getattr(record, key).lower() for key in keys)
            position = None if identity in here else earlier.get(identity)
            facts = {key: getattr(record, key) for key in record.model_fields_set - set(keys)}
            if position is not None and all(
                getattr(records[position], key) in (None, value) for key, value in facts.items()
            ):
                records[position] = records[position].model_copy(update=facts)
            else:
                position = len(records)
                records.append(record)
            here[identity] = position
        earlier |= here
    return tuple(records)
