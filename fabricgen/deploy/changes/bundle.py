"""Several files as the one string that napalm calls a config, in the format of `tail -n +1 A B`."""

import re
from typing import NamedTuple

Files = dict[str, str]
"""File name, as in the build folder, to text. Other bytes than UTF-8 are kept in it."""

MAX_CONFIG_BYTES = 64 << 20
"""The limit on one answer of a device, and on one file of a backup or of a saved audit."""


class FileAttributes(NamedTuple):
    """What a server's file has besides its content."""

    mode: str
    """In octal."""
    owner: str
    """UID:GID."""
    link: str = ""
    """Where it leads, if it is a symbolic link."""


Attributes = dict[str, FileAttributes]

_HEADER = re.compile(r"(?:\A|\n)==> (\S+) <==\n")


def to_text(content: bytes) -> str:
    """Decode a file so that `to_bytes` gives the same bytes again, whatever its encoding."""
    return content.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    """The inverse of `to_text`."""
    return text.encode(errors="surrogateescape")


def printable(text: str) -> str:
    """Replace the characters of a device's text that would steer a terminal, or are no Unicode."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)


def pack(files: Files, main_file: str = "") -> str:
    """Join files into one config. The main file alone needs no header."""
    if list(files) == [main_file]:
        return files[main_file]
    return "\n".join(f"==> {name} <==\n{text}" for name, text in files.items())


def unpack(config: str, main_file: str = "") -> Files:
    """Split a config into its files. Text without a header is the platform's main file."""
    lead, *parts = _HEADER.split(config)
    files = {main_file: lead} if lead.strip() else {}
    return files | dict(zip(parts[::2], parts[1::2], strict=True))
