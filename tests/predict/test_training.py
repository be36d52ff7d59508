"""Training steps."""

import json

import pytest

from fabricgen.errors import InputError
from fabricgen.intent.catalogue.lookup import built_in, entry
from fabricgen.intent.schema.workloads import Training
from fabricgen.predict.jobs import Job, place
from fabricgen.predict.workloads.overlap import step_time
from fabricgen.predict.workloads.parallelism import lay_out
from fabricgen.predict.workloads.training import predict_step
from tests.predict.machines import INFINIBAND, machine, over_spines
from tests.support import fabricgen

H100 = entry(built_in().gpus, "h100")


def layout(**job):
    return lay_out(Training(**{"model": "8b", **job}), built_in(), servers=8, width=8)


def step(text=INFINIBAND, **job):
    return predict_step(machine(text), Training(**{"model": "8b", **job}), built_in())


@pytest.mark.parametrize(
    ("model", "billions"), [("8b", 8.03), ("70b", 70.55), ("405b", 405.85), ("mixtral", 46.7)]
)
def test_the_models_have_their_published_sizes(model, billions):
    assert entry(built_in().models, model).parameters / 1e9 == pytest.approx(billions, abs=0.01)


def test_without_communication_mfu_is_the_stated_efficiency():
    assert step(gpus=1, compute_efficiency="40%").mfu == pytest.approx(0.4)
    assert step(gpus=1, compute_efficiency=0.4, recompute=True).mfu == pytest.approx(0.3)


def test_fsdp_hides_all_but_its_ends_until_the_network_is_the_limit():
    compute = step_time(layout(), H100, {}).compute
    quick = step_time(layout(), H100, {"weights": 0.001, "gradients": 0.002})
    assert quick.total == pytest.approx(compute + 0.003)
    slow = step_time(layout(), H100, {"weights": 1.0, "gradients": 2.0})
    assert slow.total == pytest.approx(32 * 1 + 31 * 3 + 2 + compute / 32)


def test_tensor_and_expert_collectives_are_never_hidden():
    found = step_time(layout(tensor=8), H100, {"tensor": 0.001, "expert": 0.002})
    assert found.exposed == pytest.approx(
        {"tensor": 0.128, "expert": 0.256, "data": 0, "pipeline": 0}
    )


@pytest.mark.parametrize(("interleave", "share"), [(1, 3 / 16), (2, 3 / 32)])
def test_the_bubble_is_the_stages_less_one_over_the_passes(interleave, share):
    found = step_time(layout(pipeline=4, interleave=interleave), H100, {})
    assert found.bubble / found.compute == pytest.approx(share)


@pytest.mark.parametrize(
    ("job", "groups"),
    [
        ({}, {"weights": [(64, 1)], "gradients": [(64, 1)]}),
        ({"data": "ddp"}, {"replicas": [(64, 1)]}),
        ({"shard": 8}, {"weights": [(8, 1)], "gradients": [(8, 1)], "replicas": [(8, 8)]}),
        (
            {"tensor": 8, "pipeline": 4, "data": "ddp"},
            {"tensor": [(8, 1)] * 2, "pipeline": [(4, 16)], "replicas": [(2, 8)]},
        ),
        (
            {"model": "mixtral", "expert": 8},
            {"expert": [(8, 1)], "weights": [(64, 1), (8, 8)], "gradients": [(64, 1), (8, 8)]},
        ),
    ],
)
def test_each_parallelism_has_its_own_communicators(job, groups):
    found = {}
    for exchange in layout(**job).exchanges():
        found.setdefault(exchange.purpose, []).append(exchange.group)
    assert found == groups


def test_data_parallel_groups_under_tensor_parallelism_each_take_a_rail():
    placed = place(machine(INFINIBAND), Job(group=(4, 8)), 1)
    assert placed.nics[..., 0].tolist() == [list(range(rail, 32, 8)) for rail in range(8)]


def test_a_narrow_fabric_exposes_communication():
    job = {"sequence": 2048, "micro_batch": 1}
    wide = step(over_spines("infiniband", gpus=16), **job)
    narrow = step(over_spines("infiniband", ", oversubscription: 4", gpus=16), **job)
    assert narrow.time.compute == wide.time.compute
    assert narrow.time.exposed["data"] > 5 * wide.time.exposed["data"]
    assert narrow.least_s < narrow.time.total < narrow.most_s


def test_all_parallelisms_run_together_and_a_layout_that_does_not_fit_is_named():
    found = step(model="mixtral", tensor=2, pipeline=2, expert=4)
    assert all(found.time.exposed.values())
    assert found.notes == ()
    assert "does not fit" in step(model="405b").notes[0]


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"model": "llama-3.1-7b"}, "did you mean 'llama-3.1-"),
        ({"tensor": 3}, "does not divide the 32 heads"),
        ({"expert": 2}, "does not divide the 1 experts"),
        ({"tensor": 8, "pipeline": 16}, "needs 128 GPUs"),
        ({"gpus": 24, "pipeline": 5}, "use a multiple of 5"),
        ({"data": "ddp", "shard": 8}, "has no shard"),
        ({"compute_efficiency": 1e-320}, "is below 0.1%"),
    ],
)
def test_an_impossible_layout_is_refused(job, words):
    with pytest.raises(InputError, match=words):
        layout(**job)


@pytest.mark.slow
def test_options_replace_the_intents_keys(tmp_path):
    (tmp_path / "i.yaml").write_text(f"{INFINIBAND}training: {{model: 70b, sequence: 4096}}")
    result = fabricgen("training", "i.yaml", "--model", "Llama-3.1-8B", "--json", cwd=tmp_path)
    found = json.loads(result.stdout)
    assert (found["job"]["model"], found["tokens_per_step"]) == ("llama-3.1-8b", 32 * 2 * 4096)
    assert found["step_ms"] == pytest.approx(found["compute_ms"] + found["exposed_ms"])
    refused = fabricgen("training", "i.yaml", "--compute-efficiency", "45", cwd=tmp_path)
    assert refused.returncode == 2
    assert "--compute-efficiency" in refused.stderr


SPINES = over_spines("infiniband", gpus=16)
BOUND_BY_THE_NETWORK = Training(model="8b", sequence=1024, micro_batch=1)


def step_s(text, *failures):
    return predict_step(machine(text, *failures), BOUND_BY_THE_NETWORK, built_in()).time.total


def test_a_failures_time_counts_from_the_steps_start():
    healthy_s, slowed_s = step_s(SPINES), step_s(SPINES, "gpu001=25%")
    assert slowed_s > 2 * healthy_s
    found_s = step_s(SPINES, f"gpu001=25%@{750 * healthy_s:.3f}ms")
    assert found_s == pytest.approx(0.75 * healthy_s + 0.25 * slowed_s, rel=0.001)


@pytest.mark.slow
def test_a_step_waits_for_the_packets_that_a_failure_loses(tmp_path):
    (tmp_path / "i.yaml").write_text(over_spines("roce", gpus=16))
    result = fabricgen("training", "i.yaml", "--fail", "spine01@500ms", "--json", cwd=tmp_path)
    found = json.loads(result.stdout)
    timeout_ms = 67.1
    assert found["exposed_by_parallelism_ms"]["failure"] > 0.9 * timeout_ms
    assert found["step_ms"] > found["interruption"]["step_before_ms"] + 0.9 * timeout_ms
    assert found["interruption"]["failures"] == ["spine01@500ms"]


def test_a_failure_after_the_step_is_an_error():
    with pytest.raises(InputError, match="spine01@100s never happened: the step ends after"):
        step_s(SPINES, "spine01@100s")
