"""Finds the package of each network OS, and loads its parts on first use.

A platform is a package with one module, or subpackage, for each part that it needs: `profile`,
`renderer`, `parser` and so on. Each part exports one object, named like the part in capitals and
annotated with the Protocol of the stage that uses it. So `load("eos", "parser")` is `PARSER` of
`fabricgen.platforms.eos.parser`. No stage imports a platform in any other way.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any

_BUILT_IN = "fabricgen.platforms"


@cache
def _packages() -> dict[str, str]:
    """The package of each platform, by the platform's name."""
    folders = import_module(_BUILT_IN).__path__
    return {module.name: f"{_BUILT_IN}.{module.name}" for module in iter_modules(folders)}


def register(name: str, package: str) -> None:
    """Add a platform whose package lies outside fabricgen."""
    if _packages().setdefault(name, package) != package:
        raise ValueError(f"there is already a platform called {name}")


def has(name: str, part: str) -> bool:
    """Whether there is such a platform, and it has that part."""
    return name in _packages() and _has_module(f"{_packages()[name]}.{part}")


def names_with(part: str) -> list[str]:
    """The platforms that have this part, in alphabetical order."""
    return [name for name in sorted(_packages()) if has(name, part)]


def load(name: str, part: str) -> Any:
    """The object that this part of the platform exports."""
    return getattr(import_module(f"{_packages()[name]}.{part}"), part.upper())


@cache
def _has_module(module: str) -> bool:
    return find_spec(module) is not None
