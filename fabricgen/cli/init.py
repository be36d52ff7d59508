"""`fabricgen init`."""

import os
import stat
import sys
from pathlib import Path
from typing import Annotated

import typer

from fabricgen.errors import InputError, Problem


def init(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE",
            help="Where to write it; - for stdout. Default: intent.yaml, or stdout if redirected.",
        ),
    ] = None,
    gpus: Annotated[str, typer.Option(metavar="N", help="GPUs in the cluster.")] = "512",
    fabric: Annotated[
        str, typer.Option(metavar="TYPE", help="roce, spectrum-x, infiniband, uec or drivenets.")
    ] = "roce",
    example: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Start from a worked intent; `list` names them."),
    ] = None,
    ci: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="Write a pipeline for FILE: github or gitlab. Or pre-commit, for a hook; "
            "or batfish, for a Compose file.",
        ),
    ] = None,
    package: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where the pipeline's pip gets fabricgen from."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite an existing file.")] = False,
) -> None:
    """Write a commented intent to start from, or a CI pipeline."""
    from fabricgen.intent.starter import example_intent, example_titles, starter_intent

    if example == "list":
        print("\n".join(f"{name:<28}{title}" for name, title in example_titles().items()))
        return
    text = example_intent(example) if example else starter_intent(gpus, fabric)
    if not ci and (path == Path("-") or (path is None and _stdout_is_a_file())):
        print(text, end="")
        return
    path = path or Path()
    path = path / "intent.yaml" if path.is_dir() or not path.suffix else path
    if ci:
        _write_pipeline(ci.lower(), path, package, force)
        if path.exists() or ci.lower() == "batfish":
            return
    write_new_file(path, text, force=force)
    print(f"Wrote {path}. Next: fabricgen plan {path}")


def _write_pipeline(kind: str, intent: Path, package: str | None, force: bool) -> None:
    from fabricgen.render.pipelines import installed_from, pipeline_file

    if intent.is_absolute() and intent.is_relative_to(Path.cwd()):
        intent = intent.relative_to(Path.cwd())
    package = package or installed_from()
    path, text = pipeline_file(kind, intent, package)
    write_new_file(path, text, force=force)
    print(f"Wrote {path}.")
    if not package and "FABRICGEN_PACKAGE" in text:
        print("Set the CI variable FABRICGEN_PACKAGE to fabricgen's git URL, or to a wheel's path.")


def _stdout_is_a_file() -> bool:
    """As in `fabricgen init > pod.yaml`, where the shell has just emptied that file."""
    try:
        status = os.fstat(sys.stdout.fileno())
    except (OSError, ValueError):
        return False
    named = (path for pattern in ("*.yaml", "*.yml") for path in Path().glob(pattern))
    return stat.S_ISREG(status.st_mode) and any(
        path.exists() and os.path.samestat(status, path.stat()) for path in named
    )


def write_new_file(path: Path, text: str, *, force: bool) -> None:
    """Whole or not at all: on a full disk, an old file stays and no empty one appears."""
    from fabricgen.report.files import write_whole

    if os.path.lexists(path) and not force:
        raise InputError(Problem("the file exists", "name another, or add --force", str(path)))
    write_whole(path.resolve() if path.is_symlink() and path.is_file() else path, text)
