"""One file of the folder that is imported, and the cleaning of what was copied from a terminal."""

import re
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from pathlib import Path, PurePosixPath

from fabricgen.errors import Problem

_FIRST_LINES = 5
_LAST_LINES = 3
_COMMON_COMMANDS = ("sudo", "sh", "cat", "term", "exit")


class FileKind(Enum):
    """What a saved file is for."""

    CONFIG = auto()
    """A config of a switch, a server or a subnet manager."""
    DISCOVERED_LINKS = auto()
    """The output of a platform's own tool that lists every link, such as `ibnetdiscover`."""
    LLDP = auto()
    CONTAINERLAB = auto()
    CABLE_GRAPH = auto()
    """The cables in DOT, or in the JSON of NVIDIA Air or of Batfish."""
    TABLE = auto()
    INVENTORY = auto()
    CATALOGUE = auto()


class Evidence(IntEnum):
    """How sure a platform is that a file is its own. The highest gets the file."""

    FRAGMENT = 1
    """It could be a part of the platform's config, and of another platform's just as well."""
    STYLE = 2
    """It has the platform's usual lines, some of which other platforms write too."""
    KEYWORD = 3
    """It has a line that no other platform writes."""
    STRUCTURE = 4
    """The whole file has the platform's format. This also overrules a look of LLDP or a table."""
    NAME = 5
    """The file's name leaves no doubt."""


@dataclass(frozen=True, slots=True)
class Recognition:
    """A platform's claim to a saved file."""

    name: str
    """What a build calls such a file."""
    evidence: Evidence
    kind: FileKind = FileKind.CONFIG


@dataclass(frozen=True, slots=True, kw_only=True)
class InputFile:
    """A saved file that was recognised."""

    path: PurePosixPath
    """Within the folder."""
    location: Path
    kind: FileKind
    text: str
    os: str = ""
    """The platform that it belongs to. Empty for a file in a vendor-neutral format."""
    name: str = ""
    """What a build of that platform calls it."""
    device: str = ""
    """The node that a containerlab file gives it to."""

    def problem(self, cause: str, fix: str = "", line: int | None = None) -> Problem:
        """Return an error in this file."""
        return Problem(cause, fix, str(self.location), line)


@dataclass(frozen=True, slots=True, kw_only=True)
class LabNodeSetup:
    """What a containerlab file does to one of its nodes."""

    name: str
    kind: str
    commands: list[str]
    """Its `exec` lines."""
    sysctls: dict[str, str]
    mtus: dict[str, str]
    """By port, where its link states one."""
    mounted: dict[str, str]
    """The text of each file that it gets from the imported folder, by its path in the node."""


def without_prompts(text: str, *own_commands: str) -> str:
    """Blank the prompts at the start and the end of a capture, so that line numbers stay.

    `own_commands` are the first words of the platform's commands that may follow a prompt.
    """
    commands = "|".join((*_COMMON_COMMANDS, *own_commands))
    prompt = re.compile(rf"[\w.@:~/()\[\] -]+[#$>](?: ?(?:{commands}).*| *)")
    lines = text.rstrip("\n").split("\n")
    numbers = range(len(lines))
    for number in (*numbers[:_FIRST_LINES], *numbers[-_LAST_LINES:]):
        if lines[number][:1].isalnum() and prompt.fullmatch(lines[number]):
            lines[number] = ""
    return "\n".join(lines) + "\n"
