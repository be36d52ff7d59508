"""Valid `nv set` statements, drawn from NVIDIA's schema as the nvueschema package has it."""

import typing
from functools import cache
from importlib import import_module

import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

# The schema does not type the keys of its maps.
_KEYS = {
    "interface": "swp1s0",
    "vrf": "default",
    "neighbor": "10.128.0.0",
    "peer-group": "FABRIC",
    "address": "10.9.9.1/31",
    "static": "10.9.0.0/16",
    "network": "10.9.0.0/16",
    "aggregate-route": "10.9.0.0/16",
    "match": "10.9.0.0/16",
    "via": "10.9.9.0",
    "breakout": "2x",
    "route-target": "65000:7",
    "community": "65000:7",
    **dict.fromkeys(("rule", "vni", "vlan", "distance"), "10"),
    **dict.fromkeys(("traffic-class", "switch-priority", "dscp", "pcp"), "3"),
}
_TEXTS = ("65000:7", "10.9.9.1", "10.9.0.0/16", "02:00:00:00:00:01", "2001:db8::1", "one", "swp1")
_NAMED_TEXTS = {"as": "65000", "aspath-exp": "_65000_"}
_NUMBERS = (3, 10, 100, 1000, 3001, 9000, 100_000)


def _values(kind, key):
    """Every keyword that the type allows, or else one value that it accepts."""
    if typing.get_origin(kind) is typing.Literal:
        return list(typing.get_args(kind))
    adapter = TypeAdapter(kind)
    for value in (*_NUMBERS, *([_NAMED_TEXTS[key]] if key in _NAMED_TEXTS else _TEXTS)):
        try:
            adapter.validate_python(value, strict=isinstance(value, int))
        except (ValidationError, TypeError):
            continue
        return [value]
    return []


def _paths(kind, path):
    origin = typing.get_origin(kind)
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield from _paths(field.annotation, (*path, field.alias or name))
    elif origin is dict:
        inner = typing.get_args(kind)[1]
        if inner is typing.Any:  # either a keyword without a value, or a set of keys
            yield (*path, _KEYS[path[-1]]) if path[-1] in _KEYS else path
        else:
            yield from _paths(inner, (*path, _KEYS.get(path[-1], "one")))
    elif origin is typing.Union:
        for choice in typing.get_args(kind):
            yield from _paths(choice, path)
    elif kind is not type(None):
        yield from ((*path, str(value)) for value in _values(kind, path[-1]))


@cache
def statements(release, *sections):
    pytest.importorskip("nvueschema")
    model = import_module(f"nvueschema.models.v{release.replace('.', '_')}").NvueConfig
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    paths = (
        p for name in sections if name in fields for p in _paths(fields[name].annotation, (name,))
    )
    return list(dict.fromkeys(paths))
