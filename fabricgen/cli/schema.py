"""`fabricgen schema`."""

from importlib import import_module
from typing import Annotated

import typer

from fabricgen.cli.console import print_json
from fabricgen.errors import InputError, Problem

# Kind of file -> "module:function" that gives its JSON Schema.
SCHEMAS = {
    "intent": "fabricgen.intent.schema.reference:intent_schema",
    "inventory": "fabricgen.intent.schema.reference:inventory_schema",
    "catalogue": "fabricgen.intent.schema.reference:catalogue_schema",
    "uec": "fabricgen.platforms.linux.parser.uec_schema:uec_schema",
}


def schema(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help=f"The kind of file: {', '.join(SCHEMAS)}.")
    ] = "intent",
    as_json: Annotated[bool, typer.Option("--json", help="The output is always JSON.")] = False,
) -> None:
    """Print the JSON Schema of an input file, for editors."""
    if kind.lower() not in SCHEMAS:
        raise InputError(Problem(f"there is no schema {kind!r}", f"use {', '.join(SCHEMAS)}"))
    module, function = SCHEMAS[kind.lower()].split(":")
    print_json(getattr(import_module(module), function)())
