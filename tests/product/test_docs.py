"""The commands that the manual shows work, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys

import pytest

from fabricgen.cli.main import COMMANDS
from tests.support import ROOT, fabricgen, shell

PAGES = sorted(ROOT.glob("docs/**/*.md"))


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


@pytest.fixture
def examples(tmp_path):
    for folder in ("intents", "inventories"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_commands_of_a_page_succeed(page, examples):
    for script in blocks(page, "sh"):
        result = shell(script, examples)
        assert result.returncode == 0, f"{script}\n{result.stdout}\n{result.stderr}"


def test_the_python_example_runs(examples):
    example = blocks(ROOT / "docs/api.md", "python")[0]
    assert len(subprocess.check_output([sys.executable, "-c", example], cwd=examples).split()) == 4


def test_the_sweep_of_the_api_page_runs_and_oversubscription_costs_bandwidth(capsys):
    exec(blocks(ROOT / "docs/api.md", "python")[1])
    rates = [int(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert rates[0] > rates[-1] > 0


def test_commands_that_need_devices_use_real_flags():
    """Such commands stand in `console` blocks, which cannot be run here."""
    text = "".join(block for page in PAGES for block in blocks(page, "console"))
    flags = {}
    for command, rest in re.findall(r"^\$ fabricgen (\w+)(.*)", text, re.MULTILINE):
        flags.setdefault(command, set()).update(re.findall(r"--[a-z-]+", rest))
    assert flags
    for command, used in flags.items():
        assert used <= set(re.findall(r"--[a-z-]+", fabricgen(command, "--help").stdout)), command


def test_ci_runs_the_readmes_test_command():
    assert blocks(ROOT / "README.md", "sh")[1] in (ROOT / ".ci/run").read_text()


def test_links_lead_somewhere_and_the_readme_lists_every_page_and_command():
    for page in (ROOT / "README.md", *PAGES):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if str(page.relative_to(ROOT)) not in readme] == []
    assert [command for command in COMMANDS if f"`{command}`" not in readme] == []


def test_help_loads_no_heavy_library():
    probe = "import sys, fabricgen.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"numpy", "numba", "pydantic", "napalm", "jinja2", "pandas", "yaml"} & set(loaded)


def test_the_shell_completes_a_command(tmp_path):
    env = {"_FABRICGEN_COMPLETE": "complete_bash", "COMP_WORDS": "fabricgen ver", "COMP_CWORD": "1"}
    assert shell("fabricgen", tmp_path, env).stdout.split() == ["verify"]
