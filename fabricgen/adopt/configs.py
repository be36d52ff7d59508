"""Give each saved config to its device, without its secrets, where a build would hold it."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache

from fabricgen import registry
from fabricgen.adopt.discovery import Discovery, is_cluster_os, name_key
from fabricgen.adopt.folder import is_main_config
from fabricgen.adopt.identity import Identity
from fabricgen.adopt.importer import all_importers, importer_of
from fabricgen.adopt.saved import FileKind, InputFile
from fabricgen.adopt.secrets import Scrubber
from fabricgen.errors import InputError, Problem
from fabricgen.formats.blocks import UnreadableConfigError, settings
from fabricgen.formats.statements import TreeSyntax
from fabricgen.intent.names import plain_name
from fabricgen.intent.profile import profile_of, switch_profiles
from fabricgen.network.parse import parser_of
from fabricgen.network.parsing.parser import Scope
from fabricgen.phrases import amount, lowest_of

_COMMON_NAME_WORDS = (
    r"running|startup|configs?|cfg|conf|bgpd?|lldp(?:ctl|cli)?|neighbou?rs?|show|run|table"
    r"|details?|initial|normalize"
)
_LAB_SUFFIXES = (".yml", ".yaml")


@cache
def _words_around_a_name() -> re.Pattern[str]:
    """Matches `running-config` in `leaf01-running-config`, and its like at either end."""
    own_words = (word for importer in all_importers().values() for word in importer.name_words)
    word = "|".join((*own_words, _COMMON_NAME_WORDS))
    return re.compile(rf"^(?:(?:{word})(?:[-_. ]+|$))+|(?:[-_. ]+(?:{word}))+$", re.IGNORECASE)


def names_in_path(saved: InputFile) -> list[str]:
    """Return what the file's device may be called, the likeliest name first."""
    if saved.device:
        return [saved.device]
    stem = saved.path.stem
    folders = [folder.name for folder in saved.path.parents]
    names = (_words_around_a_name().sub("", stem), *folders, stem)
    return [name for name in names if plain_name(name)]


def place_configs(discovery: Discovery, found: list[InputFile], cabled: Collection[str]) -> None:
    """Put each config into `discovery.files`, and add the switch or the cluster that it is for.

    `cabled` holds the `name_key` of each device in the cabling.
    """
    configs = _without_secrets(discovery, [each for each in found if each.kind is FileKind.CONFIG])
    by_scope: dict[Scope, list[InputFile]] = {scope: [] for scope in Scope}
    for saved in configs:
        by_scope[parser_of(saved.os).scope].append(saved)

    for saved in by_scope[Scope.HOST]:
        _place_host_file(discovery, saved, cabled)
    for saved in by_scope[Scope.SUBNET]:
        path = f"{importer_of(saved.os).shared_folder}/{saved.name}"
        if discovery.files.setdefault(path, saved.text) != saved.text:
            discovery.notes.unused[str(saved.path)] = f"another {saved.name} was used"
        discovery.saved_as.setdefault(path, str(saved.path))

    hostnames: list[str] = []
    problems: list[Problem] = []
    for name, own in _by_switch(by_scope[Scope.ROUTER], cabled).items():
        try:
            if identity := _place_switch(discovery, name, own):
                hostnames.append(identity.hostname)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    if renamed := [hostname for hostname in hostnames if re.search(r"[_.]", hostname)]:
        discovery.notes.warnings.append(
            f"Names hold only letters, digits and hyphens, so the intent spells "
            f"{lowest_of(renamed)} otherwise. The configs keep their own."
        )


def _without_secrets(discovery: Discovery, configs: list[InputFile]) -> list[InputFile]:
    scrubber = Scrubber()
    configs = [replace(saved, text=scrubber.scrub(saved.name, saved.text)) for saved in configs]
    configs = [replace(saved, text=scrubber.scrub_free_text(saved.text)) for saved in configs]
    if scrubber.count:
        discovery.notes.inferred.append(
            f"{amount(scrubber.count, 'secret')} in the configs became ${{secret:IMPORTED_N}}."
        )
    return configs


def _place_host_file(discovery: Discovery, saved: InputFile, cabled: Collection[str]) -> None:
    unused = discovery.notes.unused
    name = next((name for name in names_in_path(saved) if name_key(name) in cabled), None)
    if name is None:
        unused[str(saved.path)] = "its path names no server that has a cable"
        return
    path = f"hosts/{discovery.add(name).name}/{saved.name}"
    discovery.saved_as.setdefault(path, str(saved.path))
    if discovery.files.setdefault(path, saved.text) != saved.text:
        unused[str(saved.path)] = f"{name} has another {saved.name}, which was used"


def _hostname(saved: InputFile) -> str:
    """The name that the file sets, unless it is one that a switch has from the factory."""
    try:
        name = importer_of(saved.os).hostname(saved.name, saved.text)
    except InputError as error:
        file = str(saved.location)
        raise InputError(replace(problem, file=file) for problem in error.problems) from None
    is_factory_name = any(name.lower() in profile.factory_names for profile in switch_profiles())
    return "" if is_factory_name else name


def _by_switch(configs: list[InputFile], cabled: Collection[str]) -> dict[str, list[InputFile]]:
    """The name that the cabling uses wins, so that a wrong host name is left to `verify`."""
    named = [(saved, _hostname(saved)) for saved in configs]
    # Files that name their switch come first, so that the others can follow them.
    named.sort(key=lambda pair: (not pair[1], not is_main_config(pair[0])))
    switch_by_path: dict[str, str] = {}
    spellings: dict[str, str] = {}
    groups: dict[str, list[InputFile]] = {}
    for saved, hostname in named:
        in_path = names_in_path(saved) or [saved.path.name]
        in_cabling = next((name for name in (*in_path, hostname) if name_key(name) in cabled), None)
        stands_alone = is_main_config(saved) and hostname
        sibling = None if stands_alone else switch_by_path.get(in_path[0])
        name = in_cabling or sibling or hostname or in_path[0]
        if name_key(hostname) == name_key(name):
            name = hostname  # The config's own letter case
        name = plain_name(name) or "switch"
        name = spellings.setdefault(name.lower(), name)
        switch_by_path.setdefault(in_path[0], name)
        groups.setdefault(name, []).append(saved)
    return groups


def _as_whole_config(name: str, saved: InputFile) -> InputFile:
    for os, importer in all_importers().items():
        if file := importer.whole_config(name, saved):
            return replace(saved, os=os, name=file)
    return saved


def _place_switch(discovery: Discovery, name: str, own: list[InputFile]) -> Identity | None:
    unused = discovery.notes.unused
    if not any(map(is_main_config, own)):
        own = [_as_whole_config(name, saved) for saved in own]
    # A lab's commands are a part of a config only on the OS that took them.
    systems = {saved.os for saved in own if is_main_config(saved)}
    own = [s for s in own if s.os in systems or not s.device or s.path.suffix not in _LAB_SUFFIXES]
    mains = list({saved.os: saved for saved in own if is_main_config(saved)}.values())
    if not mains:
        for saved in own:
            main_file = profile_of(saved.os).files[0]
            unused[str(saved.path)] = f"there is no {main_file} of {name} beside it"
        return None
    main, *rivals = mains
    if rivals:
        cause = f"{name} also has a config of another platform, {rivals[0].path}"
        raise InputError(main.problem(cause, "remove one of them"))

    importer = importer_of(main.os)
    wanted = (*profile_of(main.os).files, *importer.companion_files)
    texts = {}
    for file in dict.fromkeys(saved.name for saved in own):
        parts = [saved for saved in own if saved.name == file]
        if file in wanted:
            used = _one_config(discovery, name, parts)
            texts[file] = "".join(saved.text for saved in used)
            if len(used) == 1:
                discovery.saved_as[f"configs/{name}/{file}"] = str(used[0].path)
            discovery.files[f"configs/{name}/{file}"] = texts[file]
        else:
            unused |= {str(saved.path): f"{name} is read from {main.path}" for saved in parts}

    identity = importer.identity(texts)
    if is_cluster_os(main.os):  # Its boxes, not the cluster, are the devices.
        discovery.add_cluster(name, main.os, identity)
    else:
        switch = discovery.add(name)
        switch.os, switch.identity = main.os, identity
    return identity


def _is_running_config(saved: InputFile) -> bool:
    return "run" in str(saved.path).lower()


def _has_the_same_settings(one: InputFile, other: InputFile) -> bool:
    """As an NVUE config has in its YAML and in its `nv set` lines."""
    if one.text == other.text or not registry.has(one.os, "syntax"):
        return one.text == other.text
    syntax: TreeSyntax = registry.load(one.os, "syntax")
    try:
        first, second = (set(settings(syntax.read_tree(s.name, s.text))) for s in (one, other))
    except UnreadableConfigError:
        return False
    return first == second


def _one_config(discovery: Discovery, name: str, parts: list[InputFile]) -> list[InputFile]:
    """Fragments are joined. Of two whole configs, the running one counts."""
    wholes, fragments = [], []
    for saved in parts:
        if importer_of(saved.os).is_always_whole(saved.name) or _hostname(saved):
            wholes.append(saved)
        else:
            fragments.append(saved)
    # Then the form that the device itself keeps, as its ending shows.
    wholes.sort(key=lambda s: (not _is_running_config(s), not s.name.endswith(s.path.suffix)))
    for other in wholes[1:]:
        is_outranked = _is_running_config(wholes[0]) and not _is_running_config(other)
        if not (is_outranked or _has_the_same_settings(other, wholes[0])):
            cause = f"{name} has two different configs: this and {wholes[0].path}"
            raise InputError(other.problem(cause, "remove the one that it does not run"))
        discovery.notes.unused[str(other.path)] = f"{name} is read from {wholes[0].path}"
    # netlab shuts every port in `normalize`, before its other parts.
    first = [saved for saved in fragments if saved.path.stem == "normalize"]
    last = [saved for saved in fragments if saved.path.stem != "normalize"]
    return [*first, *wholes[:1], *last]
