"""An InfiniBand subnet as its manager's files describe it."""

from dataclasses import dataclass, field

from fabricgen.network.location import Location

DEFAULT_PKEY = 0x7FFF
DEFAULT_PREFIX = 0xFE80 << 48
DROP_LANE = 15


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
    lane_weights: dict[int, int] = field(default_factory=dict)
    """Each lane's arbitration weight, over both tables."""
    policy_levels: dict[int, int] = field(default_factory=dict)
    """The service level that path queries get, by P_Key."""
    qos_options: dict[str, str] = field(default_factory=dict)
    """The `qos_` options that take values, as written."""
    prefix: int = DEFAULT_PREFIX
    lmc: int = 0
    connects_roots: bool = False
    enforces_partitions: bool = True
    names_root_file: bool = False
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
