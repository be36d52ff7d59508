"""How a patch changes the subnet manager's files, which belong to no switch."""

import re
from collections.abc import Iterator
from typing import Any

from fabricgen.formats.patches.edits import Edit, PatchError, PatchFormat, Source
from fabricgen.formats.patches.texts import REPLACE, TextFormat
from fabricgen.platforms.infiniband import as_found
from fabricgen.platforms.infiniband.parser.options import option_lines
from fabricgen.topology.cabling.subnets import planned_subnets
from fabricgen.topology.model import Topology
from fabricgen.topology.shared_files import SharedFiles

_OPTIONS_FILE = re.compile(r"opensm[\w-]*\.conf")
_COMMON_FILES = ("root_guid.conf", "partitions.conf", "qos-policy.conf", "node-name-map")
_OPTION = re.compile(r"\w+")
_PER_LEVEL = ("cc_ca_cong_setting_ccti_", "cc_ca_cong_setting_trigger_")
"""These options stand once for each service level, which is the first word of their value."""


def _setting(line: str) -> str:
    """What a line sets, or "" if it is a comment."""
    for _, name, value in option_lines(line):
        return f"{name} {value.partition(' ')[0]}" if name.startswith(_PER_LEVEL) else name
    return ""


class _OptionsFormat(TextFormat):
    """opensm.conf, in which a line takes the place of the one that sets the same option."""

    example = "{sweep_interval: 5}, or as lines of opensm.conf"

    def keyed_edit(self, key: str, value: Any, source: Source) -> Edit:
        if not _OPTION.fullmatch(key) or isinstance(value, dict | list) or "\n" in (value or ""):
            cause = "expected an option's name and one value"
            raise PatchError(cause, f"write it like {self.example}", source)
        line = None if value is None else f"{key} {value}"
        return Edit(parents=(), name=_setting(line or "") or key, value=line, source=source)

    def setting_of(self, line: str) -> str:
        return _setting(line)


class SubnetManagerFiles(SharedFiles):
    """The files in `infiniband/` that a push installs."""

    folder = "infiniband"

    def main_files(self, topology: Topology) -> list[str]:
        """Return the options file of each master and standby."""
        return [
            file
            for subnet in planned_subnets(topology)
            for file in subnet.manager_files[: len(subnet.manager_ports)]
        ]

    def files(self, topology: Topology) -> Iterator[str]:
        """Yield the options files, and those that they name."""
        yield from (*self.main_files(topology), *_COMMON_FILES)

    def is_file_name(self, key: str, patch: Any) -> bool:
        """No option has a dot or a hyphen in its name, or keys in its value."""
        return not _OPTION.fullmatch(key) or (isinstance(patch, dict) and REPLACE in patch)

    def format_of(self, file: str) -> PatchFormat:
        """Return the format of options for an opensm.conf, and that of plain text for the rest."""
        return _OptionsFormat() if _OPTIONS_FILE.fullmatch(file) else TextFormat()

    def digests(self, topology: Topology) -> Iterator[str]:
        """Yield those of the routing, the tenants, the service level and the managers."""
        return as_found.digests(topology)

    def still_holding(self, topology: Topology, by_file: dict[str, Any]) -> dict[str, Any]:
        """Let each changed key decide its own options and files."""
        return as_found.still_holding(topology, by_file)


SHARED_PATCHING: SharedFiles = SubnetManagerFiles()
