"""Read YAML with every scalar left as text and every key's line number kept.

YAML 1.1 would read `3:1` as 181 and `65000.100` as 65000.1, and keep the last of two equal keys.
Here the schema decides each value's type, and a repeated key is an error.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import MIB, read_text
from fabricgen.spelling import key_of

KeyPath = tuple[str | int, ...]

MAX_DEPTH = 32
MAX_ALIASED_VALUES = 200_000
MAX_ALIASED_CHARACTERS = 16 * MIB
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(slots=True)
class Document:
    """Nested dicts and lists of text (None for an empty value), and where each key stood."""

    data: Any
    file: str
    lines: dict[KeyPath, int] = field(default_factory=dict)
    may_be_foreign: bool = False
    """The file may not be what it was taken for, so no message may quote it."""
    included: dict[str, "Document"] = field(default_factory=dict)
    """By top-level key: the file that the key names, and that holds its value under that key."""
    _lines_by_plain_key: dict[KeyPath, int] = field(default_factory=dict, repr=False)

    def line_of(self, path: KeyPath) -> int | None:
        """Return the line of this key, or else of the nearest enclosing key that was written."""
        if path in self.lines:
            return self.lines[path]
        while path and not self.has(path):
            path = path[:-1]
        return self._plain_lines().get(_plain(path))

    def has(self, path: KeyPath) -> bool:
        """Return whether this key was written, in any of its spellings."""
        return _plain(path) in self._plain_lines()

    def _plain_lines(self) -> dict[KeyPath, int]:
        if not self._lines_by_plain_key:
            self._lines_by_plain_key = {_plain(key): line for key, line in self.lines.items()}
        return self._lines_by_plain_key

    def problem(self, path: KeyPath, cause: str, fix: str = "") -> Problem:
        """Return a problem at the line of this key."""
        if len(path) > 1 and (included := self.included.get(key_of(str(path[0])))):
            return included.problem(path, cause, fix)
        if self.may_be_foreign:
            cause, fix = "this does not fit the design", "check that this is the right file"
        return Problem(cause, fix, self.file, self.line_of(path))


def _plain(path: KeyPath) -> KeyPath:
    return tuple(key_of(part) if isinstance(part, str) else part for part in path)


def read_yaml(path: Path, max_bytes: int = 4 * MIB) -> Document:
    """Read a YAML file. See `parse_yaml`."""
    return parse_yaml(read_text(path, max_bytes), str(path))


def parse_yaml(text: str, file: str) -> Document:
    """Return the one document of a text. Raises InputError for bad or oversized YAML."""
    composer = _Composer(yaml.parse(text, Loader), Document(None, file))
    try:
        composer.read_stream()
    except (yaml.YAMLError, UnicodeEncodeError) as error:
        raise InputError([*composer.problems, _syntax_problem(error, text, file)]) from None
    if composer.problems:
        raise InputError(composer.problems)
    return composer.document


class _Composer:
    """Builds plain data from the parser's events, counting what aliases would expand to."""

    def __init__(self, events: Iterator[Any], document: Document) -> None:
        self.events = events
        self.document = document
        self.problems: list[Problem] = []
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = 0
        self.characters = 0
        self.aliased_values = 0
        self.aliased_characters = 0

    def read_stream(self) -> None:
        for event in self.events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            data = self.node(event, ())
            if data is None:
                continue
            if self.document.data is not None:
                raise self.refusal(event, "a second YAML document starts here", "remove the `---`")
            self.document.data = data
            self.document.lines[()] = _line(event)

    def node(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if len(path) > MAX_DEPTH:
            raise self.refusal(event, f"values are nested more than {MAX_DEPTH} deep", "")
        if event.tag is not None and event.tag.rpartition(":")[2] not in _CORE_TAGS:
            fix = "remove it, or put the value in quotes if it starts with `!`"
            raise self.refusal(event, "this YAML tag is not supported", fix)
        values_before, characters_before = self.values, self.characters
        self.values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
            self.characters += len(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(path)
        else:
            value = self.mapping(path)
        if event.anchor:
            characters = self.characters - characters_before
            self.anchors[event.anchor] = (value, self.values - values_before, characters)
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            cause = "this alias has no finished anchor above it"
            raise self.refusal(event, cause, "put the value in quotes if it is meant as text")
        value, size, characters = self.anchors[event.anchor]
        self.values += size
        self.aliased_values += size
        if self.aliased_values > MAX_ALIASED_VALUES:
            cause = f"YAML aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            raise self.refusal(event, cause, "use fewer nested aliases")
        self.characters += characters
        self.aliased_characters += characters
        if self.aliased_characters > MAX_ALIASED_CHARACTERS:
            cause = f"YAML aliases expand to more than {MAX_ALIASED_CHARACTERS // MIB} MiB of text"
            raise self.refusal(event, cause, "use fewer aliases of long values")
        return value

    def sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            item_path = (*path, len(items))
            self.document.lines[item_path] = _line(event)
            items.append(self.node(event, item_path))
        return items

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        spellings: dict[str, str] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refusal(event, "a key must be plain text", "quote braces and brackets")
            key = event.value
            self.characters += len(key)
            key_path = (*path, key)
            first = spellings.setdefault(key_of(key), key)
            first_line = self.document.lines.setdefault((*path, first), _line(event))
            value = self.node(next(self.events), key_path)
            if key == "<<":
                merged = self.merge_sources(event, value) | merged
            elif first in entries:
                cause = f"duplicate key {key[:80]!r}: it is also on line {first_line}"
                self.problems.append(Problem(cause, "keep one", self.document.file, _line(event)))
            else:
                entries[key] = value
        return merged | entries if merged else entries

    def merge_sources(self, event: Any, value: Any) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise self.refusal(event, "`<<` merges only mappings", "")
            merged = source | merged
        return merged

    def refusal(self, event: Any, cause: str, fix: str) -> InputError:
        return InputError([*self.problems, Problem(cause, fix, self.document.file, _line(event))])


_CORE_TAGS = frozenset({"!", "str", "int", "float", "bool", "null", "map", "seq"})


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _syntax_problem(error: Exception, text: str, file: str) -> Problem:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        lines = enumerate(text.split("\n"), 1)
        line = next((n for n, row in lines if not row.replace("\t", " ").isprintable()), None)
        return Problem("the file holds a control character", "remove it", file, line)
    line = min(error.problem_mark.line, text.rstrip("\n").count("\n")) + 1
    nearby = text.split("\n")[max(line - 2, 0) : line]
    fix = "check the indentation, and put a space after each colon"
    if any("\t" in row[: len(row) - len(row.lstrip())] for row in nearby):
        fix = "indent with spaces: YAML forbids tabs"
    cause = ", ".join(part for part in (error.context, error.problem) if part)
    return Problem(f"this is not valid YAML: {cause}", fix, file, line)
