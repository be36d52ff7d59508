"""Entries of the hardware catalogue."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from fabricgen.intent.identifiers import PortName
from fabricgen.intent.scalars import (
    AnyCase,
    Bytes,
    Count,
    Gbps,
    Id,
    Line,
    OneOrMany,
    Section,
    Whole,
    also_spelled,
)

FabricType = Annotated[
    Literal["roce", "spectrum-x", "infiniband", "uec", "drivenets"],
    also_spelled(
        {
            **dict.fromkeys(("rocev2", "roce-v2", "roce2"), "roce"),
            **dict.fromkeys(("ultra-ethernet", "ultraethernet", "uet"), "uec"),
            "spectrumx": "spectrum-x",
            "ib": "infiniband",
        }
    ),
]
Os = Annotated[
    Literal["sonic", "eos", "cumulus", "dnos", "infiniband"],
    also_spelled({"arista-eos": "eos", "cumulus-linux": "cumulus"}),
]
Split = Annotated[Whole, Field(ge=1, le=8)]
Word = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$")]

Table = dict[Word, dict[Word, Line]]
"""A SONiC table: key, then field, then value."""


class HeadroomRow(Section):
    """A row of a SKU's pg_profile_lookup.ini, in bytes."""

    speed_gbps: int
    cable_m: int
    size: int
    xon: int
    xoff: int
    dynamic_th: int = 0
    xon_offset: int | None = None


class SonicSku(Section):
    """One HWSKU of a switch. Lanes, pools and headroom are per board and cannot be computed."""

    hwsku: Word
    platform: Word
    since_release: int = 202505
    splits: Annotated[tuple[Split, ...], Field(min_length=1)]
    """Ports a cage that this SKU can run; the first is its default."""
    resplit_confirmed: bool = False
    """A public source confirms that editing PORT alone can give the other splits."""
    breakout_modes: dict[int, str] = Field(default={})
    """BREAKOUT_CFG's spelling for each split, where the SKU has more than one."""
    first_lanes: tuple[int, ...]
    """The lowest ASIC lane of each cage. A cage's lanes are consecutive."""
    alias: Annotated[str, StringConstraints(pattern=r"^([\w/()-]|\{cage\}|\{letter\})+$")] = (
        "etp{cage}{letter}"
    )
    port_fields: dict[str, str] = Field(default={})
    """Further PORT fields of every data port."""
    service_ports: Table = Field(default={})
    """PORT entries that are never cabled to GPUs."""
    pools: Table
    """Stock BUFFER_POOL of a leaf."""
    spine_pools: Table = Field(default={})
    """Stock BUFFER_POOL of the tiers above, where it differs."""
    profiles: Table
    """Stock BUFFER_PROFILE: ingress_lossy_profile, egress_lossless_profile, a lossy egress one."""
    lossy_queue_profile: str = "egress_lossy_profile"
    ingress_profile_list: str | None = None
    egress_profile_list: str | None = None
    binds_pfc_to_pg_map: bool = False
    headroom: tuple[HeadroomRow, ...]


class Entry(Section):
    """What every catalogue entry has."""

    id: Id
    """How intents name it."""
    title: Line = ""
    """The maker's name for it."""
    aliases: Annotated[tuple[Id, ...], OneOrMany] = ()
    """Other names that intents may use."""
    source: Line
    """Where the figures come from."""
    assumed: Annotated[tuple[Word, ...], OneOrMany] = ()
    """Keys whose values no public source confirms."""

    @property
    def maker(self) -> str:
        """The first word of the title."""
        word = self.title.partition(" ")[0]
        return word if word.isascii() and word.isalnum() and " " in self.title else "Generic"


class SwitchModel(Entry):
    asic: Line
    """The switching chip."""
    fabrics: Annotated[tuple[FabricType, ...], OneOrMany] = ("roce",)
    """Fabric types that it can serve."""
    os: Annotated[tuple[Os, ...], OneOrMany, Field(min_length=1)] = ("sonic",)
    """Operating systems that it runs."""
    cages: Annotated[Count, Field(le=4096)]
    """Front-panel cages for hosts and uplinks, without service ports."""
    cage_gbps: Gbps
    """Bandwidth of one cage."""
    lanes_per_cage: Annotated[Count, Field(le=16)] = 8
    """Electrical lanes of one cage."""
    splits: Annotated[tuple[Split, ...], OneOrMany] = (1, 2, 4)
    """Ports that a cage can be split into. On SONiC the SKUs decide instead."""
    fabric_cages: Annotated[Whole, Field(ge=0, le=4096)] = 0
    """Further cages that only carry cells to the fabric boxes of a scheduled fabric."""
    fabric_switch: Id | None = None
    """The model of those fabric boxes."""
    buffer_bytes: Bytes | None = None
    """Shared packet buffer."""
    cell_bytes: Count | None = None
    """The unit in which that buffer is taken."""
    latency_ns: Count
    """Port to port, unloaded."""
    rack_units: Count = 2
    """Height."""
    power_w: Count = 1000
    """Draw without optics."""
    sonic: tuple[SonicSku, ...] = ()
    """Its SONiC HWSKUs."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "sonic" in self.os and not self.sonic:
            raise ValueError("a SONiC switch needs `sonic` SKU data; add it, or state `os: eos`")
        if any(len(sku.first_lanes) != self.cages for sku in self.sonic):
            raise ValueError(f"first_lanes must list {self.cages} lanes; give one for each cage")
        splits = {*self.splits, *(split for sku in self.sonic for split in sku.splits)}
        if any(self.lanes_per_cage % split for split in splits):
            raise ValueError(f"every split must divide the {self.lanes_per_cage} lanes of a cage")
        if bool(self.fabric_cages) != bool(self.fabric_switch):
            raise ValueError("fabric_cages and fabric_switch must be given together")
        return self

    @property
    def lane_gbps(self) -> int:
        return self.cage_gbps // self.lanes_per_cage

    def sonic_sku(self, split: int) -> SonicSku | None:
        """The SKU made for this split, or else one that can be split this way."""
        able = [sku for sku in self.sonic if split in sku.splits]
        return min(able, key=lambda sku: sku.splits[0] != split, default=None)

    def splits_on(self, os: str) -> tuple[int, ...]:
        if os == "sonic":
            return tuple(sorted({split for sku in self.sonic for split in sku.splits}))
        return tuple(sorted(self.splits))


class NicModel(Entry):
    speed_gbps: Gbps
    """Bandwidth of all its ports together."""
    fabrics: Annotated[tuple[FabricType, ...], OneOrMany] = ("roce", "drivenets")
    """Fabric types that it can serve."""
    max_ports: Split = 1
    """Ports that it can be split into, which bounds the planes."""
    ethernet_port_gbps: Gbps | None = None
    """The fastest Ethernet port, if slower than the whole NIC."""
    lane_gbps: Gbps = 100
    """Its fastest electrical lane."""
    qos_tool: Annotated[Literal["mlnx", "nicctl", "bnxt", "dcb"], AnyCase] = "dcb"
    """Which commands set its QoS."""
    rdma_prefix: PortName = "mlx5_"
    """Its RDMA devices are this and a number."""
    latency_ns: Count
    """From host memory to the wire, unloaded."""


class ServerPort(Section):
    """What Linux calls the NIC of one rail."""

    interface: PortName
    infiniband_interface: PortName | None = None
    rdma_device: PortName
    cage: Count | None = None
    """NICs with the same number share a twin-port cage."""


class ServerModel(Entry):
    gpus: Annotated[Whole, Field(ge=0, le=64)]
    """GPUs, each with a NIC of its own."""
    gpu: Id
    """The entry under `gpus` that holds the GPU's own figures."""
    nics: Annotated[tuple[Id, ...], OneOrMany] = ()
    """Default NICs, best first: the first that fits the fabric is taken."""
    ports: tuple[ServerPort, ...] = ()
    """One for each rail. They hold for the first of `nics`, when it is not split."""
    rack_units: Count = 8
    """Height."""
    power_w: Count = 10_000
    """Greatest draw."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.ports and len({port.interface for port in self.ports}) != self.gpus:
            raise ValueError(f"ports must name {self.gpus} different interfaces; give one a GPU")
        return self
