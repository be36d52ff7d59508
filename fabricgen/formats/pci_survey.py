"""A server's PCI devices and their names, from the output of COMMAND.

    0000:15:01.0/16:00.0/17:00.0/18:00.0 Ethernet controller [0200]: Mellanox ... [15b3:1021]
    lrwxrwxrwx 1 root root 0 Jan  5 10:00 eth2 -> ../../devices/.../0000:18:00.0/net/eth2
    /sys/class/net/eth2/address:02:00:00:00:18:00

Only the lines of lspci are needed. Prompts and all other lines are passed over.
"""

import re
from dataclasses import dataclass, field

from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import MIB

COMMAND = (
    "lspci -DnnPP; ls -l /sys/class/net /sys/class/infiniband; grep . /sys/class/net/*/address"
)
MAX_SURVEY_BYTES = 4 * MIB

_LONGEST_LINE = 1000
_ADDRESS = r"[0-9a-f]{2}:[01][0-9a-f]\.[0-7]"
_FUNCTION = re.compile(
    rf"(?:(?P<domain>[0-9a-f]{{4,8}}):)?(?P<path>{_ADDRESS}(?:/{_ADDRESS})*)\s+(?P<text>.+)"
)
# With -nn the numbers follow the names in brackets. With -n they stand alone.
_IDS = re.compile(r"(?:^|\[)(?P<kind>[0-9a-f]{4})\]?:.*?[\s\[](?P<id>[0-9a-f]{4}:[0-9a-f]{4})\b")
_NAME = re.compile(
    rf"/(?P<pci>[0-9a-f]{{4,8}}:{_ADDRESS})/(?P<kind>net|infiniband)/(?P<name>[\w.-]+)/?$", re.ASCII
)
_MAC = re.compile(r"/sys/class/net/([\w.-]+)/address:((?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2})")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


@dataclass(frozen=True, slots=True)
class PciFunction:
    """One line of lspci."""

    address: str
    """As sysfs writes it, such as `0000:18:00.0`."""
    bridges: tuple[str, ...]
    """The addresses of those above it, from the CPU down. Empty if lspci had no -PP."""
    kind: str
    """Its class, such as `0200` for Ethernet."""
    id: str
    """Its vendor and device, such as `15b3:1021`."""
    is_virtual: bool

    @property
    def card(self) -> str:
        """The address without the function, which all ports of a card share."""
        return self.address.rpartition(".")[0]


@dataclass(slots=True)
class Survey:
    """What one server said."""

    functions: list[PciFunction] = field(default_factory=list)
    """In the order of their addresses."""
    interfaces: dict[str, str] = field(default_factory=dict)
    """The PCI address of each interface."""
    rdma_devices: dict[str, str] = field(default_factory=dict)
    """The PCI address of each RDMA device."""
    macs: dict[str, str] = field(default_factory=dict)
    """By interface."""


def parse_survey(text: str, file: str) -> Survey:
    """Read the output of COMMAND. Raises InputError unless it lists one server's PCI devices."""
    survey = Survey()
    functions: dict[str, PciFunction] = {}
    fix = f"save the output of: {COMMAND}"
    for number, line in enumerate(text.split("\n"), 1):
        line = _COLOUR.sub("", line[:_LONGEST_LINE]).strip()
        if listed := _FUNCTION.fullmatch(line.lower()):
            if (function := _function(listed)) is None:
                raise InputError(Problem("this line of lspci has no ids", fix, file, number))
            if functions.setdefault(function.address, function) != function:
                cause = f"{function.address} is listed twice, as two different devices"
                raise InputError(Problem(cause, "save each server in its own file", file, number))
        elif named := _NAME.search(line):
            names = survey.interfaces if named["kind"] == "net" else survey.rdma_devices
            names[named["name"]] = named["pci"]
        elif mac := _MAC.fullmatch(line):
            survey.macs[mac[1]] = mac[2].lower()
    if not functions:
        raise InputError(Problem("there is no output of lspci here", fix, file))
    survey.functions = sorted(functions.values(), key=lambda f: (len(f.address), f.address))
    return survey


def _function(listed: re.Match[str]) -> PciFunction | None:
    if (ids := _IDS.search(listed["text"])) is None:
        return None
    domain = int(listed["domain"] or "0", 16)
    *bridges, address = (f"{domain:04x}:{step}" for step in listed["path"].split("/"))
    is_virtual = "virtual function" in listed["text"]
    return PciFunction(address, tuple(bridges), ids["kind"], ids["id"], is_virtual)
