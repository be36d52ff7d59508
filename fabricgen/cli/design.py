"""`fabricgen plan`, `build`, `pin` and `guids`."""

from pathlib import Path
from typing import Annotated

import typer

from fabricgen import api
from fabricgen.cli.console import exit_unless, print_json, print_lines, progress_bars
from fabricgen.cli.options import (
    DebugOption,
    ForceOption,
    IntentArgument,
    JsonOption,
    OutputOption,
    OverwriteOption,
)


def plan(
    intent: IntentArgument,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Show the design and why it is so. Writes no files."""
    from fabricgen.report.plan import plan_json, plan_lines

    result = api.plan(intent)
    if as_json:
        print_json(plan_json(result))
    else:
        print_lines(plan_lines(result))


def build(
    intent: IntentArgument,
    output: OutputOption = Path("build"),
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if DIR is out of date.")
    ] = False,
    force: ForceOption = False,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Write every config, the cable plan and the bill of materials."""
    from fabricgen.report.build import build_json, build_lines

    with progress_bars() as progress:
        result = api.build(intent, output, force=force, check=check, progress=progress)
    if as_json:
        print_json(build_json(result))
    else:
        print_lines(build_lines(result))
    exit_unless(result.ok)


def pin(
    intent: IntentArgument,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Write the tenants' missing ids into the intent file, and keep its comments."""
    ids = api.pin(intent)
    if as_json:
        print_json({"ok": True, "intent": str(intent), "pinned": ids})
    elif ids:
        print_lines(f"{name}: id {id}" for name, id in ids.items())
        print(f"Wrote the ids into {intent}.")
    else:
        print(f"Every tenant in {intent} has an id. Nothing was changed.")


def guids(
    intent: IntentArgument,
    dumps: Annotated[
        list[Path],
        typer.Argument(metavar="DUMP...", help="Output of ibnetdiscover, one for each subnet."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The inventory to write.")
    ] = Path("guids.yaml"),
    force: OverwriteOption = False,
    debug: DebugOption = False,
) -> None:
    """Match InfiniBand GUIDs to the plan by cabling, and write them as an inventory."""
    from fabricgen.report.guids import guid_lines

    result = api.guids(intent, dumps, output, force=force)
    print_lines(guid_lines(result, output))
    exit_unless(result.ok)
