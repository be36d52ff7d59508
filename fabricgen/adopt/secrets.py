"""Replace each secret in a config by a reference, which `push` fills in or refuses.

Equal secrets get equal references, so two ends' passwords can still be compared.
"""

from fabricgen.adopt.importer import all_importers
from fabricgen.deploy.changes.imported_secrets import IMPORTED
from fabricgen.redact import HIDDEN, Secret, remember, replace_in_free_text, replace_secrets


class Scrubber:
    """Numbers the secrets of all the configs of one import."""

    def __init__(self) -> None:
        self._references: dict[str, str] = {}

    @property
    def count(self) -> int:
        """The number of different secrets that were found."""
        return len(self._references)

    def _reference(self, secret: Secret) -> str:
        if not secret.is_literal:
            return secret.value
        if secret.certain:
            remember([secret.value])
        number = len(self._references) + 1
        reference = self._references.setdefault(secret.value, f"${{secret:{IMPORTED}{number}}}")
        # The parsers tell an encrypted password, which cannot be compared, by this mark.
        for importer in all_importers().values():
            if importer.encrypted_mark and secret.value.startswith(importer.encrypted_mark):
                return importer.encrypted_mark + reference
        return reference

    def scrub(self, file: str, text: str) -> str:
        """Replace a config's secrets. Lines stay, so that findings point into the original too."""
        return replace_secrets(file, text, self._reference)

    def scrub_free_text(self, text: str) -> str:
        """Hide the secrets found so far in comments and descriptions, where people note them."""
        return replace_in_free_text(text, dict.fromkeys(self._references, HIDDEN))
