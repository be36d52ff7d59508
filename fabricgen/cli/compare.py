"""`fabricgen compare`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fabricgen.cli.console import JsonOption, print_json, progress_bars
from fabricgen.cli.prediction import SeedOption
from fabricgen.errors import InputError, Problem
from fabricgen.progress import Progress

if TYPE_CHECKING:
    from fabricgen.buildfolder.read import Build
    from fabricgen.intent.schema.root import Intent
    from fabricgen.predict.comparison import Comparison

_MOST_SOURCES = 32


def compare(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="INTENT...", help="One cluster, or several intents or builds."),
    ],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the comparison as a page.")
    ] = None,
    seed: SeedOption = 1,
    as_json: JsonOption = False,
) -> None:
    """Put one cluster on each fabric type, or several intents side by side."""
    if len(sources) > _MOST_SOURCES:
        cause = f"compare takes at most {_MOST_SOURCES} intents or builds"
        raise InputError(Problem(cause, "compare them in groups"))
    if html and any(html.resolve() == source.resolve() for source in sources):
        raise InputError(
            Problem("--html would overwrite an intent", "name another file", str(html))
        )

    from fabricgen.intent.load import load
    from fabricgen.predict.comparison import compare as compare_builds
    from fabricgen.render.source import build_of
    from fabricgen.report.comparison import comparison_json, comparison_lines
    from fabricgen.report.files import write_report
    from fabricgen.report.html.page import comparison_html

    with progress_bars() as progress:
        if len(sources) == 1:
            intent = build_of(sources[0]).intent if sources[0].is_dir() else load(sources[0])
            found = compare_fabric_types(intent, seed, progress)
        else:
            # Every source is read first, so that a mistake in the last one costs no waiting.
            builds = [build_of(source, progress) for source in sources]
            named = zip(_names(sources), builds, strict=True)
            candidates = {name: partial(build_of, build) for name, build in named}
            found = compare_builds(candidates, builds[0].intent, seed, progress)
    if as_json:
        print_json(comparison_json(found))
    else:
        print("\n".join(comparison_lines(found)))
    if html:
        write_report(html, comparison_html(found))


def compare_fabric_types(intent: "Intent", seed: int, progress: Progress) -> "Comparison":
    from fabricgen.predict.candidates import fabric_variants
    from fabricgen.predict.comparison import compare as compare_builds
    from fabricgen.render.source import build_of

    def built(variant: "Callable[[], Intent]") -> "Build":
        return build_of(variant())

    candidates = {name: partial(built, each) for name, each in fabric_variants(intent).items()}
    return compare_builds(candidates, intent, seed, progress)


def _names(sources: list[Path]) -> list[str]:
    """The shortest of stems, paths and numbered stems that tells them apart."""
    stems = [source.resolve().stem for source in sources]
    numbered = [f"{stem}-{number}" for number, stem in enumerate(stems, 1)]
    choices = (stems, [str(source) for source in sources], numbered)
    return next(names for names in choices if len(set(names)) == len(names))
