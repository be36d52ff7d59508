"""Let an OS add a key of its own to the catalogue's switch entries.

SONiC needs the lanes and buffers of each board, which no other OS cares about. So its `catalogue`
module exports a `CATALOGUE`, and every switch entry gains a key with the platform's name:

    - id: sn5600
      os: [sonic, cumulus]
      sonic: [{hwsku: Mellanox-SN5600-O128, ...}]
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, create_model

from fabricgen import registry
from fabricgen.intent.scalars import OneOrMany, Section

ModelT = TypeVar("ModelT", bound=Section)


@dataclass(frozen=True, slots=True)
class PlatformKey:
    """One platform's key in a switch entry. It holds a list of records."""

    record: type[Section]
    description: str
    check: Callable[[Any], None] = lambda model: None
    """Given the whole `SwitchModel`, raises ValueError("cause; fix") if its records do not fit."""


@cache
def platform_keys() -> dict[str, PlatformKey]:
    """Return the key of each platform that has one, by the platform's name."""
    return {name: registry.load(name, "catalogue") for name in registry.names_with("catalogue")}


def with_platform_keys(model: type[ModelT]) -> type[ModelT]:
    """Class decorator that adds each platform's key to the model, after the model's own keys."""
    fields: dict[str, Any] = {}
    for name, key in platform_keys().items():
        records: Any = tuple.__class_getitem__((key.record, ...))
        field = Field(default=(), description=key.description)
        fields[name] = (Annotated[records, OneOrMany], field)
    return create_model(
        model.__name__, __base__=model, __module__=model.__module__, __doc__=model.__doc__, **fields
    )
