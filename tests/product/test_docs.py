"""The commands that the manual shows work, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys

import pytest

from fabricgen.cli.main import COMMANDS
from fabricgen.verify import run
from tests.support import ROOT, fabricgen, shell
from tests.verify.faults import eos
from tests.verify.seeding import built

PAGES = sorted(ROOT.glob("docs/**/*.md"))


def every_block(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [text for language, text in every_block(page) if language in languages]


def is_shown_by(shown, printed):
    """A line of three dots stands for any number of lines."""
    lines = (
        r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines()
    )
    return re.fullmatch("".join(lines), printed) is not None


@pytest.fixture
def examples(tmp_path):
    for folder in ("intents", "inventories"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_commands_of_a_page_succeed(page, examples):
    """An `output` block shows what the `sh` block before it prints."""
    printed = ""
    for language, text in every_block(page):
        if language == "sh":
            result = shell(text, examples)
            assert result.returncode == 0, f"{text}\n{result.stdout}\n{result.stderr}"
            printed = result.stdout
        elif language == "output":
            assert is_shown_by(text, printed), printed


@pytest.mark.slow
def test_the_readme_shows_what_the_main_job_prints(examples):
    (shown,) = blocks(ROOT / "README.md", "output")
    job = fabricgen("run", "intents/roce-512.yaml", "-o", "build", cwd=examples)
    assert is_shown_by(shown, job.stdout), job.stdout


def test_an_output_block_must_match_but_for_its_gaps():
    assert is_shown_by("a\n...\nd\n", "a\nb\nc\nd\n")
    assert not is_shown_by("a\nd\n", "a\nb\nd\n")
    assert not is_shown_by("...\nb 1.5\n", "a\nb 125\n")


def test_the_example_of_a_check_finds_its_seeded_fault(monkeypatch):
    check_text, seed_text = blocks(ROOT / "docs/adding-a-check.md", "python")
    names = {}
    exec(check_text, names)
    monkeypatch.setattr(run, "CHECKS", (*run.CHECKS, names["oversize_mtu"]))
    seed = eval(seed_text, vars(eos))
    assert run.verify_build(built(seed.intent)).findings == ()
    found = {(f.check, f.device) for f in run.verify_build(seed.build()).findings}
    assert (seed.check, seed.device) in found


@pytest.mark.slow
def test_the_python_example_runs(examples):
    example = blocks(ROOT / "docs/api.md", "python")[0]
    assert len(subprocess.check_output([sys.executable, "-c", example], cwd=examples).split()) == 4


def test_the_sweep_of_the_api_page_runs_and_oversubscription_costs_bandwidth(capsys):
    exec(blocks(ROOT / "docs/api.md", "python")[1])
    rates = [int(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert rates[0] > rates[-1] > 0


@pytest.mark.slow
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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page_and_command():
    for page in (ROOT / "README.md", *PAGES):
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"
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
