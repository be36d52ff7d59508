"""LLDP neighbours, from napalm's getters or from the output that people save."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from fabricgen.errors import InputError, Problem

MAX_LLDP_BYTES = 16 << 20
_FORMATS = (
    "`lldpctl` (plain, json or json0), `show lldp table`, `show lldp neighbors` or napalm's JSON"
)
# Column headings of SONiC's, EOS's and DNOS's tables, without spaces.
_TABLE_HEADING = re.compile(r"(localport|port|interface)\|?(remotedevice|neighbor)")


@dataclass(frozen=True, slots=True)
class Neighbor:
    local_port: str
    name: str
    port: str
    """The port id: a name, an alias or a MAC address, as the neighbour chooses."""
    port_description: str = ""
    chassis_id: str = ""

    def __post_init__(self) -> None:
        if not all(isinstance(value, str) for value in astuple(self)):
            raise TypeError("a field of an LLDP neighbour is not text")

    def as_napalm_detail(self) -> dict[str, Any]:
        return {
            "parent_interface": "",
            "remote_port": self.port,
            "remote_port_description": self.port_description,
            "remote_chassis_id": self.chassis_id,
            "remote_system_name": self.name,
            "remote_system_description": "",
            "remote_system_capab": [],
            "remote_system_enable_capab": [],
        }


def parse_napalm(ports: Mapping[str, list[Mapping[str, Any]]]) -> list[Neighbor]:
    """From `get_lldp_neighbors` or `get_lldp_neighbors_detail`."""
    return [
        Neighbor(
            port,
            (peer.get("remote_system_name") or peer.get("hostname") or "").strip(),
            (peer["remote_port"] if "remote_port" in peer else peer["port"]).strip(),
            peer.get("remote_port_description") or "",
            peer.get("remote_chassis_id") or "",
        )
        for port, peers in ports.items()
        for peer in peers
    ]


def mac_digits(mac: str) -> str:
    """Platforms punctuate a MAC differently."""
    return re.sub(r"[^0-9a-f]", "", mac.lower())


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str:
    first = _listed(value or "")[0]
    return str(first.get("value", "") if isinstance(first, dict) else first)


def parse_lldpctl(document: Mapping[str, Any]) -> list[Neighbor]:
    """`-f json0` wraps everything in lists; `-f json` keys interfaces and chassis by name."""
    neighbors = []
    for entry in _listed(_listed(document["lldp"])[0].get("interface", [])):
        name, interface = (entry["name"], entry) if "name" in entry else next(iter(entry.items()))
        chassis, port = _listed(interface["chassis"])[0], _listed(interface["port"])[0]
        system = _text(chassis.get("name"))
        if "id" not in chassis:
            system, chassis = next(iter(chassis.items()))
        port_id, description = _text(port["id"]), _text(port.get("descr"))
        neighbors.append(Neighbor(name, system, port_id, description, _text(chassis["id"])))
    return neighbors


def _parse_json(document: Any) -> list[Neighbor]:
    if "lldp" in document:
        return parse_lldpctl(document)
    if "lldpNeighbors" in document:
        rows = document["lldpNeighbors"]
        return [Neighbor(row["port"], row["neighborDevice"], row["neighborPort"]) for row in rows]
    return parse_napalm(document)


def _parse_plain_lldpctl(text: str) -> Iterator[Neighbor]:
    for block in re.split(r"^[ \t]*Interface:", text, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^[ \t]*(\w+):[ \t]+(.*\S)", block, re.MULTILINE))
        port, chassis = (fields.get(key, "").split(" ", 1)[-1] for key in ("PortID", "ChassisID"))
        local_port = block.partition(",")[0].strip()
        yield Neighbor(
            local_port, fields.get("SysName", ""), port, fields.get("PortDescr", ""), chassis
        )


def _parse_table(lines: list[str], has_descriptions: bool) -> Iterator[Neighbor]:
    for line in lines:
        cells = (
            [c.strip() for c in line.strip().strip("|").split("|")] if "|" in line else line.split()
        )
        if (
            len(cells) >= 3
            and cells[1]
            and re.fullmatch(r"[A-Za-z][\w/.:-]{0,60}\d\w{0,60}", cells[0])
        ):
            # A server's port id is its MAC; SONiC's last column then has the interface's name.
            is_named = has_descriptions and len(cells) in (4, 5) and not cells[-1].isupper()
            yield Neighbor(cells[0], cells[1], cells[2], cells[-1] if is_named else "")


def parse_lldp(text: str, file: str) -> list[Neighbor]:
    """A capture of a terminal has colour codes, and prompts around the output."""
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)
    if opening := re.search(r"^[ \t]*(\{)", text, re.MULTILINE):
        try:
            document, end = json.JSONDecoder().raw_decode(text, opening.start(1))
            if re.search(r"^\{", text[end:], re.MULTILINE):
                cause = "this file holds two captures"
                raise InputError(Problem(cause, "keep only the current one", file))
            return _parse_json(document)
        except json.JSONDecodeError as error:
            raise InputError(Problem(f"not JSON: {error.msg}", "", file, error.lineno)) from None
        except (
            KeyError,
            TypeError,
            AttributeError,
            IndexError,
            StopIteration,
            RecursionError,
            ValueError,
        ):
            pass
    elif "LLDP neighbors:" in text:
        return list(_parse_plain_lldpctl(text))
    else:
        lines = text.splitlines()
        for number, line in enumerate(lines):
            if _TABLE_HEADING.match(re.sub(r"\s", "", line).strip("|").lower()):
                return list(_parse_table(lines[number + 1 :], "PortDescr" in line))
    raise InputError(Problem("this is not LLDP output", f"save the output of {_FORMATS}", file))


def lldp_files(source: Path) -> dict[str, Path]:
    """Each file by the name that it gives its device. `source` is one file, or a folder of them."""
    paths = sorted(p for p in source.glob("[!.]*") if p.is_file()) if source.is_dir() else [source]
    if not paths:
        raise InputError(Problem("the folder is empty", "put one file a device in it", str(source)))
    files: dict[str, Path] = {}
    for path in paths:
        if files.setdefault(path.stem, path) != path:
            raise two_files_error(path.stem, files[path.stem], path)
    return files


def two_files_error(device: str, one: Path, other: Path) -> InputError:
    """An editor's backup may hold an older capture, and nothing says which of the two is true."""
    cause = f"{one.name} and {other.name} are both LLDP output of {device}"
    return InputError(Problem(cause, "keep only the current one", str(one.parent)))
