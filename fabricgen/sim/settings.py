"""What ports, switches and NICs are set to. All of it is run-time data for one compiled kernel."""

from dataclasses import dataclass
from enum import IntEnum

from fabricgen.sim.controls import TRAITS, CongestionControl

UNLIMITED = 1 << 50
"""A byte count that no buffer reaches."""


class Balancing(IntEnum):
    """How a switch picks among equal next hops."""

    ECMP = 0  # a hash of source, destination and the packet's entropy
    ADAPTIVE = 1  # each packet takes a port with a short queue
    FLOWLET = 2  # a flow moves to the least loaded port after a gap in its packets
    STATIC = 3  # by destination alone, as a fat-tree subnet manager does


class Spraying(IntEnum):
    """How a NIC varies the entropy of a connection's packets."""

    NONE = 0
    BLIND = 1
    FEEDBACK = 2  # reuses paths that came back unmarked, and rests the others


@dataclass(frozen=True, slots=True)
class PortSettings:
    """One end of a link. An alpha is the share of the free shared buffer that may be taken."""

    ecn_min_bytes: int = UNLIMITED
    ecn_max_bytes: int = UNLIMITED
    ecn_probability: float = 1.0  # at the maximum; above it every packet is marked

    # The egress queue. These limits hold only for packets that came in on a lossy port.
    queue_bytes: int = UNLIMITED
    egress_alpha: float | None = None
    trims: bool = False

    # PFC. The threshold is the lesser of xoff_bytes and reserved_bytes plus the alpha's share.
    sends_pause: bool = False
    obeys_pause: bool = False
    xoff_bytes: int = UNLIMITED
    ingress_alpha: float | None = None
    reserved_bytes: int = 0
    xon_gap_bytes: int = 0  # how far below the threshold the peer is resumed
    headroom_bytes: int = UNLIMITED

    credit_bytes: int = 0  # receive buffer of each lane under link-level credits; 0 for none


@dataclass(frozen=True, slots=True)
class SwitchSettings:
    """What holds for a whole switch."""

    latency_ns: float = 0.0
    buffer_bytes: int = UNLIMITED
    balancing: Balancing = Balancing.ECMP
    hash_seed: int | None = None  # switches with one seed hash alike; None is a seed of its own
    hashes_entropy: bool = True  # False when the hash leaves out the UDP source port
    flowlet_gap_ns: float = 50_000.0


@dataclass(frozen=True, slots=True)
class Dcqcn:
    """The variant without a byte counter that NICs run, on the timers of the DCQCN paper.

    The two steps are shares of the line rate: the paper's 40 Mb/s of 40 Gb/s, and ten times that.
    """

    gain: float = 1 / 256
    alpha_period_ns: float = 55_000.0
    cut_gap_ns: float = 50_000.0
    cnp_gap_ns: float = 50_000.0
    increase_period_ns: float = 55_000.0
    recovery_steps: int = 5
    additive_step: float = 0.001
    hyper_step: float = 0.01
    min_gbps: float = 0.1


@dataclass(frozen=True, slots=True)
class Transport:
    """What a NIC runs. A connection follows its sender's settings."""

    congestion_control: CongestionControl = CongestionControl.NONE
    spraying: Spraying = Spraying.NONE
    selective: bool = False  # places packets out of order and resends only losses; else go-back-N
    payload_bytes: int = 4096
    header_bytes: int = 82  # all that a packet costs on the wire beyond its payload
    control_bytes: int = 86  # an acknowledgement, a CNP or a trimmed packet
    timeout_ns: float = 67_108_864.0  # 4.096 us x 2^14
    timeout_doubles: bool = False
    retry_limit: int = 7
    dcqcn: Dcqcn = Dcqcn()
    target_delay_rtts: float = 0.75  # the queueing delay that NSCC and DELAY aim at
    oversubscription: float = 1.0  # above 1, RCCC also answers marks and trims inside the fabric

    def __post_init__(self) -> None:
        has_window = TRAITS[self.congestion_control].has_window
        needs_selective = has_window or self.spraying != Spraying.NONE
        if needs_selective and not self.selective:
            raise ValueError("spraying and window-based congestion control need selective=True")
        if self.payload_bytes < 1 or max(self.packet_bytes, self.control_bytes) > MAX_PACKET_BYTES:
            raise ValueError(f"a packet holds 1 to {MAX_PACKET_BYTES} bytes")

    @property
    def packet_bytes(self) -> int:
        """A full packet on the wire."""
        return self.payload_bytes + self.header_bytes


MAX_PACKET_BYTES = 16_384


@dataclass(frozen=True, slots=True)
class Scheduling:
    """A scheduled fabric. No vendor publishes these figures, so all are assumptions."""

    cell_bytes: int = 256
    cell_header_bytes: int = 16
    train_cells: int = 32  # cells of one packet that share a link; 1 sprays each on its own
    credit_bytes: int = 4096
    credit_speedup: float = 1.02  # credits are granted this much faster than the port drains
    window_ns: float = 10_000.0  # the port's time that may be granted and not yet sent
    reassembly_timeout_ns: float = 10_000.0


@dataclass(frozen=True, slots=True)
class RerouteTimes:
    """How long after a failure traffic stops being sent into it."""

    detect_ns: float = 10e6  # the two ends of a link stop using it
    reroute_ns: float = 100e6  # the other switches stop using paths that lead only to it


def uec_timeout_ns(queue_bytes: int, gbps: float) -> float:
    """The least timeout of the Ultra Ethernet reference simulator: 15 us and six full queues."""
    return 15_000 + 6 * queue_bytes * 8 / gbps
