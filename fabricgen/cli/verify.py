"""`fabricgen verify` and `fabricgen trace`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from fabricgen.cli.console import JsonOption, print_json, progress_bars
from fabricgen.cli.sources import open_source
from fabricgen.errors import ExitCode, InputError, Problem
from fabricgen.verify.batfish.service import DEFAULT_DEADLINE_S, batfish_at

JunitOption = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML.")
]
SarifOption = Annotated[
    Path | None, typer.Option("--sarif", metavar="FILE", help="Also write SARIF.")
]
BatfishOption = Annotated[
    str | None,
    typer.Option("--batfish", metavar="HOST", help="Also ask the Batfish server at HOST[:PORT]."),
]
BatfishTimeoutOption = Annotated[
    float,
    typer.Option(
        "--batfish-timeout", metavar="SECONDS", min=1, help="How long Batfish may take in all."
    ),
]


def verify(
    source: Annotated[
        Path | None, typer.Argument(metavar="SOURCE", help="An intent file or a build folder.")
    ] = None,
    explain: Annotated[
        str | None, typer.Option(metavar="CHECK", help="Say what a check means; `all` lists them.")
    ] = None,
    batfish: BatfishOption = None,
    batfish_timeout_s: BatfishTimeoutOption = DEFAULT_DEADLINE_S,
    junit: JunitOption = None,
    sarif: SarifOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the configs: links, routes, tenants, losslessness and failures."""
    from fabricgen.report.ci_files import CiFiles
    from fabricgen.report.verdict import verdict_json, verdict_lines
    from fabricgen.verify.run import verify_build

    if explain is not None:
        _explain(explain, as_json)
        return
    if source is None:
        raise InputError(Problem("SOURCE is missing", "name an intent file or a build folder"))
    ci_files = CiFiles(source, junit, sarif)
    with (
        ci_files.recording_errors(),
        progress_bars() as progress,
        batfish_at(batfish, batfish_timeout_s) as service,
    ):
        verdict = verify_build(open_source(source, progress), batfish=service, progress=progress)
    ci_files.verdict = verdict
    ci_files.write()
    if as_json:
        print_json(verdict_json(verdict))
    else:
        print("\n".join(verdict_lines(verdict)))
    if not verdict.ok:
        raise typer.Exit(ExitCode.FAILED)


def _explain(name: str, as_json: bool) -> None:
    from fabricgen.verify.run import CHECKS, find_check

    checks = CHECKS if name == "all" else (find_check(name),)
    entries = [
        {"id": c.id, "title": c.title, "explanation": " ".join(c.explanation.split())}
        for c in checks
    ]
    if as_json:
        print_json({"checks": entries})
        return
    for entry in entries:
        body = textwrap.indent(textwrap.fill(entry["explanation"], 94), "  ")
        print(f"{entry['id']}: {entry['title']}\n{body}\n")


def trace(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[SOURCE] SRC DST",
            help="SOURCE is an intent or a build folder (default: ./build). SRC and DST are each "
            "a host, host:RAIL, host:INTERFACE, or an address.",
        ),
    ],
    dscp: Annotated[
        int | None, typer.Option(min=0, max=63, help="The packet's DSCP. Default: NCCL's.")
    ] = None,
    paths: Annotated[int, typer.Option(min=1, help="How many paths to show.")] = 4,
    as_json: JsonOption = False,
) -> None:
    """Show a packet's paths between two NICs, with its class and queue at each hop."""
    from fabricgen.network.parse import read_network
    from fabricgen.report.trace import trace_json, trace_lines
    from fabricgen.verify import trace as tracing
    from fabricgen.verify.context import CheckContext

    if len(names) not in (2, 3):
        raise InputError(Problem("trace takes two NICs", "write `trace build gpu001:0 gpu009:3`"))
    *source, sender, receiver = names
    with progress_bars() as progress:
        build = open_source(_default_source() if not source else Path(source[0]), progress)
        context = CheckContext(build, read_network(build, progress))
    ends = (tracing.find_nic(context, sender), tracing.find_nic(context, receiver))
    found = tracing.trace(context, *ends, dscp, paths)
    if as_json:
        print_json(trace_json(found))
    else:
        print("\n".join(trace_lines(found)))
    if not found.ok:
        raise typer.Exit(ExitCode.FAILED)


def _default_source() -> Path:
    for folder in (Path(), Path("build")):
        if (folder / "manifest.json").is_file():
            return folder
    raise InputError(Problem("there is no build here or in ./build", "name SOURCE before the NICs"))
