"""JSON and YAML as the paths to their leaves, each word with its place in the text.

`{"TACPLUS": {"global": {"passkey": "abc"}}}` has one leaf: TACPLUS, global, passkey, abc. Read as
one line, that is a statement like any other, so the same grammars find its secret. The places let
it be replaced with no other change to the text.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fabricgen.redact.rules import may_hold_secret

_DECODER = json.JSONDecoder(parse_int=str)
_MAX_DEPTH = 64
_MAX_ALIASED_LEAVES = 200_000
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]"]+')


class Word(NamedTuple):
    """A key or a value."""

    text: str
    start: int
    end: int
    is_key: bool = False
    style: str = '"'
    """As YAML has it: nothing, a quote, `|` or `>`."""
    anchor: str | None = None


Leaf = tuple[Word, ...]
"""The keys that lead to a value, and the value unless it is empty."""


@dataclass(slots=True)
class _Collection:
    path: Leaf
    is_map: bool
    first_leaf: int
    anchor: str | None
    key: Word | None = None


@dataclass(slots=True)
class _Walk:
    """Turns a parser's events into leaves."""

    leaves: list[Leaf] = field(default_factory=list)
    open: list[_Collection] = field(default_factory=list)
    anchors: dict[str, list[Leaf]] = field(default_factory=dict)
    aliased_leaves: int = 0

    def _wants_key(self) -> bool:
        return bool(self.open) and self.open[-1].is_map and self.open[-1].key is None

    def _path_of_value(self) -> Leaf:
        if not self.open:
            return ()
        parent = self.open[-1]
        key, parent.key = parent.key, None
        return (*parent.path, key) if key else parent.path

    def scalar(self, word: Word) -> None:
        if word.anchor:
            self.anchors[word.anchor] = [(word,)]
        if self._wants_key():
            self.open[-1].key = word._replace(is_key=True)
        else:
            path = self._path_of_value()
            self.leaves.append((*path, word) if word.text else path)

    def alias(self, anchor: str) -> None:
        if self._wants_key() or anchor not in self.anchors:
            raise ValueError("an alias stands for a key, or for nothing")
        self.aliased_leaves += len(self.anchors[anchor])
        if self.aliased_leaves > _MAX_ALIASED_LEAVES:
            raise ValueError("too many aliases")
        path = self._path_of_value()
        self.leaves += [(*path, *leaf)[:_MAX_DEPTH] for leaf in self.anchors[anchor]]

    def start(self, *, is_map: bool, anchor: str | None = None) -> None:
        if self._wants_key() or len(self.open) >= _MAX_DEPTH:
            raise ValueError("a key is no text, or the nesting is too deep")
        self.open.append(_Collection(self._path_of_value(), is_map, len(self.leaves), anchor))

    def end(self) -> None:
        closed = self.open.pop()
        if len(self.leaves) == closed.first_leaf:
            self.leaves.append(closed.path)
        if closed.anchor:
            inside = self.leaves[closed.first_leaf :]
            self.anchors[closed.anchor] = [leaf[len(closed.path) :] for leaf in inside]


def json_leaves(text: str) -> list[Leaf] | None:
    """Return the leaves, or None if it is not JSON. Tables that hold no secret are left out."""
    walk, position = _Walk(), 0
    try:
        _DECODER.decode(text)
        while token := _JSON_TOKEN.search(text, position):
            raw, position = token[0], token.end()
            if raw == "{" and len(walk.open) == 1 and (table := walk.open[0].key):
                end = _DECODER.raw_decode(text, token.start())[1]
                if not may_hold_secret(text[table.start : end]):
                    walk.open[0].key, position = None, end
                    continue
            if raw in ("{", "["):
                walk.start(is_map=raw == "{")
            elif raw in ("}", "]"):
                walk.end()
            else:
                value = json.loads(raw) if "\\" in raw else raw.strip('"')
                walk.scalar(Word(value, *token.span()))
    except (ValueError, RecursionError):
        return None
    return walk.leaves


def yaml_leaves(text: str) -> list[Leaf] | None:
    """Return the leaves, or None if it is not YAML with keys, such as `nv set` commands."""
    import yaml

    walk = _Walk()
    # The parser does not count a byte order mark.
    offset = len(text) - len(text.removeprefix("\ufeff"))
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    events: Iterator[Any] = yaml.parse(text[offset:], loader)
    try:
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                marks: Any = (event.start_mark, event.end_mark)
                start, end = (mark.index + offset for mark in marks)
                walk.scalar(Word(event.value, start, end, False, event.style or "", event.anchor))
            elif isinstance(event, yaml.AliasEvent):
                walk.alias(event.anchor or "")
            elif isinstance(event, yaml.CollectionStartEvent):
                walk.start(is_map=isinstance(event, yaml.MappingStartEvent), anchor=event.anchor)
            elif isinstance(event, yaml.CollectionEndEvent):
                walk.end()
    except (yaml.YAMLError, ValueError):
        return None
    has_commands = re.search(r"^\s*(?:sudo )?nv (?:un)?set ", text, re.MULTILINE)
    is_one_scalar = all(len(leaf) < 2 for leaf in walk.leaves)
    return None if has_commands or is_one_scalar else walk.leaves
