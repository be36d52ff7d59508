"""qos-policy.conf: the service level that a path query gets in each partition."""

from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles, quoted
from fabricgen.network.subnet import DEFAULT_PKEY

# Each section with the one that holds it, and its fields.
_SECTIONS = {
    "qos-levels": ("", ""),
    "qos-level": ("qos-levels", "name use sl mtu-limit rate-limit pkey packet-life path-bits"),
    "qos-match-rules": ("", ""),
    "qos-match-rule": (
        "qos-match-rules",
        "use qos-class source destination service-id pkey qos-level-name",
    ),
    "port-groups": ("", ""),
    "port-group": ("port-groups", "name use port-guid port-name pkey partition node-type"),
    "qos-ulps": ("", ""),
}
_CONSEQUENCE = "so OpenSM discards the policy, and every path query gets service level 0"
Block = tuple[str, dict[str, str], Location]


class _RejectedError(Exception):
    """Holds the place and the cause."""


def read_qos_policy(files: DeviceFiles, file: str, text: str) -> dict[int, int]:
    """Return the service level that path queries get for each P_Key, by qos-policy.conf."""
    try:
        return _levels_by_pkey(_blocks(files.path(file), text), Location(files.path(file)))
    except _RejectedError as error:
        location, cause = error.args
        files.report("syntax", location, f"{cause}, {_CONSEQUENCE}", "correct it, or rebuild it")
        return {}


def _blocks(path: str, text: str) -> list[Block]:
    blocks: list[Block] = []
    open_blocks: list[Block] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line, location = raw.partition("#")[0].strip(), Location(path, number)
        inside = open_blocks[-1][0] if open_blocks else ""
        key, colon, value = (word.strip() for word in line.partition(":"))
        if line in _SECTIONS and _SECTIONS[line][0] == inside:
            open_blocks.append((line, {}, location))
        elif inside and line == f"end-{inside}":
            blocks.append(open_blocks.pop())
        elif inside and colon and (inside == "qos-ulps" or key in _SECTIONS[inside][1].split()):
            open_blocks[-1][1][key] = value
        elif line:
            raise _RejectedError(location, f"{quoted(line)} cannot stand here")
    if open_blocks:
        raise _RejectedError(open_blocks[-1][2], f"{open_blocks[-1][0]} is never ended")
    return blocks


def _levels_by_pkey(blocks: list[Block], start: Location) -> dict[int, int]:
    levels = {}
    for kind, fields, location in blocks:
        if kind == "qos-level":
            if fields.get("sl", "0") not in map(str, range(16)):
                raise _RejectedError(location, "a service level must be 0 to 15")
            levels[fields.get("name")] = int(fields.get("sl", 0))
    has_default = any(kind == "qos-ulps" and "default" in fields for kind, fields, _ in blocks)
    if "DEFAULT" not in levels and not has_default:
        raise _RejectedError(start, "no qos-level is named DEFAULT")
    by_pkey: dict[int, int] = {}
    for kind, fields, location in blocks:
        if kind != "qos-match-rule":
            continue
        if (name := fields.get("qos-level-name", "")) not in levels:
            raise _RejectedError(location, f"the qos-level {quoted(name)} is not defined")
        for span in filter(None, fields.get("pkey", "").split(",")):
            try:
                ends = [int(end.strip(), 0) & DEFAULT_PKEY for end in span.split("-")]
            except ValueError:
                raise _RejectedError(location, f"{quoted(span)} is no P_Key") from None
            for pkey in range(ends[0], ends[-1] + 1):
                by_pkey.setdefault(pkey, levels[name])
    return by_pkey
