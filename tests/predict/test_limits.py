"""Input that is too large is refused, and a run that can predict nothing does not pass."""

import json
import sys

import pytest

from fabricgen.errors import InputError
from fabricgen.predict.workloads.flows import read_flows
from fabricgen.predict.workloads.scenario import read_scenario
from tests.predict.machines import GIB, ROCE, machine, predicted
from tests.sim.test_inputs import SCENARIO
from tests.support import fabricgen, shell


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("simulate", "--sizes", "1T", "--exact"), "use at most 512G"),
        (("simulate", "--sizes", "8," * 1001), "more than 1,000 sizes"),
        (("simulate", *["--fail=leaf01"] * 1001), "more than 1,000 failures"),
        (("simulate", *[f"--fail=leaf01@{n}us" for n in range(65)]), "more than 64 different"),
        (("training", "--tensor=8", "--sequence=16777216", "--micro-batch=65536"), "at most 16T"),
        (("compare", *["i.yaml"] * 32), "at most 32 intents"),
    ],
)
def test_an_option_beyond_its_limit(tmp_path, arguments, words):
    (tmp_path / "i.yaml").write_text(ROCE)
    result = fabricgen(*arguments, "i.yaml", cwd=tmp_path)
    assert result.returncode == 2
    assert words in result.stderr


def test_more_messages_than_any_machine_holds():
    with pytest.raises(InputError, match="too many to simulate"):
        predicted("gpus: 512\nfabric: roce\n", "all_reduce", 512 * GIB, exact=True)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (lambda: "0,8,1M\n" * 3_000_000, "the limit is 1,048,576 flows"),
        (lambda: "0,8,16T\n" * 9, "more than 128T together"),
        (lambda: "".join(f"0,8,1,j{n}\n" for n in range(10_001)), "more than 10,000 jobs"),
    ],
)
def test_too_many_flows(tmp_path, rows, words):
    (tmp_path / "flows.csv").write_text("src,dst,bytes,job\n" + rows())
    with pytest.raises(InputError, match=words):
        read_flows(tmp_path / "flows.csv", machine(ROCE).cluster)


@pytest.mark.parametrize(
    ("flow", "count", "words"),
    [([0, 2, 1], 1_100_000, "the limit is 1,048,576 flows"), ([0, 2, 1 << 44], 9, "128T")],
)
def test_too_large_a_scenario(tmp_path, flow, count, words):
    (tmp_path / "s.json").write_text(json.dumps({**SCENARIO, "flows": [flow] * count}))
    with pytest.raises(InputError, match=words):
        read_scenario(tmp_path / "s.json")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--scenario wide.json", 0),  # The room for its packets is not all used.
        ("i.yaml --sizes 512G --exact", 2),
    ],
)
@pytest.mark.slow
def test_under_a_limit_on_memory(tmp_path, options, code):
    (tmp_path / "i.yaml").write_text(ROCE)
    clos = {**SCENARIO["clos"], "leaves": 2, "hosts_per_leaf": 4096, "spines": 4096}
    (tmp_path / "wide.json").write_text(json.dumps({**SCENARIO, "clos": clos}))
    script = f"ulimit -v 1500000; fabricgen simulate {options}"
    result = shell(script, tmp_path, {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"})
    assert result.returncode == code, result.stderr
    assert ("needs more memory" in result.stderr) == bool(code)


def test_a_forecast_that_was_skipped_is_not_ok(tmp_path):
    server = "{id: own, gpu: H100 SXM, gpus: 8, nics: [connectx-7], source: own}"
    (tmp_path / "own.yaml").write_text(f"servers: [{server}]\n")
    (tmp_path / "i.yaml").write_text(f"{ROCE}server: own\ncatalogue: own.yaml\n")
    result = fabricgen("run", "i.yaml", cwd=tmp_path)
    assert "no figures for the GPU 'h100-sxm'" in result.stdout + result.stderr
    assert result.returncode == 2
    assert "Passed" not in result.stdout
