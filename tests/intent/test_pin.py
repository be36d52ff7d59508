"""Tenants' ids are stated, and `pin` writes down the missing ones."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fabricgen import api
from fabricgen.errors import InputError
from fabricgen.intent.pin import pin_tenant_ids
from fabricgen.intent.tenant_ids import missing_ids
from tests.support import fabricgen

HEAD = "gpus: 32  # four servers\nfabric: roce\n"
THREE = (
    HEAD
    + "tenants:\n"
    + "".join(
        f"  - {{name: {name}, servers: [gpu00{number}]}}\n" for number, name in enumerate("abc", 1)
    )
)


@pytest.fixture
def intent(tmp_path):
    path = tmp_path / "intent.yaml"
    path.write_text(THREE)
    return path


def numbers(path):
    return {t.name: (t.vni, t.vlan, t.pkey) for t in api.expand(path).tenants.values()}


@pytest.mark.parametrize("command", ["build", "run"])
def test_a_tenant_without_an_id_is_not_built(intent, command):
    result = fabricgen(command, "intent.yaml", "-o", "b", cwd=intent.parent)
    assert result.returncode == 2
    assert "intent.yaml:4: tenants: no `id` is stated for a, b, c," in result.stderr
    assert "fabricgen pin intent.yaml" in result.stderr
    assert not (intent.parent / "b").exists()


def test_commands_that_only_read_take_the_position(intent):
    assert numbers(intent)["c"] == (50003, 3003, 0x103)
    assert api.verify(intent).ok


def test_pin_renumbers_nothing_and_then_removing_a_tenant_moves_no_other(intent):
    before = numbers(intent)
    result = fabricgen("pin", intent, "--json")
    assert json.loads(result.stdout)["pinned"] == {"a": 1, "b": 2, "c": 3}
    assert numbers(intent) == before
    lines = intent.read_text().splitlines(keepends=True)
    intent.write_text("".join(line for line in lines if "name: a" not in line))
    assert numbers(intent) == {"b": before["b"], "c": before["c"]}
    api.build(intent, intent.parent / "b")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[{name: a, servers: [gpu001]}]  # why", "[{name: a, id: 1, servers: [gpu001]}]  # why"),
        (
            "\n# Zürich\n- name: a  # ours\n  # two racks\n  servers:\n  - gpu001\n",
            "\n# Zürich\n- name: a  # ours\n  # two racks\n  id: 1\n  servers:\n  - gpu001\n",
        ),
        (
            "\n  - name: a\n    ID:   # later\n    servers: [gpu001]",
            "\n  - name: a\n    ID: 1   # later\n    servers: [gpu001]",
        ),
        ("[{name: a, id: null, servers: [gpu001]}]", "[{name: a, id: 1, servers: [gpu001]}]"),
        (
            '[{\n  "name": "a",\n  "servers": ["gpu001"]\n}]',
            '[{\n  "name": "a",\n  "id": 1,\n  "servers": ["gpu001"]\n}]',
        ),
        (
            "[{name: new, servers: [gpu003]}, {name: a, id: 1, servers: [gpu001]}]",
            "[{name: new, id: 2, servers: [gpu003]}, {name: a, id: 1, servers: [gpu001]}]",
        ),
        (
            "[&a {name: a, servers: [gpu001]}, {<<: *a, name: b, servers: [gpu002]}]",
            "[&a {name: a, id: 1, servers: [gpu001]}, {<<: *a, id: 2, name: b, servers: [gpu002]}]",
        ),
    ],
)
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_pin_adds_the_ids_and_nothing_else(intent, before, after, mark, line_end):
    def saved(tenants):
        return f"{mark}{HEAD}tenants: {tenants}\n".replace("\n", line_end).encode()

    intent.write_bytes(saved(before))
    intent.chmod(0o640)
    assert pin_tenant_ids(intent)
    assert intent.read_bytes() == saved(after)
    assert intent.stat().st_mode & 0o777 == 0o640
    assert pin_tenant_ids(intent) == {}


def test_pin_takes_json_that_is_indented_with_tabs(intent):
    stated = {"description": "😀", "gpus": 16, "fabric": "roce"}
    stated["tenants"] = [{"name": "a", "servers": ["gpu001"]}]
    intent.write_text(json.dumps(stated, indent="\t", ensure_ascii=False), encoding="utf-8")
    assert pin_tenant_ids(intent) == {"a": 1}
    stated["tenants"][0]["id"] = 1
    assert json.loads(intent.read_bytes()) == stated


def test_an_id_that_gives_no_valid_vlan_is_refused(intent):
    intent.write_text(HEAD + "tenants: [{name: a, id: 1095, servers: [gpu001]}]")
    with pytest.raises(InputError, match="VLAN 4095"):
        api.expand(intent)
    intent.write_text(intent.read_text().replace("roce", "infiniband"))
    assert numbers(intent)["a"][2] == 0x100 + 1095


def test_pin_refuses_more_tenants_than_there_are_vlans(intent):
    tenants = "".join(f"- {{name: t{n}, servers: [gpu{n:04}]}}\n" for n in range(1, 1101))
    intent.write_text(text := f"gpus: 8800\nfabric: roce\ntenants:\n{tenants}")
    with pytest.raises(InputError, match="1,100 tenants, but this fabric has 1,094 ids"):
        pin_tenant_ids(intent)
    assert intent.read_text() == text


@given(st.lists(st.none() | st.integers(1, 12), max_size=12))
def test_chosen_ids_are_free_and_are_the_position_where_that_is(stated):
    stated = [id if id not in stated[:index] else None for index, id in enumerate(stated)]
    chosen = missing_ids(stated, 12)
    ids = [chosen.get(index, id) for index, id in enumerate(stated)]
    assert len(set(ids)) == len(ids)
    assert set(ids) <= set(range(1, 13))
    assert all(id == index + 1 for index, id in chosen.items() if index + 1 not in stated)
