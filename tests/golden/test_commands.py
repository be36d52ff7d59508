"""The JSON of each command that has one. `push` and `rollback` need devices: see tests/deploy."""

import json
import shlex
import shutil

import pytest

from tests.golden.files import assert_golden
from tests.golden.intents import INTENTS
from tests.support import in_process

GATES = "gates: [{collective: all_reduce, size: 1M, min_busbw_gb_s: 1, spines_down: 1}]\n"
SCENARIO = {
    "clos": {
        "leaves": 2,
        "hosts_per_leaf": 2,
        "spines": 2,
        "link_gbps": 400,
        "link_delay_ns": 1000,
    },
    "transport": {"congestion_control": "nscc", "load_balancing": "spray", "queue_bytes": 420160},
    "flows": [[2, 0, 1048576], [3, 0, 1048576]],
}
COMMANDS = {
    "plan": "plan roce-sonic.yaml",
    "plan-drivenets": "plan drivenets-tenants.yaml",
    "pin": "pin without-ids.yaml",
    "build": "build drivenets-tenants.yaml -o new",
    "verify": "verify roce-eos-tenants.yaml",
    "verify-infiniband": "verify infiniband-tenants.yaml",
    "verify-faulty": "verify edited",
    "trace": "trace sonic gpu001:0 gpu002:1",
    "simulate": "simulate uec.yaml --collective all_gather --sizes 1M",
    "simulate-flows": "simulate sonic --flows flows.csv",
    "simulate-scenario": "simulate --scenario scenario.json",
    "training": "training spectrum-x.yaml --model llama-3.1-8b",
    "compare": "compare infiniband-tenants.yaml drivenets-tenants.yaml",
    "run": "run gated.yaml -o new",
    "diff": "diff roce-eos.yaml roce-eos-tenants.yaml --no-simulate",
    "audit": "audit sonic --from edited --limit switches",
    "import": "import saved -o new",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, text in INTENTS.items():
        (folder / f"{name}.yaml").write_text(text)
    (folder / "gated.yaml").write_text(INTENTS["infiniband-tenants"] + GATES)
    (folder / "without-ids.yaml").write_text(INTENTS["roce-eos-tenants"].replace("id: 7\n  ", ""))
    (folder / "flows.csv").write_text("src,dst,bytes\n0,3,2M\n4,3,1M\n")
    (folder / "scenario.json").write_text(json.dumps(SCENARIO))
    assert in_process("build", "roce-sonic.yaml", "-o", "sonic", cwd=folder).returncode == 0
    frr = shutil.copytree(folder / "sonic", folder / "edited") / "configs/leaf02/frr.conf"
    frr.write_text(frr.read_text().replace("maximum-paths 128", "maximum-paths 1"))
    shutil.copytree(folder / "sonic/configs", folder / "saved/configs")
    shutil.copy(folder / "sonic/cabling.csv", folder / "saved")
    return folder


def steady(value):
    """Without what differs from run to run."""
    if isinstance(value, dict):
        return {key: steady(inner) for key, inner in value.items() if key != "engine_seconds"}
    return [steady(inner) for inner in value] if isinstance(value, list) else value


def compact(value, indent=""):
    """JSON with each small object or list on one line."""
    text = json.dumps(value)
    if len(text) < 400 or not isinstance(value, dict | list):
        return text
    inner = indent + " "
    if isinstance(value, list):
        if not isinstance(value[0], dict) or ("time_us" in value[0] and len(value) > 20):
            return text
        return "[\n" + ",\n".join(inner + compact(item, inner) for item in value) + "]"
    items = (f"{inner}{json.dumps(key)}: {compact(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + "}"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_json_is_as_it_was(name, inputs, tmp_path, pytestconfig):
    folder = shutil.copytree(inputs, tmp_path / "work")
    result = in_process(*shlex.split(COMMANDS[name]), "--json", cwd=folder)
    assert result.returncode in (0, 1), result.stderr
    document = {"exit_code": result.returncode, "stdout": steady(json.loads(result.stdout))}
    assert_golden(pytestconfig, f"commands/{name}.json", compact(document) + "\n")
