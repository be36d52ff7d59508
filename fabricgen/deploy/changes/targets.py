"""The things that take a config: switches, servers and whole DriveNets clusters."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from fabricgen.buildfolder.paths import Boundary
from fabricgen.buildfolder.read import Build
from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES, Files
from fabricgen.deploy.platforms import PLATFORMS, Platform
from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import read_text
from fabricgen.ip import format_ip
from fabricgen.platforms.linux.dialect import SUBNET_MANAGER
from fabricgen.topology.cabling.subnets import planned_subnets
from fabricgen.topology.model import Device, Port, Role, Topology

_COMMON = "hosts/_common"


@dataclass(slots=True, eq=False)
class Target:
    name: str
    devices: list[Device]
    """One, except in a cluster."""
    sources: dict[str, str] = field(default_factory=dict)
    """Each file's name on the device's side, and its path in the build folder."""

    @property
    def os(self) -> str:
        return self.devices[0].os

    @property
    def platform(self) -> Platform:
        return PLATFORMS[self.os]

    @property
    def is_host(self) -> bool:
        return self.devices[0].is_host

    @property
    def address(self) -> str | None:
        """A cluster is reached through its controller."""
        ordered = sorted(self.devices, key=lambda device: device.role is not Role.NCC)
        return next((format_ip(d.management.address) for d in ordered if d.management), None)

    def ports(self) -> Iterator[Port]:
        return (port for device in self.devices for port in device.ports.values())

    def built_files(self, build: Build) -> Files:
        """Those of its files that a build holds."""
        texts = {name: build.read(path) for name, path in self.sources.items()}
        return {name: text for name, text in texts.items() if text is not None}

    def read(self, folder: Path) -> Files:
        """Those of its files that a folder of saved configs holds."""
        boundary = Boundary(folder)
        for source in self.sources.values():
            boundary.check(source)
        paths = {name: folder / source for name, source in self.sources.items()}
        return {name: read_text(p, MAX_CONFIG_BYTES) for name, p in paths.items() if p.is_file()}


def owner(device: Device) -> str:
    """The name of the target that configures `device`."""
    return device.cluster or device.name


def find_targets(topology: Topology, built_files: Sequence[str]) -> dict[str, Target]:
    """InfiniBand switches take no config, so they are not among them."""
    folders: dict[str, dict[str, str]] = {}
    for path in built_files:
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder, {})[name] = path
    targets: dict[str, Target] = {}
    for device in topology.devices.values():
        if device.os in PLATFORMS:
            targets.setdefault(owner(device), Target(owner(device), [])).devices.append(device)
    for name, target in targets.items():
        target.sources = {file: f"configs/{name}/{file}" for file in target.platform.files}
        if own := folders.get(f"hosts/{name}"):
            target.sources = folders.get(_COMMON, {}) | own
    for name, files in _manager_files(topology, folders.get("infiniband", {})).items():
        targets[name].sources |= {SUBNET_MANAGER + file: path for file, path in files.items()}
    return {name: target for name, target in targets.items() if target.sources}


def _manager_files(topology: Topology, built: dict[str, str]) -> dict[str, dict[str, str]]:
    """A standby's settings take the master's file name on its own server."""
    subnets = planned_subnets(topology) if built else []
    settings = {file for subnet in subnets for file in subnet.manager_files}
    shared = {file: path for file, path in built.items() if file not in settings}
    by_server: dict[str, dict[str, str]] = {}
    for subnet in subnets:
        for file, port in zip(subnet.manager_files, subnet.manager_ports, strict=False):
            if file in built:
                files = by_server.setdefault(port.device, dict(shared))
                files[subnet.manager_files[0]] = built[file]
    return by_server


def build_targets(build: Build, limits: Sequence[str]) -> list[Target]:
    return limited(find_targets(build.topology, list(build.manifest.files)), limits)


def limited(targets: dict[str, Target], limits: Sequence[str]) -> list[Target]:
    """A limit is a name, a pattern such as `leaf*`, a role, `switches` or `hosts`."""
    patterns = [part.strip() for limit in limits for part in limit.split(",") if part.strip()]
    if not limits:
        return list(targets.values())
    labels = {name: _labels(target) for name, target in targets.items()}
    chosen: set[str] = set()
    problems = [] if patterns else [Problem("--limit is empty", "name at least one device")]
    for pattern in patterns:
        matches = {n for n in labels if any(fnmatchcase(x, pattern.lower()) for x in labels[n])}
        chosen |= matches
        if not matches:
            close = difflib.get_close_matches(pattern, set().union(*labels.values()), 1)
            fix = f"did you mean {close[0]}?" if close else "give names, patterns or roles"
            problems.append(Problem(f"--limit {pattern} matches nothing that takes a config", fix))
    if problems:
        raise InputError(problems)
    return [target for name, target in targets.items() if name in chosen]


def _labels(target: Target) -> set[str]:
    roles = {device.role.value for device in target.devices}
    return {target.name.lower(), "hosts" if target.is_host else "switches", *roles}
