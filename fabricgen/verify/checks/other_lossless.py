"""Lossless priorities beside the GPUs' own, such as one for storage."""

from collections import Counter

from fabricgen.network.location import Topic
from fabricgen.verify.check import Observations, check
from fabricgen.verify.checks.buffers import headroom_needed_bytes, usable_headroom_bytes
from fabricgen.verify.context import CheckContext


def _other_priorities(context: CheckContext) -> list[int]:
    """Those that most ports pause, so that the site evidently means them to be lossless."""
    if not context.is_ethernet:
        return []
    ports = Counter(port.interface.qos.pfc_priorities for port in context.switch_ports(Topic.PFC))
    return [
        priority
        for priority in sorted(set().union(*ports) - {context.classes.data.priority})
        if 2 * sum(count for paused, count in ports.items() if priority in paused) > ports.total()
    ]


@check(
    "other-lossless",
    "a second lossless priority is whole too",
    *(Topic.PFC, Topic.HEADROOM, Topic.WATCHDOG),
    applies=lambda context: bool(context.once(_other_priorities)),
)
def other_lossless(context: CheckContext) -> Observations:
    """Where most ports pause a priority beside the data's, such as one for storage, every port
    does, with headroom for its cable, and with the watchdog wherever the data has one. The GPUs'
    traffic does not depend on that, so each gap is a warning."""
    data = context.classes.data.priority
    for priority in context.once(_other_priorities):
        for router, port, link in context.switch_ports(Topic.PFC, Topic.HEADROOM, Topic.WATCHDOG):
            qos = port.qos
            if not qos.pfc_priorities:
                continue  # `lossless-chain` has found a port without any PFC.
            speed_gbps = port.speed_gbps or link.speed_gbps
            needed_bytes = headroom_needed_bytes(speed_gbps, link.length_m, port.mtu)
            held_bytes, of_data = (usable_headroom_bytes(qos.groups[p]) for p in (priority, data))
            if priority not in qos.pfc_priorities:
                topic, flaw = (
                    Topic.PFC,
                    "has no PFC here, unlike on most ports, so it can be dropped",
                )
            elif held_bytes is not None and held_bytes < min(needed_bytes, of_data or 0):
                topic, flaw = Topic.HEADROOM, "has too little headroom, so it drops after a pause"
            elif data in qos.watchdog_priorities and priority not in qos.watchdog_priorities:
                topic, flaw = Topic.WATCHDOG, "has no watchdog, so a pause storm on it spreads"
            else:
                continue
            yield context.violation(
                router.name,
                topic,
                f"the lossless priority {priority} {flaw}",
                f"set it up as priority {data} is",
                port=port.name,
                index=priority,
                severity="warning",
            )
