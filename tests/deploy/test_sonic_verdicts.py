"""`verify`, `diff` and the stand-in agree with what SONiC's own validator and updater said."""

import json
from pathlib import Path

import pytest

from fabricgen import api
from fabricgen.deploy.changes.change import Impact
from fabricgen.platforms.sonic.steps import plan_steps
from fabricgen.progress import no_progress
from fabricgen.review.configs import config_changes
from tests.deploy.sonic_matrix import BUILDS, CHANGES, build_on, cases, leaf_files, tables_of_change
from tests.deploy.standins.sonic import illegal_table

VERDICTS = json.loads(Path(__file__).with_name("sonic_verdicts.json").read_text())


def each_case(names):
    """The default release on the default switch, and the SKU that the updater lacks, run always."""
    quick = (("sn5600", "202505"), ("z9864f", "202605"))
    marked = [
        pytest.param(*case, marks=() if case[:2] in quick else pytest.mark.slow)
        for case in cases(names)
    ]
    return pytest.mark.parametrize(("switch", "release", "name"), marked)


@each_case(BUILDS)
def test_verify_passes_the_builds_that_the_models_accept(switch, release, name):
    is_valid = VERDICTS["builds"][f"{switch} {release} {name}"]
    findings = api.verify(build_on(switch, release, BUILDS[name])).findings
    refused = {finding.device for finding in findings if finding.severity == "error"}
    assert refused == {device for device in is_valid if not is_valid[device]}


@each_case(CHANGES)
def test_diff_names_a_reload_exactly_where_the_updater_refuses(switch, release, name):
    verdict = VERDICTS["changes"][f"{switch} {release} {name}"]
    old, new = tables_of_change(switch, release, name)
    stale = "this change is no longer the one that was judged"
    assert sorted(t for t in old | new if old.get(t) != new.get(t)) == verdict["tables"], stale
    replaces = [step for step in plan_steps(old, new).apply if step.verb == "replace"]
    assert len(replaces) == len(verdict["apply"]), stale

    before, after = (build_on(switch, release, keys) for keys in CHANGES[name])
    dialect, files = leaf_files(after)
    change = dialect.compare(leaf_files(before)[1], files)
    is_refused = any(step["refused"] for step in verdict["apply"])
    assert bool(verdict["dry_run_refused"]) == is_refused
    if "many minutes" in "".join(change.reasons):
        (sorted_once,) = VERDICTS["changes"][f"sn5600 202605 {name}"]["apply"]
        assert sorted_once["steps"] == "unfinished"
    else:
        assert change.restarts_services == is_refused
    for step in verdict["apply"]:
        assert all(map(change.interrupts, step.get("shuts", ())))
    assert bool(illegal_table(old, new, release)) == bool(verdict["one_replace_refused"])


@pytest.mark.parametrize(
    ("release", "impact"), [("202505", Impact.OUTAGE), ("202511", Impact.INTERRUPTS)]
)
def test_diff_rates_by_the_intents_release(release, impact):
    before, after = (build_on("sn5600", release, keys) for keys in CHANGES["ECN off"])
    groups = config_changes(before, after, no_progress).groups
    assert {group.impact for group in groups if "leaf01" in group.devices} == {impact}
