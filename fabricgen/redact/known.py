"""The secrets that this process has met, so that no output repeats one outside its setting.

Secrets are hidden by their place, where a config's text enters a result. This is the second net,
under every output: it catches a password that is also in a description, or in a device's answer.
"""

import html
import json
import re
from collections.abc import Iterable

from fabricgen.redact.rules import HIDDEN, SHAPES

_SHORTEST_SOUGHT = 6
# To hide these everywhere would garble results, and show what the secret is. Otherwise a config
# with the password `failed` could take that word out of a verdict.
_ORDINARY = re.compile(
    r"[A-Z]?[a-z]{1,12}(?:[-_ ][a-z]{1,12}){0,3}|[\d\s.,:/eE+-]+|(?:Ethernet|Vlan|swp)[\d/s]+"
)

_values: set[str] = set()
_names: set[str] = set()


def is_distinctive(value: str) -> bool:
    """Return whether a secret can be sought in any text without hitting ordinary words."""
    return len(value) >= _SHORTEST_SOUGHT and not _ORDINARY.fullmatch(value)


def remember(values: Iterable[str]) -> None:
    """Make `hide_known` hide these secrets from now on."""
    _values.update(filter(is_distinctive, values))


def declare_public(names: Iterable[str]) -> None:
    """Keep these names readable, as those of devices, even if one is also used as a secret."""
    _names.update(names)


def forget() -> None:
    """Start afresh, as a new command does."""
    _values.clear()
    _names.clear()


def hide_values(text: str, values: Iterable[str], mask: str = HIDDEN) -> str:
    """Hide these secrets wherever they stand, as in a device's echo of a rejected line."""
    present = {value for value in values if value and value in text}
    for value in sorted(present, key=lambda value: (-len(value), value)):
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", lambda _: mask, text)
    return text


def hide_known(text: str) -> str:
    """Return any text without the remembered secrets, passwords in URLs or private keys."""
    return _hide(text, _values - _names, HIDDEN)


def hide_known_in_markup(text: str) -> str:
    """Like `hide_known`, for HTML or XML, in which each writer escapes quotes in its own way."""
    spellings = set()
    for value in _values - _names:
        escaped = html.escape(value, quote=False)
        for double, single in (('"', "'"), ("&quot;", "'"), ("&#34;", "&#39;")):
            spellings.add(escaped.replace('"', double).replace("'", single))
    return _hide(text, spellings, html.escape(HIDDEN))


def hide_known_in_json(text: str) -> str:
    """Like `hide_known`, for the strings of a JSON document. Its keys and structure stay."""
    present = [value for value in _values - _names if json.dumps(value)[1:-1] in text]
    if not present and not any(shape.search(text) for shape in SHAPES):
        return text

    def hidden(string: re.Match[str]) -> str:
        if string["colon"]:
            return string[0]
        value = json.loads(string[0])
        shown = _hide(value, present, HIDDEN)
        return string[0] if shown == value else json.dumps(shown)

    return re.sub(r'"(?:[^"\\]++|\\.)*+"(?P<colon>:)?', hidden, text)


def _hide(text: str, values: Iterable[str], mask: str) -> str:
    def masked(match: re.Match[str]) -> str:
        before, after = text[match.start() : match.start(1)], text[match.end(1) : match.end()]
        return before + mask + after

    for shape in SHAPES:
        text = shape.sub(masked, text)
    return hide_values(text, values, mask)
