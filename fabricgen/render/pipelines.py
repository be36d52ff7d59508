"""The files with which a team's repository checks its fabric."""

import json
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from fabricgen.errors import InputError, Problem
from fabricgen.resources import data_dir
from fabricgen.spelling import did_you_mean

_PATHS = {
    "github": ".github/workflows/fabric.yaml",
    "gitlab": ".gitlab-ci.yml",
    "pre-commit": ".pre-commit-config.yaml",
    "batfish": "batfish.compose.yaml",
}
_PACKAGE_FROM_SETTINGS = {"github": "${{ vars.FABRICGEN_PACKAGE }}"}


def pipeline_file(kind: str, intent: Path, package: str | None) -> tuple[Path, str]:
    """Return the place in the repository, and the text, of one kind of CI file."""
    if kind not in _PATHS:
        raise InputError(Problem(f"there is no --ci {kind!r}", did_you_mean(kind, _PATHS)))
    if intent.is_absolute() or ".." in intent.parts:
        cause = "a pipeline can only read an intent inside the repository"
        raise InputError(Problem(cause, "run this at the repository's top", str(intent)))
    if "$" in f"{intent}{package}":
        cause = "a CI system would take the $ in a path or a package for a variable"
        raise InputError(Problem(cause, "rename it"))
    values = {
        "INTENT": intent.as_posix(),
        "PACKAGE": package or _PACKAGE_FROM_SETTINGS.get(kind, ""),
    }
    text = (data_dir("templates") / "ci" / f"{kind}.yaml").read_text("utf-8")
    return Path(_PATHS[kind]), re.sub("@([A-Z]+)@", lambda m: json.dumps(values[m[1]]), text)


def installed_from() -> str | None:
    """Return this installation's repository and commit, if a CI machine could fetch them too."""
    with suppress(PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(distribution("fabricgen").read_text("direct_url.json") or "{}")
        url, vcs = origin["url"], origin["vcs_info"]
        if not url.startswith("file:") and "$" not in url:
            return f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return None
