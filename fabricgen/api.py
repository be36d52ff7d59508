"""The public Python API. What `__all__` lists is kept in later releases; all else may change."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fabricgen.buildfolder.read import Build
from fabricgen.errors import FabricgenError, InputError, ServiceError
from fabricgen.intent.load import load as _load
from fabricgen.intent.schema.root import Intent
from fabricgen.render.build import write_build
from fabricgen.render.source import Source, build_of, topology_of
from fabricgen.topology.model import Topology
from fabricgen.verify.batfish.service import DEFAULT_DEADLINE_S, batfish_at
from fabricgen.verify.run import verify_build
from fabricgen.verify.verdict import Verdict

if TYPE_CHECKING:
    from fabricgen.predict.collectives import Prediction

__all__ = [
    "Build",
    "FabricgenError",
    "InputError",
    "Intent",
    "ServiceError",
    "Topology",
    "Verdict",
    "build",
    "expand",
    "load",
    "simulate",
    "verify",
]


def load(path: Path | str) -> Intent:
    """Read an intent and fill in its defaults."""
    return _load(path)


def expand(intent: Intent | Path | str) -> Topology:
    """Size, wire, rack and address the fabric."""
    return topology_of(intent)


def build(
    source: Intent | Topology | Path | str, folder: Path | str | None = None, *, force: bool = False
) -> Build:
    """Render every file: into `folder`, or in memory. `force` overwrites hand edits."""
    topology = topology_of(source)
    if folder is None:
        return build_of(topology)
    changes = write_build(topology, Path(folder), force=force)
    return Build(topology, changes.manifest, Path(folder))


def verify(
    source: Source, *, batfish: str | None = None, batfish_timeout_s: float = DEFAULT_DEADLINE_S
) -> Verdict:
    """Check a build, a build folder, or the build of an intent. Findings raise nothing."""
    with batfish_at(batfish, batfish_timeout_s) as service:
        return verify_build(build_of(source), batfish=service)


def simulate(
    source: Source,
    collective: str = "all_reduce",
    sizes: Sequence[int | str] | int | str = ("1M", "1G"),
    *,
    gpus: int | None = None,
    seed: int = 1,
    exact: bool = False,
) -> "list[Prediction]":
    """Predict a collective at each size: bytes, or text such as `64M` or `1M..1G`."""
    # The engine takes a second to import, which the other functions need not pay.
    from fabricgen.predict.collectives import predict_sizes
    from fabricgen.predict.sizes import parse_sizes

    listed = [sizes] if isinstance(sizes, int | str) else sizes
    in_bytes = parse_sizes(",".join(map(str, listed)))
    return predict_sizes(build_of(source), collective, in_bytes, gpus=gpus, seed=seed, exact=exact)
