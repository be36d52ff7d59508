"""`fabricgen run`: the main job."""

from pathlib import Path
from typing import Annotated

import typer

from fabricgen.cli.build import ForceOption, IntentArgument, OutputOption
from fabricgen.cli.compare import compare_fabric_types
from fabricgen.cli.console import JsonOption, print_json, progress_bars
from fabricgen.cli.prediction import SeedOption
from fabricgen.cli.verify import (
    BatfishOption,
    BatfishTimeoutOption,
    JunitOption,
    SarifOption,
)
from fabricgen.errors import ExitCode
from fabricgen.verify.batfish.service import DEFAULT_DEADLINE_S, batfish_at


def run(
    intent: IntentArgument,
    output: OutputOption = Path("build"),
    force: ForceOption = False,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also put the cluster on each other fabric type.")
    ] = False,
    seed: SeedOption = 1,
    batfish: BatfishOption = None,
    batfish_timeout_s: BatfishTimeoutOption = DEFAULT_DEADLINE_S,
    junit: JunitOption = None,
    sarif: SarifOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build, verify, simulate, check the gates, and write report.html."""
    from fabricgen.buildfolder.read import Build
    from fabricgen.network.parse import read_network
    from fabricgen.predict.gates import check_gates
    from fabricgen.predict.suite import forecast, stated_step
    from fabricgen.render.build import REPORT, write_build
    from fabricgen.render.source import topology_of
    from fabricgen.report.ci_files import CiFiles
    from fabricgen.report.files import write_report
    from fabricgen.report.html.page import report_html
    from fabricgen.report.run import Run, run_cases, run_json, run_lines
    from fabricgen.verify.run import verify_build

    ci_files = CiFiles(output, junit, sarif)
    with (
        ci_files.recording_errors(),
        progress_bars() as progress,
        batfish_at(batfish, batfish_timeout_s) as service,
    ):
        topology = topology_of(intent)
        changes = write_build(topology, output, force=force, progress=progress)
        (output / REPORT).unlink(missing_ok=True)  # It speaks of the build that was here before.
        build = Build(topology, changes.manifest, output)
        network = read_network(build, progress)
        verdict = verify_build(build, network=network, batfish=service, progress=progress)
        ci_files.verdict = verdict
        gates = check_gates(build, network, seed, progress)
        found = forecast(build, network, seed, progress)
        if found.bad_input:
            raise found.bad_input
        step = (
            stated_step(build, network, seed, progress) if found.ok and not found.skipped else None
        )
        comparison = compare_fabric_types(build.intent, seed, progress) if compare else None
    result = Run(build, changes, verdict, found, gates, step, comparison)
    ci_files.write(run_cases(result))
    write_report(output / REPORT, report_html(result))
    if as_json:
        print_json(run_json(result, output / REPORT))
    else:
        print("\n".join(run_lines(result, output / REPORT)))
    if not result.ok:
        raise typer.Exit(ExitCode.FAILED)
