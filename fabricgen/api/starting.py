"""Files to start from: `init` and `schema`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from fabricgen import registry
from fabricgen.api import arguments, results
from fabricgen.api.arguments import PathLike
from fabricgen.api.outputs import write_new_file
from fabricgen.errors import InputError, Problem


def init(
    path: PathLike | None = None,
    *,
    gpus: int | str = 512,
    fabric: str = "roce",
    example: str | None = None,
    ci: str | None = None,
    package: str | None = None,
    force: bool = False,
) -> results.InitResult:
    """Make a commented intent to start from, and write it to `path` if that is given.

    `example` names a worked intent to copy instead, and `example="list"` lists them. `ci` also
    writes a pipeline for that intent into the current folder, and keeps an intent that exists.
    """
    from fabricgen.intent.starter import example_intent, example_titles, starter_intent

    arguments.words(fabric=fabric, example=example, ci=ci, package=package)
    arguments.flags(force=force)
    target = arguments.optional_path("path", path)
    if example == "list":
        titles = example_titles().items()
        return results.InitResult("".join(f"{name:<28}{title}\n" for name, title in titles))
    text = example_intent(example) if example else starter_intent(str(gpus), fabric)
    if target is None and not ci:
        return results.InitResult(text)

    target = target or Path()
    if target.is_dir() or not target.suffix:
        target = target / "intent.yaml"
    written: list[Path] = []
    notes: list[str] = []
    if ci:
        pipeline, notes = _write_pipeline(ci.lower(), target, package, force)
        written.append(pipeline)
        if target.exists() or ci.lower() == "batfish":
            return results.InitResult(text, tuple(written), tuple(notes))
    write_new_file(target, text, force=force)
    written.append(target)
    notes.append(f"Wrote {target}. Next: fabricgen plan {target}")
    return results.InitResult(text, tuple(written), tuple(notes))


def _write_pipeline(
    kind: str, intent: Path, package: str | None, force: bool
) -> tuple[Path, list[str]]:
    """Write the pipeline's file. Returns its path, and the notes for the user."""
    from fabricgen.render.pipelines import installed_from, pipeline_file

    if intent.is_absolute() and intent.is_relative_to(Path.cwd()):
        intent = intent.relative_to(Path.cwd())
    package = package or installed_from()
    path, text = pipeline_file(kind, intent, package)
    if path.resolve() == intent.resolve():
        cause = "the pipeline would overwrite its own intent"
        raise InputError(Problem(cause, "name the intent, not the pipeline's file", str(path)))
    write_new_file(path, text, force=force)
    notes = [f"Wrote {path}."]
    if not package and "FABRICGEN_PACKAGE" in text:
        notes.append(
            "Set the CI variable FABRICGEN_PACKAGE to fabricgen's git URL, or to a wheel's path."
        )
    return path, notes


def schema(kind: str = "intent") -> dict[str, Any]:
    """Return the JSON Schema of an input file: `intent`, `inventory`, `catalogue` or `uec`."""
    from fabricgen.intent.schema import reference

    schemas = {
        "intent": reference.intent_schema,
        "inventory": reference.inventory_schema,
        "catalogue": reference.catalogue_schema,
    }
    for platform in registry.names_with("schemas"):
        schemas |= registry.load(platform, "schemas")
    if not isinstance(kind, str) or kind.lower() not in schemas:
        raise InputError(Problem(f"there is no schema {kind!r}", f"use {', '.join(schemas)}"))
    return schemas[kind.lower()]()
