"""Keeps a push from taking what a patch removes, or once added, for the device's own settings."""

from collections.abc import Sequence
from typing import Any

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.targets import Target
from fabricgen.formats.patches.edits import Source
from fabricgen.topology.model import Topology
from fabricgen.topology.patches import FilePatches, Patch, formats_of, patches_by_file

Contents = Sequence[Any]
"""The patches of a switch's main file, as the intent has them."""


def main_file_patches(topology: Topology, targets: Sequence[Target]) -> dict[str, Contents]:
    """Return the patches of each target that has some. A push replaces its other files whole."""
    by_file = patches_by_file(topology)
    paths = {target.name: target.sources.get(target.dialect.main_file) for target in targets}
    return {
        name: [patch.content for patch in by_file[path].patches]
        for name, path in paths.items()
        if path in by_file
    }


def without_patched(target: Target, running: Files, now: Contents, earlier: Contents) -> Files:
    """Return `running` without what the patches remove, and without what `earlier` ones added."""
    file = target.dialect.main_file
    if not (now or earlier) or file not in running:
        return running
    patch_format, config = formats_of(target.os)[file], running[file]
    source = Source(("patches", target.name))
    edits, earlier_edits = (
        FilePatches(patch_format, [Patch(content, source) for content in contents]).edits(config)
        for contents in (now, earlier)
    )
    return running | {file: patch_format.cleared(config, edits, earlier_edits)}
