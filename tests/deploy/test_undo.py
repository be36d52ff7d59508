"""The three-way merge of a rollback, on built configs and on small ones."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fabricgen.deploy.changes.targets import build_targets, dialect_of
from fabricgen.deploy.changes.undo import undo, undo_from_backup
from fabricgen.platforms.dnos.commit_mark import CommitMark, mark_lines, read_mark, without_mark
from fabricgen.render.build import build_in_memory
from tests.deploy.fabric import small_topology

EOS = dialect_of("eos")
EDITS = [
    {"qos": {"ecn_probability_percent": 33}},
    {"left_out": ["gpu002"]},
    {"system": {"ntp": ["192.0.2.123"]}},
]


@cache
def config(os, edits):
    fabric = {"type": "drivenets", "leaves": 2} if os == "dnos" else {"type": "roce", "os": os}
    settings = {key: value for edit in edits for key, value in EDITS[edit].items()}
    built = build_in_memory(small_topology(fabric=fabric, **settings))
    return build_targets(built, ("lab" if os == "dnos" else "leaf01",))[0].built_files(built)


@pytest.mark.parametrize("os", ["sonic", "cumulus", "eos", "dnos"])
@pytest.mark.parametrize(("push", "other"), [(0, 1), (1, 2), (2, 0), (1, 0)])
def test_of_two_changes_in_a_row_the_first_is_undone_alone(os, push, other):
    dialect = dialect_of(os)
    before, after, now = config(os, ()), config(os, (push,)), config(os, (push, other))
    undone = undo(dialect, before, after, now, finished=True)
    assert undone.conflicts == []
    assert dialect.compare(undone.files, config(os, (other,))).diff == ""
    assert undo(dialect, before, after, after, finished=True).files == before


def undone(before, after, now, finished=True):
    """EOS lines, separated by semicolons, under one interface."""

    def files(lines):
        block = "".join(f"   {line}\n" for line in lines.split(";") if line)
        return {"eos.cfg": f"interface Ethernet1\n{block}"}

    result = undo(EOS, files(before), files(after), files(now), finished=finished)
    lines = result.files["eos.cfg"].splitlines()
    return ";".join(line.strip() for line in lines if line[0] == " "), bool(result.conflicts)


@pytest.mark.parametrize(
    ("before", "after", "now", "result", "conflict"),
    [
        ("mtu 1", "mtu 2", "mtu 2;speed 4", "mtu 1;speed 4", False),
        ("mtu 1", "mtu 2", "mtu 1", "mtu 1", False),
        ("mtu 1", "mtu 2", "mtu 3", "mtu 1", True),
        ("mtu 1", "mtu 2", "", "mtu 1", True),
        ("mtu 1", "", "mtu 3", "mtu 1", True),
        ("", "mtu 2", "mtu 3", "", True),
        ("description a", "", "description b c", "description a", True),
        ("shutdown", "", "no shutdown", "shutdown", True),
        ("ntp a", "ntp b", "ntp b;ntp c", "ntp a;ntp c", False),
        ("vrf a;ip x", "vrf a", "mtu 1;vrf a;speed 4", "mtu 1;vrf a;ip x;speed 4", False),
    ],
)
def test_lines_that_hold_their_own_values(before, after, now, result, conflict):
    assert undone(before, after, now) == (result, conflict)


def test_half_of_a_change_is_a_conflict_only_if_the_commit_was_known_to_be_whole():
    sides = "mtu 1;speed 1", "mtu 2;speed 2", "mtu 2;speed 1"
    assert undone(*sides) == ("mtu 1;speed 1", True)
    assert undone(*sides, finished=False) == ("mtu 1;speed 1", False)


def test_what_others_put_into_a_block_that_the_push_made_is_a_conflict():
    after = {"eos.cfg": "hostname a\nrouter bgp 1\n   router-id 1.1.1.1\n"}
    now = {"eos.cfg": after["eos.cfg"] + "   neighbor 10.0.0.1 remote-as 2\n"}
    result = undo(EOS, {"eos.cfg": "hostname a\n"}, after, now, finished=True)
    assert result.conflicts == ["router bgp 1"]


FILES = st.dictionaries(st.sampled_from(["nccl.conf", "nic.conf"]), st.sampled_from("abc"))


@given(FILES, FILES, FILES)
def test_a_servers_file_is_restored_or_kept_or_else_is_a_conflict(before, after, now):
    result = undo(dialect_of("linux"), before, after, now, finished=False)
    touched = {name for name in before | after if before.get(name) != after.get(name)}
    for name in before | after | now:
        assert result.files.get(name) == (before if name in touched else now).get(name)
    moved_on = [n for n in touched if now.get(n) not in (before.get(n), after.get(n))]
    assert len(result.conflicts) == len(moved_on)


@pytest.mark.parametrize("os", ["sonic", "cumulus", "eos", "dnos"])
def test_with_only_a_backup_what_the_build_does_not_explain_is_a_conflict(os):
    dialect, backup, pushed = dialect_of(os), config(os, ()), config(os, (0,))
    result = undo_from_backup(dialect, backup, pushed, pushed)
    assert (result.conflicts, dialect.compare(result.files, backup).diff) == ([], "")
    assert undo_from_backup(dialect, backup, pushed, config(os, (0, 1))).conflicts
    assert undo_from_backup(dialect, backup, backup, pushed).conflicts


@pytest.mark.parametrize(
    "text",
    [
        "system\n  name a\n!\n",
        "interfaces\n  lo0\n    admin-state enabled\n  !\n!\n",
        'interfaces\n  lo0\n    description "router id"\n  !\n!\n',
    ],
)
def test_the_mark_of_a_dnos_commit_leaves_no_trace(text):
    files, mark = {"dnos.cfg": text}, CommitMark("0123456789ab", 1_800_000_000)
    marked = dialect_of("dnos").merge(files, {"dnos.cfg": "\n".join(mark_lines(files, mark))})
    assert (read_mark(marked), without_mark(marked)) == (mark, files)
