import pytest

from fabricgen.predict.fabric.cluster import read_cluster
from fabricgen.render.source import build_of
from tests.support import fabricgen


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Four servers on four SONiC leaves, under two spines. Copy it before editing it."""
    folder = tmp_path_factory.mktemp("sim")
    intent = folder / "intent.yaml"
    intent.write_text("gpus: 32\nwiring: tor\nfabric: {type: roce, leaves: 4, spines: 2}\n")
    done = fabricgen("build", intent, "-o", folder / "build")
    assert done.returncode == 0, done.stderr
    return folder / "build"


@pytest.fixture(scope="session")
def cluster(built):
    return read_cluster(build_of(built))
