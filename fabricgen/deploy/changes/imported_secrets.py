"""The secrets that `import` took out of the saved configs. Each stays as the device has it.

Their references are named IMPORTED_1, IMPORTED_2 and so on. A variable of that name still wins.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.dialect import Dialect, UnreadableConfigError
from fabricgen.formats.blocks import settings
from fabricgen.redact import Secret, remember, replace_secrets

IMPORTED = "IMPORTED_"
# With the mark of an encrypted secret, such as `$nvsec$`, which the device's value has too.
_REFERENCE = re.compile(rf"(?:\$[a-z]+\$)?\$\{{secret:({IMPORTED}\d+)\}}")
_PLACE = re.compile(r"\$\{secret:PLACE_(\d+)\}")


def without_imported(text: str) -> str:
    """Return a config without the references whose values the device will give."""
    return _REFERENCE.sub(lambda match: match[0] if os.environ.get(match[1]) else "", text)


def with_own_secrets(
    dialect: Dialect, wanted: Files, running: Files, secrets: Mapping[str, str]
) -> Files:
    """Fill in `secrets`, and each other imported one from the same setting of `running`.

    Raises UnreadableConfigError if the device no longer has that setting.
    """
    names: list[str] = []
    values: list[str] = []

    def mark_reference(match: re.Match[str]) -> str:
        if match[1] in secrets:
            return match[0]
        names.append(match[1])
        return f"${{secret:PLACE_{len(names) - 1}}}"

    def mark_value(secret: Secret) -> str:
        values.append(secret.value)
        return f"${{secret:PLACE_{len(values) - 1}}}"

    wanted = {file: _REFERENCE.sub(mark_reference, text) for file, text in wanted.items()}
    if not names:
        return dialect.with_secrets(wanted, secrets)
    running = {file: replace_secrets(file, text, mark_value) for file, text in running.items()}
    held = _places(dialect, running)
    own = {
        place: values[source]
        for setting, places in _places(dialect, wanted).items()
        for place, source in zip(places, held.get(setting, ()), strict=False)
    }
    for place, name in enumerate(names):
        if place not in own:
            raise UnreadableConfigError(
                f"it no longer has the setting that held {name}: "
                f"export {name}, or remove that setting from the patches"
            )
    remember(value for value in own.values() if Secret(value, 0).is_literal)
    return dialect.with_secrets(wanted, {**secrets, **{f"PLACE_{n}": v for n, v in own.items()}})


def _places(dialect: Dialect, files: Files) -> dict[str, list[int]]:
    """The numbers of the marked secrets, by the text of the setting that they stand in."""
    places: dict[str, list[int]] = defaultdict(list)
    for file in files:
        # Blocks of lines are keyed by their text, so a setting is found wherever it stands.
        for setting in settings(dialect.file_as_tree(file, files), f"{file} "):
            places[_PLACE.sub("*", setting)] += map(int, _PLACE.findall(setting))
    return places
