"""Each OS's secret settings, in a module of its own, and the choice among them."""

import re
from functools import lru_cache

from fabricgen.platforms.cumulus import secrets as nvue
from fabricgen.platforms.dnos import secrets as dnos
from fabricgen.platforms.eos import secrets as eos
from fabricgen.platforms.frr import secrets as frr
from fabricgen.platforms.infiniband import secrets as opensm
from fabricgen.platforms.linux import secrets as hosts
from fabricgen.platforms.sonic import secrets as sonic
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
