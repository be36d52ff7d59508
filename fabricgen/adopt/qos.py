"""The fabric type, and the intent's QoS section that gives what most ports have."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from fabricgen.adopt.discovery import Discovery, Facts, Node, commonest_facts
from fabricgen.adopt.importer import importer_of
from fabricgen.intent.classes import ClassPlan, TrafficClass
from fabricgen.intent.fabric_types import FabricKind
from fabricgen.intent.schema.settings import Qos, Uec
from fabricgen.network.model import NicSettings
from fabricgen.network.qos import PortQos
from fabricgen.ordering import commonest
from fabricgen.phrases import lowest_of

_DATA_DSCPS = (26, 24)
_CNP_DSCPS = (48, 46)
"""The usual choices, where several DSCPs would do and no host file says which is used."""
_DATA_PRIORITIES = range(1, 7)
_WATCHDOG_RANGE_MS = range(100, 1501)


def fabric_kind(discovery: Discovery) -> FabricKind:
    """Return the fabric type: the default of the switches' OS, unless the configs show another."""
    default, *others = discovery.possible_kinds()
    nic = usual_nic(discovery)
    trims = commonest(bool(s.router and s.router.trimming) for s in discovery.switches())
    balancing = _load_balancing(discovery)

    def is_shown(kind: FabricKind) -> bool:
        if kind.trims and trims:
            return True
        if balancing in kind.load_balancing and balancing not in default.load_balancing:
            return True
        if nic is None:
            return False
        has_its_transport = kind.transport != default.transport and nic.transport == kind.transport
        return has_its_transport or nic.congestion_control == kind.nic_algorithm

    return next(filter(is_shown, others), default)


def usual_nic(discovery: Discovery) -> NicSettings | None:
    """Return the NIC settings of a server that sends in the commonest classes, if any is known."""

    def classes(nic: NicSettings) -> tuple[int, int, int, str]:
        return nic.data_dscp, nic.data_priority, nic.control_dscp, nic.transport

    nics = [host.host.nic for host in discovery.hosts() if host.host and host.host.nic]
    uses = Counter(map(classes, nics))
    return max(nics, key=lambda nic: uses[classes(nic)], default=None)


def _load_balancing(discovery: Discovery) -> str | None:
    ports = (pair for switch in discovery.switches() for pair in discovery.live_ports(switch))
    return commonest(port.load_balancing for wire, port in ports if not discovery.to_host(wire))


class QosSurvey:
    """The QoS of all live ports.

    It goes by the majority, so that a port which departs from it is a finding of `verify`.
    """

    def __init__(self, discovery: Discovery) -> None:
        self._discovery = discovery
        self._nic = usual_nic(discovery)
        self._trims = discovery.kind.trims
        self._ports = {
            switch: [
                (port.qos, wire.speed_gbps or 0) for wire, port in discovery.live_ports(switch)
            ]
            for switch in discovery.switches()
        }
        # Equal ports share one object, and its identity is far quicker to count than its value.
        every_qos = [qos for ports in self._ports.values() for qos, _ in ports]
        uses = Counter(map(id, every_qos))
        distinct = {id(qos): qos for qos in every_qos}
        self._port_counts = [(qos, uses[key]) for key, qos in distinct.items()]

        self.classes = self._commonest_class_map()
        self.data = self._data_class()
        # Even a few ports show that a feature is meant to be on.
        self.lossless = self._count(lambda qos: self.data.priority in qos.pfc_priorities) > 0
        self.marks = self._count(lambda qos: _is_marked(qos, self.data.dscp)) > 0
        self.control = self._control_class()

    def _count(self, holds: Callable[[PortQos], bool]) -> int:
        """The number of ports for which this holds."""
        return sum(ports for qos, ports in self._port_counts if holds(qos))

    def _commonest_class_map(self) -> tuple[int, ...] | None:
        votes: Counter[tuple[int, ...]] = Counter()
        for qos, ports in self._port_counts:
            if qos.dscp_to_class:
                votes[qos.dscp_to_class] += ports
        return max(votes, key=votes.__getitem__, default=None)

    def _protection(self, dscp: int) -> tuple[int, int]:
        """On how many ports packets with this DSCP are kept from loss, and on how many marked."""
        protected = self._count(lambda qos: _is_protected(qos, dscp))
        return protected, self._count(lambda qos: _is_marked(qos, dscp))

    def _data_class(self) -> TrafficClass:
        nic, classes = self._nic, self.classes
        if nic and nic.data_dscp and nic.data_priority in _DATA_PRIORITIES:
            return TrafficClass(nic.data_dscp, nic.data_priority)
        if self._trims:
            usual = TrafficClass(Uec().data_dscp, Uec().data_priority)
        else:
            usual = TrafficClass(Qos().roce_dscp, Qos().roce_priority)

        dscps = [dscp for dscp in range(1, 64) if classes and classes[dscp] in _DATA_PRIORITIES]
        scores = {dscp: self._protection(dscp) for dscp in dscps}
        best = max(scores.values(), default=(0, 0))
        if classes is None or best == (0, 0):
            paused = (priority for qos, _ in self._port_counts for priority in qos.pfc_priorities)
            priority = commonest(priority for priority in paused if priority in _DATA_PRIORITIES)
            return TrafficClass(usual.dscp, priority or usual.priority)

        # Not only the best: a fault on one switch must not talk the import out of a DSCP.
        def is_near_the_best(dscp: int) -> bool:
            pairs = zip(scores[dscp], best, strict=True)
            return all(most == 0 or ports > most / 2 for ports, most in pairs)

        able = list(filter(is_near_the_best, dscps))
        dscp = _preferred(able, (usual.dscp, *_DATA_DSCPS))
        self._note_choice(dscp, able, "data")
        return TrafficClass(dscp, classes[dscp])

    def _control_class(self) -> TrafficClass:
        nic, classes, data = self._nic, self.classes, self.data
        stated = TrafficClass(nic.control_dscp, nic.control_priority) if nic else data
        if stated.dscp not in (0, data.dscp) and stated.priority not in (0, data.priority):
            return stated

        preferred = _CNP_DSCPS[::-1] if self._trims else _CNP_DSCPS
        apart = [
            dscp
            for dscp in range(1, 64)
            if classes and classes[dscp] not in (0, data.priority) and dscp != self._trimmed_dscp
        ]
        able = list(filter(self._is_strict, apart)) or [d for d in apart if d in preferred]
        if classes is None or not able:
            dscp = next(dscp for dscp in preferred if dscp != data.dscp)
            return TrafficClass(dscp, 6 if data.priority != 6 else 7)

        # A map that was edited for CNPs has one DSCP outside the block of eight of its class.
        edited = [dscp for dscp in able if dscp >= 16 and classes[dscp] != dscp // 8]
        dscp = edited[0] if len(edited) == 1 else _preferred(able, preferred)
        if self.marks:
            self._note_choice(dscp, able, "CNPs")
        return TrafficClass(dscp, classes[dscp])

    def _is_strict(self, dscp: int) -> bool:
        return self._count(lambda qos: qos.queues[qos.queue_index(dscp)].strict) > 0

    def _note_choice(self, dscp: int, able: list[int], what: str) -> None:
        if len(able) > 1:
            self._discovery.notes.assumed.append(
                f"No host file says which DSCP {what} carry: taken as {dscp}, of "
                f"{lowest_of(map(str, able))}. `qos` in the intent sets it for builds."
            )

    @cached_property
    def _trimmed_dscp(self) -> int | None:
        routers = (switch.router for switch in self._discovery.switches())
        return commonest(router.trimming.dscp for router in routers if router and router.trimming)

    def fabric_keys(self) -> Facts:
        """Return the intent's `fabric.congestion_control` and `fabric.load_balancing`."""
        nic, kind, notes = self._nic, self._discovery.kind, self._discovery.notes
        keys: Facts = {}
        if self._trims:  # The NICs decide both.
            if nic and nic.congestion_control in kind.congestion_control:
                keys["congestion_control"] = nic.congestion_control
            if nic and not nic.sprays:
                keys["load_balancing"] = "ecmp"
            return keys
        if not self.marks:
            keys["congestion_control"] = "none"
            notes.warnings.append("No port marks ECN, so there is no congestion control.")
        if not self.lossless:
            notes.warnings.append("No port has PFC, so the fabric is lossy.")
        balancing = _load_balancing(self._discovery)
        if balancing in kind.load_balancing[1:]:
            keys["load_balancing"] = balancing
        return keys

    def sections(self) -> Facts:
        """Return the intent's `qos` section, and its `uec` section where the fabric has one."""
        data, control = self.data, self.control
        self._discovery.notes.inferred.append(
            f"Data is DSCP {data.dscp} on priority {data.priority}, "
            f"{'with' if self.lossless else 'without'} PFC; "
            f"control packets are DSCP {control.dscp} on priority {control.priority}."
        )
        qos: Facts = {"pfc": self.lossless}
        sections = {"qos": qos}
        if self._trims:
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
        if trimming.dscp is not None and trimming.queue not in range(8):
            # The chip's own queue for trimmed packets. From the next hop on, the DSCP decides.
            ports = (qos for own in self._ports.values() for qos, _ in own)
            queue = commonest(qos.queue_index(trimming.dscp) for qos in ports)
            return section | {"trimmed_priority": queue or None}
        return section | {"trimmed_priority": trimming.queue}

    def of_switch(self, switch: Node) -> Facts:
        """Return the `qos` keys that may differ from one switch to the next."""
        keys: Facts = {}
        if self.lossless and switch.identity.watchdog_ms in _WATCHDOG_RANGE_MS:
            keys["watchdog_ms"] = switch.identity.watchdog_ms
        return keys | self._weights(switch) | self._other_dscps(switch) | self._ecn(switch)

    def _weights(self, switch: Node) -> Facts:
        weights = commonest(
            (qos.queues[qos.queue_index(self.data.dscp)].weight, qos.queues[0].weight)
            for qos, _ in self._ports[switch]
        )
        if weights is None or not importer_of(switch.os).takes_queue_weights:
            return {}
        # The parsers give a weight of 1 where the config states none, which an intent writes as 0.
        data_weight, other_weight = (weight if weight > 1 else 0 for weight in weights)
        return {"data_weight": data_weight, "other_weight": other_weight}

    def _other_dscps(self, switch: Node) -> Facts:
        maps = (qos.dscp_to_class for qos, _ in self._ports[switch])
        classes = commonest(filter(None, maps))
        if classes is None:
            return {}
        own = (self.data.dscp, self.control.dscp, self._trimmed_dscp)
        default_class = importer_of(switch.os).default_class
        others = (dscp for dscp in range(64) if dscp not in own)
        return {"other_dscps": {d: classes[d] for d in others if classes[d] != default_class(d)}}

    def _ecn(self, switch: Node) -> Facts:
        ramps = []
        for qos, speed_gbps in self._ports[switch]:
            ramp = qos.queues[qos.queue_index(self.data.dscp)].ecn
            if ramp and 0 < ramp.min_bytes <= ramp.max_bytes:
                ramps.append((ramp, speed_gbps))
        usual = commonest(ramp for ramp, _ in ramps)
        if usual is None:
            return {}
        keys: Facts = {}
        # By default the thresholds grow with a port's speed. Stating them would fix them.
        default = ClassPlan(
            self.data,
            self.control,
            trimmed=None,
            lossless=True,
            marks=True,
            uec=self._trims,
            qos=Qos(),
        )
        if any((ramp.min_bytes, ramp.max_bytes) != default.ecn(gbps)[:2] for ramp, gbps in ramps):
            keys |= {"ecn_min_bytes": usual.min_bytes, "ecn_max_bytes": usual.max_bytes}
        if usual.probability_percent:
            keys["ecn_probability_percent"] = usual.probability_percent
        return keys


def _preferred(able: list[int], preferred: tuple[int, ...]) -> int:
    return next((dscp for dscp in preferred if dscp in able), able[0])


def _is_marked(qos: PortQos, dscp: int) -> bool:
    """Some platforms mark queue 0 by default, which says nothing of RoCE."""
    queue = qos.queue_index(dscp)
    return queue > 0 and qos.queues[queue].ecn is not None


def _is_protected(qos: PortQos, dscp: int) -> bool:
    return qos.traffic_class(dscp) in qos.pfc_priorities or qos.queues[qos.queue_index(dscp)].trims
