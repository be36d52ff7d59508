"""`fabricgen simulate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fabricgen.cli.console import JsonOption, print_json, progress_bars
from fabricgen.cli.prediction import (
    AssumeOption,
    FailOption,
    SeedOption,
    SlowOption,
    TenantOption,
    placement_of,
    read_failures,
    text_option,
)
from fabricgen.cli.sources import open_source
from fabricgen.errors import ExitCode, InputError, Problem

_TOLERANCE_PERCENT = 10


def simulate(
    source: Annotated[
        Path | None, typer.Argument(metavar="SOURCE", help="An intent file or a build folder.")
    ] = None,
    collective: Annotated[
        str | None,
        text_option(
            "NAME",
            "all_reduce (the default), all_gather, reduce_scatter, alltoall, broadcast, reduce, "
            "sendrecv or permutation.",
        ),
    ] = None,
    sizes: Annotated[
        str | None, text_option("LIST", "Such as 1M,1G, or 8..16G for each doubling.")
    ] = None,
    gpus: Annotated[int | None, typer.Option(min=1, help="GPUs of the job. Default: all.")] = None,
    gpus_per_server: Annotated[
        int | None, typer.Option(min=1, help="Use only so many in each server.")
    ] = None,
    placement: Annotated[
        str | None, text_option("HOW", "packed (the default), or scattered over random servers.")
    ] = None,
    tenant: TenantOption = None,
    algorithm: Annotated[
        str | None, text_option("NAME", "Force ring, tree, nvls, nvls_tree, sharp or pat.")
    ] = None,
    protocol: Annotated[str | None, text_option("NAME", "Force ll, ll128 or simple.")] = None,
    measured: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="nccl-tests output. Exit 1 if it falls short."),
    ] = None,
    tolerance: Annotated[
        str | None,
        text_option("PERCENT", f"How far it may fall short. Default: {_TOLERANCE_PERCENT}."),
    ] = None,
    flows: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV file of src,dst,bytes,start_us.")
    ] = None,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A bare Clos and its flows; no SOURCE.")
    ] = None,
    fail: FailOption = None,
    slow: SlowOption = None,
    assume: AssumeOption = None,
    exact: Annotated[bool, typer.Option("--exact", help="Simulate every packet.")] = False,
    seed: SeedOption = 1,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="Seeds of the spread. Default: 3 where chance matters."),
    ] = None,
    dask_address: Annotated[
        str | None, typer.Option("--cluster", metavar="ADDRESS", help="A dask scheduler to run on.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Predict collectives, or your own flows, packet by packet from the configs."""
    if scenario and (source or flows or assume):
        raise InputError(Problem("--scenario takes no SOURCE, --flows or --assume", "remove them"))
    if not scenario and not source:
        raise InputError(Problem("nothing to simulate", "give a SOURCE, or --scenario FILE"))
    of_a_job = (gpus, gpus_per_server, placement, tenant, algorithm, protocol, measured, seeds)
    if (scenario or flows) and any((collective, sizes, *of_a_job)):
        cause = "--collective, --sizes, --gpus and the like do not go with --flows or --scenario"
        raise InputError(Problem(cause, "run the two separately"))
    if measured and sizes:
        raise InputError(Problem("--measured takes its sizes from the file", "remove --sizes"))
    if tolerance and not measured:
        raise InputError(Problem("--tolerance needs --measured", "add --measured FILE"))

    from fabricgen.predict.acceptance import accept
    from fabricgen.predict.assumptions import parse_assumptions
    from fabricgen.predict.collectives import (
        Request,
        known_collective,
        predict,
        refuse_missed_failures,
    )
    from fabricgen.predict.evidence import evidence_notes
    from fabricgen.predict.flows import read_flows, run_traffic
    from fabricgen.predict.jobs import Job, read_machine
    from fabricgen.predict.runner import run_all
    from fabricgen.predict.scenario import read_scenario
    from fabricgen.predict.sizes import parse_sizes
    from fabricgen.report import simulation
    from fabricgen.report.traffic import traffic_json, traffic_lines

    name = known_collective(collective or "all_reduce")
    job = Job(gpus, gpus_per_server, placement_of(placement), tenant)
    request = Request(name, 0, job, seed, exact, algorithm, protocol, seeds)
    requests = [replace(request, size_bytes=size) for size in parse_sizes(sizes or "1M,64M,1G")]
    assumptions, failures = parse_assumptions(assume or ()), read_failures(fail, slow)
    share = _tolerance_share(tolerance)
    notes: tuple[str, ...] = ()
    with progress_bars() as progress:
        traffic = read_scenario(scenario, failures) if scenario else None
        if source:
            build = open_source(source, progress)
            machine = read_machine(build, assumptions, failures, progress)
            intent, notes = build.intent, machine.cluster.notes
            traffic = read_flows(flows, machine.cluster) if flows else None
            del build  # A large one holds every config's text.
        if traffic:
            (result,) = run_all(
                run_traffic, traffic, [(seed, exact)], dask_address=dask_address, progress=progress
            )
            document = traffic_json(traffic, result, notes)
            lines = traffic_lines(traffic, result, notes)
        elif measured:
            stated = replace(request, collective=name if collective else "", seeds=seeds or 1)
            held = accept(
                machine, measured, stated, share, dask_address=dask_address, progress=progress
            )
            found = [each.prediction for test in held.tests for each in test]
            notes = (*machine.notes(tenant), *held.notes, *evidence_notes(intent, found))
            document = simulation.acceptance_json(held, notes)
            lines = simulation.acceptance_lines(held, notes)
        else:
            found = run_all(
                predict, machine, requests, dask_address=dask_address, progress=progress
            )
            refuse_missed_failures(found)
            notes = (*machine.notes(tenant), *evidence_notes(intent, found))
            document = simulation.predictions_json(found, notes)
            lines = simulation.prediction_lines(found, notes)
    if as_json:
        print_json(document)
    else:
        print("\n".join(lines))
    if not document["ok"]:
        raise typer.Exit(ExitCode.FAILED)


def _tolerance_share(text: str | None) -> float:
    try:
        percent = float((text or str(_TOLERANCE_PERCENT)).replace(",", ".").rstrip("% "))
    except ValueError:
        percent = -1
    if not 0 <= percent < 100:
        raise InputError(Problem(f"--tolerance {text!r} is not a percentage", "write it like 10"))
    if text and 0 < percent < 1 and "%" not in text:
        fix = f"write {100 * percent:g}, or {percent:g}% if you mean so little"
        raise InputError(Problem(f"--tolerance {text} is ambiguous", fix))
    return percent / 100
