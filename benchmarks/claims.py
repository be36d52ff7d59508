"""What the simulator gives for the published claims that docs/accuracy.md discusses.

Usage: python benchmarks/claims.py
"""

from functools import cache
from statistics import mean

from fabricgen.intent.catalogue.lookup import built_in
from fabricgen.intent.load import parse_intent
from fabricgen.intent.schema.workloads import Training
from fabricgen.predict.jobs import Machine, read_machine
from fabricgen.predict.runner import run_all
from fabricgen.predict.sizes import parse_sizes
from fabricgen.predict.workloads.collectives import CollectiveRequest, Prediction, predict
from fabricgen.predict.workloads.training import TrainingStep, predict_step
from fabricgen.render.source import build_of

SHARP = "{type: infiniband, sharp: true}"
PLAIN_ROCE = "roce\nnccl: {queue_pairs: 1}"
TUNED_ROCE = "roce\nnccl: {queue_pairs: 8}"
ALL_OVER_SPINES = "{{type: {}, tiers: 2, servers_per_leaf: 1}}\nwiring: tor"


@cache
def machine(gpus: int, fabric: str) -> Machine:
    return read_machine(build_of(parse_intent(f"gpus: {gpus}\nfabric: {fabric}\n")))


def sweep(gpus: int, fabric: str, collective: str, sizes: str, **more: str) -> list[Prediction]:
    requests = [CollectiveRequest(collective, size, **more) for size in parse_sizes(sizes)]
    return run_all(predict, machine(gpus, fabric), requests)


def busbw(gpus: int, fabric: str, collective: str, sizes: str, **more: str) -> float:
    """The mean over the sizes."""
    return mean(each.busbw_gb_s or 0 for each in sweep(gpus, fabric, collective, sizes, **more))


def step(gpus: int, fabric: str, **job: object) -> TrainingStep:
    return predict_step(machine(gpus, fabric), Training(model="8b", **job), built_in())


def gain(better: float, worse: float) -> str:
    return f"{better:,.1f} against {worse:,.1f}, {better / worse - 1:+.1%}"


def bandwidth_claims() -> None:
    print("DriveNets, 64 GPUs, 16G all_reduce:", busbw(64, "drivenets", "all_reduce", "16G"))
    print("InfiniBand, 64 GPUs:", busbw(64, "infiniband", "all_reduce", "16G"))
    print("InfiniBand, 16 GPUs:", busbw(16, "infiniband", "all_reduce", "16G"))
    print("  as a ring:", busbw(16, "infiniband", "all_reduce", "16G", algorithm="ring"))
    for collective in ("all_reduce", "all_gather", "alltoall"):
        both = (busbw(128, fabric, collective, "1M..16G") for fabric in ("drivenets", "infiniband"))
        print(f"DriveNets over InfiniBand, 128 GPUs, {collective} 1M..16G:", gain(*both))
    for fabric in ("spectrum-x", PLAIN_ROCE, TUNED_ROCE):
        found = busbw(512, fabric, "permutation", "64M")
        print(f"64M permutation, 512 GPUs, {fabric!r}: {found:.1f} GB/s, {found / 50:.0%} of 400G")


def latency_claims() -> None:
    for fabric in ("infiniband", "roce"):
        near, far = (sweep(gpus, fabric, "permutation", "8")[0].time_us for gpus in (16, 512))
        print(f"8 bytes one way on {fabric}: {near:.1f} us by one switch, {far:.1f} by three")


def training_claims() -> None:
    both = (busbw(512, fabric, "all_reduce", "1G") for fabric in (SHARP, "infiniband"))
    print("SHARP, 512 GPUs, 1G all_reduce:", gain(*both))
    for job in ({}, {"data": "ddp"}, {"data": "ddp", "micro_batch": 1, "sequence": 2048}):
        both = (step(512, fabric, **job).tokens_per_gpu_s for fabric in (SHARP, "infiniband"))
        print(f"SHARP, 512 GPUs, tokens a second, {job}:", gain(*both))
    for gpus in (64, 16):
        both = (100 * step(gpus, fabric).mfu for fabric in ("infiniband", "roce"))
        print(f"MFU of InfiniBand over RoCE, {gpus} GPUs:", gain(*both))
    crossing = ALL_OVER_SPINES.format("infiniband"), ALL_OVER_SPINES.format("roce")
    for job in ({}, {"micro_batch": 1, "sequence": 4096}):
        both = (100 * step(64, fabric, **job).mfu for fabric in crossing)
        print(f"The same on 64 with a leaf for each server, {job}:", gain(*both))
    job = {"precision": "fp8", "compute_efficiency": 0.325}
    both = (step(gpus, "drivenets", **job).tokens_per_gpu_s for gpus in (64, 32))
    print("Tokens a second per GPU in fp8, 64 GPUs over 32:", gain(*both))


if __name__ == "__main__":
    bandwidth_claims()
    latency_claims()
    training_claims()
