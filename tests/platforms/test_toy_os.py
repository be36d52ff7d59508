"""A network OS that fabricgen has never heard of works once its package is installed."""

import json
import shutil
import tomllib
from importlib import metadata

import pytest

from fabricgen import registry
from tests.support import ROOT, fabricgen

TOY = ROOT / "tests/toy"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the toy's intent, and the toy installed there as pip would install it."""
    folder = tmp_path_factory.mktemp("toy")
    shutil.copytree(TOY, folder, dirs_exist_ok=True)
    project = tomllib.loads((TOY / "pyproject.toml").read_text())["project"]
    record = folder / "fabricgen_toyos-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    points = project["entry-points"][registry.ENTRY_POINT_GROUP]
    lines = [f"[{registry.ENTRY_POINT_GROUP}]", *(f"{k} = {v}" for k, v in points.items())]
    (record / "entry_points.txt").write_text("\n".join(lines))
    run(folder, "build", "intent.yaml", "-o", "build")
    return folder


def run(site, *arguments, code=0):
    """In a new Python, since the registry reads the entry points once."""
    done = fabricgen(*arguments, "--json", cwd=site, env={"PYTHONPATH": str(site)})
    assert done.returncode == code, done.stdout[-2000:] + done.stderr
    return json.loads(done.stdout)


def edited_copy(site, name, old, new):
    shutil.copytree(site / "build", site / name)
    config = site / name / "configs/leaf02/toy.conf"
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new, 1))
    return name


def test_shared_code_has_never_heard_of_it():
    assert not metadata.entry_points(group=registry.ENTRY_POINT_GROUP, name="toyos")
    shipped = [*(ROOT / "templates").rglob("*.*"), *(ROOT / "inventories").rglob("*.yaml")]
    explain_it = {ROOT / "fabricgen/registry.py", ROOT / "fabricgen/adopt/importer.py"}
    code = set((ROOT / "fabricgen").rglob("*.py")) - explain_it
    assert [path for path in (*shipped, *code) if "toyos" in path.read_text()] == []


def test_it_is_planned_and_built_with_its_own_port_names(site):
    assert run(site, "plan", "intent.yaml")["switches"] == {"leaf": 2, "spine": 2, "core": 0}
    assert "\nport t1b 400 " in (site / "build/configs/leaf01/toy.conf").read_text()
    assert ",leaf01,t1b," in (site / "build/cabling.csv").read_text()


def test_its_build_is_verified(site):
    verdict = run(site, "verify", "build")
    assert (verdict["ok"], verdict["verified"]) == (True, True)


def test_a_seeded_fault_is_found_at_its_line(site):
    folder = edited_copy(site, "faulty", "port t1b 400 9000", "port t1b 400 1500")
    (finding,) = [f for f in run(site, "verify", folder, code=1)["findings"] if f["check"] == "mtu"]
    assert (finding["device"], finding["file"]) == ("leaf02", "configs/leaf02/toy.conf")
    lines = (site / folder / finding["file"]).read_text().split("\n")
    assert lines[finding["line"] - 1].startswith("port t1b 400 1500")


def test_a_change_is_diffed_and_rated(site):
    folder = edited_copy(site, "changed", "port t1b 400 9000", "port t1b 400 9100")
    (change,) = run(site, "diff", "build", folder, "--no-simulate")["configs"]["groups"]
    assert (change["devices"], change["impact"]) == (["leaf02"], "interrupts")
    assert change["lines"][-1]["text"].startswith("+ port t1b 400 9100")


def test_its_saved_configs_are_imported(site):
    saved = site / "saved"
    saved.mkdir()
    for config in site.glob("build/configs/*/toy.conf"):
        shutil.copy(config, saved / f"{config.parent.name}-toy.txt")
    for file in ("build/cabling.csv", "catalogue.yaml"):
        shutil.copy(site / file, saved)
    result = run(site, "import", "saved", "-o", "adopted")
    assert "4 switches (leaf01, leaf02, spine01, spine02): toy32." in result["inferred"]
    assert result["would_change"] == []
    assert "os: toyos" in (site / "adopted/intent.yaml").read_text()
