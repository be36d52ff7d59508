"""Give each saved config to its device, without its secrets, where a build would hold it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from fabricgen.adopt.discovery import Discovery, Identity, name_key
from fabricgen.adopt.folder import FileKind, InputFile
from fabricgen.adopt.identity import PLATFORMS
from fabricgen.adopt.secrets import Scrubber
from fabricgen.errors import InputError, Problem
from fabricgen.intent.names import plain_name
from fabricgen.phrases import amount, lowest_of

_HOST_KINDS = (FileKind.NETPLAN, FileKind.NIC, FileKind.UEC, FileKind.NCCL)
_SWITCH_KINDS = (*PLATFORMS, FileKind.FRR, FileKind.DNOS_CLUSTER)
_WORD = (
    r"config[_-]?db|running|startup|configs?|cfg|conf|frr|bgpd?|eos|nvue|dnos|lldp(?:ctl|cli)?"
    r"|neighbou?rs?|netplan|nccl|nic|uec|show|run|table|details?|initial|normalize|cluster"
)
_KIND_WORDS = re.compile(rf"^(?:(?:{_WORD})(?:[-_. ]+|$))+|(?:[-_. ]+(?:{_WORD}))+$", re.I)
_FACTORY_NAMES = ("", "sonic", "cumulus", "localhost")


def names_in_path(saved: InputFile) -> list[str]:
    """What its device may be called, the likeliest first."""
    stem = saved.path.stem
    folders = [folder.name for folder in saved.path.parents]
    names = (_KIND_WORDS.sub("", stem), *folders, stem)
    return [name for name in names if plain_name(name)]


def place_configs(
    discovery: Discovery, found: list[InputFile], cabled: Collection[str]
) -> dict[str, Identity]:
    """`cabled` holds the key of each name in the cabling. Returns each config's identity."""
    scrubber = Scrubber()
    kinds = (*_SWITCH_KINDS, *_HOST_KINDS, FileKind.SUBNET_MANAGER)
    clean = [
        replace(s, text=scrubber.scrub(_file_name(s), s.text)) for s in found if s.kind in kinds
    ]
    clean = [replace(saved, text=scrubber.scrub_free_text(saved.text)) for saved in clean]
    if scrubber.count:
        discovery.notes.inferred.append(
            f"{amount(scrubber.count, 'secret')} in the configs became ${{secret:IMPORTED_N}}."
        )
    _place_host_files(discovery, clean, cabled)
    for saved in clean:
        if saved.kind is FileKind.SUBNET_MANAGER:
            discovery.files.setdefault(f"infiniband/{saved.path.name}", saved.text)
    identities, problems = {}, list[Problem]()
    for name, own in _by_switch(clean, cabled).items():
        try:
            if identity := _place_switch(discovery, name, own):
                identities[name] = identity
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    if renamed := [i.hostname for i in identities.values() if re.search(r"[_.]", i.hostname)]:
        discovery.notes.warnings.append(
            f"Names hold only letters, digits and hyphens, so a build renames {lowest_of(renamed)}."
        )
    return identities


def _file_name(saved: InputFile) -> str:
    return saved.path.name if saved.kind is FileKind.SUBNET_MANAGER else saved.kind.value


def _place_host_files(
    discovery: Discovery, found: list[InputFile], cabled: Collection[str]
) -> None:
    for saved in (saved for saved in found if saved.kind in _HOST_KINDS):
        name = next((n for n in names_in_path(saved) if name_key(n) in cabled), None)
        path = name and f"hosts/{discovery.add(name).name}/{saved.kind}"
        if path is None:
            discovery.notes.unused[str(saved.path)] = "its path names no server that has a cable"
        elif discovery.files.setdefault(path, saved.text) != saved.text:
            discovery.notes.unused[str(saved.path)] = (
                f"{name} has another {saved.kind}, which was used"
            )


def _hostname(saved: InputFile) -> str:
    if saved.kind not in PLATFORMS:
        match = re.search(r"^hostname (\S+)", saved.text, re.M)
        name = match[1] if match else ""
    else:
        try:
            name = PLATFORMS[saved.kind][1]({saved.kind: saved.text}).hostname
        except InputError as error:
            raise InputError(replace(p, file=str(saved.location)) for p in error.problems) from None
    return "" if name.lower() in _FACTORY_NAMES else name


def _by_switch(found: list[InputFile], cabled: Collection[str]) -> dict[str, list[InputFile]]:
    """The name that the cabling uses wins, so that a wrong host name is left to `verify`."""
    named = [(saved, _hostname(saved)) for saved in found if saved.kind in _SWITCH_KINDS]
    by_path: dict[str, str] = {}
    spellings: dict[str, str] = {}
    groups: dict[str, list[InputFile]] = {}
    for saved, hostname in sorted(
        named, key=lambda pair: (not pair[1], pair[0].kind is FileKind.FRR)
    ):
        in_path = names_in_path(saved) or [saved.path.name]
        known = (n for n in (*in_path, hostname) if name_key(n) in cabled)
        sibling = next((by_path[n] for n in in_path[:1] if n in by_path), None)
        if saved.kind in PLATFORMS and hostname:
            sibling = None
        name = next(known, None) or sibling or hostname or in_path[0]
        name = plain_name(hostname if name_key(hostname) == name_key(name) else name) or "switch"
        name = spellings.setdefault(name.lower(), name)
        by_path.setdefault(in_path[0], name)
        groups.setdefault(name, []).append(saved)
    return groups


def _place_switch(discovery: Discovery, name: str, own: list[InputFile]) -> Identity | None:
    mains = list({saved.kind: saved for saved in own if saved.kind in PLATFORMS}.values())
    if not mains:
        for saved in own:
            discovery.notes.unused[str(saved.path)] = (
                f"there is no {FileKind.CONFIG_DB} of {name} beside it"
            )
        return None
    if mains[1:]:
        cause = f"{name} also has a config of another platform, {mains[1].path}"
        raise InputError(mains[0].problem(cause, "remove one of them"))
    os, read_identity = PLATFORMS[mains[0].kind]
    companions = {"sonic": FileKind.FRR, "dnos": FileKind.DNOS_CLUSTER}
    texts = {}
    for kind in dict.fromkeys(saved.kind for saved in own):
        parts = [saved for saved in own if saved.kind is kind]
        if kind in (mains[0].kind, companions.get(os)):
            texts[kind] = "".join(saved.text for saved in _one_config(discovery, name, parts))
            discovery.files[f"configs/{name}/{kind}"] = texts[kind]
        else:
            discovery.notes.unused |= {
                str(s.path): f"{name} is read from {mains[0].path}" for s in parts
            }
    identity = read_identity(texts)
    if os != "dnos":  # Its boxes, not the cluster, are the devices.
        node = discovery.add(name)
        node.os, node.identity = os, identity
    return identity


def _one_config(discovery: Discovery, name: str, parts: list[InputFile]) -> Iterator[InputFile]:
    """Fragments are joined; of two whole configs, the running one counts."""
    is_whole = {s: s.kind is FileKind.CONFIG_DB or bool(_hostname(s)) for s in parts}
    wholes = sorted(
        (s for s in parts if is_whole[s]), key=lambda s: "run" not in str(s.path).lower()
    )
    for other in wholes[1:]:
        is_running = "run" in str(wholes[0].path).lower() and "run" not in str(other.path).lower()
        if other.text != wholes[0].text and not is_running:
            cause = f"{name} has two different configs: this and {wholes[0].path}"
            raise InputError(other.problem(cause, "remove the one that it does not run"))
        discovery.notes.unused[str(other.path)] = f"{name} is read from {wholes[0].path}"
    fragments = [saved for saved in parts if not is_whole[saved]]
    # netlab shuts every port in `normalize`, before its other parts.
    yield from (saved for saved in fragments if saved.path.stem == "normalize")
    yield from wholes[:1]
    yield from (saved for saved in fragments if saved.path.stem != "normalize")
