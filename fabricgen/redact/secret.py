"""A secret that was found, and what may be put in its place."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from fabricgen.redact.rules import HIDDEN, REFERENCE

# What stands in a secret's place to say that there is none. OpenSM's default keys are 0 and 1.
NO_SECRET = re.compile(
    r"none|null|true|false|(?:dis|en)abled?|on|off|0x0*[01]|[{\[][}\]]?,?|[|>][-+]?|"
    # A P_Key, after the name of a partition that is called `secret`
    r"|0x[0-9a-f]{4},",
    re.IGNORECASE,
)
# NVUE prints a star for a secret, and marks an encrypted one with `$nvsec$`.
_STAND_IN = re.compile(rf"(?:\$nvsec\$)?(?:{REFERENCE.pattern}|{HIDDEN}(?:-\d+)?|\*+)")


@dataclass(frozen=True, slots=True)
class Secret:
    """A secret of a config, and its line. Its `repr` leaves the value out."""

    value: str
    line: int
    certain: bool = True
    """False where it is hidden only to be safe."""

    def __repr__(self) -> str:
        return f"Secret(line={self.line})"

    @property
    def is_literal(self) -> bool:
        """Whether it is the secret itself, and not a reference or a mask."""
        return not _STAND_IN.fullmatch(self.value)


Replace = Callable[[Secret], str]
"""Gives the text to put in a secret's place."""
