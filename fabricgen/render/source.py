"""Whatever a caller has, as a build: a folder is opened, an intent is built in memory."""

from pathlib import Path

from fabricgen.buildfolder.read import Build, open_build
from fabricgen.intent.load import load
from fabricgen.intent.schema.root import Intent
from fabricgen.progress import Progress, no_progress
from fabricgen.render.build import build_in_memory
from fabricgen.topology.expand import expand
from fabricgen.topology.model import Topology

Source = Path | str | Intent | Topology | Build


def topology_of(source: Path | str | Intent | Topology) -> Topology:
    """Return the topology of an intent or an intent file, or the topology that is given."""
    if isinstance(source, Topology):
        return source
    return expand(source if isinstance(source, Intent) else load(source))


def build_of(source: Source, progress: Progress = no_progress) -> Build:
    """Return the build in a folder, or else one that is rendered in memory."""
    if isinstance(source, Build):
        return source
    if isinstance(source, Path | str) and Path(source).is_dir():
        return open_build(source)
    return build_in_memory(topology_of(source), progress)
