"""Tell a file of ours that has mistakes from a file that is something else altogether.

An intent may name any path, and errors go to CI logs and review comments. So a message may quote
a file only once the file has shown that it is what it was taken for.
"""

import re
from collections.abc import Collection

from pydantic import BaseModel

from fabricgen.errors import InputError, Problem
from fabricgen.formats.yamltext import Document, parse_yaml
from fabricgen.intent.validate import section_in
from fabricgen.spelling import closest, key_of

# Many programs' files have these, so they show nothing.
_COMMON_KEYS = frozenset(
    {"name", "version", "description", "id", "title", "type", "server", "servers", "nodes"}
    | {"system", "templates", "overrides", "exports", "source", "model", "role", "port", "os"}
)
_KEYS_COMPARED = 200


def parse_own(text: str, file: str, model: type[BaseModel], kind: str, example: str) -> Document:
    """Parse YAML that should be a `model`. Raises InputError, and quotes nothing, if it is not.

    `kind` and `example` are for that message, as in "a catalogue" and "`servers:`".
    """
    try:
        document = parse_yaml(text, file)
    except InputError as error:
        # Of the parser's messages, only that of a duplicate quotes the file.
        quotes_it = any(problem.cause.startswith("duplicate key") for problem in error.problems)
        if not quotes_it or _names_a_key(text, _own_keys(model)):
            raise
        line = error.problems[0].line
        cause = f"this is not valid YAML, and does not look like {kind}"
        raise InputError(
            Problem(cause, f"check the path; it needs {example}", file, line)
        ) from None
    if document.data is None or _resembles(document.data, model):
        return document
    fix = f"check the path; it needs {example}"
    if isinstance(document.data, dict):
        unknown = (key_of(key) for key in list(document.data)[:_KEYS_COMPARED])
        guesses = (_meant(key, model.model_fields) for key in unknown)
        if meant := next(filter(None, guesses), None):
            fix += f". Did you mean {meant!r}, with entries that have its keys?"
    raise InputError(document.problem((), f"this does not look like {kind}", fix))


def _own_keys(model: type[BaseModel]) -> set[str]:
    """The keys of the model and of its sections that are typical of fabricgen."""
    keys = set(model.model_fields)
    for field in model.model_fields.values():
        if section := section_in(field.annotation):
            keys |= set(section.model_fields)
    return keys - _COMMON_KEYS


def _names_a_key(text: str, keys: Collection[str]) -> bool:
    return not set(keys).isdisjoint(re.findall(r"(?<!\w)(\w+)\"?:", text.lower()))


def _meant(key: str, known: Collection[str]) -> str | None:
    if key in known:
        return key
    return closest(key, known, likeness=0.8)


def _resembles(data: object, model: type[BaseModel]) -> bool:
    """Whether one of its keys is typical of the model, and holds the right kind of thing."""
    if not isinstance(data, dict):
        return False
    fields = model.model_fields
    is_all_known = True
    for key, value in list(data.items())[:_KEYS_COMPARED]:
        name = _meant(key_of(key), fields)
        if name is None:
            is_all_known = False
            continue
        section = section_in(fields[name].annotation)
        if section and isinstance(value, list) and value:
            if any(_is_entry(item, section) for item in value[:_KEYS_COMPARED]):
                return True
            is_all_known = False
        elif name not in _COMMON_KEYS:
            return True
    return is_all_known


def _is_entry(item: object, section: type[BaseModel]) -> bool:
    if not isinstance(item, dict):
        return False
    meant = [_meant(key_of(key), section.model_fields) for key in list(item)[:_KEYS_COMPARED]]
    return all(meant) or not _COMMON_KEYS.issuperset(filter(None, meant))
