"""Fast-forwarding: while rates are steady, each packet and each instant stands for several.

Packets go on flowing through the same queues, so flows still share links as they would, and those
that outlast others still speed up. What is stretched is the time that they take to react. So the
weight is kept low enough for every flow to last many round trips and packets, and it returns to 1
for whatever happens at a set time: a fault, a start, a timeout or a dependency.

Where congestion control holds flows back, their shares never settle: one mark more or less moves
their ends by percents. Such a run is simulated packet by packet, if that is within reach.
"""

import numpy as np

from fabricgen.sim.fabric import Floats, Ints
from fabricgen.sim.kernel.codes import COST_SHIFT, DCQCN, DELAY, NONE, NSCC, RCCC
from fabricgen.sim.memory import Memory

USUAL_BUDGET_PACKETS = 1 << 28  # a minute or two
SETTLED_ERROR = 0.03
ROUGH_ERROR = 0.2
"""Bounds on the error of the last finish time, as benchmarks/fast_forward.py finds them."""

_REVIEW_RTTS = 4
_SHORTEST_REVIEW_PS = 20_000_000
_REVIEW_PACKETS = 2  # for each connection, so that reviews cost little beside the packets
_STEADY = 0.05  # the change in the delivered rate, from one review to the next
_GROWTH = 0.5  # one review skips at most this part of the time since the last upset

# What is really simulated in the life of each flow.
_LEAST_PACKETS = 32
_LEAST_REFILLS = 30  # of what the flow has in the network
_LEAST_RTTS = 25
_LEAST_RTTS_CONGESTED = 200

# A weight above this is used only as far as it takes to get a run down to a quick one.
_USUAL_WEIGHT = 7
_QUICK_PACKETS = 2_000_000  # about a second
_ROUGH_REACH = 0.25  # the part of the reach that a run beyond it is brought down to

_SETTLING_RTTS = 800  # congested flows that are shorter than this never leave their transients
_HELD_BACK = 0.01  # of a NIC's whole time
_FULL_NIC = 0.9
_MANY_CONNECTIONS = 16


class FastForward:
    """`review` is due at `review_ps`, on the events' own clock."""

    def __init__(self, memory: Memory, budget_packets: float) -> None:
        self._memory, self._budget_packets = memory, budget_packets
        sim = memory.sim
        self._period_ps = max(_REVIEW_RTTS * int(sim["rtt_ps"]), _SHORTEST_REVIEW_PS)
        self.review_ps = self._period_ps
        self._wire_bytes = memory["flows"]["size"].copy()
        self._packets = float(self._wire_bytes.sum(dtype=np.float64) / sim["packet_bytes"])
        self._reviewed_ps = self._upset_ps = self._lost = self._signals = 0
        self._received = np.zeros(len(memory["receivers"]), dtype=np.int64)
        self._busy_ps = np.zeros(len(memory["ports"]), dtype=np.int64)
        self._rate = 0.0
        self._is_restless = False
        self.is_chaotic = False
        """Congestion control has held flows back."""

    @property
    def gives_up(self) -> bool:
        """Where chance decides the ends of flows, only the same packets give the same result.

        So all of them are simulated, if that is within reach.
        """
        return (self.is_chaotic or self._is_restless) and self._packets <= self._budget_packets

    @property
    def is_rough(self) -> bool:
        return self.is_chaotic or self._is_restless

    def review(self, now_ps: int, free_ps: int) -> None:
        """Sets the weight until the next review. Nothing is due from outside for `free_ps`."""
        memory, sim = self._memory, self._memory.sim
        flows, received = memory["flows"], memory["receivers"]["received"].copy()
        rates = (received - self._received) / max(now_ps - self._reviewed_ps, 1)
        active = np.flatnonzero((flows["start_ps"] != NONE) & (flows["delivered_ps"] == NONE))
        rate = float(rates.sum())
        period_ps = self._period_ps
        if rate:
            busy = len(np.unique(flows["connection"][active]))
            period_ps = max(period_ps, int(_REVIEW_PACKETS * busy * sim["packet_bytes"] / rate))
            period_ps = min(period_ps, 16 * self._period_ps)
        reported_ps = now_ps + int(sim["skipped_ps"])
        self._upset_ps = max(self._upset_ps, int(flows["start_ps"][active].max(initial=0)))
        if self._has_timers_running() or not rate or not len(active):
            self._upset_ps = reported_ps
        is_congested = self._saw_congestion()
        self.is_chaotic = self.is_chaotic or self._dcqcn_holds_back(active, reported_ps)
        if self._leaves_a_nic_idle(active, now_ps) and (self._signals or self._lost):
            self.is_chaotic = True
        self._is_restless = self._is_restless or self._may_hide_marks(active)
        weight = min(
            1 + _GROWTH * (reported_ps - self._upset_ps) / period_ps,
            free_ps / period_ps,
            self._useful_weight(),
        )
        if weight >= 2:
            is_steady = abs(rate - self._rate) <= _STEADY * rate
            weight = min(
                weight, self._safe_weight(active, rates, period_ps, is_steady, is_congested)
            )
        self._reweigh(active, max(int(weight), 1))
        self._received, self._rate, self._reviewed_ps = received, rate, now_ps
        self.review_ps = now_ps + period_ps

    def upset(self, reported_ps: int) -> None:
        """Links or routes have changed, so the rates must settle again."""
        self._upset_ps = reported_ps

    def _useful_weight(self) -> float:
        if self.is_chaotic:
            return -(-self._packets // (_ROUGH_REACH * self._budget_packets))
        return max(_USUAL_WEIGHT, self._packets / _QUICK_PACKETS)

    def _has_timers_running(self) -> bool:
        memory, lost_before = self._memory, self._lost
        self._lost = int(memory["counters"]["drops"].sum() + memory.sim["unroutable"])
        return bool(
            self._lost > lost_before or memory.sim["signals"] or memory["senders"]["timers"].any()
        )

    def _saw_congestion(self) -> bool:
        counters, before = self._memory["counters"], self._signals
        self._signals = int(
            sum(counters[name].sum() for name in ("marks", "trims", "pauses"))
            + self._memory["queues"]["stalled_ps"].sum()
            + self._memory["windows"]["decreased_ps"].max(initial=0)
        )
        return self._signals > before

    def _may_hide_marks(self, active: Ints) -> bool:
        """A queue creeps up more slowly here, and one mark would have halved a DCQCN rate.

        That is no loss to a connection which has only a small share of its NIC.
        """
        memory, queues = self._memory, self._memory["queues"]
        if memory.sim["control"] != DCQCN or memory.sim["weight"] == 1:
            return False
        connections = np.unique(memory["flows"]["connection"][active])
        _, sharing = np.unique(memory["senders"]["src"][connections], return_counts=True)
        if (sharing >= _MANY_CONNECTIONS).all():
            return False
        depth_bytes = (queues["depth_bytes"] - memory.sim["packet_bytes"]) * memory.sim["weight"]
        return bool((depth_bytes > memory["profiles"]["ecn_min_bytes"][queues["profile"]]).any())

    def _dcqcn_holds_back(self, active: Ints, reported_ps: int) -> bool:
        """Whether, at its present rate, a connection would outlast all else that its NIC sends."""
        memory = self._memory
        if memory.sim["control"] != DCQCN or not memory["rates"]["cut_ps"].any():
            return False
        flows, states, nic = memory["flows"][active], memory["rates"], memory["senders"]["src"]
        unsent = np.bincount(flows["connection"], flows["size"] - flows["furthest"], len(states))
        byte_ps = memory["ports"]["byte_cost"][memory["nodes"]["port"][nic]] / (1 << COST_SHIFT)
        own_ps = unsent * byte_ps / np.where(states["cut_ps"], states["rate"], 1.0)
        nic_ps = np.bincount(nic, unsent)[nic] * byte_ps
        return bool((own_ps - nic_ps > _HELD_BACK * (reported_ps + nic_ps)).any())

    def _leaves_a_nic_idle(self, active: Ints, now_ps: int) -> bool:
        """Whether windows or pulls have kept a NIC with data from sending, since last time."""
        memory, sim = self._memory, self._memory.sim
        if sim["control"] not in (NSCC, RCCC, DELAY):
            return False
        before_ps, self._busy_ps = self._busy_ps, memory["ports"]["busy_ps"].copy()
        span_ps = (now_ps - self._reviewed_ps) * int(sim["weight"])
        flows = memory["flows"][active]
        began_earlier = flows["start_ps"] <= now_ps + sim["skipped_ps"] - span_ps
        senders = flows["node"][began_earlier & (flows["furthest"] < flows["size"])]
        busy_ps = (self._busy_ps - before_ps)[memory["nodes"]["port"][senders]]
        return bool((busy_ps < _FULL_NIC * span_ps).any())

    def _safe_weight(
        self, active: Ints, rates: Floats, period_ps: int, is_steady: bool, is_congested: bool
    ) -> float:
        sim, flows = self._memory.sim, self._memory["flows"][active]
        senders, weight = self._memory["senders"], int(sim["weight"])
        sizes, unsent = self._wire_bytes[active], flows["size"] - flows["furthest"]
        rate = np.maximum(rates[flows["connection"]], sim["packet_bytes"] / period_ps)
        age_ps = self._reviewed_ps + sim["skipped_ps"] - flows["start_ps"]
        life_ps = age_ps + unsent / rate

        # The end of these must be seen as it is: others start then, or a window runs dry.
        reduces = senders["reduces"][flows["connection"]]
        watched = reduces | (flows["dependents"] > 0)
        spare_bytes = unsent - 2 * reduces * sim["reduction_window_bytes"]
        until_end = (spare_bytes / (2 * rate * period_ps))[watched].min(initial=np.inf)

        least_rtts = _LEAST_RTTS_CONGESTED if is_congested else _LEAST_RTTS
        in_flight = flows["furthest"] - flows["received"]
        limit = min(
            life_ps.min() / (least_rtts * sim["rtt_ps"]),
            sizes.min() / (_LEAST_PACKETS * sim["packet_bytes"]),
            (sizes / np.maximum(in_flight - 2 * sim["packet_bytes"], 1)).min() / _LEAST_REFILLS,
        )
        if is_congested and is_steady and life_ps.min() < _SETTLING_RTTS * sim["rtt_ps"]:
            self._is_restless = True
        # A flow whose last packet has left cannot be told of another weight.
        if not (unsent > 0).all():
            limit = weight
        return float(min(until_end, limit if is_steady else min(limit, weight)))

    def _reweigh(self, active: Ints, weight: int) -> None:
        """The packets now in the network will stand for more, or fewer, than they were sent as."""
        sim, flows = self._memory.sim, self._memory["flows"]
        change, sim["weight"] = weight - int(sim["weight"]), weight
        if change:
            reduces = self._memory["senders"]["reduces"][flows["connection"][active]]
            sending = active[(flows["furthest"][active] < flows["size"][active]) & ~reduces]
            sent = flows["furthest"][sending]
            size = flows["size"][sending] - change * (sent - flows["received"][sending])
            flows["size"][sending] = np.maximum(size, sent + sim["packet_bytes"])
