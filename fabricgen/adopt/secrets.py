"""Replace each secret in a config by a reference, which `push` fills in or refuses.

Equal secrets get equal references, so two ends' passwords can still be compared.
"""

from fabricgen.redact import HIDDEN, Secret, remember, replace_in_free_text, replace_secrets

_ENCRYPTED = "$nvsec$"


class Scrubber:
    def __init__(self) -> None:
        self._references: dict[str, str] = {}

    @property
    def count(self) -> int:
        return len(self._references)

    def _reference(self, secret: Secret) -> str:
        if not secret.is_literal:
            return secret.value
        if secret.certain:
            remember([secret.value])
        number = len(self._references) + 1
        reference = self._references.setdefault(secret.value, f"${{secret:IMPORTED_{number}}}")
        # The parsers tell an encrypted password, which cannot be compared, by this mark.
        return _ENCRYPTED + reference if secret.value.startswith(_ENCRYPTED) else reference

    def scrub(self, file: str, text: str) -> str:
        """Lines stay where they are, so that findings point into the original too."""
        return replace_secrets(file, text, self._reference)

    def scrub_free_text(self, text: str) -> str:
        """Once all secrets are known: people also note them in comments and descriptions."""
        return replace_in_free_text(text, dict.fromkeys(self._references, HIDDEN))
