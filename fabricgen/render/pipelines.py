"""The files with which a team's repository checks and pushes its fabric.

Their templates are in `templates/ci/`. They are not Jinja, since GitHub writes `${{ }}` too. A
word such as `@INTENT@` stands for a value, or for a file of `templates/ci/parts/`.
"""

import json
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from fabricgen.buildfolder.privacy import is_config
from fabricgen.errors import InputError, Problem
from fabricgen.redact import REFERENCE
from fabricgen.render.build import render_files
from fabricgen.resources import data_dir
from fabricgen.spelling import did_you_mean
from fabricgen.topology.model import Topology

PUSHING_KINDS = ("github", "gitlab")
"""The kinds of CI file that build and push."""
IGNORED_OUTPUTS = ("/build/", "/junit.xml", "/fabric.sarif")
"""What their commands leave in a checkout, as lines of .gitignore."""
_PATHS = {
    "github": ".github/workflows/fabric.yaml",
    "gitlab": ".gitlab-ci.yml",
    "pre-commit": ".pre-commit-config.yaml",
    "batfish": "batfish.compose.yaml",
}
_PACKAGE_FROM_SETTINGS = {"github": "${{ vars.FABRICGEN_PACKAGE }}"}
_LOGINS = ("FABRICGEN_USERNAME", "FABRICGEN_PASSWORD")
_URL_OR_FILE = re.compile(r"/|\.whl$|\.tar\.gz$")
_LOGIN_IN_URL = re.compile(r"https?://[^/]*@|://[^/]*:[^/]*@")


def pipeline_file(
    kind: str, intent: Path, package: str | None, secrets: Sequence[str], batfish_image: str
) -> tuple[Path, str]:
    """Return the place in the repository, and the text, of one kind of CI file.

    `secrets` names the variables that a push needs besides the login.
    """
    if kind not in _PATHS:
        raise InputError(Problem(f"there is no --ci {kind!r}", did_you_mean(kind, _PATHS)))
    if intent.is_absolute() or ".." in intent.parts:
        cause = "a pipeline can only read an intent inside the repository"
        raise InputError(Problem(cause, "run this at the repository's top", str(intent)))
    if "$" in f"{intent}{package}":
        cause = "a CI system would take the $ in a path or a package for a variable"
        raise InputError(Problem(cause, "rename it"))
    if package:
        _check_package(package)

    folder = data_dir("templates") / "ci"
    names = dict.fromkeys((*_LOGINS, *secrets))
    values = {
        "INTENT": json.dumps(intent.as_posix()),
        "PACKAGE": json.dumps(package or _PACKAGE_FROM_SETTINGS.get(kind, "")),
        "BATFISH": batfish_image,
        "SECRETS": "\n".join(f"{name}: ${{{{ secrets.{name} }}}}" for name in names),
        "SECRET_NAMES": ", ".join(names),
    }
    for part in (folder / "parts").iterdir():
        values[part.stem.upper()] = part.read_text("utf-8").rstrip()

    def filled_in(match: re.Match[str]) -> str:
        margin, name = match.groups()
        return textwrap.indent(values[name], margin or "")

    template = (folder / f"{kind}.yaml").read_text("utf-8")
    return Path(_PATHS[kind]), re.sub("(^ +)?@([A-Z_]+)@", filled_in, template, flags=re.MULTILINE)


def _check_package(package: str) -> None:
    if not _URL_OR_FILE.search(package):
        cause = "--package is a bare name, which pip would fetch from whoever holds it on the index"
        raise InputError(Problem(cause, "give fabricgen's git URL, or the path of a wheel"))
    if _LOGIN_IN_URL.search(package):
        cause = "--package holds a login, which would be committed with the pipeline"
        raise InputError(Problem(cause, "leave it out, and give git on the runner its own login"))


def secrets_named_by(topology: Topology) -> list[str]:
    """Return the variables that a push takes the secrets of this fabric's configs from."""
    names: set[str] = set()
    for path, text in render_files(topology):
        if is_config(path):
            names.update(REFERENCE.findall(text))
    return sorted(names)


def installed_from() -> str | None:
    """Return where this installation came from, if a CI machine could fetch the same code there."""
    with suppress(PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(distribution("fabricgen").read_text("direct_url.json") or "{}")
        url: str = origin["url"]
        if url.startswith("file:") or "$" in url or _LOGIN_IN_URL.search(url):
            return None
        if "archive_info" in origin:
            return url
        return f"{origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"
    return None
