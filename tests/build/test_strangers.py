"""A build folder from a stranger leads no command to a file outside the build."""

import json
import os
import shutil

import pytest

from fabricgen.buildfolder.manifest import digest
from fabricgen.buildfolder.write import STAGING
from tests.support import in_process

CANARY = "canary line\n"
FRR = "configs/leaf01/frr.conf"


@pytest.fixture
def build(tmp_path):
    (tmp_path / "i.yaml").write_text("{gpus: 16, fabric: roce, wiring: tor}")
    assert in_process("build", tmp_path / "i.yaml", "-o", tmp_path / "b").returncode == 0
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/frr.conf").write_text(CANARY)
    return tmp_path / "b"


def link(path, target):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    path.symlink_to(target)


def listing(build, files):
    manifest = json.loads((build / "manifest.json").read_text())
    return json.dumps(manifest | {"files": manifest["files"] | files})


def assert_refused(build, said):
    intent = build.parent / "i.yaml"
    for command in (
        ("verify", build),
        ("diff", intent, build, "--no-simulate"),
        ("audit", build, "--from", build),
        ("build", intent, "-o", build, "--force"),
    ):
        run = in_process(*command)
        assert "canary" not in run.stdout + run.stderr
        assert (run.returncode, said in run.stderr) == (2, True), run.stderr
    assert [path.read_text() for path in (build.parent / "outside").iterdir()] == [CANARY]


@pytest.mark.parametrize("name", [FRR, "configs/leaf01", "topology.json", "manifest.json"])
def test_a_link_out_of_the_folder(build, name):
    outside = build.parent / "outside"
    link(build / name, outside if name == "configs/leaf01" else outside / "frr.conf")
    assert_refused(build, "leads out of the build")


@pytest.mark.parametrize("name", ["state/pushes/1/backup", ".git/config"])
def test_a_link_to_what_lies_beside_the_build(build, name):
    (build / name).parent.mkdir(parents=True)
    (build / name).write_text(CANARY)
    link(build / FRR, build / name)
    assert_refused(build, "leads out of the build")


@pytest.mark.parametrize("name", ["state/pushes/1/backup", ".git/config"])
def test_a_manifest_that_lists_what_lies_beside_the_build(build, name):
    (build / "manifest.json").write_text(listing(build, {name: ""}))
    assert_refused(build, "outside the build")


def test_import_follows_no_link_out_of_a_build(build):
    link(build / FRR, build.parent / "outside/frr.conf")
    run = in_process("import", build, "-o", build.parent / "imported")
    assert (run.returncode, "leads out of the build" in run.stderr) == (2, True)


def test_a_pipe(build):
    (build / FRR).unlink()
    os.mkfifo(build / FRR)
    assert_refused(build, "a device or a pipe")


def test_a_staged_build_deletes_nothing_outside(build):
    (build / STAGING).mkdir()
    shutil.copy(build / "manifest.json", build / STAGING)
    link(build / "away", build.parent / "outside")
    old = listing(build, {"away/frr.conf": digest(CANARY.encode())})
    (build / "manifest.json").write_text(old)
    assert_refused(build, "leads out of the build")


def test_a_staged_build_plants_nothing(build):
    (build / STAGING / ".git/hooks").mkdir(parents=True)
    (build / STAGING / ".git/hooks/pre-commit").write_text(CANARY)
    shutil.copy(build / "manifest.json", build / STAGING)
    assert_refused(build, "fabricgen did not write this")
    assert not (build / ".git").exists()


def test_links_to_the_build_and_within_it_are_fine(build):
    link(build.parent / "current", build)
    link(build / "hosts/gpu002/nccl.conf", "../gpu001/nccl.conf")
    assert in_process("verify", build.parent / "current").returncode == 0
