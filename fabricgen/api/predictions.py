"""Predictions that are made of many collectives: `training` and `compare`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from fabricgen.api import arguments, results
from fabricgen.api.arguments import PathLike
from fabricgen.api.outputs import refuse_overwriting
from fabricgen.api.simulation import Assumed, Repeated, read_assumptions, read_failures
from fabricgen.api.sources import Source, build_of, intent_of, path_of
from fabricgen.errors import InputError, Problem
from fabricgen.log import with_logged_stages
from fabricgen.progress import Progress, no_progress

if TYPE_CHECKING:
    from fabricgen.intent.schema.workloads import Training

OnTrial = Callable[[str, "results.Trial"], None]
MOST_COMPARED = 32

Count = int | str | None


def training(
    source: Source,
    *,
    model: str | None = None,
    gpus: Count = None,
    tensor: Count = None,
    pipeline: Count = None,
    interleave: Count = None,
    expert: Count = None,
    data: str | None = None,
    shard: Count = None,
    sequence: Count = None,
    micro_batch: Count = None,
    micro_batches: Count = None,
    precision: str | None = None,
    recompute: bool | None = None,
    compute_efficiency: float | str | None = None,
    placement: str | None = None,
    tenant: str | None = None,
    fail: Repeated = None,
    slow: Repeated = None,
    assume: Assumed = None,
    seed: int = 1,
    progress: Progress = no_progress,
) -> results.TrainingStep:
    """Predict a training step. The arguments up to `placement` replace the intent's `training`.

    `tenant`, `fail`, `slow` and `assume` are those of `simulate`.
    """
    given = dict(locals())

    from fabricgen.intent.schema.settings import overridden
    from fabricgen.predict.jobs import read_machine
    from fabricgen.predict.workloads.caveats import caveat_notes
    from fabricgen.predict.workloads.training import predict_step

    arguments.words(tenant=tenant)
    seed = arguments.whole("seed", seed, 0)
    stated = _training_keys(given)
    assumptions = read_assumptions(assume)
    failures = read_failures(fail, slow)
    progress = with_logged_stages(progress)

    build = build_of(source, progress)
    intent = build.intent
    machine = read_machine(build, assumptions, failures, progress)
    job = overridden(intent.training, stated)
    step = predict_step(machine, job, intent.hardware, tenant=tenant, seed=seed, progress=progress)
    predictions = [prediction for _, prediction in step.collectives]
    notes = (*machine.notes(tenant), *caveat_notes(intent, predictions), *step.notes)
    return replace(step, notes=notes)


def _training_keys(given: Mapping[str, object]) -> Training:
    """Validate those arguments that are keys of the intent's `training` section."""
    from pydantic import ValidationError

    from fabricgen.intent.schema.workloads import Training

    keys = {key: str(given[key]) for key in Training.model_fields if given[key] is not None}
    try:
        return Training.model_validate(keys)
    except ValidationError as error:
        problems = []
        for each in error.errors():
            option = str(each["loc"][0]).replace("_", "-")
            problems.append(Problem(f"--{option}: {each['msg'].removeprefix('Value error, ')}"))
        raise InputError(problems) from None


def compare(
    sources: Source | Sequence[Source],
    *,
    types: Sequence[str] | None = None,
    html: PathLike | None = None,
    seed: int = 1,
    on_trial: OnTrial | None = None,
    progress: Progress = no_progress,
) -> results.Comparison:
    """Put one cluster on each fabric type, or several intents or builds side by side.

    `types` chooses among the fabric types. `html` is a file to write the comparison to as a page.
    `on_trial` is given each candidate's name and results as soon as it has them.
    """
    is_list = isinstance(sources, Sequence) and not isinstance(sources, str)
    listed = list(cast("Sequence[Source]", sources)) if is_list else [cast("Source", sources)]
    if not 1 <= len(listed) <= MOST_COMPARED:
        cause = f"compare takes at least one and at most {MOST_COMPARED} intents or builds"
        raise InputError(Problem(cause, "compare them in groups"))
    seed = arguments.whole("seed", seed, 0)
    types = arguments.texts("types", types or ())
    if types and len(listed) > 1:
        cause = "--types chooses fabrics for one intent, but there are several"
        raise InputError(Problem(cause, "give one intent, or leave --types out"))
    page = arguments.optional_path("html", html)
    refuse_overwriting({"--html": page}, listed)
    progress = with_logged_stages(progress)

    if len(listed) == 1:
        comparison = compare_fabric_types(intent_of(listed[0]), seed, progress, types, on_trial)
    else:
        comparison = _compare_sources(listed, seed, progress, on_trial)
    if page is not None:
        from fabricgen.report.files import write_report
        from fabricgen.report.html.page import comparison_html

        write_report(page, comparison_html(comparison))
    return comparison


def compare_fabric_types(
    intent: results.Intent,
    seed: int,
    progress: Progress,
    types: Sequence[str] = (),
    on_trial: OnTrial | None = None,
) -> results.Comparison:
    """Compare the intent's servers on each type of fabric."""
    from fabricgen.predict.studies.candidates import fabric_variants
    from fabricgen.predict.studies.comparison import compare as compare_builds

    def built(variant: Callable[[], results.Intent]) -> results.Build:
        return build_of(variant(), no_progress)

    if not intent.gpus:
        fix = "list the servers' cables too, and import again"
        raise InputError(Problem("this fabric has no servers to put on other fabrics", fix))
    variants = fabric_variants(intent, types)
    candidates = {name: partial(built, each) for name, each in variants.items()}
    return compare_builds(candidates, intent, seed, progress, on_trial)


def _compare_sources(
    sources: list[Source], seed: int, progress: Progress, on_trial: OnTrial | None
) -> results.Comparison:
    from fabricgen.predict.studies.comparison import compare as compare_builds

    # Every source is read first, so that a mistake in the last one costs no waiting.
    builds = [build_of(source, progress) for source in sources]
    paths = [
        path_of(source) or Path(build.intent.name)
        for source, build in zip(sources, builds, strict=True)
    ]
    candidates = {
        name: partial(build_of, build, no_progress)
        for name, build in zip(_distinct_names(paths), builds, strict=True)
    }
    return compare_builds(candidates, builds[0].intent, seed, progress, on_trial)


def _distinct_names(paths: list[Path]) -> list[str]:
    """The shortest of stems, paths and numbered stems that tells the candidates apart."""
    stems = [path.resolve().stem for path in paths]
    for names in (stems, [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    return [f"{stem}-{number}" for number, stem in enumerate(stems, 1)]
