"""`fabricgen run`: the main job."""

from pathlib import Path
from typing import Annotated

import typer

from fabricgen import api
from fabricgen.api.arguments import BATFISH_TIMEOUT_S
from fabricgen.cli.console import exit_unless, print_json, print_lines, progress_bars
from fabricgen.cli.options import (
    BatfishOption,
    BatfishTimeoutOption,
    DebugOption,
    ForceOption,
    IntentArgument,
    JsonOption,
    JunitOption,
    OutputOption,
    SarifOption,
    SeedOption,
)


def run(
    intent: IntentArgument,
    output: OutputOption = Path("build"),
    force: ForceOption = False,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also put the cluster on each other fabric type.")
    ] = False,
    seed: SeedOption = 1,
    batfish: BatfishOption = None,
    batfish_timeout_s: BatfishTimeoutOption = BATFISH_TIMEOUT_S,
    junit: JunitOption = None,
    sarif: SarifOption = None,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Build, verify, simulate, check the gates, and write report.html."""
    from fabricgen.report.run import run_json
    from fabricgen.report.run_summary import run_lines

    with progress_bars() as progress:
        result = api.run(
            intent,
            output,
            force=force,
            compare=compare,
            seed=seed,
            batfish=batfish,
            batfish_timeout_s=batfish_timeout_s,
            junit=junit,
            sarif=sarif,
            progress=progress,
        )
    if as_json:
        print_json(run_json(result))
    else:
        print_lines(run_lines(result))
    exit_unless(result.ok)
