"""Intents that a program gives as a mapping, and variants of an intent that is already loaded.

    intent = intent_of_mapping({"gpus": 256, "fabric": "roce"})
    larger = varied(intent, {"gpus": 1024, "fabric.oversubscription": "2:1"})

Every value becomes the text that a file would hold, so both follow the rules of an intent file.
"""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from fabricgen.errors import InputError, Problem
from fabricgen.formats.yamltext import MAX_DEPTH, Document
from fabricgen.intent.load import intent_of_document
from fabricgen.intent.schema.root import Intent
from fabricgen.spelling import key_of

MAPPING = "<mapping>"
"""What errors give as the file of an intent that has none."""
_ALREADY_READ = ("inventory", "catalogue", "templates")
"""These keys name files. A variant keeps what was read from them, with its file and line."""


def intent_of_mapping(mapping: Mapping[str, Any]) -> Intent:
    """Validate an intent's keys and fill in its defaults. Paths count from the current folder."""
    return intent_of_document(Document(_as_text(mapping), MAPPING), Path())


def varied(intent: Intent, changes: Mapping[str, Any]) -> Intent:
    """Return the intent as if its file had these changes, with every default chosen afresh.

    A key may be dotted. A mapping changes only the keys that it names, None removes a key, and
    any other value replaces the old one.
    """
    stated: Intent = intent.origin.stated or intent
    data = _as_text(stated.model_dump(mode="json", exclude_unset=True, exclude={*_ALREADY_READ}))
    for key in stated.model_fields_set.intersection(_ALREADY_READ):
        data[key] = getattr(stated, key)
    for dotted_key, value in _as_text(changes).items():
        for key in reversed(dotted_key.split(".")):
            value = {key: value}
        _merge(data, value)
    document = intent.origin.document
    file = document.file.removesuffix(" (varied)") if document else MAPPING
    return intent_of_document(Document(data, f"{file} (varied)"), Path())


def _merge(data: dict[str, Any], changes: dict[str, Any]) -> None:
    """Apply `changes` to `data` in place."""
    for spelled, value in changes.items():
        key = next((known for known in data if key_of(known) == key_of(spelled)), spelled)
        old = data.get(key)
        if value is None and key in data:
            del data[key]
        elif isinstance(value, dict) and isinstance(old, dict | BaseModel):
            data[key] = _as_text(old)
            _merge(data[key], value)
        else:
            data[key] = value


def _as_text(value: Any, depth: int = 0) -> Any:
    """Copy a value as nested dicts and lists of text, which is what the YAML reader gives."""
    if depth > MAX_DEPTH:
        cause = f"values are nested more than {MAX_DEPTH} deep"
        raise InputError(Problem(cause, "check that no value holds itself", MAPPING))
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", exclude_unset=True)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return {str(key): _as_text(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, Set):
        value = sorted(value, key=str)  # A set's own order differs from one run to the next.
    if isinstance(value, list | tuple):
        return [_as_text(inner, depth + 1) for inner in value]
    return str(value)
