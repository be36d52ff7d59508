"""Keep as patches whatever the intent cannot say, so that a build gives the saved configs again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from fabricgen import registry
from fabricgen.adopt.changes import SettingChange, SettingGroup
from fabricgen.adopt.discovery import Discovery, Facts
from fabricgen.buildfolder.read import Build
from fabricgen.deploy.changes.targets import dialect_of
from fabricgen.formats.blocks import Tree, UnreadableConfigError, overlay, settings
from fabricgen.formats.patches.edits import Difference, PatchError, PatchFormat, Source
from fabricgen.formats.patches.texts import REPLACE
from fabricgen.intent.schema.patch import Patch
from fabricgen.phrases import amount
from fabricgen.topology.as_found import digests_of
from fabricgen.topology.model import Device
from fabricgen.topology.patches import config_folder, formats_of
from fabricgen.topology.shared_files import shared_files_of

_ByFile = dict[str, Tree | None]
"""One device's or role's changes to each of its files. None removes the file."""
_PATCH = TypeAdapter[object](Patch)


def patches_that_keep(discovery: Discovery, build: Build) -> dict[str, Facts]:
    """Return the intent's `as_found` and `patches` that turn the build into the saved configs."""
    topology = build.topology
    owners = _owners(build)
    undone, added, qos = (_nothing_for(owners.values()) for _ in range(3))
    for folder, device in owners.items():
        for file, patch_format in formats_of(device.os).items():
            path = f"{folder}/{file}"
            built, saved = build.read(path), discovery.files.get(path)
            if built is None or built == saved:
                continue
            if saved is None:
                if device.is_switch:  # A server's files are often just not saved.
                    undone[device][file] = None
                continue
            try:
                between = _with_built_qos(device, file, built, saved)
                rest = _difference(patch_format, built, between)
                qos[device][file] = overlay(*_difference(patch_format, between, saved))
                undone[device][file], added[device][file] = rest
            except (UnreadableConfigError, PatchError) as error:
                discovery.notes.warnings.append(
                    f"No patch can keep {path}, so a build rewrites it: {error}."
                )
    _note(discovery, added)
    as_found = {"config": _section(undone, as_text=False), "qos": _section(qos, as_text=False)}
    as_found["config"] |= _shared_as_found(discovery, build)
    digests = digests_of(topology)
    for shared in shared_files_of(topology).values():
        digests.update(shared.digests(topology))
    return {
        "as_found": {"digests": sorted(digests), **as_found} if any(as_found.values()) else {},
        "patches": _section(added, as_text=True),
    }


def settings_not_kept(discovery: Discovery, build: Build) -> Iterator[SettingChange]:
    """Yield a change for each saved file that the build, with all its patches, does not give."""
    for folder, device in _owners(build).items():
        for file, patch_format in formats_of(device.os).items():
            path = f"{folder}/{file}"
            built, saved = build.read(path), discovery.files.get(path)
            if built is None or saved is None or built == saved:
                continue
            with suppress(UnreadableConfigError):  # That has a warning already.
                if any(patch_format.difference(patch_format.read(built), patch_format.read(saved))):
                    what = "settings that no patch can keep"
                    yield SettingChange(SettingGroup.OTHER, what, "saved", "built", [path])


def unpatched_host_files(discovery: Discovery, build: Build) -> Iterator[SettingChange]:
    """Yield a change for the servers' saved files that take no patch, and that a build rewrites."""
    owners = _owners(build)
    rewritten = []
    for path, saved in discovery.files.items():
        folder, _, file = path.rpartition("/")
        host = owners.get(folder)
        takes_no_patch = host and host.is_host and file not in formats_of(host.os)
        if takes_no_patch and build.read(path) not in (None, saved):
            rewritten.append(path)
    if rewritten:
        what = "files that take no patch"
        yield SettingChange(SettingGroup.OTHER, what, "saved", "built", rewritten)


def _owners(build: Build) -> dict[str, Device]:
    """One device for each folder of configs."""
    return {config_folder(device): device for device in build.topology.devices.values()}


def _shared_as_found(discovery: Discovery, build: Build) -> Facts:
    """Files that serve the whole fabric stay as they were saved, and none is added to them."""
    section: Facts = {}
    for folder, shared in shared_files_of(build.topology).items():
        in_folder = (path for path in discovery.files if path.startswith(f"{folder}/"))
        saved = {path.removeprefix(f"{folder}/"): discovery.files[path] for path in in_folder}
        patches: Facts = {file: None for file in shared.files(build.topology) if file not in saved}
        for file, text in saved.items():
            if text == build.read(f"{folder}/{file}"):
                continue
            try:
                patches[file] = _PATCH.validate_python({REPLACE: text})
            except ValidationError:
                discovery.notes.warnings.append(
                    f"No patch can keep {folder}/{file}: it is too long, or is not plain text."
                )
        section |= {folder: patches} if patches else {}
    return section


def _with_built_qos(device: Device, file: str, built: str, saved: str) -> str:
    """The saved file with the build's QoS settings, so that the two kinds of change stay apart."""
    if device.is_host or not registry.has(device.os, "dialect"):
        return saved
    dialect = dialect_of(device.os)
    return (
        dialect.only_qos({file: saved}, {file: built})[file] if file == dialect.main_file else saved
    )


def _nothing_for(devices: Iterable[Device]) -> dict[Device, _ByFile]:
    return {device: {} for device in devices}


def _difference(patch_format: PatchFormat, old: str, new: str) -> Difference:
    """Raises PatchError if `new` holds something that no patch can give."""
    difference = patch_format.difference(patch_format.read(old), patch_format.read(new))
    for patch in (difference.undone, patch_format.as_patch(difference.added)):
        try:
            list(patch_format.edits(_PATCH.validate_python(patch), Source(()), old))
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ").partition(";")[0]
            raise PatchError(cause, "", Source(())) from None
    return difference


def _note(discovery: Discovery, added: Mapping[Device, _ByFile]) -> None:
    trees = (tree for by_file in added.values() for tree in by_file.values() if tree)
    if count := sum(1 for tree in trees for _ in settings(tree)):
        discovery.notes.inferred.append(
            f"The configs have {amount(count, 'setting')} beyond a build: kept as patches."
        )


def _section(changes: Mapping[Device, _ByFile], *, as_text: bool) -> Facts:
    """The patches by role and by device. What all devices of a role share stands once."""
    by_role: dict[str, list[Device]] = defaultdict(list)
    for device in changes:
        by_role[device.role.value].append(device)
    section: Facts = {}
    for role, devices in by_role.items():
        formats = formats_of(devices[0].os)
        shared: _ByFile = {}
        if len(devices) > 1 and len({device.os for device in devices}) == 1:
            shared = _shared([changes[device] for device in devices])
            section[role] = _patch(shared, formats, as_text)
        for device in devices:
            rest = _without(changes[device], shared)
            section[device.cluster or device.name] = _patch(rest, formats_of(device.os), as_text)
    return {key: patch for key, patch in section.items() if patch}


def _shared(members: list[_ByFile]) -> _ByFile:
    """The top-level blocks that are the same on all. Splitting a block could change its order."""
    first, *others = members
    shared: _ByFile = {}
    for file, tree in first.items():
        theirs = [other.get(file, {}) for other in others]
        if tree is None:
            shared |= {file: None} if all(each is None for each in theirs) else {}
            continue
        shared[file] = {
            key: value
            for key, value in tree.items()
            if all(each and key in each and each[key] == value for each in theirs)
        }
    return shared


def _without(own: _ByFile, shared: _ByFile) -> _ByFile:
    rest: _ByFile = {}
    for file, tree in own.items():
        if tree is not None:
            rest[file] = {k: v for k, v in tree.items() if k not in (shared.get(file) or ())}
        elif shared.get(file, {}) is not None:
            rest[file] = None
    return rest


def _patch(by_file: _ByFile, formats: Mapping[str, PatchFormat], as_text: bool) -> object:
    """The main file's patch stands directly under the device's name, where its form allows."""
    patches = {
        file: formats[file].as_patch(tree) if tree and as_text else tree
        for file, tree in by_file.items()
        if tree != {}
    }
    main_file = next(iter(formats), "")
    if patches.keys() == {main_file}:
        return patches[main_file]
    if isinstance(main := patches.get(main_file), dict):
        return main | {file: patch for file, patch in patches.items() if file != main_file}
    return patches
