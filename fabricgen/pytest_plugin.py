"""Fixtures with which a team asserts on its own fabric.

pytest loads this wherever fabricgen is installed, so the pipeline is imported only on use.
"""

from collections.abc import Callable, Generator
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from fabricgen.errors import FabricgenError

if TYPE_CHECKING:
    from fabricgen.api import Build, Simulation, Verdict

_HELP = "the intent or build folder that fabricgen's fixtures read"
_MOST_EXPLAINED = 3

_Call = tuple[bool, Callable[[], str]]
_CALLS = pytest.StashKey[list[_Call]]()
"""The running test's calls of `fabric_reaches`: each answer, and a function that explains it."""


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    """Add to a failed assertion what `fabric_reaches` saw, so that it can answer with a plain bool.

    The test's last call is explained, and a few earlier ones in which a packet did not arrive.
    """
    calls: list[_Call] = []
    item.config.stash[_CALLS] = calls
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if calls and isinstance(error, AssertionError):
        *earlier, (_, explain_last) = calls
        stopped = [explain for arrives, explain in earlier if not arrives]
        for explain in (*stopped[:_MOST_EXPLAINED], explain_last):
            error.add_note(explain())
    calls.clear()


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add `--fabric-source` and the ini key `fabric_source`."""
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
def fabric_reaches(
    fabric_build: "Build", pytestconfig: pytest.Config
) -> Callable[[str, str], bool]:
    """Whether every path from one NIC, such as `gpu001:0`, arrives at another.

    If the test then fails an assertion, its report says where the packet stopped and why.
    """
    from fabricgen.network.parse import read_network
    from fabricgen.redact import hide_known
    from fabricgen.report.trace import trace_explanation
    from fabricgen.report.verdict import finding_lines
    from fabricgen.verify.context import CheckContext
    from fabricgen.verify.run import verify_build
    from fabricgen.verify.trace import Trace, find_nic, trace

    context = CheckContext(fabric_build, read_network(fabric_build))

    @cache
    def likely_causes() -> list[str]:
        findings = verify_build(fabric_build, network=context.network).findings
        errors = [finding for finding in findings if finding.severity == "error"]
        lines = [line for error in errors[:_MOST_EXPLAINED] for line in finding_lines(error)]
        return ["`fabricgen verify` finds what may be the cause:", *lines] if errors else []

    def explain(call: str, found: Trace) -> str:
        lines = [f"{call} was {found.ok}. {trace_explanation(found)}"]
        if not found.ok:
            lines += likely_causes()
        return hide_known("\n".join(lines))

    def reaches(source: str, target: str) -> bool:
        found = trace(context, find_nic(context, source), find_nic(context, target), None, 1)
        call = f"fabric_reaches({source!r}, {target!r})"
        pytestconfig.stash.setdefault(_CALLS, []).append((found.ok, partial(explain, call, found)))
        return found.ok

    return reaches


@pytest.fixture(scope="session")
def fabric_simulate(fabric_build: "Build") -> "Callable[..., Simulation]":
    """`fabricgen.api.simulate`, with the fabric as its source."""
    from fabricgen.api import simulate

    return partial(simulate, fabric_build)
