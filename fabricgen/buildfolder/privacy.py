"""Which files of a build hold a literal secret, and so are for their owner alone."""

from fabricgen.redact import find_secrets, hide_values

_INTENT = "intent.yaml"
_TOPOLOGY = "topology.json"
_DEVICES = ("configs/", "hosts/", "infiniband/")
_TEMPLATES = "templates/"


def is_config(name: str) -> bool:
    """Return whether a device or a subnet manager takes this file."""
    return name.startswith(_DEVICES)


class Privacy:
    """Decides which of a build's files only their owner may read.

    It must be given the configs first, and the intent before the topology.
    """

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._intent_is_private = False

    @property
    def any_secret(self) -> bool:
        """Whether any file so far held a literal secret."""
        return bool(self._values)

    def is_private(self, name: str, text: str) -> bool:
        """Return whether the file holds a literal secret, or a value that is one in a config."""
        if name == _TOPOLOGY:
            return self._intent_is_private  # It holds a copy of the intent.
        is_source = name == _INTENT or name.startswith(_TEMPLATES)
        found = find_secrets(name, text) if is_source or is_config(name) else []
        self._values.update(secret.value for secret in found)
        private = bool(found)
        if is_source:
            # A template may put a line together from parts, so the configs tell what to look for.
            private |= hide_values(text, self._values) != text
        if name == _INTENT:
            self._intent_is_private = private
        return private
