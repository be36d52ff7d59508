"""The names of collectives, as nccl-tests and people spell them."""

import re
from typing import Literal, get_args

MAX_MESSAGE_BYTES = 1 << 44
CollectiveName = Literal[
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "alltoall",
    "broadcast",
    "reduce",
    "sendrecv",
    "permutation",
]
COLLECTIVES: tuple[str, ...] = get_args(CollectiveName)
"""nccl-tests' seven, and plain RDMA writes from each GPU to a far one, which cross the spines."""


def collective_named(text: str) -> str:
    """`AllReduce`, `all-reduce` and `all_reduce_perf` are one. An unknown name stays as it is."""
    letters = re.sub("[^a-z]", "", text.lower()).removesuffix("mpi").removesuffix("perf")
    return next((name for name in COLLECTIVES if name.replace("_", "") == letters), text)
