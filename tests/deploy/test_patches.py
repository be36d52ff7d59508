"""A push removes what a patch removes, and what a patch that has been dropped once added."""

import json

import pytest

from fabricgen.deploy.changes.patches import main_file_patches, without_patched
from fabricgen.deploy.changes.targets import find_targets
from fabricgen.formats.blocks import settings
from tests.build.test_patches import CUMULUS, DNOS, EOS, SONIC, with_patches
from tests.deploy import devices
from tests.deploy.fabric import build, sonic_site
from tests.verify.seeding import built


def pushed(intent, name, patch, running=None, earlier=None):
    """What the device runs after a push of the intent with this patch."""
    new = built(with_patches(intent, {name: patch}))
    target = find_targets(new.topology, list(new.manifest.files))[name]
    wanted = target.built_files(new)
    now = main_file_patches(new.topology, [target]).get(name, ())
    own = without_patched(target, running or wanted, now, [earlier] if earlier else ())
    files = target.dialect.complete(own, wanted)
    main = target.dialect.main_file
    return files, set(settings(target.dialect.file_as_tree(main, files)))


@pytest.mark.parametrize(
    ("intent", "name", "own", "added", "changed", "removed"),
    [
        (SONIC, "leaf01", {"KDUMP": {"config": {"enabled": "true"}}},
         {"SFLOW": {"global": {"polling_interval": "20"}}},
         {"SFLOW": {"global": {"polling_interval": "30"}}}, {"KDUMP": None}),
        (EOS, "leaf01", {"clock timezone": "UTC"}, {"sflow sample": "20"}, ["sflow sample 30"],
         {"clock timezone": None}),
        (CUMULUS, "leaf01", {"system": {"message": {"pre-login": "hello"}}},
         {"system": {"sflow": {"poll-interval": "20"}}},
         {"system": {"sflow": {"poll-interval": "30"}}}, {"system": {"message": None}}),
        (DNOS, "fabric", {"system": {"timezone": "UTC"}},
         {"services": {"poll": "20"}}, {"services": {"poll": "30"}},
         {"system": {"timezone": None}}),
    ],
    ids=["sonic", "eos", "cumulus", "dnos"],
)  # fmt: skip
def test_a_push_adds_changes_and_removes(intent, name, own, added, changed, removed):
    _, plain = pushed(intent, name, None)
    running, with_own = pushed(intent, name, own)
    assert pushed(intent, name, None, running)[1] == with_own != plain
    assert pushed(intent, name, removed, running)[1] == plain

    running, with_added = pushed(intent, name, added, running)
    (line,) = with_added - with_own
    assert pushed(intent, name, changed, running)[1] == with_own | {line.replace("20", "30")}
    assert pushed(intent, name, None, running, earlier=added)[1] == with_own


@pytest.mark.slow
def test_a_dropped_patch_leaves_the_switch_and_a_rollback_brings_it_back(tmp_path):
    folder = tmp_path / "build"
    patch = {"leaf01": {"SFLOW": {"global": {"admin_state": "up"}}}}
    with sonic_site(build(folder), tmp_path, configured=True) as site:

        def sflow_after(run):
            assert run.status == 0, run.stdout + run.stderr
            tables = devices.config_db(site.lab["leaf01"])
            assert "TACPLUS" in tables
            return tables.get("SFLOW")

        def drift():
            return json.dumps(site.run("audit", folder, "--json", "--limit", "leaf01").json)

        build(folder, patches=patch)
        assert sflow_after(site.push(folder, "--limit", "leaf01")) == patch["leaf01"]["SFLOW"]
        build(folder)
        assert "SFLOW" in drift()
        assert sflow_after(site.push(folder, "--limit", "leaf01")) is None
        assert "SFLOW" not in drift()
        assert sflow_after(site.rollback(folder))
        assert sflow_after(site.push(folder, "--limit", "leaf01")) is None
