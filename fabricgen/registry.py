"""Finds the package of each network OS, and loads its parts on first use.

A platform is a package with one module, or subpackage, for each part that it needs: `profile`,
`renderer`, `parser` and so on. Each part exports one object, named like the part in capitals and
annotated with the Protocol of the stage that uses it. So `load("eos", "parser")` is `PARSER` of
`fabricgen.platforms.eos.parser`. No stage imports a platform in any other way.

A user's own package becomes a platform through an entry point:

    [project.entry-points."fabricgen.platforms"]
    toyos = "fabricgen_toyos"
"""

import re
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from fabricgen.errors import InputError, Problem

_BUILT_IN = "fabricgen.platforms"
ENTRY_POINT_GROUP = "fabricgen.platforms"
# The name becomes a key of catalogue entries, and part of Ansible's group names.
_NAME = re.compile(r"[a-z][a-z0-9]*")


@cache
def _packages() -> dict[str, str]:
    """The package of each platform, by the platform's name."""
    folders = import_module(_BUILT_IN).__path__
    packages = {module.name: f"{_BUILT_IN}.{module.name}" for module in iter_modules(folders)}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if objection := _objection(entry.name, entry.value, packages):
            cause = f"the installed platform {entry.name!r} ({entry.value}) {objection}"
            raise InputError(Problem(cause, "correct its entry point, or uninstall its package"))
        packages[entry.name] = entry.value
    return packages


def _objection(name: str, package: str, known: dict[str, str]) -> str | None:
    if not _NAME.fullmatch(name):
        return "needs a name of small letters and digits"
    if known.get(name, package) != package:
        return f"has the same name as {known[name]}"
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.submodule_search_locations is None:
        return "names no Python package"
    return None


def is_built_in(name: str) -> bool:
    """Return whether the platform ships with fabricgen."""
    return _packages().get(name) == f"{_BUILT_IN}.{name}"


def has(name: str, part: str) -> bool:
    """Return whether there is such a platform, and it has that part."""
    return name in _packages() and _has_module(f"{_packages()[name]}.{part}")


def names_with(part: str) -> list[str]:
    """Return the platforms that have this part, in alphabetical order."""
    return [name for name in sorted(_packages()) if has(name, part)]


def load(name: str, part: str) -> Any:
    """Return the object that this part of the platform exports."""
    if not has(name, part):
        fix = f"install the package that adds {name}, or give that package a `{part}` module"
        raise InputError(Problem(f"this needs the {part} of {name}, which is not installed", fix))
    return getattr(import_module(f"{_packages()[name]}.{part}"), part.upper())


def own_template_folders() -> list[Path]:
    """Return the `templates` folder of each installed platform that brings one."""
    packages = (package for name, package in sorted(_packages().items()) if not is_built_in(name))
    folders = (Path(path, "templates") for p in packages for path in import_module(p).__path__)
    return [folder for folder in folders if folder.is_dir()]


@cache
def _has_module(module: str) -> bool:
    return find_spec(module) is not None
