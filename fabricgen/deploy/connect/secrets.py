"""Fill in secret references from the environment, at push time."""

import os
import re
from collections.abc import Iterable, Mapping

from fabricgen.errors import InputError, Problem
from fabricgen.redact import REFERENCE, remember

# What cannot stand as one word in every platform's syntax.
_UNSAFE = re.compile(r"""[\s"'\\?\x00-\x1f\x7f]""")


def read_secrets(texts: Iterable[str], advice: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the value of each secret that `texts` refer to, from the environment.

    `advice` says, by a secret's name, what to do if it is not set.
    """
    names = sorted({name for text in texts for name in REFERENCE.findall(text)})
    problems = []
    for name in names:
        if not os.environ.get(name):
            fix = (advice or {}).get(name, f"export {name}=...")
            problems.append(Problem(f"the secret {name} is not set", fix))
        elif _UNSAFE.search(os.environ[name]):
            cause = f"the secret {name} holds a space, quote, backslash or question mark"
            problems.append(Problem(cause, "choose a secret that a switch CLI takes as one word"))
    if problems:
        raise InputError(problems)
    remember(os.environ[name] for name in names)
    return {name: os.environ[name] for name in names}
