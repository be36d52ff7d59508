"""EOS's names of interfaces: their abbreviations, and ranges such as `Et1/1-4,7/1`."""

import re
from collections.abc import Collection

_KINDS = ("Ethernet", "Loopback", "Management", "Vlan", "Vxlan", "Port-Channel")
_ONE_NAME = re.compile(r"([A-Za-z-]+) ?([0-9][0-9/.]*)")
_SPAN = re.compile(r"([A-Za-z-]*?)([0-9]+(?:/[0-9]+)*)(?:-([0-9]+(?:/[0-9]+)*))?")
_HIGHEST_NUMBER = 4094

Numbers = tuple[int, ...]
"""(1, 5) in Ethernet1/5."""


def full_name(name: str) -> str:
    """Spell out one interface: `Et1/1` and `eth1/1` are Ethernet1/1. Other text is unchanged."""
    match = _ONE_NAME.fullmatch(name)
    kind = _kind(match[1]) if match else None
    return kind + match[2] if match and kind else name


def interface_names(text: str, known: Collection[str] = ()) -> list[str]:
    """Return the full names in `Ethernet1/1`, `Et1/1-4`, `Et1-3,7` or `Et1/1-4/5`.

    As on the switch, a range of ports holds only those that exist, which are the `known` ones.
    If it holds none of them, and only its last number varies, it is counted through.

    Raises ValueError if the text is no list of interfaces.
    """
    if text in known:
        return [text]
    names: list[str] = []
    kind: str | None = None
    first: Numbers = ()
    for span in text.split(","):
        match = _SPAN.fullmatch(span)
        if match is None:
            raise ValueError("not an interface")
        if match[1]:
            kind, first = _kind(match[1]), ()
        if kind is None:
            raise ValueError("an unknown kind of interface")
        first = _numbers(match[2], first)
        if match[3] is None:
            names.append(_name(kind, first))
        else:
            names += _range(kind, first, _numbers(match[3], first), known)
        if len(names) > _HIGHEST_NUMBER:
            raise ValueError("too many interfaces")
    return names


def _range(kind: str, first: Numbers, last: Numbers, known: Collection[str]) -> list[str]:
    if kind == "Ethernet":
        ports = (name for name in known if re.fullmatch(r"Ethernet[0-9]+(/[0-9]+)*", name))
        inside = [name for name in ports if first <= _numbers(name.removeprefix(kind)) <= last]
        if inside:
            return inside
    if first[:-1] != last[:-1]:
        return []
    return [_name(kind, (*first[:-1], number)) for number in range(first[-1], last[-1] + 1)]


def _kind(abbreviation: str) -> str | None:
    return next((kind for kind in _KINDS if kind.lower().startswith(abbreviation.lower())), None)


def _name(kind: str, numbers: Numbers) -> str:
    return kind + "/".join(map(str, numbers))


def _numbers(text: str, earlier: Numbers = ()) -> Numbers:
    """Leading numbers that are left out come from `earlier`: in `1/1-4`, the 4 stands for 1/4."""
    numbers = tuple(map(int, text.split("/")))
    if max(numbers) > _HIGHEST_NUMBER:
        raise ValueError("an interface's number is too high")
    left_out = max(0, len(earlier) - len(numbers))
    return earlier[:left_out] + numbers
