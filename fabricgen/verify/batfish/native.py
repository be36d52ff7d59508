"""The files that Batfish is given for one router, and the platforms' parts that make them.

Where Batfish has a platform's grammar, that platform's `batfish` part gives it the real config,
without its secrets and without what does not bear on routing. For any other router, the one
platform that has a `standin` part writes the parsed model in its own syntax.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from fabricgen import registry
from fabricgen.buildfolder.read import Build
from fabricgen.network.model import Router
from fabricgen.redact import HIDDEN, hide_config


@dataclass(frozen=True, slots=True)
class SnapshotFile:
    """One file of a Batfish snapshot."""

    text: str
    file_format: str | None = None
    """What Batfish must take it for, by the name in its `fileParseStatus`."""
    original: str | None = None
    """Its path in the build. None for a stand-in, and for the files of hosts and cables."""
    original_lines: Sequence[int] = ()
    """For each of its first lines, the line of the original that it comes from."""
    ignorable: re.Pattern[str] | None = None
    """Lines that Batfish may skip, since the routes that BGP settles on do not depend on them."""

    def original_line(self, line: int | None) -> int | None:
        """Translate one of Batfish's line numbers to that of the build's file, if it has one."""
        if line is None or not 1 <= line <= len(self.original_lines):
            return None
        return self.original_lines[line - 1]


SnapshotFiles = dict[str, SnapshotFile]
"""By their paths in the snapshot."""


class NativeConfigs(Protocol):
    """What the `batfish` part of a platform exports, as `BATFISH`."""

    reads_overlay: bool
    """Batfish models the platform's VRFs and EVPN. Otherwise `files` leaves them out."""

    def files(self, build: Build, router: Router) -> SnapshotFiles | None:
        """Return a router's real files. None if Batfish would lose the node or its routes."""


class StandInWriter(Protocol):
    """What the `standin` part of a platform exports, as `STANDIN`."""

    def files(self, router: Router) -> SnapshotFiles:
        """Write the default VRF of a router, whatever its OS, as files that Batfish reads."""

    def loopback_name(self, number: int) -> str:
        """Return what those files call the router's nth loopback, from 0."""


def native_files(build: Build, router: Router) -> SnapshotFiles | None:
    """Return a router's real files. None if it needs a stand-in."""
    configs = _native_configs(router.os)
    return configs.files(build, router) if configs else None


def reads_overlay(os: str) -> bool:
    """Return whether Batfish sees the tenants in a platform's real files."""
    configs = _native_configs(os)
    return configs is not None and configs.reads_overlay


def _native_configs(os: str) -> NativeConfigs | None:
    configs: NativeConfigs | None = None
    if registry.has(os, "batfish"):
        configs = registry.load(os, "batfish")
    return configs


def standin_writer() -> StandInWriter:
    """Load the writer of stand-ins."""
    writer: StandInWriter = registry.load(registry.names_with("standin")[0], "standin")
    return writer


def lines_without_secrets(path: str, text: str) -> list[str]:
    """Return the lines of a config, with a `!` comment in place of each that holds a secret."""
    lines = hide_config(path, text).removesuffix("\n").split("\n")
    return ["!" if HIDDEN in line else line for line in lines]
