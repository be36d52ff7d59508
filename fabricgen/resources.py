"""Find the templates, catalogue and examples that ship with the package."""

from pathlib import Path
from typing import Literal

from fabricgen import registry

_PACKAGE = Path(__file__).resolve().parent


def data_dir(name: Literal["templates", "inventories", "intents"]) -> Path:
    """A wheel holds the folder inside the package; a checkout holds it beside the package."""
    packaged = _PACKAGE / "_data" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name


def template_folders() -> list[Path]:
    """Return the folders of the shipped templates: fabricgen's, then installed platforms'."""
    return [data_dir("templates"), *registry.template_folders()]
