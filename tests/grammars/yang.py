"""SONiC's tables and fields with valid values, as `yanglint` compiles its YANG models."""

import re
import subprocess
from functools import cache

from tests.support import SHARED

_STATEMENT = re.compile(
    r"^( *)(module|container|list|leaf|leaf-list|key|type|enum|range|pattern) (.*?)(?: \{|;)$", re.M
)


def _tree():
    folder = SHARED / "sonic/yang"
    command = ["yanglint", "-Q", "-D", "-p", folder, "-f", "info", *sorted(folder.glob("*.yang"))]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    stack = [(-1, [])]
    for indent, kind, name in _STATEMENT.findall(text):
        while stack[-1][0] >= len(indent):
            stack.pop()
        body = []
        stack[-1][1].append((kind, name.strip('"'), body))
        stack.append((len(indent), body))
    return stack[0][1]


def _values(body):
    """Every choice of an enumeration or of a plain pattern, and the ends of each range."""
    for kind, name, inner in body:
        if kind == "enum":
            yield name
        elif (kind, name) == ("type", "boolean"):
            yield from ("true", "false")
        elif kind == "range":
            yield from re.findall(r"-?\d+", name)
        elif kind == "pattern" and re.fullmatch(r"[\w|-]+", name):
            yield from name.split("|")
        else:
            yield from _values(inner)


def _fields(body):
    keys = "".join(re.sub(r"\W", "", name) for kind, name, _ in body if kind == "key")
    for kind, name, inner in body:
        if kind in ("list", "container"):
            yield from _fields(inner)
        elif kind == "leaf" and keys.startswith(plain := re.sub(r"\W", "", name)):
            keys = keys.removeprefix(plain)  # The leaves of a key come first.
        elif kind in ("leaf", "leaf-list"):
            yield name, list(_values(inner))


@cache
def tables():
    """By table, its fields, each with the values that its type spells out."""
    return {
        name: dict(_fields(table))
        for _, _, module in _tree()
        for _, _, top in module
        for kind, name, table in top
        if kind == "container" and name.isupper()
    }
