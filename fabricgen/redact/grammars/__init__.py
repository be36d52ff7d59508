"""Each OS's secret settings, in a module of its own, and the choice among them."""

import re
from functools import lru_cache

from fabricgen.redact.grammars import dnos, eos, frr, hosts, nvue, opensm, sonic
from fabricgen.redact.rules import Grammar

GRAMMARS = tuple(module.GRAMMAR for module in (eos, frr, dnos, nvue, sonic, opensm, hosts))
ANY_OS = Grammar(
    files=".*",
    secrets=tuple(dict.fromkeys(pattern for each in GRAMMARS for pattern in each.secrets)),
    public=(
        *dict.fromkeys(pattern for each in GRAMMARS for pattern in each.public),
        # The intent names a variable here, and never its value.
        r"password_secret [A-Z][A-Z0-9_]*$",
    ),
    doubtful=tuple(pattern for each in GRAMMARS for pattern in each.doubtful),
)
"""For text of unknown origin, such as a diff or a device's answer."""


@lru_cache(maxsize=256)
def grammar_of(file_name: str) -> Grammar:
    """By the name that a build gives the file, without its folder."""
    choices = (*GRAMMARS, hosts.SCRIPT, ANY_OS)
    return next(each for each in choices if re.fullmatch(each.files, file_name, re.DOTALL))
