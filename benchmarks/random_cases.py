"""Seeded random collectives: a fabric, a job, a size and a failure for each."""

from dataclasses import dataclass, replace
from random import Random

from fabricgen.errors import InputError
from fabricgen.intent.load import parse_intent
from fabricgen.predict.fabric.failures import parse_failure
from fabricgen.predict.jobs import Job, Machine, place, read_machine, spines_of
from fabricgen.predict.nccl.choose import schedule_of
from fabricgen.predict.nccl.schedule import idle_network_ns
from fabricgen.predict.sizes import size_label
from fabricgen.predict.workloads.collectives import CollectiveRequest
from fabricgen.render.source import build_of

_PACKET_BYTES = 4096
_FABRICS = (
    "type: roce",
    "type: roce",
    "type: roce, os: eos, load_balancing: adaptive",
    "type: roce, congestion_control: none",
    "type: spectrum-x",
    "type: spectrum-x, planes: 2",
    "type: infiniband",
    "type: infiniband, load_balancing: ecmp",
    "type: infiniband, sharp: true",
    "type: uec",
    "type: uec, congestion_control: rccc",
    "type: drivenets",
)
# Each with the algorithm that is forced, and what a server sends, in sizes of the collective.
_COLLECTIVES = (
    ("all_reduce", None, 2),
    ("all_reduce", None, 2),
    ("all_reduce", "ring", 2),
    ("all_reduce", "tree", 2),
    ("all_reduce", "nvls_tree", 2),
    ("all_gather", None, 1),
    ("reduce_scatter", None, 1),
    ("alltoall", None, 8),
    ("alltoall", None, 8),
    ("broadcast", None, 1),
    ("reduce", None, 1),
    ("sendrecv", None, 1),
    ("permutation", None, 8),
)
_OTHER_KEYS = (
    *[""] * 5,
    "server: mi300x\n",
    "server: dgx-a100\n",
    "nccl: {pxn: false}\n",
    "nccl: {queue_pairs: 1}\n",
)
_FAILURES = ("", "", "", "old", "old slow", "timed", "timed", "timed slow")


@dataclass(frozen=True)
class Case:
    intent: str
    request: CollectiveRequest
    failures: tuple[str, ...] = ()

    def machine(self) -> Machine:
        failures = [parse_failure(text, slow="%" in text) for text in self.failures]
        return read_machine(build_of(parse_intent(self.intent)), failures=failures)

    def __str__(self) -> str:
        request = self.request
        words = [request.collective, size_label(request.size_bytes), request.algorithm or ""]
        words.append(f"{request.job.gpus_per_server or 8} a server")
        words += [request.job.placement, *self.failures, self.intent.replace("\n", "; ")]
        return " ".join(filter(None, words))


def random_case(seed: int, number: int, packets: tuple[float, float]) -> Case:
    """One whose whole run has a number of packets in that range, evenly on a log scale."""
    random = Random(f"{seed} {number}")
    while True:
        try:
            return _draw(random, packets)
        except InputError:  # no such fabric can be built, or NCCL has no such algorithm on it
            continue


def _draw(random: Random, packets: tuple[float, float]) -> Case:
    collective, algorithm, sizes_sent = random.choice(_COLLECTIVES)
    least, most = packets
    count = least * (most / least) ** random.random()
    servers = random.choice((2, 4, 6, 8, 16, 32))
    if collective == "alltoall":  # which has several waves of peers only on many servers
        servers = random.choice((8, 24, 32, 48, 64, 96))
    if random.random() < 0.15:  # A small size on many servers has many steps, bound by latency.
        servers, count = random.choice((32, 64)), count / 20
    size_mib = max(round(count * _PACKET_BYTES / (servers * sizes_sent) / (1 << 20)), 1)
    job = Job(
        gpus_per_server=random.choice((None, None, None, None, 4, 1)),
        placement=random.choice(("packed", "packed", "scattered")),
    )
    case = Case(
        _intent(random, servers),
        CollectiveRequest(collective, size_mib << 20, job, algorithm=algorithm),
    )
    return replace(case, failures=_failures(random, case))


def _intent(random: Random, servers: int) -> str:
    wiring = random.choice(("rail-optimized", "tor"))
    per_leaf = random.choice([n for n in (1, 2, 4, 8, 16) if 2 * n <= servers <= 8 * n])
    if wiring == "tor":
        per_leaf = min(per_leaf, 4)
    fabric = f"{random.choice(_FABRICS)}, oversubscription: {random.choice((1, 1, 2, 3, 4))}"
    shape = random.random()
    if shape < 0.6:
        fabric += f", servers_per_leaf: {per_leaf}, spines: {random.choice((2, 4, 8))}"
    elif shape < 0.75:
        fabric += f", servers_per_leaf: {per_leaf}, tiers: 3, pods: 2"
        fabric += f", core_oversubscription: {random.choice((1, 2, 4))}"
    return (
        f"gpus: {8 * servers}\nwiring: {wiring}\nfabric: {{{fabric}}}\n{random.choice(_OTHER_KEYS)}"
    )


def _failures(random: Random, case: Case) -> tuple[str, ...]:
    """A spine, or its links to one leaf. A timed failure strikes within the healthy run."""
    build = build_of(parse_intent(case.intent))
    request = case.request
    shape = place(read_machine(build), request.job, request.seed).shape
    before_ns, idle_ns = 0.0, request.size_bytes / shape.nic_gb_s
    if request.collective != "permutation":
        schedule = schedule_of(shape, request.collective, request.size_bytes, request.algorithm)
        before_ns, idle_ns = schedule.before_ns, idle_network_ns(shape, schedule)
    kind, spines = random.choice(_FAILURES), spines_of(build)
    if not kind or len(spines) < 2:
        return ()
    text = random.choice(spines)
    if random.random() < 0.5:
        ports = build.topology.devices[text].ports.values()
        text += ":" + random.choice(sorted({port.peer.device for port in ports if port.peer}))
    if "slow" in kind:
        text += f"={random.choice((10, 25, 50))}%"
    if "timed" in kind:
        text += f"@{round(before_ns + random.uniform(0.02, 0.7) * idle_ns)}ns"
    return (text,)
