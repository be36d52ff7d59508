"""`fabricgen training`."""

from typing import Annotated

import typer

from fabricgen.cli.console import JsonOption, print_json, progress_bars
from fabricgen.cli.prediction import (
    AssumeOption,
    FailOption,
    SeedOption,
    SlowOption,
    TenantOption,
    read_failures,
    text_option,
)
from fabricgen.cli.sources import SourceArgument, open_source
from fabricgen.errors import InputError, Problem

Text = str | None


def training(
    source: SourceArgument,
    model: Annotated[Text, text_option("ID", "Such as llama-3.1-8b, -70b or -405b.")] = None,
    gpus: Annotated[Text, text_option("N", "GPUs of the job.")] = None,
    tensor: Annotated[Text, text_option("N", "Tensor-parallel GPUs.")] = None,
    pipeline: Annotated[Text, text_option("N", "Pipeline stages.")] = None,
    interleave: Annotated[Text, text_option("N", "Parts of the model on each stage.")] = None,
    expert: Annotated[Text, text_option("N", "Ranks that share a layer's experts.")] = None,
    data: Annotated[Text, text_option("KIND", "fsdp or ddp.")] = None,
    shard: Annotated[Text, text_option("N", "Ranks that FSDP shards over.")] = None,
    sequence: Annotated[Text, text_option("N", "Tokens of a sequence.")] = None,
    micro_batch: Annotated[Text, text_option("N", "Sequences of one pass.")] = None,
    micro_batches: Annotated[Text, text_option("N", "Passes in a step.")] = None,
    precision: Annotated[Text, text_option("KIND", "bf16 or fp8.")] = None,
    recompute: Annotated[
        bool | None, typer.Option(help="Repeat the forward pass in the backward pass.")
    ] = None,
    compute_efficiency: Annotated[
        Text, text_option("SHARE", "Of the GPU's peak, such as 45%.")
    ] = None,
    placement: Annotated[Text, text_option("HOW", "packed or scattered.")] = None,
    tenant: TenantOption = None,
    fail: FailOption = None,
    slow: SlowOption = None,
    assume: AssumeOption = None,
    seed: SeedOption = 1,
    as_json: JsonOption = False,
) -> None:
    """Predict a training step. The options replace keys of the intent's `training` section."""
    arguments = dict(locals())

    from pydantic import ValidationError

    from fabricgen.intent.schema.settings import overridden
    from fabricgen.intent.schema.workloads import Training
    from fabricgen.predict.assumptions import parse_assumptions
    from fabricgen.predict.evidence import evidence_notes
    from fabricgen.predict.jobs import read_machine
    from fabricgen.predict.training import predict_step
    from fabricgen.report.training import step_json, step_lines

    try:
        stated = Training.model_validate({key: arguments[key] for key in Training.model_fields})
    except ValidationError as error:
        raise InputError(
            Problem(f"--{key.replace('_', '-')}: {cause.removeprefix('Value error, ')}")
            for key, cause in ((str(each["loc"][0]), each["msg"]) for each in error.errors())
        ) from None
    assumptions, failures = parse_assumptions(assume or ()), read_failures(fail, slow)
    with progress_bars() as progress:
        build = open_source(source, progress)
        machine, intent = read_machine(build, assumptions, failures, progress), build.intent
        job = overridden(intent.training, stated)
        step = predict_step(
            machine, job, intent.hardware, tenant=tenant, seed=seed, progress=progress
        )
    found = [prediction for _, prediction in step.collectives]
    notes = (*machine.notes(tenant), *evidence_notes(intent, found))
    if as_json:
        print_json(step_json(step, notes))
    else:
        print("\n".join(step_lines(step, notes)))
