"""Which of the intent's `patches` go into which file of a build."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fabricgen import registry
from fabricgen.errors import Problem
from fabricgen.formats.patches.edits import Edit, PatchError, PatchFormat, Source
from fabricgen.intent.schema.root import Intent
from fabricgen.topology.facts import DeviceNames
from fabricgen.topology.model import Device, Role, Topology
from fabricgen.topology.overrides import role_or_device_fix


class Patch(NamedTuple):
    """What the intent says of one file, for one role or device."""

    content: Any
    source: Source


class FilePatches(NamedTuple):
    """All the patches of one file: those of roles first, so that a device's own win."""

    format: PatchFormat
    patches: list[Patch]

    def edits(self, config: str) -> list[Edit]:
        """Return their edits for this config, in order. Raises PatchError."""
        edits = (self.format.edits(patch.content, patch.source, config) for patch in self.patches)
        return [edit for of_patch in edits for edit in of_patch]


def formats_of(os: str) -> Mapping[str, PatchFormat]:
    """Return the files of a platform that can be patched, by name. The first is its main file."""
    return registry.load(os, "patching") if registry.has(os, "patching") else {}


def patches_by_file(topology: Topology) -> dict[str, FilePatches]:
    """Return the patches of each file, by its path in the build folder."""
    by_file: dict[str, FilePatches] = {}
    patches = topology.intent.patches
    for key in sorted(patches, key=lambda key: key not in set(Role)):
        done: set[str] = set()
        for device in _devices(topology, key):
            kind = "hosts" if device.is_host else "configs"
            folder = f"{kind}/{device.cluster or device.name}"
            if folder in done:  # The boxes of a cluster share one config.
                continue
            done.add(folder)
            formats = formats_of(device.os)
            for file, patch in _split(patches[key], Source(("patches", key)), formats):
                found = by_file.setdefault(f"{folder}/{file}", FilePatches(formats[file], []))
                found.patches.append(patch)
    return by_file


def _devices(topology: Topology, key: str) -> Iterator[Device]:
    if key in topology.devices and key not in set(Role):
        return iter([topology.devices[key]])
    devices = topology.devices.values()
    return (each for each in devices if key in (each.name, each.role.value, each.cluster))


def _split(content: Any, source: Source, files: Iterable[str]) -> Iterator[tuple[str, Patch]]:
    """A key that is a file's name holds that file's patch. All else is for the main file."""
    names = list(files)
    if isinstance(content, dict):
        for name in names:
            if content.get(name) is not None:
                yield name, Patch(content[name], source.below(name))
        content = {key: value for key, value in content.items() if key not in names}
    if content and names:
        yield names[0], Patch(content, source)


def check_patches(topology: Topology, names: DeviceNames) -> Iterator[Problem]:
    """Yield the patches that name no role or device, or that do not fit their files."""
    intent = topology.intent
    for key, content in intent.patches.items():
        source = Source(("patches", key))
        by_os = {device.os: device for device in _devices(topology, key)}
        if not by_os and key not in set(Role) and names.find(key) != key:
            cause = f"{key!r} is neither a role nor a device"
            yield problem_at(intent, source, cause, role_or_device_fix(names, key))
        for os, device in by_os.items():
            try:
                _check_patch(content, source, device, formats_of(os))
            except PatchError as error:
                yield problem_at(intent, error.source, str(error), error.fix)


def _check_patch(
    content: Any, source: Source, device: Device, formats: Mapping[str, PatchFormat]
) -> None:
    if not formats:
        raise PatchError(f"{device.name} has no config that can be patched", "remove it", source)
    every_file = {file for os in registry.names_with("patching") for file in formats_of(os)}
    named = every_file & content.keys() if isinstance(content, dict) else set()
    if absent := sorted(named - formats.keys()):
        fix = f"name one of its files: {', '.join(formats)}"
        raise PatchError(f"{device.name} has no {absent[0]}", fix, source.below(absent[0]))
    for file, patch in _split(content, source, formats):
        FilePatches(formats[file], [patch]).edits("")


def problem_at(intent: Intent, source: Source, cause: str, fix: str = "") -> Problem:
    """Return a problem at the line of the intent on which this part of a patch stands."""
    cause = f"patches.{source.key[1]}: {cause}"
    document = intent.origin.document
    if document is None:
        return Problem(cause, fix)
    problem = document.problem(source.key, cause, fix)
    if problem.line is None:
        return problem
    return replace(problem, line=problem.line + source.text_line)
