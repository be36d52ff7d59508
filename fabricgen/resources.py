"""Find the templates, catalogue and examples that ship with the package."""

from pathlib import Path
from typing import Literal

from fabricgen import registry

_PACKAGE = Path(__file__).resolve().parent


def data_dir(name: Literal["templates", "inventories", "intents"]) -> Path:
    """Return a shipped folder: inside the package in a wheel, and beside it in a checkout."""
    packaged = _PACKAGE / "_data" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name


def template_folders() -> list[Path]:
    """Return the folders of the shipped templates: fabricgen's, then installed platforms'."""
    return [data_dir("templates"), *registry.own_template_folders()]
