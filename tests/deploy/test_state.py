"""Journals, backups and records of dry runs, whole and damaged. No device is reached."""

import pytest

from fabricgen.buildfolder.read import open_build
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.targets import build_targets, dialect_of
from fabricgen.deploy.connect.access import Access
from fabricgen.deploy.rollout.dryrun import DryRuns
from fabricgen.deploy.rollout.events import MAX_JOURNAL_BYTES, Committing, Settled, Started
from fabricgen.deploy.rollout.journal import Journal
from fabricgen.deploy.rollout.operation import Request
from fabricgen.deploy.rollout.outcome import Options, Step
from fabricgen.deploy.rollout.rollback import rollback
from fabricgen.errors import InputError
from tests.deploy.boxes import unpack_format_1
from tests.deploy.fabric import build

HOST = dialect_of("linux")
STARTED = Started(command="push", allow_outage=True)


@pytest.fixture(autouse=True)
def no_logins(monkeypatch):
    """The stored builds' addresses exist only in the lab."""
    monkeypatch.setattr(
        "fabricgen.deploy.connect.fleet.Fleet.each", lambda *_: pytest.fail("a login")
    )


def roll_back(folder):
    return rollback(Request(open_build(folder), Options(), Access()))


def test_a_journal_outlives_a_line_that_a_crash_cut_short(tmp_path):
    Journal(tmp_path, 1).record(Committing(device="leaf01", commit_id="a" * 32))
    with (tmp_path / "state/pushes/1/journal.jsonl").open("a") as file:
        file.write('{"event": "sett')
    Journal(tmp_path, 1).record(STARTED)
    journal = Journal.latest(tmp_path)
    assert (journal.unsettled(), journal.allowed_outage) == ({"leaf01": "a" * 32}, True)


def test_a_copy_keeps_every_byte_and_a_second_one_leaves_the_first(tmp_path):
    first, second = {"nccl.conf": "\udcfc\r\n", "opensm/opensm.conf": ""}, {"nccl.conf": "new"}
    Journal(tmp_path, 1).keep("gpu001", "backup", first)
    Journal(tmp_path, 1).keep("gpu001", "backup", second)
    journal = Journal(tmp_path, 1)
    assert [journal.read("gpu001", copy, HOST) for copy in journal.events] == [first, second]
    assert (journal.folder / "backup/gpu001/nccl.conf").read_bytes() == b"\xfc\r\n"


def test_only_commits_that_were_not_undone_stand(tmp_path):
    journal = Journal(tmp_path, 1)
    for outcome in ("new", "old", None):
        journal.record(STARTED)
        journal.keep("gpu001", "backup", {"nccl.conf": str(outcome)})
        journal.record(Committing(device="gpu001"))
        if outcome:
            journal.record(Settled(device="gpu001", config=outcome))
    standing = [(c.before.folder, c.finished) for c in journal.commits()["gpu001"]]
    assert standing == [("backup", True), ("backup-3", False)]
    journal.record(Started(command="rollback", allow_outage=False))
    journal.record(Settled(device="gpu001", config="old"))
    assert journal.commits() == {"gpu001": []}


@pytest.mark.parametrize(
    "line",
    [
        "[]",
        "not a line of ours",
        '{"event": "sett',
        '{"event": "started"}',
        '{"event": "started", "format": "2"}',
        '{"event": "settled", "device": "leaf01", "config": "other"}',
        '{"event": "committing", "device": ["leaf01"]}',
        '{"event": "committing", "device": "leaf01", "commit_id": "x; reboot"}',
        '{"event": "backed-up", "device": "leaf01", "files": ["../../../../../intent.yaml"]}',
        '{"event": "drain", "servers": ["--all"]}',
        pytest.param('{"a": ' * 100_000, id="deep"),
    ],
)
def test_a_damaged_journal_is_refused_by_line(tmp_path, line):
    path = unpack_format_1("eos", tmp_path) / "state/pushes/1/journal.jsonl"
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:2], line, *lines[2:]]))
    with pytest.raises(InputError, match=r"journal\.jsonl:3: this line of the journal is damaged"):
        roll_back(tmp_path / "eos")


def test_a_journal_that_is_too_large_too_new_or_gone_is_refused(tmp_path):
    path = unpack_format_1("eos", tmp_path) / "state/pushes/1/journal.jsonl"
    path.write_text(path.read_text().replace('"format": 1', '"format": 3'))
    with pytest.raises(InputError, match="upgrade fabricgen"):
        roll_back(tmp_path / "eos")
    with path.open("a") as file:
        file.truncate(MAX_JOURNAL_BYTES + 1)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        roll_back(tmp_path / "eos")
    path.unlink()
    with pytest.raises(InputError, match="empty or missing"):
        roll_back(tmp_path / "eos")


DAMAGE = {
    "empty": lambda content: b"",
    "zeros": lambda content: bytes(len(content)),
    "cut": lambda content: content[: content.index(b"ecn", 100) + 1] + b'": [',
}


@pytest.mark.parametrize(
    ("platform", "file", "damage"),
    [
        *(("sonic", "leaf01/config_db.json", damage) for damage in DAMAGE),
        *(("cumulus", "leaf01/startup.yaml", damage) for damage in DAMAGE),
        *(("eos", "leaf01/eos.cfg", damage) for damage in DAMAGE),
        *(("dnos", "lab/dnos.cfg", damage) for damage in DAMAGE),
        ("sonic", "leaf01/frr.conf", "empty"),
        ("server", "gpu001/nic.conf", "empty"),
        ("server", "gpu001/nccl.conf", "zeros"),
    ],
)
def test_a_backup_of_format_1_that_is_plainly_damaged_is_refused(tmp_path, platform, file, damage):
    folder = unpack_format_1(platform, tmp_path)
    path = folder / "state/pushes/1/backup" / file
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    with pytest.raises(InputError, match=f"the backup of {path.parent.name} is damaged"):
        roll_back(folder)


def test_a_backup_that_is_a_link_to_another_file_is_not_read(tmp_path):
    folder = unpack_format_1("eos", tmp_path)
    (tmp_path / "private").write_text("hostname PRIVATE\n")
    path = folder / "state/pushes/1/backup/leaf01/eos.cfg"
    path.unlink()
    path.symlink_to(tmp_path / "private")
    with pytest.raises(InputError, match="not a plain file in this folder"):
        roll_back(folder)


def step(running, candidate):
    change = ConfigChange("x") if running != candidate else ConfigChange()
    return Step({"nccl.conf": running}, {"nccl.conf": candidate}, change)


@pytest.fixture
def dry_runs(tmp_path):
    built = build(tmp_path / "b")
    return DryRuns(built, {target.name: target for target in build_targets(built, ())}, None)


def test_a_dry_run_binds_commits_in_parts_until_all_of_it_is_done(dry_runs):
    shown, drifted = step("old", "new"), step("drift", "new")
    dry_runs.remember({"gpu001": shown})
    assert "did not show gpu002" in next(dry_runs.refusals({"gpu001": shown, "gpu002": shown}))
    dry_runs.remember({"gpu002": shown})
    dry_runs.mark_done(["gpu001"])
    assert list(dry_runs.refusals({"gpu001": step("new", "new"), "gpu002": shown})) == []
    assert "has changed since" in next(dry_runs.refusals({"gpu002": drifted}))
    dry_runs.mark_done(["gpu002"])
    assert list(dry_runs.refusals({"gpu002": drifted})) == []


@pytest.mark.parametrize("text", ["", "[" * 100_000, '{"devices": {"gpu001": 3}}'], ids=len)
def test_a_damaged_record_of_a_dry_run_asks_for_a_new_one(dry_runs, tmp_path, text):
    steps = {"gpu001": step("old", "new")}
    dry_runs.remember(steps)
    next(tmp_path.glob("b/state/dry-runs/*")).write_text(text)
    with pytest.raises(InputError, match="without --commit again"):
        list(dry_runs.refusals(steps))
    dry_runs.remember(steps)
    assert list(dry_runs.refusals(steps)) == []
