"""A cable list as a data frame saves it, or with gaps."""

import csv

import pytest

from fabricgen.adopt.run import import_fabric
from fabricgen.errors import InputError
from fabricgen.render.build import write_build
from tests.strategies import topology_of


def imported(tmp_path, edit, system="sonic"):
    """The plan, and the import of its build after `edit` has changed the rows of its cable list."""
    plan = topology_of(gpus=16, fabric={"type": "roce", "os": system})
    write_build(plan, tmp_path / "b")
    path = tmp_path / "b/cabling.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    edit(rows)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return plan, import_fabric(tmp_path / "b", tmp_path / "out")


@pytest.mark.parametrize("system", ["sonic", "eos"])
def test_a_guessed_length_is_within_the_reach_of_the_stated_medium(tmp_path, system):
    def edit(rows):
        for row in rows:
            row.update(length_m="", media="copper")

    _, result = imported(tmp_path, edit, system)
    assert {(cable.media, cable.length_m) for cable in result.topology.cables} == {("copper", 3)}


def test_a_stated_length_beyond_it_is_refused_by_its_line(tmp_path):
    with pytest.raises(InputError, match=r"cabling\.csv:3: .* copper reaches 3 m"):
        imported(tmp_path, lambda rows: rows[1].update(length_m="5", media="copper"))


@pytest.mark.parametrize("form", ["{}.0", "U{}", "{},00"])
def test_rack_units(tmp_path, form):
    def edit(rows):
        for row in rows:
            row.update({key: form.format(row[key]) for key in ("a_unit", "b_unit")})

    plan, result = imported(tmp_path, edit)
    for name, device in plan.devices.items():
        assert result.topology.devices[name].rack_unit == device.rack_unit


def test_a_port_with_thousands_of_digits_is_refused(tmp_path):
    with pytest.raises(InputError):
        imported(tmp_path, lambda rows: rows[0].update(b_port="Ethernet" + "9" * 5000))


def test_what_is_no_rack_unit_gets_a_warning(tmp_path):
    _, result = imported(tmp_path, lambda rows: rows[0].update(a_unit="9" * 5000))
    assert any("cabling.csv:2: a_unit is no rack unit" in text for text in result.notes.warnings)
