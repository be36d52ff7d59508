"""The generated pipelines' own commands, run in a scratch repository."""

import json
import shlex
from xml.etree import ElementTree

import pytest
import yaml

from tests.deploy.boxes import FIRST, configured
from tests.deploy.devices import needs_devices
from tests.lab.services import PASSWORD, USER, network_of
from tests.support import ROOT, fabricgen, needs_programs, shell

INTENT = "my fabric/pod.yaml"
BASE = """gpus: 16
wiring: tor
fabric: {type: roce, tiers: 2, servers_per_leaf: 1, spines: 2}
gates: [{collective: alltoall, size: 16M, min_busbw_gb_s: 25}]
"""
GOOD = f"{BASE}qos: {{ecn_min_bytes: 200 kB, ecn_max_bytes: 2 MB}}\n"
TOO_SLOW = BASE.replace("spines: 2", "spines: 2, oversubscription: 4")
COMMIT = "git add . && git -c user.name=test -c user.email=test@example.com commit -qm change"


def github_jobs(repository):
    workflow = yaml.safe_load((repository / ".github/workflows/fabric.yaml").read_text())
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["check"]["steps"]}
    scripts = steps["Build, verify and hold against the gates"], steps["Describe the change"]
    return workflow["env"]["INTENT"], *scripts


def gitlab_jobs(repository):
    pipeline = yaml.safe_load((repository / ".gitlab-ci.yml").read_text())
    scripts = ("\n".join(pipeline[job]["script"]) for job in ("check", "describe"))
    return pipeline["variables"]["INTENT"], *scripts


@needs_programs("git")
@pytest.mark.parametrize(("kind", "jobs"), [("github", github_jobs), ("gitlab", gitlab_jobs)])
@pytest.mark.slow
def test_a_good_change_passes_and_one_that_breaks_a_gate_fails(kind, jobs, tmp_path):
    (tmp_path / INTENT).parent.mkdir()
    (tmp_path / INTENT).write_text(BASE)
    assert fabricgen("init", "--ci", kind, INTENT, cwd=tmp_path).returncode == 0
    assert (tmp_path / INTENT).read_text() == BASE
    base = shell(f"git init -q && {COMMIT} && git rev-parse HEAD", tmp_path).stdout.strip()
    intent, check, describe = jobs(tmp_path)
    env = {"INTENT": intent, "GITHUB_STEP_SUMMARY": "summary.md", "GITLAB_TOKEN": ""}
    env |= {"BASE_SHA": base, "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}

    (tmp_path / INTENT).write_text(GOOD)
    result = shell(f"{check}\n{describe}", tmp_path, env)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "4 hitless" in (tmp_path / "diff.md").read_text()
    assert json.loads((tmp_path / "fabric.sarif").read_text())["runs"][0]["results"] == []
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "0"

    (tmp_path / INTENT).write_text(TOO_SLOW)
    result = shell(check, tmp_path, env)
    assert result.returncode == 1
    assert any("alltoall" in line and "FAILED" in line for line in result.stdout.splitlines())
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"


def github_push_jobs(repository):
    jobs = yaml.safe_load((repository / ".github/workflows/fabric.yaml").read_text())["jobs"]
    assert (jobs["push"]["needs"], jobs["push"]["environment"]) == ("dry-run", "fabric")
    return [jobs[name]["steps"][-1]["run"] for name in ("dry-run", "push")]


def gitlab_push_jobs(repository):
    pipeline = yaml.safe_load((repository / ".gitlab-ci.yml").read_text())
    assert pipeline["stages"][-2:] == ["dry-run", "push"]
    return ["\n".join(pipeline[name]["script"]) for name in ("dry-run", "push")]


@needs_devices
@pytest.mark.parametrize(
    ("kind", "jobs"), [("github", github_push_jobs), ("gitlab", gitlab_push_jobs)]
)
@pytest.mark.slow
def test_the_push_job_commits_only_what_its_own_dry_run_showed(kind, jobs, tmp_path):
    assert fabricgen("init", "--ci", kind, cwd=tmp_path).returncode == 0
    dry_run, push = jobs(tmp_path)
    with configured("server", tmp_path) as box:
        options = f"--limit gpu001 --watch 0 --known-hosts {box.site.known_hosts}"
        env = {"FABRICGEN_USERNAME": USER, "FABRICGEN_PASSWORD": PASSWORD, "PUSH_OPTIONS": options}
        env |= {"INTENT": str(box.build(tmp_path / "b", 33) / "intent.yaml"), "HOME": str(tmp_path)}
        env |= {"GITHUB_REPOSITORY": "a", "CI_PROJECT_PATH": "a", "GITHUB_STEP_SUMMARY": "summary"}

        def run(script, number, **more):
            ids = {"GITHUB_RUN_ID": number, "CI_PIPELINE_ID": number}
            with network_of(box.site.lab["station"]):
                return shell(script, tmp_path, env | ids | more)

        assert run(dry_run, "1", PUSH_OPTIONS=f"{options} --commit").returncode == 2
        assert "+ NCCL_IB_QPS_PER_CONNECTION=33" in run(dry_run, "1").stdout
        assert ("no dry run named '2'" in run(push, "2").stdout, box.knob()) == (True, FIRST)
        assert (run(push, "1").returncode, box.knob()) == (0, 33)


@needs_programs("actionlint", "shellcheck")
@pytest.mark.parametrize("options", [[], ["--package", "git+https://example.com/fabricgen.git@v1"]])
def test_the_workflow_passes_actionlint(options, tmp_path):
    assert fabricgen("init", "--ci", "GitHub", *options, cwd=tmp_path).returncode == 0
    result = shell(
        "actionlint .github/workflows/fabric.yaml && fabricgen plan intent.yaml", tmp_path
    )
    assert result.returncode == 0, result.stdout


def test_the_hook_verifies_the_intent(tmp_path):
    assert fabricgen("init", "--ci", "pre-commit", "--gpus", 8, cwd=tmp_path).returncode == 0
    (hook,) = yaml.safe_load((tmp_path / ".pre-commit-config.yaml").read_text())["repos"][0][
        "hooks"
    ]
    (offered,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert (offered["entry"], offered["args"]) == (hook["entry"], hook["args"])
    command = f"{hook['entry']} {shlex.join(hook['args'])}"
    assert shell(command, tmp_path).returncode == 0
    (tmp_path / "intent.yaml").write_text("{gpus: 8, fabric: roce, extra_lines: [nonsense]}")
    assert shell(command, tmp_path).returncode == 1


def test_batfish_is_bound_to_loopback(tmp_path):
    assert fabricgen("init", "--ci", "batfish", cwd=tmp_path).returncode == 0
    (file,) = tmp_path.iterdir()
    assert yaml.safe_load(file.read_text())["services"]["batfish"]["ports"] == [
        "127.0.0.1:9996:9996"
    ]


@pytest.mark.parametrize(
    "arguments", [["jenkins"], ["github", "../pod.yaml"], ["gitlab", "${X}.yaml"]]
)
def test_bad_input_writes_nothing(arguments, tmp_path):
    assert fabricgen("init", "--ci", *arguments, cwd=tmp_path).returncode == 2
    assert not list(tmp_path.iterdir())
