"""Choose among the grammars that the platforms' `secrets` modules export."""

import re
from functools import cache, lru_cache

from fabricgen import registry
from fabricgen.redact.rules import SecretGrammar

# In a shell script `key` is a variable, so only assignments and commands can hold a secret.
_SHELL_SCRIPT = SecretGrammar(files=".*", public=(".+",))


@cache
def _grammars() -> list[SecretGrammar]:
    return [registry.load(name, "secrets") for name in registry.names_with("secrets")]


@cache
def any_os_grammar() -> SecretGrammar:
    """Return all grammars in one, for text of unknown origin, such as a diff."""
    grammars = _grammars()
    return SecretGrammar(
        files=".*",
        secrets=tuple(dict.fromkeys(pattern for each in grammars for pattern in each.secrets)),
        public=(
            *dict.fromkeys(pattern for each in grammars for pattern in each.public),
            # The intent names a variable here, and never its value.
            r"password_secret [A-Z][A-Z0-9_]*$",
        ),
        doubtful=tuple(pattern for each in grammars for pattern in each.doubtful),
    )


@lru_cache(maxsize=256)
def grammar_of(file_name: str) -> SecretGrammar:
    """Return the grammar for a file, by the name that a build gives it, without its folder."""
    for grammar in _grammars():
        if re.fullmatch(grammar.files, file_name, re.DOTALL):
            return grammar
        if file_name in grammar.scripts:
            return _SHELL_SCRIPT
    return any_os_grammar()
