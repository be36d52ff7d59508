"""No command writes over what it reads."""

import pytest

from fabricgen import api
from fabricgen.api.outputs import BUILD_FILES, BUILD_FOLDERS
from fabricgen.intent.load import parse_intent
from tests.golden.intents import INTENTS
from tests.support import in_process

INTENT = "# Mine.\ngpus: 16\nfabric: infiniband\ninventory: site.csv\n"


@pytest.fixture
def site(tmp_path):
    for name in ("x.yaml", "intent.yaml"):
        (tmp_path / name).write_text(INTENT)
    (tmp_path / "broken.yaml").write_text(INTENT + "nonsense: 1\n")
    (tmp_path / "site.csv").write_text("name,serial\ngpu001,A1\n")
    (tmp_path / "dump.txt").write_text("a dump\n")
    (tmp_path / "link.xml").symlink_to("x.yaml")
    assert in_process("build", "x.yaml", cwd=tmp_path).returncode == 0
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "verify x.yaml --junit x.yaml",
        "verify x.yaml --sarif build/../x.yaml",
        "verify x.yaml --junit link.xml",
        "verify link.xml --junit x.yaml",
        "verify x.yaml --junit site.csv",
        "verify broken.yaml --junit site.csv",
        "verify x.yaml --junit out --sarif ./out",
        "verify build --junit build/manifest.json",
        "verify build --sarif build/hosts/gpu001/nccl.conf",
        "run x.yaml --junit x.yaml",
        "run x.yaml -o new --junit new/topology.json",
        "run x.yaml --sarif build/report.html",
        "run intent.yaml -o . --force",
        "build intent.yaml -o . --force",
        "compare x.yaml --html x.yaml",
        "compare intent.yaml build --html build/intent.yaml",
        "guids x.yaml dump.txt -o x.yaml --force",
        "guids x.yaml dump.txt -o dump.txt --force",
        "init .gitlab-ci.yml --ci gitlab --force",
    ],
)
def test_an_output_that_is_an_input_is_refused(command, site):
    before = contents(site)
    result = in_process(*command.split(), cwd=site)
    assert result.returncode == 2
    assert "would overwrite" in result.stderr or "name the same file" in result.stderr
    assert contents(site) == before


def test_a_loaded_intent_remembers_its_files(site):
    intent = api.vary(api.load(site / "x.yaml"), gpus=24)
    for name in ("x.yaml", "site.csv"):
        with pytest.raises(api.InputError, match="would overwrite"):
            api.verify(intent, junit=site / name)


@pytest.mark.slow
def test_reports_may_replace_earlier_ones_and_a_folder_may_be_built_from_its_own_intent(site):
    for command in (
        "verify build --junit build/junit.xml",
        "verify build --junit build/junit.xml",
        "build build/intent.yaml",
    ):
        assert in_process(*command.split(), cwd=site).returncode == 0


@pytest.mark.parametrize("name", INTENTS)
def test_every_file_of_a_build_is_protected(name):
    files = api.build(parse_intent(INTENTS[name])).manifest.files
    assert {path.partition("/")[0] for path in files} <= {*BUILD_FILES, *BUILD_FOLDERS}
