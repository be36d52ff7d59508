"""OpenSSH's known_hosts, with the patterns and markers that paramiko's reader refuses.

The format is that of sshd(8): `[@marker] patterns type key [comment]`.
"""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import paramiko

from fabricgen.formats.text import read_text


@dataclass(slots=True)
class KnownKeys:
    """What the file says of one host. Keys are in base64, as they are written there."""

    trusted: dict[str, str] = field(default_factory=dict)
    """Each key, with its type."""
    revoked: set[str] = field(default_factory=set)
    has_authority: bool = False
    """A `@cert-authority` line covers the host."""


def known_keys(path: Path, host: str, port: int) -> KnownKeys:
    """Return what the file says of a host. A missing file knows no key.

    Lines that cannot be read are skipped, as `ssh` does.
    """
    known = KnownKeys()
    if not path.is_file():
        return known
    name = host.lower() if port == 22 else f"[{host.lower()}]:{port}"
    for line in read_text(path).splitlines():
        words = line.split()
        marker = words.pop(0) if line.lstrip().startswith("@") else ""
        if len(words) < 3 or words[0].startswith("#") or not _matches(words[0], name):
            continue
        if marker == "@revoked":
            known.revoked.add(words[2])
        elif marker == "@cert-authority":
            known.has_authority = True
        elif not marker:
            known.trusted[words[2]] = words[1]
    return known


def _matches(patterns: str, name: str) -> bool:
    if patterns.startswith("|"):
        is_hash = re.fullmatch(r"\|1\|[A-Za-z0-9+/]{27}=\|\S+", patterns)
        return bool(is_hash) and paramiko.HostKeys.hash_host(name, patterns) == patterns
    # Only * and ? are special: brackets enclose a host that has a port.
    listed = patterns.lower().replace("[", "[[]").split(",")
    if any(fnmatchcase(name, pattern[1:]) for pattern in listed if pattern.startswith("!")):
        return False
    return any(fnmatchcase(name, pattern) for pattern in listed)
