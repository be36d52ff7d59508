"""How a training step's compute and collectives overlap, given the time of each collective."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from fabricgen.errors import InputError, Problem
from fabricgen.intent.catalogue.accelerators import GpuModel
from fabricgen.predict.workloads.parallelism import Layout

_TENSOR_PAIRS = 2  # an all-gather and a reduce-scatter, round attention and round feed-forward
_EXPERT_EXCHANGES = 2  # tokens go to their experts, and come back


@dataclass(frozen=True, slots=True)
class StepTime:
    """In seconds, on the slowest stage."""

    compute: float
    bubble: float
    exposed: dict[str, float]
    """Communication that compute does not hide, by kind of parallelism, and a failure's cost."""

    @property
    def total(self) -> float:
        """The whole step."""
        return self.compute + self.bubble + sum(self.exposed.values())


def step_time(layout: Layout, gpu: GpuModel, seconds: Mapping[str, float]) -> StepTime:
    """`seconds` holds a layer's collectives by their purpose.

    Tensor and expert collectives block. FSDP gathers one layer ahead and reduces one behind.
    """
    job, layers, passes = layout.job, layout.stage_layers, layout.micro_batches
    time = defaultdict(float, seconds)
    compute_s = _forward_s(layout, gpu)
    blocking = {
        "tensor": _TENSOR_PAIRS * time["tensor"],
        "expert": _EXPERT_EXCHANGES * time["expert"],
    }
    forward_s = compute_s + sum(blocking.values())
    forwards = 2 if job.recompute else 1
    # The backward pass has a forward pass's collectives, and twice its compute.
    backward_s = forward_s + compute_s + (forwards - 1) * forward_s
    exposed = {name: passes * layers * each * (forwards + 1) for name, each in blocking.items()}

    def unhidden(layer_s: float, communication_s: float, at_the_end_s: float) -> float:
        return (layers - 1) * max(communication_s - layer_s, 0) + at_the_end_s

    gather_s, scatter_s = time["weights"], time["gradients"]
    reduce_s = scatter_s + time["replicas"]
    gathering = unhidden(forward_s, gather_s, gather_s)
    if job.pipeline > 1:  # A stage keeps its weights gathered for the whole step.
        exposed["data"] = gathering + unhidden(backward_s, reduce_s, reduce_s)
    else:
        exposed["data"] = (
            passes * gathering
            + (passes - 1) * unhidden(backward_s, gather_s + scatter_s, scatter_s)
            + unhidden(backward_s, gather_s + reduce_s, reduce_s)
        )
    # One forward, one backward: a stage's sends overlap its work once the pipeline is full.
    stage_s, send_s = layers * (forward_s + backward_s), 2 * time["pipeline"]
    waits_s = passes * max(job.interleave * send_s - stage_s, 0)
    exposed["pipeline"] = (job.pipeline - 1) * send_s + waits_s
    bubble_s = (job.pipeline - 1) * stage_s / job.interleave
    return StepTime(passes * layers * compute_s * (forwards + 2), bubble_s, exposed)


def _forward_s(layout: Layout, gpu: GpuModel) -> float:
    """One layer's compute for one micro-batch."""
    job, model = layout.job, layout.model
    tflops = gpu.fp8_tflops if job.precision == "fp8" else gpu.bf16_tflops
    if tflops is None:
        raise InputError(Problem(f"{gpu.title} has no fp8", "use bf16"))
    flops = layout.tokens * model.flops_per_token(job.sequence) / 3 / model.layers / layout.tensor
    return flops / (tflops * 1e12 * job.compute_efficiency)
