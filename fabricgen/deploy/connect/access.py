"""How to log in. Passwords come only from the environment, never from a flag or a file of ours."""

import os
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fabricgen.errors import InputError, Problem

_PREFIX = "FABRICGEN_"


@dataclass(frozen=True, slots=True)
class Access:
    """The keys, the trust and the timeout with which devices are reached."""

    key_file: Path | None = None
    known_hosts: Path | None = None
    ca_file: Path | None = None
    insecure: bool = False
    """Accept any host key and any certificate."""
    timeout_s: int = 60

    def __post_init__(self) -> None:
        paths = (self.key_file, self.known_hosts, self.ca_file)
        if missing := [path for path in paths if path and not path.is_file()]:
            raise InputError(Problem("no such file", "", str(path)) for path in missing)

    def ssh_options(self, platform: str) -> dict[str, Any]:
        """Return napalm's `optional_args` for a platform that is reached over SSH."""
        key_file = self.key_file or setting(platform, "KEY_FILE")
        return {
            "port": _port(platform),
            "key_file": str(key_file) if key_file else None,
            "passphrase": setting(platform, "KEY_PASSPHRASE") or None,
            "ssh_strict": not self.insecure,
            "alt_key_file": self.known_hosts,
        }

    def https_options(self, platform: str) -> dict[str, Any]:
        """Return napalm's `optional_args` for a platform that is reached over HTTPS."""
        if self.insecure:
            return {"port": _port(platform)}
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except ssl.SSLError:
            raise InputError(Problem("not a PEM certificate", "", str(self.ca_file))) from None
        return {"port": _port(platform), "context": context}


def setting(platform: str, name: str) -> str:
    """Read a login setting from the environment.

    FABRICGEN_<OS>_<NAME> wins over FABRICGEN_<NAME>.
    """
    own = os.environ.get(f"{_PREFIX}{platform.upper()}_{name}")
    return own or os.environ.get(f"{_PREFIX}{name}", "")


def credential_variables() -> dict[str, str]:
    """Return the environment variables that hold fabricgen's passwords and passphrases."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_PREFIX) and name.endswith(("PASSWORD", "PASSPHRASE"))
    }


def login_variables(platforms: Iterable[str]) -> set[str]:
    """Return the names of the variables that can hold a secret of fabricgen's own logins."""
    prefixes = [_PREFIX, *(f"{_PREFIX}{platform.upper()}_" for platform in platforms)]
    return {prefix + name for prefix in prefixes for name in ("PASSWORD", "KEY_PASSPHRASE")}


def _port(platform: str) -> int | None:
    text = setting(platform, "PORT")
    if text and not (text.isdecimal() and len(text) < 6 and 0 < int(text) < 65536):
        raise InputError(Problem(f"{_PREFIX}PORT is {text!r}", "set it to a port number"))
    return int(text) if text else None
