"""How a training job divides a model among GPUs, and the collectives that this needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, lcm

from fabricgen.errors import InputError, Problem
from fabricgen.intent.catalogue.accelerators import LanguageModel
from fabricgen.intent.catalogue.lookup import Catalogue, find
from fabricgen.intent.schema.workloads import Training
from fabricgen.spelling import did_you_mean

_DEFAULT_MODELS = ((8192, "llama-3.1-405b"), (256, "llama-3.1-70b"), (0, "llama-3.1-8b"))
_MOST_UNSPLIT_PARAMETERS = 20e9
_LEAST_EFFICIENCY = 0.001
_ACTIVATION_BYTES = 2
_GRADIENT_BYTES = 4
_STATE_BYTES = 16  # a parameter, its gradient and Adam's two moments, all in fp32


@dataclass(frozen=True, slots=True)
class Exchange:
    """A collective that each layer needs, or for the pipeline each stage."""

    purpose: str
    collective: str
    size_bytes: int
    group: tuple[int, int]
    """The communicators' size, and the stride of their ranks."""


@dataclass(frozen=True, slots=True)
class Layout:
    """Ranks run through tensor parallelism fastest, then data, then the pipeline."""

    model: LanguageModel
    job: Training
    gpus: int
    tensor: int
    data: int
    shard: int
    micro_batches: int

    @property
    def stage_layers(self) -> int:
        """Of the fullest stage."""
        return ceil(self.model.layers / self.job.pipeline)

    @property
    def tokens(self) -> int:
        """Of one forward pass."""
        return self.job.micro_batch * self.job.sequence

    @property
    def state_bytes(self) -> float:
        """On each GPU, without activations."""
        held = sum(count / shard for count, shard, _ in self._weights())
        return _STATE_BYTES * held * self.stage_layers

    def exchanges(self) -> list[Exchange]:
        """Return the step's collectives, without those whose group is one GPU."""
        return [each for each in self._every_exchange() if each.group[0] > 1]

    def _weights(self) -> Iterator[tuple[float, int, int]]:
        """A layer's parameters on a tensor rank, their shards, and the stride of those.

        The embeddings are spread over the layers.
        """
        model, expert = self.model, self.job.expert
        experts = model.experts * model.expert_parameters if expert > 1 else 0
        yield (model.parameters / model.layers - experts) / self.tensor, self.shard, self.tensor
        if experts:
            yield experts / expert / self.tensor, max(self.shard // expert, 1), self.tensor * expert

    def _every_exchange(self) -> Iterator[Exchange]:
        job, tensor = self.job, self.tensor
        activations = self.tokens * self.model.hidden * _ACTIVATION_BYTES
        for collective in ("all_gather", "reduce_scatter"):
            yield Exchange("tensor", collective, activations, (tensor, 1))
        routed = ceil(activations * self.model.active_experts / tensor)
        yield Exchange("expert", "alltoall", routed, (job.expert, tensor))
        stages = (job.pipeline, tensor * self.data)
        yield Exchange("pipeline", "sendrecv", ceil(activations / tensor), stages)
        for count, shard, stride in self._weights():
            weights = ceil(count * (1 if job.precision == "fp8" else 2))
            gradients = ceil(count * _GRADIENT_BYTES)
            yield Exchange("weights", "all_gather", weights, (shard, stride))
            yield Exchange("gradients", "reduce_scatter", gradients, (shard, stride))
            copies = (tensor * self.data // (shard * stride), shard * stride)
            yield Exchange("replicas", "all_reduce", ceil(gradients / shard), copies)


def model_of(job: Training, catalogue: Catalogue, gpus: int) -> LanguageModel:
    """Return the job's model, or one that suits this many GPUs if it names none."""
    name = job.model or next(name for least, name in _DEFAULT_MODELS if gpus >= least)
    if model := find(catalogue.models, name):
        return model
    fix = did_you_mean(name, [known.id for known in catalogue.models])
    raise InputError(Problem(f"the catalogue has no model {name!r}", fix))


def lay_out(job: Training, catalogue: Catalogue, servers: int, width: int) -> Layout:
    """Fill in the degrees that the job leaves open, for servers of `width` GPUs."""
    available = servers * width
    model = model_of(job, catalogue, job.gpus or available)
    splits = model.active_parameters > _MOST_UNSPLIT_PARAMETERS
    tensor = job.tensor or (min(width, job.gpus or width) if splits else 1)
    replica = tensor * job.pipeline
    shard = 1 if job.data == "ddp" else job.shard
    unit = replica * lcm(job.expert, shard or 1)
    gpus = job.gpus or available - available % lcm(unit, width)
    data = gpus // replica
    layout = Layout(
        model=model,
        job=job,
        gpus=gpus,
        tensor=tensor,
        data=data,
        shard=shard or data,
        micro_batches=job.micro_batches or (4 * job.pipeline if job.pipeline > 1 else 1),
    )
    if problems := list(_problems(layout, unit, available)):
        raise InputError(problems)
    return layout


def _problems(layout: Layout, unit: int, available: int) -> Iterator[Problem]:
    job, model = layout.job, layout.model
    if not 0 < layout.gpus <= available:
        cause = f"the job needs {max(layout.gpus, unit):,} GPUs, and there are {available:,}"
        yield Problem(cause, "use fewer GPUs, or lower degrees of parallelism")
    elif layout.gpus % unit:
        cause = f"{layout.gpus:,} GPUs do not divide by these degrees of parallelism"
        yield Problem(cause, f"use a multiple of {unit:,}")
    if job.compute_efficiency < _LEAST_EFFICIENCY:
        yield Problem(
            f"the compute efficiency is below {_LEAST_EFFICIENCY:.1%}", "write it like 45%"
        )
    if model.heads % layout.tensor:
        cause = f"tensor {layout.tensor} does not divide the {model.heads} heads of {model.id}"
        yield Problem(cause, "use a divisor")
    if job.pipeline * job.interleave > model.layers:
        cause = f"{model.id} has {model.layers} layers, too few for these pipeline stages"
        yield Problem(cause, "lower pipeline or interleave")
    if model.experts % job.expert:
        cause = f"expert {job.expert} does not divide the {model.experts} experts of {model.id}"
        yield Problem(cause, "use a divisor, or a model with experts such as mixtral-8x7b")
    if job.data == "ddp" and job.shard:
        yield Problem("ddp keeps whole copies, so it has no shard", "remove shard, or use fsdp")
    elif layout.shard > job.expert and layout.shard % job.expert:
        yield Problem("shard is not a multiple of expert", "make it one")
