"""EOS's configuration modes, its abbreviations and its interface ranges."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.network.parsing.ranges import Ranges
from fabricgen.network.parsing.values import bounded

_KINDS = ("Ethernet", "Loopback", "Management", "Vlan", "Vxlan", "Port-Channel")
_KEYWORDS = (
    *("interface", "description", "shutdown", "switchport", "neighbor", "address-family"),
    *("redistribute", "maximum-paths", "service-profile", "priority-flow-control", "hostname"),
)
_ABBREVIATIONS = {word[:length]: word for word in _KEYWORDS for length in range(4, len(word))} | {
    "int": "interface",
    "nei": "neighbor",
    "sw": "switchport",
}
# These are keywords of their own.
_ABBREVIATIONS = {
    short: word
    for short, word in _ABBREVIATIONS.items()
    if short not in ("service", "priority", "address", "maximum", "host")
}
_SPAN = re.compile(r"([A-Za-z-]*?)(\d+(?:/\d+)*)(?:-(\d+(?:/\d+)*))?")
_HIGHEST_NUMBER = 4094
_RANGES = Ranges(
    "route-map * * (0-16777215)",
    "seq (0-65535)",
    "ip prefix-list * seq (0-65535)",
    "timers bgp (0-3600) (0|3-7200)",
    "neighbor * timers (0-3600) (0|3-7200)",
    "neighbor * ebgp-multihop (1-255)",
    "neighbor * maximum-routes (0-4294967294)",
    "load-interval default (0-600)",
    "load-interval (0-600)",
)


@dataclass(slots=True)
class Mode:
    """`read` returns whether it knew the line, or the mode that the line enters."""

    read: Callable[[list[str], Location], "bool | Mode"]
    port: str | None = None
    opaque: bool = False
    """Nothing that is indented under it matters to the fabric."""
    indent: int = -1
    is_indented: bool = False


def read_modes(files: DeviceFiles, path: str, text: str, top: Mode) -> None:
    """As on the switch, a line that its mode does not know is tried in the modes around it."""
    modes, in_banner = [top], False
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if in_banner or words[:1] in (["banner"], ["comment"]):
            in_banner = words != ["EOF"]
            continue
        if not words or words[0][0] in "!#>":
            continue
        indent = len(line) - len(line.lstrip())
        while modes[-1].is_indented and indent <= modes[-1].indent:
            modes.pop()
        inner = modes[-1]
        inner.is_indented |= indent > inner.indent >= 0
        if words[0] in ("exit", "end") and len(words) == 1:
            if not inner.is_indented or indent > inner.indent:
                del modes[max(1, len(modes) - 1) if words[0] == "exit" else 1 :]
        elif not (inner.opaque and inner.is_indented):
            location = Location(path, number)
            if not _read_line(modes, _spelled_out(words), location, indent):
                files.not_understood(location, line, inner.port)


def _read_line(modes: list[Mode], words: list[str], location: Location, indent: int) -> bool:
    for depth in reversed(range(len(modes))):
        try:
            _RANGES.check(words)
            outcome = modes[depth].read(words, location)
        except ValueError:
            return False
        if isinstance(outcome, Mode):
            outcome.indent = indent
            modes[depth + 1 :] = [outcome]
        elif outcome and not modes[-1].is_indented:
            del modes[depth + 1 :]
        if outcome:
            return True
    return False


def _spelled_out(words: list[str]) -> list[str]:
    first = int(words[0] == "no" and len(words) > 1)
    words[first] = _ABBREVIATIONS.get(words[first], words[first])
    if words[:2] in (["ip", "add"], ["ip", "addr"]):
        words[1] = "address"
    return words


def interface_names(text: str, known: Collection[str]) -> list[str]:
    """`Ethernet1/1`, `Et1/1-4`, `Et1-3,7` or `Et1/1-4/5`. A range holds only `known` ports."""
    if text in known:
        return [text]
    names: list[str] = []
    kind = ""
    first: tuple[int, ...] = ()
    for span in text.split(","):
        match = _SPAN.fullmatch(span)
        if match is None:
            raise ValueError("not an interface")
        if match[1]:
            kind, first = next((k for k in _KINDS if _abbreviates(match[1], k)), ""), ()
        if not kind:
            raise ValueError("an unknown kind of interface")
        first = _completed(match[2], first)
        if match[3] is None:
            names.append(kind + "/".join(map(str, first)))
            continue
        last = _completed(match[3], first)
        names += [
            name
            for name in known
            if name.startswith(kind) and first <= _completed(name.removeprefix(kind), ()) <= last
        ]
    return names


def _abbreviates(short: str, kind: str) -> bool:
    return kind.lower().startswith(short.lower())


def _completed(text: str, earlier: tuple[int, ...]) -> tuple[int, ...]:
    """In `1/1-4`, the 4 stands for 1/4."""
    parts = tuple(bounded(part, 0, _HIGHEST_NUMBER) for part in text.split("/"))
    return earlier[: max(0, len(earlier) - len(parts))] + parts
