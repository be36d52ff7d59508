"""Options that the predicting commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from fabricgen.errors import InputError, Problem

if TYPE_CHECKING:
    from fabricgen.predict.failures import Failure


def text_option(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text)


def _repeated(name: str, metavar: str, text: str) -> object:
    return typer.Option(name, metavar=metavar, help=f"{text} May be repeated.")


SeedOption = Annotated[int, typer.Option(min=0, help="Picks hashes and random choices.")]
TenantOption = Annotated[
    str | None, text_option("NAME", "Whose servers run the job. Default: the largest tenant's.")
]
FailOption = Annotated[
    list[str] | None, _repeated("--fail", "DEVICE[:PORT][@TIME]", "As in spine01@50us.")
]
SlowOption = Annotated[
    list[str] | None, _repeated("--slow", "DEVICE[:PORT]=N%[@TIME]", "As in spine01=25%.")
]
AssumeOption = Annotated[
    list[str] | None, _repeated("--assume", "KEY=VALUE", "Set a figure that no config holds.")
]


def read_failures(fail: list[str] | None, slow: list[str] | None) -> "list[Failure]":
    from fabricgen.predict.failures import parse_failures

    return parse_failures(fail or (), slow or ())


def placement_of(text: str | None) -> str:
    if (placement := (text or "packed").strip().lower()) in ("packed", "scattered"):
        return placement
    raise InputError(Problem(f"unknown placement {text!r}", "use packed or scattered"))
