"""The build folder is replaced whole or not at all, and keeps what fabricgen did not write."""

import json
from pathlib import Path

import pytest

from fabricgen.buildfolder import write
from fabricgen.buildfolder.read import open_build
from fabricgen.errors import InputError
from fabricgen.intent.load import load
from fabricgen.render.build import compare_build, write_build
from fabricgen.topology.expand import expand
from tests.strategies import topology_of
from tests.support import fabricgen

FRR = "configs/leaf01/frr.conf"


def topology(gpus=16, **keys):
    return topology_of(gpus=gpus, fabric="roce", **keys)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_build_is_the_same_bytes_under_any_hash_seed_and_from_its_own_intent(tmp_path):
    (tmp_path / "i.yaml").write_text(
        "{gpus: 256, fabric: roce, tenants: [{name: a, id: 1, servers: [gpu001]}]}"
    )
    for seed, intent in (("1", "i.yaml"), ("2", "1/intent.yaml")):
        run = fabricgen("build", intent, "-o", seed, cwd=tmp_path, env={"PYTHONHASHSEED": seed})
        assert run.returncode == 0, run.stderr
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_check_tells_stale_files_and_ignores_foreign_ones(tmp_path):
    (tmp_path / "i.yaml").write_text("{gpus: 16, fabric: roce}")
    check = ("build", "i.yaml", "-o", "out", "--check", "--json")
    assert fabricgen(*check, cwd=tmp_path).returncode == 1
    assert not (tmp_path / "out").exists()
    write_build(topology(), tmp_path / "out")
    (tmp_path / "out" / "report.html").write_text("mine")
    assert fabricgen(*check, cwd=tmp_path).returncode == 0
    (tmp_path / "out" / FRR).write_text("edited")
    run = fabricgen(*check, cwd=tmp_path)
    assert (run.returncode, json.loads(run.stdout)["hand_edited"]) == (1, [FRR])


def test_shrinking_removes_its_own_files_only(tmp_path):
    write_build(topology(32), tmp_path)
    (tmp_path / "hosts" / "gpu004" / "notes.txt").write_text("mine")
    write_build(topology(16), tmp_path)
    assert not (tmp_path / "hosts" / "gpu003").exists()
    assert [path.name for path in (tmp_path / "hosts" / "gpu004").iterdir()] == ["notes.txt"]


def test_a_hand_edit_stops_the_whole_build_until_forced(tmp_path):
    write_build(topology(), tmp_path)
    (tmp_path / FRR).write_text("edited")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--force"):
        write_build(topology(32), tmp_path)
    assert contents(tmp_path) == before
    write_build(topology(32), tmp_path, force=True)
    assert compare_build(topology(32), tmp_path).up_to_date


def test_line_ends_that_git_changed_are_no_edit(tmp_path):
    write_build(topology(), tmp_path)
    (tmp_path / FRR).write_bytes((tmp_path / FRR).read_bytes().replace(b"\n", b"\r\n"))
    assert compare_build(topology(), tmp_path).up_to_date


def test_a_failure_while_rendering_leaves_the_old_build(tmp_path):
    write_build(topology(), tmp_path / "out")
    before = contents(tmp_path / "out")
    (tmp_path / "mine" / "hosts").mkdir(parents=True)
    (tmp_path / "mine" / "hosts" / "nccl.conf.j2").write_text("\n{{ nothing.here }}")
    (tmp_path / "i.yaml").write_text("{gpus: 32, fabric: roce, templates: mine}")
    with pytest.raises(InputError, match=r"nccl\.conf\.j2:2"):
        write_build(expand(load(tmp_path / "i.yaml")), tmp_path / "out")
    assert contents(tmp_path / "out") == before


def test_a_crash_while_moving_files_is_finished_by_the_next_command(tmp_path, monkeypatch):
    write_build(topology(), tmp_path)
    move, moved = write._move_into, []

    def crash_midway(source: Path, target: Path):
        moved.append(source)
        if len(moved) == 4:
            raise SystemError
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(write, "_move_into", crash_midway)
        with pytest.raises(SystemError):
            write_build(topology(32), tmp_path)
    assert open_build(tmp_path).intent.gpus == 32
    assert compare_build(topology(32), tmp_path).up_to_date


def test_own_templates_are_used_and_travel_with_the_build(tmp_path):
    (tmp_path / "mine" / "hosts").mkdir(parents=True)
    (tmp_path / "mine" / "hosts" / "nccl.conf.j2").write_text("# {{ device.name }}\n")
    (tmp_path / "i.yaml").write_text("{gpus: 16, fabric: roce, templates: mine}")
    write_build(expand(load(tmp_path / "i.yaml")), tmp_path / "out")
    assert (tmp_path / "out" / "hosts" / "gpu002" / "nccl.conf").read_text() == "# gpu002\n"
    assert compare_build(
        expand(load(tmp_path / "out" / "intent.yaml")), tmp_path / "out"
    ).up_to_date


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("{", "not a manifest"),
        ('{"format": 99}', "this release reads 1"),
        ('{"format": 1, "files": {"../x": ""}, "placeholders": [], "unconfirmed": []}', "outside"),
    ],
)
def test_a_damaged_manifest_is_refused(tmp_path, manifest, cause):
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(InputError, match=cause):
        write_build(topology(), tmp_path)
