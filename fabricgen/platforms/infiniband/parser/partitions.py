"""partitions.conf, read as OpenSM reads it: after one error, every port reaches every other."""

from dataclasses import dataclass, field

from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles, quoted
from fabricgen.network.subnet import DEFAULT_PKEY, Partition
from fabricgen.platforms.infiniband.parser.options import c_number

_LINE_BYTES = 4094
_MEMBERSHIPS = ("full", "limited", "both")
_GROUP_FLAGS = ("mtu", "rate", "sl", "scope", "Q_Key", "TClass", "FlowLabel")
_MTU_CODES = range(1, 6)
# The rate codes of the InfiniBand specification.
RATE_GBPS = {2: 2.5, 3: 10, 4: 30, 5: 5, 6: 20, 7: 40, 8: 60, 9: 80, 10: 120, 11: 14, 12: 56}
RATE_GBPS |= {13: 112, 14: 168, 15: 25, 16: 100, 17: 200, 18: 300, 19: 28, 20: 50, 21: 400}
RATE_GBPS |= {22: 600, 23: 800, 24: 1200}


class _RejectedError(Exception):
    """OpenSM gives up on the whole file."""


@dataclass(slots=True)
class _Draft:
    name: str
    location: Location
    index0: bool = False
    has_ipoib: bool = False
    manager_is_full: bool = False
    is_full: dict[int, bool] = field(default_factory=dict)


def open_subnet(ports: frozenset[int], location: Location) -> list[Partition]:
    """What OpenSM falls back to."""
    return [Partition("Default", DEFAULT_PKEY, ports, frozenset(), False, location, True, True)]


class PartitionReader:
    """Reads partitions.conf as OpenSM does, and notes where each member stands."""

    def __init__(self, files: DeviceFiles, ports: frozenset[int], slowest_gbps: int) -> None:
        self._files, self._ports, self._slowest_gbps = files, ports, slowest_gbps
        self._drafts: dict[int, _Draft] = {}
        self._open: _Draft | None = None
        self._default_is_full = False
        self.locations: dict[str | int, Location] = {}

    def read(self, file: str, text: str) -> list[Partition]:
        """Return the file's partitions. After a syntax error, every port reaches every other."""
        start = Location(self._files.path(file))
        # OpenSM starts every port as a limited member of the default partition.
        limited = dict.fromkeys(self._ports, False)
        self._drafts[DEFAULT_PKEY] = _Draft("Default", start, False, False, True, limited)
        for number, line in enumerate(text.split("\n"), 1):
            location = Location(start.file, number)
            try:
                self._read_line(line, location)
            except _RejectedError as error:
                message = (
                    f"{error.args[0]}, so OpenSM drops every partition and lets all ports reach "
                    "each other, yet reports the subnet as up"
                )
                self._files.report("platform", location, message, error.args[1])
                return open_subnet(self._ports, location)
        return [
            Partition(
                draft.name,
                pkey,
                frozenset(guid for guid, full in draft.is_full.items() if full),
                frozenset(guid for guid, full in draft.is_full.items() if not full),
                draft.index0,
                draft.location,
                draft.has_ipoib,
                draft.manager_is_full,
            )
            for pkey, draft in self._drafts.items()
        ]

    def _read_line(self, line: str, location: Location) -> None:
        if len(line.encode()) > _LINE_BYTES:
            raise _RejectedError("the line is longer than OpenSM reads", "put one GUID on a line")
        *ended, rest = line.partition("#")[0].split(";")
        for part in ended:
            if not part.strip():
                raise _RejectedError("a `;` stands alone", "put it after the last member")
            self._read_part(part, location)
            self._open = None
        if rest.strip():
            self._read_part(rest, location)

    def _read_part(self, text: str, location: Location) -> None:
        if self._open is None:
            header, colon, text = text.partition(":")
            if not colon:
                cause = f"{quoted(header)} stands outside any partition"
                raise _RejectedError(
                    cause, "end a header with `:`, and only the last member with `;`"
                )
            self._open = self._read_header(header, location)
        for item in text.split(","):
            name, _, membership = (word.strip() for word in item.partition("="))
            if name == "mgid":
                return
            if name:
                self._add_member(self._open, name, membership, location)

    def _read_header(self, header: str, location: Location) -> _Draft:
        (name, _, key), *flags = (
            [word.strip() for word in item.partition("=")] for item in header.split(",")
        )
        try:
            pkey = int(key or name, 0) & DEFAULT_PKEY
        except ValueError:
            if key:
                raise _RejectedError(f"{quoted(key)} is no P_Key", "write it like 0x0101") from None
            pkey = 0
        if not pkey:
            taken = next((k for k, draft in self._drafts.items() if draft.name == name), None)
            pkey = taken or next(k for k in range(1, DEFAULT_PKEY) if k not in self._drafts)
        draft = self._drafts.setdefault(pkey, _Draft(name, location))
        draft.location = draft.location if draft.location.line else location
        self._default_is_full = False
        for flag, _, value in flags:
            self._read_flag(draft, flag, value, location)
        return draft

    def _read_flag(self, draft: _Draft, flag: str, value: str, location: Location) -> None:
        if flag == "indx0":
            draft.index0 = True
        elif flag == "ipoib":
            draft.has_ipoib = True
        elif flag == "defmember" and (membership := _membership(value)):
            self._default_is_full = membership != "limited"
        elif flag in ("rate", "mtu", "sl") and value:
            self._check_group_flag(flag, value, location)
        elif flag not in _GROUP_FLAGS or not value:
            written = quoted(f"{flag}={value}" if value else flag)
            message = f"OpenSM ignores {written} without a word, and members default to limited"
            fix = "use indx0, ipoib, mtu=N or defmember=full"
            self._files.report("syntax", location, message, fix)

    def _check_group_flag(self, flag: str, value: str, location: Location) -> None:
        """These set up the IPoIB broadcast group. Each takes a code, not the quantity itself."""
        code, shown = c_number(value), quoted(f"{flag}={value}")
        cut_off = "so hosts cannot join the IPoIB broadcast group"
        if flag == "mtu" and code not in _MTU_CODES:
            message = f"{shown} is no MTU code, so IPoIB does not get that MTU"
            fix = "use 4 for 2,048 bytes or 5 for 4,096"
        elif flag == "rate" and code not in RATE_GBPS:
            message = f"{shown} is no rate code, so IPoIB does not get that rate"
            fix = "leave `rate` out, or use a code such as 3 for 10G or 16 for 100G"
        elif flag == "rate" and RATE_GBPS[code or 0] > self._slowest_gbps:
            message = f"{shown} is above the {self._slowest_gbps}G of the slowest link, {cut_off}"
            fix = "leave `rate` out"
        elif flag == "sl" and code not in range(16):
            message, fix = f"{shown} is no service level, so OpenSM skips it", "use 0 to 15"
        else:
            return
        self._files.report("platform", location, message, fix)

    def _add_member(self, draft: _Draft, name: str, written: str, location: Location) -> None:
        full = _membership(written) in ("full", "both") if written else self._default_is_full
        if name in ("ALL", "ALL_CAS"):
            draft.is_full |= dict.fromkeys(self._ports, full)
            draft.manager_is_full = full
        elif name == "SELF":
            draft.manager_is_full = full
        elif name not in ("ALL_SWITCHES", "ALL_ROUTERS", "NONE"):
            try:
                guid = int(name, 0)
            except ValueError:
                guid = 0
            if guid <= 0 or "_" in name:
                fix = "write each GUID with 0x, and end each partition with `;`"
                raise _RejectedError(f"{quoted(name)} is no port GUID", fix)
            draft.is_full[guid] = full
            self.locations[guid] = location
        if written and not _membership(written):
            message = f"OpenSM takes the membership {quoted(written)} for limited, without a word"
            self._files.report("syntax", location, message, "use full, limited or both")


def _membership(written: str) -> str | None:
    """OpenSM takes any abbreviation."""
    return next((word for word in _MEMBERSHIPS if written and word.startswith(written)), None)
