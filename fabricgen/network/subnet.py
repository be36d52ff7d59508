"""An InfiniBand subnet as its manager's files describe it."""

from dataclasses import dataclass, field

from fabricgen.network.location import Location

DEFAULT_PKEY = 0x7FFF
DEFAULT_PREFIX = 0xFE80 << 48
DROP_LANE = 15
NO_HIGH_LIMIT = 255


@dataclass(frozen=True, slots=True)
class Partition:
    """A P_Key and its members. Two ports talk if one of them is a full member."""

    name: str
    pkey: int
    full: frozenset[int]
    """Port GUIDs of the full members. The manager's own port, `SELF`, is not among them."""
    limited: frozenset[int]
    index0: bool
    location: Location
    has_ipoib: bool = False
    manager_is_full: bool = False


@dataclass(frozen=True, slots=True)
class Arbitration:
    """How a port shares its link among lanes: each table gives the lanes' weights."""

    high: dict[int, int]
    low: dict[int, int]
    high_limit: int
    """How many full packets the high table may send for each of the low table's."""

    def share(self, lane: int, rival: int) -> float:
        """Return the part of the link that a lane gets while a rival lane is busy too."""
        high, low = ({n: table.get(n, 0) for n in (lane, rival)} for table in (self.high, self.low))
        high_total, low_total = sum(high.values()), sum(low.values())
        turns_of_high = max(self.high_limit, 1) / (max(self.high_limit, 1) + 1)
        if not high_total:
            turns_of_high = 0
        elif not low_total or self.high_limit == NO_HIGH_LIMIT:
            turns_of_high = 1
        in_high, in_low = high[lane] / (high_total or 1), low[lane] / (low_total or 1)
        return turns_of_high * in_high + (1 - turns_of_high) * in_low


@dataclass(slots=True)
class Subnet:
    """What one manager would program."""

    routing_engines: tuple[str, ...] = ()
    root_guids: frozenset[int] = frozenset()
    partitions: list[Partition] = field(default_factory=list)
    """After an error in their file, just the default one, with every port a full member."""
    sl_to_vl: tuple[int, ...] = (0,) * 16
    """On the links between switches."""
    adaptive_service_levels: frozenset[int] = frozenset()
    """Empty under static routing."""
    sharp: bool = False
    host_sl_to_vl: tuple[int, ...] = (0,) * 16
    data_lanes: int = 1
    """Virtual lanes that the ports run."""
    arbitration: dict[str, Arbitration] = field(default_factory=dict)
    """Of switch ports (`swe`) and host ports (`ca`). Empty while QoS is off."""
    manager_level: int = 0
    """The service level on which hosts ask the manager for paths."""
    policy_levels: dict[int, int] = field(default_factory=dict)
    """The service level that path queries get, by P_Key."""
    qos_options: dict[str, str] = field(default_factory=dict)
    """The `qos_` options that take values, as written."""
    prefix: int = DEFAULT_PREFIX
    lmc: int = 0
    connects_roots: bool = False
    enforces_partitions: bool = True
    names_root_file: bool = False
    lists_compute_nodes: bool = False
    """A file tells ftree which hosts to balance, so the others may be on any tier."""
    is_assumed: bool = False
    """There is no opensm.conf, so the routing is what the intent asks for."""
    unsaved: frozenset[str] = frozenset()
    """Options that name a file of a running fabric which was not saved with the others."""
    keys_digest: str = ""
    """Enough to compare the keys of two managers; the keys themselves are never kept."""
    open_keys: tuple[str, ...] = ()
    """The options for keys that are left at values which protect nothing."""
    lacking_protections: tuple[str, ...] = ()
    """The further protections of NVIDIA's manager that are off."""
    spoiled: frozenset[str] = field(default=frozenset(), compare=False)
    """Options whose line or file was reported as faulty, which later checks need not repeat."""
    locations: dict[str | int, Location] = field(default_factory=dict, compare=False)
    """By option. The key "" gives the manager's file, `roots` and `policy` those files, a GUID
    its line."""
    managers: list["Manager"] = field(default_factory=list, compare=False)
    """On the Network's subnet, which is the first master's: every manager of the build."""

    def location(self, key: str | int) -> Location:
        """Where an option or a GUID stands, or else the manager's file."""
        return self.locations.get(key, self.locations[""])


@dataclass(frozen=True, slots=True)
class Manager:
    """A subnet manager: where it runs, and what it would program."""

    subnet_number: int
    """From 1. Planes, and rails with nothing between, are subnets of their own."""
    standby: bool
    host: str
    port_guid: int | None
    """None lets OpenSM take the host's first active port."""
    priority: int
    settings: Subnet
