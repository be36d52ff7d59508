"""Fixtures with which a team asserts on its own fabric.

pytest loads this wherever fabricgen is installed, so the pipeline is imported only on use.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from fabricgen.errors import FabricgenError

if TYPE_CHECKING:
    from fabricgen.api import Build, Verdict
    from fabricgen.predict.collectives import Prediction

_HELP = "the intent or build folder that fabricgen's fixtures read"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("fabricgen").addoption("--fabric-source", metavar="SOURCE", help=_HELP)
    parser.addini("fabric_source", f"{_HELP}, from the root folder", default="intent.yaml")


@pytest.fixture(scope="session")
def fabric_build(pytestconfig: pytest.Config) -> "Build":
    """The fabric's rendered files, with its `intent` and `topology`."""
    from fabricgen.render.source import build_of

    given = pytestconfig.getoption("fabric_source")
    source = Path(given) if given else pytestconfig.rootpath / pytestconfig.getini("fabric_source")
    try:
        return build_of(source)
    except FabricgenError as error:
        message = (
            f"{error}\nName the fabric with --fabric-source, or `fabric_source` in the ini file."
        )
    pytest.fail(message, pytrace=False)


@pytest.fixture(scope="session")
def fabric_verdict(fabric_build: "Build") -> "Verdict":
    """The result of the built-in checks."""
    from fabricgen.api import verify

    return verify(fabric_build)


@pytest.fixture(scope="session")
def fabric_reaches(fabric_build: "Build") -> Callable[[str, str], bool]:
    """Whether every path from one NIC, such as `gpu001:0`, arrives at another."""
    from fabricgen.network.parse import read_network
    from fabricgen.verify.context import CheckContext
    from fabricgen.verify.trace import find_nic, trace

    context = CheckContext(fabric_build, read_network(fabric_build))

    def reaches(source: str, target: str) -> bool:
        return trace(context, find_nic(context, source), find_nic(context, target), None, 1).ok

    return reaches


@pytest.fixture(scope="session")
def fabric_simulate(fabric_build: "Build") -> "Callable[..., list[Prediction]]":
    """`fabricgen.api.simulate`, with the fabric as its source."""
    from fabricgen.api import simulate

    return partial(simulate, fabric_build)
