"""Buffers: they fit the chip, headroom covers the cable, and ECN marks before PFC pauses."""

from collections.abc import Iterator

from fabricgen.intent.classes import ClassPlan
from fabricgen.network.location import Topic
from fabricgen.network.model import Router
from fabricgen.network.qos import BufferShare, PortQos, PriorityGroup
from fabricgen.phrases import some_of
from fabricgen.verify.check import Note, Observations, Violation, check, skipped
from fabricgen.verify.checks.classes import CLASSIFYING, Flaw, misclassification, port_faults
from fabricgen.verify.context import CheckContext, on_ethernet

FIBRE_NS_PER_M = 5
# IEEE 802.3 Annex 31B: how long a port may go on sending after a pause, in quanta of 64 bytes.
_PAUSE_QUANTA = ((100, 394), (200, 453), (400, 905))
_PAUSED_AT_ONCE = 8
"""Shared headroom should cover at least one port in this many."""
_TWO_PACKETS_BYTES = 2 * 4096


def headroom_needed_bytes(speed_gbps: int, length_m: float, mtu: int) -> int:
    """What arrives after a pause is due: a frame each way, the cable, the sender's reaction."""
    quanta = next((q for gbps, q in _PAUSE_QUANTA if speed_gbps <= gbps), _PAUSE_QUANTA[-1][1])
    return int(2 * mtu + 2 * length_m * FIBRE_NS_PER_M * speed_gbps / 8 + 64 * quanta)


def _lossless_group(qos: PortQos, plan: ClassPlan) -> PriorityGroup | None:
    """None where an earlier check has found the chain broken."""
    is_lossless = plan.lossless and plan.data.priority in qos.pfc_priorities
    return (
        qos.groups[plan.data.priority] if is_lossless and not misclassification(qos, plan) else None
    )


def _chip_bytes(context: CheckContext, router: Router) -> int | None:
    links = context.network.router_links[router.name]
    model = context.network.boxes[links[0][1].device].switch if links else None
    return model.buffer_bytes if model else None


def _limit_bytes(share: BufferShare | None, busy: int = 1) -> int | None:
    if share is None or share.pool.size_bytes is None:
        return None
    return share.limit_bytes(share.pool.size_bytes, busy)


@check("buffers", "buffers fit the chip", Topic.POOLS, Topic.QUEUE_BUFFER, applies=on_ethernet)
def buffers(context: CheckContext) -> Observations:
    """No pool, with the headroom that ports reserve beside it, is larger than the chip's buffer;
    and a lossless queue may hold all that the ingress side admits, or it drops before any pause
    is sent. Shared headroom is oversubscribed by design, so that is at most a warning."""
    plan = context.classes
    routers = context.routers(Topic.POOLS, Topic.QUEUE_BUFFER)
    pool_faults = [fault for router in routers for fault in _pool_faults(context, router)]
    yield from pool_faults
    oversized = {fault.device for fault in pool_faults if fault.severity == "error"}

    def flaw_in(router: Router, qos: PortQos) -> Flaw | None:
        group, queue = _lossless_group(qos, plan), qos.queue_index(plan.data.dscp)
        ports = len(router.interfaces)
        admitted = _limit_bytes(group.share, ports) if group else None
        held = _limit_bytes(qos.queues[queue].share)
        if group is None or group.share is None or admitted is None or held is None:
            return None
        admitted = (admitted - group.share.reserved_bytes) * ports
        if held >= min(admitted, _chip_bytes(context, router) or admitted):
            return None
        message = f"queue {queue} holds less than the ingress admits, so it drops despite PFC"
        return Flaw(Topic.QUEUE_BUFFER, message, "bind it to the lossless egress profile", queue)

    yield from port_faults(context, [r for r in routers if r.name not in oversized], flaw_in)
    if halved := [router.name for router in routers if router.data_buffer_share <= 1 / 2]:
        yield Note(f"data gets at most half of the buffer of {some_of(halved)}, so it pauses early")
    if unsized := [r.name for r in routers if all(pool.size_bytes is None for pool in r.pools)]:
        yield skipped(f"the OS sizes the buffers of {some_of(unsized)} itself")


def _pool_faults(context: CheckContext, router: Router) -> Iterator[Violation]:
    chip_bytes = _chip_bytes(context, router)
    ports = [port.interface.qos for port in context.ports_of(router)]
    groups = [q.groups[p] for q in ports for p in q.pfc_priorities if q.groups[p].headroom_bytes]
    for pool in router.pools:
        own = [group for group in groups if group.share and group.share.pool == pool]
        wanted_bytes = sum(group.headroom_bytes or 0 for group in own)
        # Where headroom is shared, a stock pool's size includes it and the ports' reserves.
        reserves = sum(
            g.share.reserved_bytes for g in own if g.share and not pool.shared_headroom_bytes
        )
        total_bytes = max(pool.size_bytes or 0, pool.shared_headroom_bytes) + reserves
        if chip_bytes and total_bytes > chip_bytes:
            message = (
                f"{pool.name} needs more than the chip's buffer, so the switch cannot apply it"
            )
            detail = f"{total_bytes:,} of {chip_bytes:,} bytes"
            fix = "restore the SKU's stock pools"
            yield context.violation(router.name, Topic.POOLS, message, fix, detail=detail)
        elif 0 < pool.shared_headroom_bytes * _PAUSED_AT_ONCE < wanted_bytes:
            message = f"the shared headroom of {pool.name} covers few ports, so a wide incast drops"
            detail = f"{pool.shared_headroom_bytes:,} bytes for {wanted_bytes:,}"
            fix = "restore the SKU's stock pools"
            yield context.violation(
                router.name, Topic.POOLS, message, fix, detail=detail, severity="warning"
            )


@check("headroom", "PFC headroom covers each cable", Topic.PFC, Topic.HEADROOM, applies=on_ethernet)
def headroom(context: CheckContext) -> Observations:
    """After a port sends a pause, it has room for what is still on its way: one frame in each
    direction, the round trip of its cable, and what the sender may emit while it reacts (IEEE
    802.3 Annex 31B). Where the OS derives headroom from a cable length, that length is at least
    the real one."""
    plan, priority = context.classes, context.classes.data.priority
    if not plan.lossless:
        yield skipped("the intent asks for no PFC")
        return
    groups: dict[int, PriorityGroup | None] = {}
    left_to_os: dict[str, None] = {}
    for router, port, link in context.switch_ports(Topic.PFC, Topic.HEADROOM):
        if id(port.qos) not in groups:
            groups[id(port.qos)] = _lossless_group(port.qos, plan)
        if (group := groups[id(port.qos)]) is None:
            continue
        speed_gbps = port.speed_gbps or link.speed_gbps
        needed = headroom_needed_bytes(speed_gbps, link.length_m, port.mtu)
        held, topic = usable_headroom_bytes(group), Topic.HEADROOM
        if held is not None and held < needed:
            message = "the headroom is too small, so packets that follow a pause are dropped"
            detail = f"{held:,} bytes; {link.length_m:g} m at {speed_gbps}G needs {needed:,}"
            fix = "restore the lossless profile for this speed and cable"
        elif port.qos.cable_m is not None and port.qos.cable_m < link.length_m:
            message = "headroom is sized for a shorter cable, so packets after a pause can be lost"
            detail = f"{port.qos.cable_m} m configured, {link.length_m:g} m laid"
            fix, topic = "state a length of at least the real one", Topic.CABLE_LENGTH
        else:
            if held is None and port.qos.cable_m is None:
                left_to_os[router.name] = None
            continue
        yield context.violation(
            router.name, topic, message, fix, port=port.name, index=priority, detail=detail
        )
    if left_to_os:
        yield skipped(f"the OS sizes the headroom of {some_of(list(left_to_os))} itself")


def usable_headroom_bytes(group: PriorityGroup) -> int | None:
    """A threshold is worth only the memory behind it: the pool's shared part, or the reserve."""
    if not group.headroom_bytes or group.share is None or group.share.pool.size_bytes is None:
        return group.headroom_bytes
    backing = group.share.pool.shared_headroom_bytes or group.share.reserved_bytes
    return min(group.headroom_bytes, backing)


@check("ecn", "ECN marks before PFC pauses", *CLASSIFYING, Topic.ECN, applies=on_ethernet)
def ecn(context: CheckContext) -> Observations:
    """The data queue of every port marks, and does not drop, ECN-capable packets. Marking starts
    below the depth at which even a lone flow would be paused or dropped; otherwise congestion
    control never acts and PFC does all the work. It is a warning if pauses come first when half
    the ports are in two-to-one congestion. Where the OS sizes the buffers, a queue is taken to
    get at most half of the chip's."""
    plan = context.classes
    if not plan.marks:
        yield skipped("the intent turns congestion control off")
        return

    def flaw_in(router: Router, qos: PortQos) -> Flaw | None:
        if misclassification(qos, plan):
            return None
        index = qos.queue_index(plan.data.dscp)
        queue, group = qos.queues[index], _lossless_group(qos, plan)
        if queue.ecn is None or queue.ecn.probability_percent == 0:
            how = "drops early instead of marking" if queue.drops_early else "does not mark ECN"
            message = f"queue {index} {how}, so senders do not slow down in time"
            return Flaw(
                Topic.ECN, message, "bind a WRED profile with ECN on for all colours", index
            )
        if queue.ecn.min_bytes > queue.ecn.max_bytes:
            message = f"queue {index} has its ECN minimum above its maximum, which is refused"
            return Flaw(Topic.ECN, message, "swap or correct the thresholds", index)
        if queue.ecn.max_bytes < _TWO_PACKETS_BYTES:
            message = (
                f"queue {index} marks every packet that waits, so senders never reach line rate"
            )
            return Flaw(Topic.ECN, message, "raise the ECN thresholds", index)
        share, event = (group.share, "PFC pauses") if group else (queue.share, "it overflows")
        half_chip = (_chip_bytes(context, router) or 0) // 2
        alone = half_chip if (limit := _limit_bytes(share)) is None else limit
        crowded = _limit_bytes(share, max(1, len(router.interfaces) // 2)) if group else None
        start = f"queue {index} starts to mark at {queue.ecn.min_bytes:,} bytes, but {event} at"
        if queue.ecn.min_bytes >= alone and (limit is not None or half_chip):
            message = f"{start} {alone:,}, so congestion control never acts"
            return Flaw(
                Topic.ECN, message, "lower the ECN thresholds, or enlarge the buffer", index
            )
        if crowded and queue.ecn.min_bytes >= 2 * crowded:
            message = f"{start} {2 * crowded:,} when many ports are busy"
            return Flaw(Topic.ECN, message, "lower the ECN thresholds", index, "warning")
        return None

    routers = context.routers(*CLASSIFYING, Topic.ECN)
    yield from port_faults(context, routers, flaw_in)
    if any(all(pool.size_bytes is None for pool in router.pools) for router in routers):
        yield Note("the OS sets the pause threshold, which is taken as half the chip's buffer")
