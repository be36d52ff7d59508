import os

import pytest
from hypothesis import HealthCheck, settings

# Hundreds of tests start the command, which would otherwise compile its modules anew each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="write tests/golden/ anew")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests of BGP and revert timers mostly wait."""
    return min(os.cpu_count() or 1, 7) + 1


def pytest_sessionfinish(session):
    """CI has everything but a Batfish server, so any other skip there is a check that was lost."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if not (reporter and os.environ.get("FABRICGEN_FORBID_SKIPS")):
        return
    skips = reporter.stats.get("skipped", [])
    if lost := [skip.nodeid for skip in skips if "BATFISH_HOST" not in str(skip.longrepr)]:
        reporter.write_line(f"\nSkipped, which CI forbids: {', '.join(lost)}", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
