"""The intent's sections about what will run on the fabric: gates, training and running costs."""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from fabricgen.formats.collectives import MAX_MESSAGE_BYTES, CollectiveName, collective_named
from fabricgen.intent.scalars import (
    AnyCase,
    Count,
    Id,
    Line,
    Name,
    Number,
    OneOrMany,
    Section,
    Whole,
    also_spelled,
)

_SIZE = re.compile(r"([0-9][0-9,._' ]{0,24}(?:e\+?[0-9]{1,2})?)\s*(?:([kmgt])(i?b)?|b|bytes)?")
_UNIT_BYTES = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_WHOLE: TypeAdapter[int] = TypeAdapter(Whole)
_NUMBER: TypeAdapter[float] = TypeAdapter(Number)


def message_bytes(text: str) -> int:
    """Read a size. As in nccl-tests, K, M, G and T are powers of 1,024, with or without a B."""
    match = _SIZE.fullmatch(text.strip().lower())
    try:
        if match is None:
            raise ValueError
        digits, unit = match[1].strip(), _UNIT_BYTES.get(match[2], 1)
        reader = _NUMBER if match[2] or "e" in digits else _WHOLE
        size = int(Decimal(str(reader.validate_python(digits))) * unit)
    except (ValueError, ValidationError):
        cause = f"{text.strip()[:40]!r} is not a size, or is ambiguous"
        raise ValueError(f"{cause}; write whole bytes, or like 64K, 1M or 1.5G") from None
    if not 1 <= size <= MAX_MESSAGE_BYTES:
        raise ValueError(f"the size {text.strip()[:40]!r} is out of range; use 1 to 16T")
    return size


def _gigabytes_a_second(value: object) -> object:
    if not isinstance(value, str):
        return value
    if re.search(r"Gb(/s|ps)|(?i:gbit|gbps)", value) and "GBps" not in value:
        raise ValueError(f"{value[:40]!r} is in bits; write gigabytes a second, like 350 GB/s")
    return re.sub(r"(?i)\s*gb(/s|ps)\s*$", "", value)


def _share(value: object) -> object:
    """0.45, or 45%."""
    if isinstance(value, str) and value.strip().endswith("%"):
        return _NUMBER.validate_python(value.strip().removesuffix("%")) / 100
    return value


Collective = Annotated[
    CollectiveName,
    BeforeValidator(lambda value: collective_named(str(value))),
]
MessageSize = Annotated[int, BeforeValidator(lambda value: message_bytes(str(value)))]
Placement = Annotated[Literal["packed", "scattered"], AnyCase]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, le=1), BeforeValidator(_share)]


class Gate(Section):
    """A predicted figure that `run` must reach, or exit with 1."""

    collective: Collective = "all_reduce"
    """What is simulated."""
    size: MessageSize
    """As in nccl-tests: `1G` and `1 GB` are 2^30 bytes."""
    min_busbw_gb_s: Annotated[Positive, BeforeValidator(_gigabytes_a_second)] | None = None
    """The least bus bandwidth, in GB/s."""
    max_time_us: Positive | None = None
    """The longest time. A gate needs this, `min_busbw_gb_s`, or both."""
    spines_down: Annotated[Whole, Field(ge=0)] = 0
    """It must also hold with this many spines or NCFs down."""
    down: Annotated[tuple[Line, ...], OneOrMany] = ()
    """It must also hold with all of these down: devices, or `DEVICE:PORT`."""
    gpus: Count | None = None
    """GPUs of the job. Default: all."""
    gpus_per_server: Count | None = None
    """Default: all."""
    placement: Placement = "packed"
    """The first servers in order, or random ones in random order."""
    tenant: Name | None = None
    """Whose servers run the job. Default: the largest tenant's."""

    @model_validator(mode="after")
    def _has_limit(self) -> Self:
        if self.min_busbw_gb_s is None and self.max_time_us is None:
            raise ValueError("a gate needs a limit; add min_busbw_gb_s or max_time_us")
        return self


class Training(Section):
    """A training job, for `training` and `compare`. If `model` is stated, `run` predicts it too."""

    model: Id | None = None
    """Catalogue id of the model. Default: the largest Llama 3.1 that suits the cluster's size."""
    gpus: Count | None = None
    """Default: all that the layout can use."""
    tensor: Count | None = None
    """Tensor-parallel GPUs. Default: 1 up to 20 billion active parameters, else a server's."""
    pipeline: Count = 1
    """Pipeline stages. The GPUs that remain are data-parallel."""
    interleave: Count = 1
    """Parts of the model that each stage holds; more shrink the pipeline's bubble."""
    expert: Count = 1
    """Data-parallel ranks over which a layer's experts are spread."""
    data: Annotated[Literal["fsdp", "ddp"], also_spelled({"zero-3": "fsdp", "zero3": "fsdp"})] = (
        "fsdp"
    )
    """Shard the weights over the data-parallel ranks, or keep a copy on each."""
    shard: Count | None = None
    """FSDP shards over this many ranks, and all-reduces between the copies. Default: all."""
    sequence: Annotated[Count, Field(le=1 << 24)] = 8192
    """Tokens of a sequence."""
    micro_batch: Annotated[Count, Field(le=1 << 16)] = 2
    """Sequences of one forward pass."""
    micro_batches: Annotated[Count, Field(le=1 << 16)] | None = None
    """Passes in a step. Default: 1, or four for each stage of a pipeline."""
    precision: Annotated[Literal["bf16", "fp8"], also_spelled({"float8": "fp8"})] = "bf16"
    """Of the matrix products and of the weights that FSDP gathers."""
    recompute: bool = False
    """The backward pass repeats the forward pass, to save memory."""
    compute_efficiency: Share = 0.45
    """The share of the GPU's peak at that precision that kernels reach. It is never predicted."""
    placement: Placement = "packed"
    """The first servers in order, or random ones in random order."""


class Costs(Section):
    """What `compare` adds to `materials.prices`, in the same currency."""

    years: Annotated[Count, Field(le=30)] = 5
    """The time over which costs are summed."""
    electricity_per_kwh: Number | None = None
    """Default: electricity is left out."""
    pue: Annotated[Number, Field(ge=1, le=5)] = 1.3
    """The hall's power over that of its equipment."""
    support_percent: Annotated[Number, Field(le=100)] = 0
    """Support and licences for a year, as a share of the purchase."""
    busy_percent: Annotated[Number, Field(gt=0, le=100)] = 100
    """The share of the time in which the cluster trains."""
