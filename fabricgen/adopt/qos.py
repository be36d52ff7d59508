"""The intent's QoS section that gives what most ports have."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from fabricgen.adopt.discovery import Discovery, Facts, Node, commonest_facts
from fabricgen.intent.classes import ClassPlan, TrafficClass
from fabricgen.intent.schema.settings import Qos, Uec
from fabricgen.network.model import NicSettings
from fabricgen.network.qos import PortQos
from fabricgen.ordering import commonest
from fabricgen.phrases import lowest_of

_DATA_DSCPS = (26, 24)
_CNP_DSCPS = (48, 46)
"""The usual choices, where several DSCPs would do and no host file says which is used."""
_WATCHDOG_RANGE_MS = range(100, 1501)


def fabric_type(discovery: Discovery) -> str:
    systems = {switch.os for switch in discovery.switches()}
    if special := systems & {"infiniband", "dnos"}:
        return "infiniband" if "infiniband" in special else "drivenets"
    nic = usual_nic(discovery)
    trims = commonest(bool(s.router and s.router.trimming) for s in discovery.switches())
    if systems == {"sonic"} and (trims or (nic and nic.transport == "uec")):
        return "uec"
    is_delay_based = nic is not None and nic.congestion_control == "delay"
    is_spectrum_x = is_delay_based or _load_balancing(discovery) == "adaptive"
    return "spectrum-x" if systems == {"cumulus"} and is_spectrum_x else "roce"


def usual_nic(discovery: Discovery) -> NicSettings | None:
    nics = [host.host.nic for host in discovery.hosts() if host.host and host.host.nic]
    classes = Counter((n.data_dscp, n.data_priority, n.control_dscp, n.transport) for n in nics)
    return max(
        nics,
        key=lambda n: classes[n.data_dscp, n.data_priority, n.control_dscp, n.transport],
        default=None,
    )


def _load_balancing(discovery: Discovery) -> str | None:
    ports = (pair for switch in discovery.switches() for pair in discovery.live_ports(switch))
    return commonest(port.load_balancing for wire, port in ports if not discovery.to_host(wire))


class QosSurvey:
    """Goes by the majority, so that a port which departs from it is a finding of `verify`."""

    def __init__(self, discovery: Discovery) -> None:
        self._site, self._nic = discovery, usual_nic(discovery)
        self._ports = {
            switch: [
                (port.qos, wire.speed_gbps or 0) for wire, port in discovery.live_ports(switch)
            ]
            for switch in discovery.switches()
        }
        distinct = {id(qos): qos for ports in self._ports.values() for qos, _ in ports}
        uses = Counter(id(qos) for ports in self._ports.values() for qos, _ in ports)
        self._weighted = [(qos, uses[key]) for key, qos in distinct.items()]
        self._is_uec = discovery.fabric_type == "uec"
        self.classes = self._vote(qos.dscp_to_class for qos, _ in self._weighted)
        self.data = self._data_class()
        self.lossless = self._share(
            self.data.priority in q.pfc_priorities for q, _ in self._weighted
        )
        self.marks = self._share(_is_marked(qos, self.data.dscp) for qos, _ in self._weighted)
        self.control = self._control_class()

    def _vote(self, values: Iterable[tuple[int, ...] | None]) -> tuple[int, ...] | None:
        votes: Counter[tuple[int, ...]] = Counter()
        for value, (_, ports) in zip(values, self._weighted, strict=True):
            votes.update({value: ports} if value else {})
        return max(votes, key=votes.__getitem__, default=None)

    def _count(self, flags: Iterable[bool]) -> int:
        return sum(ports for flag, (_, ports) in zip(flags, self._weighted, strict=True) if flag)

    def _share(self, flags: Iterable[bool]) -> bool:
        """Even a few ports show that the feature is meant to be on."""
        return self._count(flags) > 0

    def _data_class(self) -> TrafficClass:
        uec, roce = Uec(), Qos()
        usual = (
            TrafficClass(uec.data_dscp, uec.data_priority)
            if self._is_uec
            else TrafficClass(roce.roce_dscp, roce.roce_priority)
        )
        if (nic := self._nic) and nic.data_dscp and 0 < nic.data_priority < 7:
            return TrafficClass(nic.data_dscp, nic.data_priority)

        def protection(dscp: int) -> tuple[int, int]:
            ports = [qos for qos, _ in self._weighted]
            return (
                self._count(_is_protected(qos, dscp) for qos in ports),
                self._count(_is_marked(qos, dscp) for qos in ports),
            )

        scores = {
            d: protection(d) for d in range(1, 64) if self.classes and 0 < self.classes[d] < 7
        }
        best = max(scores.values(), default=(0, 0))
        if self.classes is None or best == (0, 0):
            paused = commonest(
                p for qos, _ in self._weighted for p in qos.pfc_priorities if 0 < p < 7
            )
            return TrafficClass(usual.dscp, paused or usual.priority)
        # Not only the best: a fault on one switch must not talk the import out of a DSCP.
        able = [
            d
            for d in scores
            if all(2 * n > m or not m for n, m in zip(scores[d], best, strict=True))
        ]
        dscp = self._choose(able, (usual.dscp, *_DATA_DSCPS), "data")
        return TrafficClass(dscp, self.classes[dscp])

    def _control_class(self) -> TrafficClass:
        nic, classes, data = self._nic, self.classes, self.data
        stated = TrafficClass(nic.control_dscp, nic.control_priority) if nic else data
        if stated.dscp not in (0, data.dscp) and stated.priority not in (0, data.priority):
            return stated
        preferred = _CNP_DSCPS[::-1] if self._is_uec else _CNP_DSCPS
        own = [
            d for d in range(1, 64) if classes and classes[d] > 0 and classes[d] != data.priority
        ]
        own = [dscp for dscp in own if dscp != self._trimmed_dscp]
        strict = [
            dscp
            for dscp in own
            if self._share(q.queues[q.queue_index(dscp)].strict for q, _ in self._weighted)
        ]
        if classes is None or not (able := strict or [d for d in own if d in preferred]):
            dscp = next(dscp for dscp in preferred if dscp != data.dscp)
            return TrafficClass(dscp, 6 if data.priority != 6 else 7)
        # A map that was edited for CNPs has one DSCP outside the block of eight of its class.
        edited = [dscp for dscp in able if dscp >= 16 and classes[dscp] != dscp // 8]
        dscp = self._choose(able, (*edited[:1] * (len(edited) == 1), *preferred), "CNPs")
        return TrafficClass(dscp, classes[dscp])

    def _choose(self, able: list[int], preferred: tuple[int, ...], what: str) -> int:
        dscp = next((dscp for dscp in preferred if dscp in able), able[0])
        if able[1:] and (what == "data" or self.marks):
            self._site.notes.assumed.append(
                f"No host file says which DSCP {what} carry: taken as {dscp}, of "
                f"{lowest_of(map(str, able))}. `qos` in the intent sets it for builds."
            )
        return dscp

    @cached_property
    def _trimmed_dscp(self) -> int | None:
        routers = (switch.router for switch in self._site.switches())
        return commonest(router.trimming.dscp for router in routers if router and router.trimming)

    def fabric_keys(self) -> Facts:
        nic, keys = self._nic, Facts()
        if self._is_uec:
            if nic and nic.congestion_control in ("nscc", "rccc"):
                keys["congestion_control"] = nic.congestion_control
            return keys | ({"load_balancing": "ecmp"} if nic and not nic.sprays else {})
        if not self.marks:
            keys["congestion_control"] = "none"
            self._site.notes.warnings.append(
                "No port marks ECN, so there is no congestion control."
            )
        if not self.lossless:
            self._site.notes.warnings.append("No port has PFC, so the fabric is lossy.")
        balancing = _load_balancing(self._site)
        if balancing == "flowlet" or (
            self._site.fabric_type == "spectrum-x" and balancing == "ecmp"
        ):
            keys["load_balancing"] = balancing
        return keys

    def sections(self) -> Facts:
        """`qos`, and on UEC `uec`."""
        data, control = self.data, self.control
        self._site.notes.inferred.append(
            f"Data is DSCP {data.dscp} on priority {data.priority}, "
            f"{'with' if self.lossless else 'without'} PFC; "
            f"control packets are DSCP {control.dscp} on priority {control.priority}."
        )
        qos: Facts = {"pfc": self.lossless}
        sections = {"qos": qos}
        if self._is_uec:
            sections["uec"] = self._uec()
        else:
            qos |= {"roce_dscp": data.dscp, "roce_priority": data.priority}
            qos |= {"cnp_dscp": control.dscp, "cnp_priority": control.priority}
        qos |= commonest_facts(map(self.of_switch, self._ports))
        return sections

    def _uec(self) -> Facts:
        data, control = self.data, self.control
        section: Facts = {"data_dscp": data.dscp, "data_priority": data.priority}
        section |= {"control_dscp": control.dscp, "control_priority": control.priority}
        trimming = commonest(switch.router.trimming for switch in self._ports if switch.router)
        if trimming is None or self.lossless:
            return section | {"trimming": False}
        section |= {"trim_bytes": trimming.size_bytes, "trimmed_dscp": trimming.dscp}
        return section | {"trimmed_priority": trimming.queue}

    def of_switch(self, switch: Node) -> Facts:
        """The `qos` keys that may differ from one switch to the next."""
        ports, dscp = self._ports[switch], self.data.dscp
        keys = Facts()
        if (watchdog_ms := switch.identity.watchdog_ms) in _WATCHDOG_RANGE_MS and self.lossless:
            keys["watchdog_ms"] = watchdog_ms
        queues = [(qos.queues[qos.queue_index(dscp)], qos.queues[0], gbps) for qos, gbps in ports]
        weights = commonest((q.weight, rest.weight) for q, rest, _ in queues)
        if weights and switch.os in ("sonic", "eos"):
            # The parsers give a weight of 1 where the config states none.
            data_weight, other_weight = (weight * (weight > 1) for weight in weights)
            keys |= {"data_weight": data_weight, "other_weight": other_weight}
        if classes := commonest(qos.dscp_to_class for qos, _ in ports if qos.dscp_to_class):
            own = (dscp, self.control.dscp, self._trimmed_dscp)
            unstated = [d // 8 if switch.os == "cumulus" else 0 for d in range(64)]
            keys["other_dscps"] = {
                d: classes[d] for d in range(64) if d not in own and classes[d] != unstated[d]
            }
        ramps = [(q.ecn, gbps) for q, _, gbps in queues if q.ecn]
        ramps = [(ecn, gbps) for ecn, gbps in ramps if 0 < ecn.min_bytes <= ecn.max_bytes]
        if (ecn := commonest(ecn for ecn, _ in ramps)) is None:
            return keys
        plan = ClassPlan(self.data, self.control, None, True, True, self._is_uec, Qos())
        scales = all((e.min_bytes, e.max_bytes) == plan.ecn(gbps)[:2] for e, gbps in ramps)
        if not scales:
            keys |= {"ecn_min_bytes": ecn.min_bytes, "ecn_max_bytes": ecn.max_bytes}
        return keys | ({"ecn_probability_percent": p} if (p := ecn.probability_percent) else {})


def _is_marked(qos: PortQos, dscp: int) -> bool:
    """Some platforms mark queue 0 by default, which says nothing of RoCE."""
    return (queue := qos.queue_index(dscp)) > 0 and qos.queues[queue].ecn is not None


def _is_protected(qos: PortQos, dscp: int) -> bool:
    return qos.traffic_class(dscp) in qos.pfc_priorities or qos.queues[qos.queue_index(dscp)].trims
