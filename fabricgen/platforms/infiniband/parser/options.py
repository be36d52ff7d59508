"""opensm.conf as options with checked values."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles, quoted
from fabricgen.platforms.infiniband.parser import known_options as known
from fabricgen.platforms.infiniband.parser.known_options import KEYS
from fabricgen.redact import HIDDEN
from fabricgen.redact.rules import REFERENCE

PROTECTIONS = {
    "m_key_per_port": "TRUE",
    "sa_enhanced_trust_model": "TRUE",
    **dict.fromkeys(("cc_key_enable", "n2n_key_enable", "vs_key_enable"), "2"),
}
"""What NVIDIA asks of its own manager where there are tenants, beside the keys."""
UNSET = "(null)"
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]{1,20}|0[0-7]{0,24}|[1-9][0-9]{0,20}")
# A build refers to its keys, and a saved audit hides them.
_WITHHELD = re.compile(f"{REFERENCE.pattern}|{re.escape(HIDDEN)}")
_MEANS_FALSE = ("false", "no", "off", "0")
_ENGINES = (*known.UPSTREAM_ENGINES, *known.NVIDIA_ENGINES)


def c_number(text: str) -> int | None:
    """Return the number as C's strtoul reads it, with 0x for hex and 0 for octal, or None."""
    text = text.strip()
    if not _NUMBER.fullmatch(text):
        return None
    return int(text, 8) if text.isdecimal() and text.startswith("0") else int(text, 0)


def option_lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield the line number, the name and the value of each option, as OpenSM splits them."""
    for number, line in enumerate(text.split("\n"), 1):
        if words := line.partition("#")[0].split():
            value = " ".join(words[1:])
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            yield number, words[0], value[1:-1] if is_quoted else value


def meant_option(name: str) -> str | None:
    """Return the option of which this unknown name is a misspelling, if it is one."""
    close = get_close_matches(name.lower(), sorted(known.KNOWN), 1, 0.85)
    # A known name with a word added is more likely a newer option than a slip.
    return close[0] if close and not name.startswith(f"{close[0]}_") else None


def split_list(value: str) -> list[str]:
    """Return the items of an option that lists engines, lanes or GUIDs."""
    return value.replace(",", " ").split()


def _is_up_to(text: str, highest: int) -> bool:
    number = c_number(text)
    return number is not None and number <= highest


def _is_arbitration(entry: str) -> bool:
    lane, _, weight = entry.partition(":")
    return _is_up_to(lane, 14) and _is_up_to(weight, 255)


def _objection(name: str, value: str) -> str | None:
    """How to mend a value that OpenSM would refuse, or would read otherwise than it is meant."""
    items = split_list(value)
    is_valid: object
    if name in KEYS or name == "cc_key":
        is_valid = _WITHHELD.fullmatch(value) or _is_up_to(value, known.NUMBERS[name])
        fix = "give a number or ${secret:NAME}"
    elif name == "guid":  # NVIDIA's manager binds to several.
        is_valid = items and all(_is_up_to(item, known.NUMBERS[name]) for item in items)
        fix = "give the manager's port GUID"
    elif name in known.NUMBERS:
        is_valid = _is_up_to(value, known.NUMBERS[name])
        fix = f"give a number from 0 to {known.NUMBERS[name]:,}"
    elif name in known.BOOLEANS:  # OpenSM takes all but TRUE for false.
        is_valid, fix = value == "TRUE" or value.lower() in _MEANS_FALSE, "write TRUE or FALSE"
    elif name == "routing_engine":
        is_valid = items and all(item in _ENGINES for item in items)
        fix = f"use {', '.join(known.MODELLED_ENGINES)}"
    elif name == "part_enforce":
        is_valid, fix = value in ("both", "in", "out", "off"), "use both"
    elif name in known.qos_options("sl2vl"):
        is_valid = items and all(_is_up_to(item, 15) for item in items)
        fix = "list a lane for each of the 16 levels"
    elif name in (*known.qos_options("vlarb_high"), *known.qos_options("vlarb_low")):
        is_valid = items and all(map(_is_arbitration, items))
        fix = "write lane:weight pairs, such as 0:32,1:224"
    elif name in known.qos_options("high_limit"):
        is_valid, fix = value == "-1" or _is_up_to(value, 255), "use 0 to 255"
    else:
        return None
    return None if is_valid else fix


class Options:
    """The options of one file. It reports each that OpenSM would ignore as it reads them."""

    def __init__(self, files: DeviceFiles, file: str, text: str) -> None:
        self.values: dict[str, str] = {}
        self.locations: dict[str | int, Location] = {"": Location(files.path(file))}
        self.spoiled: set[str] = set()
        self._files = files
        for number, name, value in option_lines(text):
            self._read(name, value, Location(files.path(file), number))
        for name, topic in known.NOT_MODELLED.items():
            if self.values.get(name, "0").lower() not in _MEANS_FALSE:
                statement = f"{name} {self.values[name]}"
                files.not_modelled(self.locations[name], statement, frozenset({topic}))

    def number(self, name: str, default: int = 0) -> int:
        """Return a numeric option, or `default` if the file has none. Of a list, the first."""
        items = split_list(self.values.get(name, ""))
        number = c_number(items[0]) if items else None
        return default if number is None else number

    def key(self, name: str) -> int | str:
        """One of KEYS, or what stands in its place."""
        written = self.values.get(name, "0" if name == "m_key" else "1")
        return written if _WITHHELD.fullmatch(written) else c_number(written) or 0

    def open_keys(self) -> tuple[str, ...]:
        """Return the keys' options whose values protect nothing, because everyone knows them."""
        names = [name for name in ("m_key", "sm_key", "sa_key") if self.key(name) in (0, 1)]
        # At levels 0 and 1 a port answers anyone, and at level 0 it tells them its key.
        if self.number("m_key_protection_level") < 2:
            names.append("m_key_protection_level")
        return tuple(names)

    def lacking_protections(self) -> tuple[str, ...]:
        """Return those of PROTECTIONS that the file does not turn on."""
        return tuple(name for name, on in PROTECTIONS.items() if self.values.get(name) != on)

    def is_on(self, name: str, default: bool = False) -> bool:
        """Return whether the option is TRUE, or `default` if the file has none."""
        return self.values[name] == "TRUE" if name in self.values else default

    def of_ports(self, ports: str, name: str) -> str | None:
        """A QoS option for `ca` or `swe` ports, which falls back to the general one."""
        return self.values.get(f"qos_{ports}_{name}") or self.values.get(f"qos_{name}")

    def _read(self, name: str, value: str, location: Location) -> None:
        if not known.is_known(name):
            self._read_unknown(name, location)
        elif value == UNSET or (value == "-1" and name.endswith("_high_limit")):
            self.values.pop(name, None)
            self.locations.pop(name, None)
        elif fix := _objection(name, value):
            self.spoiled.add(name)
            self.locations[name] = location
            shown = name if "key" in name else quoted(f"{name} {value}")
            message = f"{shown} has a value that OpenSM does not take, and it starts without it"
            self._files.report("syntax", location, message, fix)
        else:
            self.values[name], self.locations[name] = value, location

    def _read_unknown(self, name: str, location: Location) -> None:
        """Upstream's options are all known. NVIDIA's manager may well have further ones."""
        meant = meant_option(name)
        is_nvidias = self._files.build.intent.infiniband.subnet_manager == "nvidia"
        if is_nvidias and not meant and re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)+", name):
            self._files.not_modelled(location, name, known.ALL_TOPICS)
            return
        self.spoiled.update(filter(None, [meant]))
        message = f"OpenSM has no option {quoted(name)}, and starts without it"
        fix = f"did you mean {meant}?" if meant else "correct or remove the line"
        self._files.report("syntax", location, message, fix)
