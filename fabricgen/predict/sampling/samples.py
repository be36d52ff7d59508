"""Runs the first rounds of a collective on the packet engine, as if it had no more.

A round is a step of a pipeline, or one peer of an all-to-all. Other collectives have one round.
"""

from dataclasses import dataclass, field, replace
from math import ceil

from fabricgen.predict.jobs import Machine, PlacedJob
from fabricgen.predict.nccl.schedule import Schedule, idle_network_ns, nic_load
from fabricgen.predict.nccl.transfers import concurrent_servers
from fabricgen.predict.sampling.budgets import Work
from fabricgen.predict.sampling.schedule_flows import ScheduleFlows
from fabricgen.progress import Progress
from fabricgen.sim.engine import simulate
from fabricgen.sim.fabric import Floats, Ints
from fabricgen.sim.faults import LinkFault
from fabricgen.sim.memory import within_memory
from fabricgen.sim.result import Result
from fabricgen.sim.workload import Workload

_MESSAGE_PACKETS = 4  # what setting up one message costs
_NEIGHBOUR_OUTLASTS = 1.5


@dataclass(frozen=True)
class Sample:
    """One run of a collective's first rounds."""

    rounds: int
    workload: Workload
    result: Result
    arrivals_ns: Floats
    """By round and connection."""
    network_ns: float
    """From the first slice being ready to the last one's arrival."""


@dataclass
class EngineUsage:
    """By all the runs behind one prediction."""

    packet_hops: int = 0
    engine_seconds: float = 0.0


@dataclass(frozen=True)
class Sampler:
    """Runs samples of one schedule, and adds up the engine's work."""

    machine: Machine
    placed: PlacedJob
    schedule: Schedule
    seed: int
    progress: Progress
    spent: EngineUsage = field(default_factory=EngineUsage)

    @property
    def is_pipeline(self) -> bool:
        """Whether each server passes on what it receives, as in a ring or a tree."""
        return self.schedule.pattern not in ("exchange", "reduction", "permutation")

    @property
    def rounds(self) -> int:
        """Of the whole collective."""
        if self.schedule.pattern == "exchange":
            return self.placed.shape.servers - 1
        return self.schedule.steps

    @property
    def period(self) -> int:
        """The rounds after which the traffic repeats: a ring's pass through a server, or a wave."""
        if self.schedule.pattern == "exchange":
            return concurrent_servers(self.placed.shape)
        return self.schedule.lag or 1

    def with_faults(self, faults: tuple[LinkFault, ...]) -> "Sampler":
        """Return a sampler of the same schedule under other faults."""
        return replace(self, machine=self.machine.with_faults(faults))

    def work(self, rounds: int) -> Work:
        """Return the packets and messages of that many rounds, without running them."""
        schedule, shape, cluster = self.schedule, self.placed.shape, self.machine.cluster
        senders = self.placed.nics.size / (shape.nics if schedule.pattern == "next" else 1)
        slices = senders * nic_load(shape, schedule.pattern, schedule.connections)
        slice_bytes, queue_pairs = schedule.slice_bytes, cluster.queue_pairs
        if schedule.pattern == "exchange":
            merged = shape.per_server if cluster.pxn else 1
            slices /= self.rounds * merged
            slice_bytes *= merged
            queue_pairs *= schedule.connections
        planes = self.machine.endpoints.shape[1]
        plane_packets = ceil(slice_bytes / planes / cluster.fabric.transport.payload_bytes)
        messages = rounds * slices * planes * min(plane_packets, queue_pairs)
        packets = rounds * slices * planes * plane_packets
        if self.placed.neighbours.size:
            packets *= 1 + _NEIGHBOUR_OUTLASTS
        return Work(packets + _MESSAGE_PACKETS * messages, messages)

    def idle_ns(self, rounds: int) -> float:
        """What so many rounds take if no two NICs' packets meet."""
        if self.is_pipeline:
            return idle_network_ns(self.placed.shape, replace(self.schedule, steps=rounds))
        return idle_network_ns(self.placed.shape, self.schedule) * rounds / self.rounds

    @within_memory()
    def run(self, rounds: int, budget_packets: float | None) -> Sample:
        """Without a reach, every packet is simulated. A pipeline's always are: they are short."""
        cluster, before_ns = self.machine.cluster, self.schedule.before_ns
        traffic = ScheduleFlows(self.machine, self.placed, self.schedule)
        own = self._add(traffic, rounds)
        traffic.add_neighbours(_NEIGHBOUR_OUTLASTS * (before_ns + self.idle_ns(rounds)))
        workload = traffic.flows.build()
        del traffic  # It holds a second copy of every column.
        cluster.check_reach(workload)
        result = simulate(
            cluster.fabric,
            workload,
            faults=cluster.faults,
            seed=self.seed,
            exact=budget_packets is None or self.is_pipeline,
            budget_packets=budget_packets or 0,
            progress=self.progress,
        )
        self.spent.packet_hops += result.packet_hops
        self.spent.engine_seconds += result.engine_seconds
        # A message has arrived once all its planes and queue pairs have, which are the last axes.
        arrivals_ns = result.delivered_ns[own].max(axis=(-2, -1)).reshape(len(own), -1)
        return Sample(rounds, workload, result, arrivals_ns, float(arrivals_ns.max()) - before_ns)

    def _add(self, traffic: ScheduleFlows, rounds: int) -> Ints:
        match self.schedule.pattern:
            case "exchange":
                return traffic.add_exchange(rounds)
            case "reduction":
                return traffic.add_reductions()
            case "permutation":
                return traffic.add_permutation(self.placed.relays[0], self.schedule.slice_bytes)
        return traffic.add_steps(rounds)
