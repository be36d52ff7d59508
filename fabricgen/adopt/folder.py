"""Tell the files of a folder apart by what they hold, however they are named and laid out."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path, PurePosixPath

from fabricgen.adopt.discovery import Notes
from fabricgen.buildfolder.manifest import MANIFEST
from fabricgen.buildfolder.paths import Boundary
from fabricgen.buildfolder.read import MAX_CONFIG_BYTES
from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import MIB, read_regular_file, too_large
from fabricgen.ordering import natural_key
from fabricgen.progress import Progress


class FileKind(StrEnum):
    """Those of a switch or host have the name that a build gives the file."""

    CONFIG_DB = "config_db.json"
    FRR = "frr.conf"
    EOS = "eos.cfg"
    NVUE = "startup.yaml"
    DNOS = "dnos.cfg"
    DNOS_CLUSTER = "cluster.yaml"
    NETPLAN = "netplan.yaml"
    NIC = "nic.conf"
    UEC = "uec.yaml"
    NCCL = "nccl.conf"
    SUBNET_MANAGER = "subnet manager"
    LLDP = "lldp"
    IBNETDISCOVER = "ibnetdiscover"
    CONTAINERLAB = "containerlab"
    TABLE = "table"
    INVENTORY = "inventory"
    CATALOGUE = "catalogue"


@dataclass(frozen=True, slots=True)
class InputFile:
    path: PurePosixPath
    """Within the folder."""
    location: Path
    kind: FileKind
    text: str

    def problem(self, cause: str, fix: str = "", line: int | None = None) -> Problem:
        return Problem(cause, fix, str(self.location), line)


MAX_FILE_BYTES = 256 * MIB
_OF_ONE_DEVICE = (
    FileKind.CONFIG_DB,
    FileKind.FRR,
    FileKind.EOS,
    FileKind.NVUE,
    FileKind.NETPLAN,
    FileKind.NIC,
    FileKind.NCCL,
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PROMPT = re.compile(r"^(?:[\w.@:~/()\[\] -]+[#$>])(?: ?(?:sudo|sh|cat|nv|vtysh|term|exit).*| *)$")
_BUILD_PLANS = re.compile(
    r"(manifest|topology|audit|import)\.json|intent\.yaml|bom\.csv|report\.html"
    r"|(cluster|templates|inventory)/.*|infiniband/(ibsim.*|ibdiagnet/.*|node-name-map)"
)
_MANAGER_FILE = re.compile(r"opensm[\w-]*\.conf|(partitions|root_guids?|qos-policy)[\w-]*\.conf")
_MEANT_AS_INPUT = re.compile(r"config_?db|frr|lldp|cabl|ibnetdiscover|\.cfg$|startup\.ya?ml", re.I)
# The first that matches decides.
_MARKS = tuple(
    (kind, re.compile(pattern, re.M))
    for kind, pattern in (
        (FileKind.CONFIG_DB, r'"(DEVICE_METADATA|PORT)"\s*:\s*\{'),
        (FileKind.IBNETDISCOVER, r'^(Switch|Ca|Hca)\s+\d+\s+"'),
        (
            FileKind.LLDP,
            r'LLDP neighbors:|"(lldp|lldpNeighbors|remote_port)"\s*:'
            r'|\[\s*\{\s*"(hostname|port)":[^{}]*"(port|hostname)":[^{},]*\}'
            r"|^[| ]*(LocalPort|Port|Interface)[ |]+(RemoteDevice|Neighbor)",
        ),
        (FileKind.NVUE, r"^- +(set|header):|^nv set "),
        (FileKind.NETPLAN, r"^network:\s*$"),
        (FileKind.CONTAINERLAB, r"^[ -]+endpoints:"),
        (FileKind.CATALOGUE, r"^(servers|switches|nics):\s*\n(?:\s*#.*\n)*\s*- .*\bid:"),
        (FileKind.INVENTORY, r"^(devices|ports|cables):\s*\n(?:\s*#.*\n)*\s*- "),
        (FileKind.NIC, r"^transport (roce|uec|infiniband)$"),
        (FileKind.NCCL, r"\A(?:(?:#.*|\w+=.*|)\n)*?NCCL_\w+="),
        (FileKind.DNOS, r"^ +(ge\d+-\d+/\d+/\d+|ncp \d+)"),
        (FileKind.FRR, r"^frr (version|defaults) |^#!.*vtysh|^ *exit-address-family"),
        (
            FileKind.EOS,
            r"^int\w* (Et|Ma|Vx)\w*\d(?=[\s\S]*^ *(no switchport|switchport|ip routing|no shut"
            r"|shutdown|ip address))|RANCID-CONTENT-TYPE: arista|^! device: .*EOS",
        ),
    )
)
_ROUTING_PART = re.compile(r"^(router bgp \d|route-map \S+ (permit|deny)|ip prefix-list )", re.M)
_HOSTNAME_LINE = re.compile(r"^hostname \S+$", re.M)


def read_folder(folder: Path, output: Path, notes: Notes, progress: Progress) -> list[InputFile]:
    if not folder.is_dir():
        cause = "this is not a folder" if folder.exists() else "no such folder"
        fix = "name the folder that holds the saved configs and the cabling"
        raise InputError(Problem(cause, fix, str(folder)))
    is_build = (folder / MANIFEST).is_file() or (folder / "topology.json").is_file()
    locations = list(_files(folder, output.resolve()))
    found, problems = list[InputFile](), list[Problem]()
    for done, location in enumerate(locations):
        progress("Reading the folder", done, len(locations))
        path = PurePosixPath(location.relative_to(folder).as_posix())
        if is_build and _BUILD_PLANS.fullmatch(str(path)):
            notes.unused[str(path)] = "part of a build's plan; only configs and cables are read"
            continue
        if is_build and location.is_symlink():
            Boundary(folder).check(str(path))
        try:
            found += _read(path, location, notes)
        except InputError as error:
            if _MEANT_AS_INPUT.search(path.name) and path.suffix.lower() in _TEXT_SUFFIXES:
                problems += error.problems
            else:
                notes.unused[str(path)] = f"cannot be read: {error.problems[0].cause}"
    if problems:
        raise InputError(problems)
    return _with_fragments_placed(found)


_TEXT_SUFFIXES = ("", ".json", ".conf", ".cfg", ".csv", ".txt", ".yaml", ".yml")


def _files(folder: Path, output: Path) -> Iterator[Path]:
    """Hidden files belong to editors and to git. Links to folders could lead in a circle."""
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: natural_key(entry.name))
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}", "", str(folder))) from None
    for entry in entries:
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if not entry.is_dir():
            yield entry
        elif not entry.is_symlink() and entry.resolve() != output:
            yield from _files(entry, output)


def _read(path: PurePosixPath, location: Path, notes: Notes) -> Iterator[InputFile]:
    if path.name.endswith(("~", ".bak", ".orig", ".old", ".swp")):
        notes.unused[str(path)] = "a backup copy"
        return
    if not location.is_file():
        raise InputError(Problem("this is no regular file", file=str(location)))
    text = _COLOUR_CODE.sub("", read_regular_file(location, MAX_FILE_BYTES))
    kind = _kind(path, text)
    if kind in _OF_ONE_DEVICE and len(text) > MAX_CONFIG_BYTES:
        raise too_large(location, MAX_CONFIG_BYTES)
    if kind is None and not text.strip():
        raise InputError(Problem("the file is empty", "save it again", str(location)))
    if kind is None and re.search(r"config_?db.*\.json$", path.name, re.I):
        _json_only(text, location)
    if kind is None:
        notes.unused[str(path)] = "no config, LLDP output or cable list that fabricgen knows"
    elif kind is FileKind.CONFIG_DB:
        yield InputFile(path, location, kind, _json_only(text, location))
    elif kind in (FileKind.FRR, FileKind.EOS, FileKind.NVUE):
        yield InputFile(path, location, kind, _without_prompts(text))
    else:
        yield InputFile(path, location, kind, text)


def _kind(path: PurePosixPath, text: str) -> FileKind | None:
    if _MANAGER_FILE.fullmatch(path.name):
        return FileKind.SUBNET_MANAGER
    if path.name in (FileKind.UEC, FileKind.DNOS_CLUSTER, FileKind.NCCL):
        return FileKind(path.name)
    if re.match(r"#!.*\b(ba)?sh\b", text) or path.suffix in (".md", ".j2", ".py", ".service"):
        return None
    if "lldp" in str(path).lower() and re.fullmatch(r"\s*\{\s*\}\s*", text):
        return FileKind.LLDP
    if kind := next((kind for kind, mark in _MARKS if mark.search(text)), None):
        return kind
    if _ROUTING_PART.search(text) or _HOSTNAME_LINE.search(text):
        return FileKind.EOS if path.suffix == ".cfg" and "frr" not in path.name else FileKind.FRR
    first_lines = text.split("\n", 30)[:30]
    is_table = any(re.fullmatch(r"(?:[^,;\t{}]*[,;\t]){3,}[^{}]*", line) for line in first_lines)
    named_so = path.suffix.lower() in (".csv", ".tsv")
    return (
        FileKind.TABLE if named_so or (is_table and path.suffix.lower() in ("", ".txt")) else None
    )


def _json_only(text: str, location: Path) -> str:
    """Without the prompts that a capture of a terminal has around it."""
    opening = re.search(r"^[ \t]*(\{)", text, re.M)
    start = opening.start(1) if opening else 0
    try:
        tables, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        cause = f"not valid JSON: {getattr(error, 'msg', 'it is nested too deeply')}"
        fix = "save it again, with `show runningconfiguration all`"
        raise InputError(
            Problem(cause, fix, str(location), getattr(error, "lineno", None))
        ) from None
    if not isinstance(tables, dict) or not isinstance(tables.get("PORT"), dict):
        cause = "this config_db has no PORT table"
        raise InputError(Problem(cause, "save the switch's whole config", str(location)))
    return "\n" * text.count("\n", 0, start) + text[start:end] + "\n"


def _without_prompts(text: str) -> str:
    lines = text.rstrip("\n").split("\n")
    for number in {*range(min(5, len(lines))), *range(max(0, len(lines) - 3), len(lines))}:
        if lines[number][:1].isalnum() and _PROMPT.match(lines[number]):
            lines[number] = ""
    return "\n".join(lines) + "\n"


def _with_fragments_placed(found: list[InputFile]) -> list[InputFile]:
    """EOS and FRR share the syntax of routing, so such a part goes with the config beside it."""
    with_sonic = {saved.path.parent for saved in found if saved.kind is FileKind.CONFIG_DB}
    with_eos = {saved.path.parent for saved in found if saved.kind is FileKind.EOS}
    placed = []
    for saved in found:
        is_whole = bool(re.search(r"^(interface|frr) ", saved.text, re.M))
        if (
            saved.kind is FileKind.FRR
            and not is_whole
            and saved.path.parent in with_eos - with_sonic
        ):
            saved = InputFile(saved.path, saved.location, FileKind.EOS, saved.text)
        placed.append(saved)
    return placed
