"""`fabricgen diff`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fabricgen.cli.console import JsonOption, print_json, progress_bars
from fabricgen.cli.sources import open_source
from fabricgen.cli.verify import BatfishOption, BatfishTimeoutOption
from fabricgen.errors import ExitCode
from fabricgen.verify.batfish.service import DEFAULT_DEADLINE_S, batfish_at


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="An intent file or a build folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Likewise.")],
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="Markdown fits a pull-request comment.")
    ] = Format.TEXT,
    simulate: Annotated[bool, typer.Option(help="Predict bandwidth before and after.")] = True,
    batfish: BatfishOption = None,
    batfish_timeout_s: BatfishTimeoutOption = DEFAULT_DEADLINE_S,
    as_json: JsonOption = False,
) -> None:
    """Say what a change does to devices, cables, configs, reachability and bandwidth."""
    from fabricgen.report.markdown import review_markdown
    from fabricgen.report.review import review_json, review_lines
    from fabricgen.review.review import review_change

    with progress_bars() as progress, batfish_at(batfish, batfish_timeout_s) as service:
        builds = open_source(old, progress), open_source(new, progress)
        review = review_change(*builds, simulate=simulate, batfish=service, progress=progress)
    if as_json or format is Format.JSON:
        print_json(review_json(review))
    elif format is Format.MARKDOWN:
        print(review_markdown(review))
    else:
        print("\n".join(review_lines(review)))
    if review.refused:
        raise typer.Exit(ExitCode.FAILED)
