"""The service level of GPU traffic, its virtual lane and its adaptive routing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from fabricgen.network.location import Topic
from fabricgen.network.subnet import DROP_LANE, Arbitration, Manager
from fabricgen.topology.cabling.subnets import PlannedSubnet
from fabricgen.verify.check import Observations, Violation, check, unread
from fabricgen.verify.checks.infiniband.partitions import first_slots
from fabricgen.verify.checks.infiniband.subnets import for_each_manager, is_infiniband
from fabricgen.verify.context import CheckContext

_LEVEL, _ADAPTIVE = "NCCL_IB_SL", "NCCL_IB_ADAPTIVE_ROUTING"
_ARBITRATION = ("vlarb_low", "vlarb_high", "high_limit")
_LEAST_SHARE = 0.1
_LEVELS = [str(level) for level in range(16)]


def _host_levels(context: CheckContext) -> dict[str, str]:
    hosts = context.network.hosts.values()
    return {host.name: host.nccl.get(_LEVEL, "0") for host in hosts if host.nccl is not None}


def _level_in_use(context: CheckContext) -> int:
    """What most servers send with, and on a tie the planned one."""
    counts = Counter(_host_levels(context).values())
    planned = str(context.intent.infiniband.service_level)
    return int(max((planned, *_LEVELS), key=counts.__getitem__))


@check(
    "service-levels",
    "GPU traffic gets its lane and adaptive routing",
    Topic.LANES,
    applies=is_infiniband,
)
def service_levels(context: CheckContext) -> Observations:
    """All servers send with one service level. On switch and host ports it maps to a virtual lane
    that is running, keeps a tenth of a busy link, and is not shared with level 0 unless that is
    planned. Level 0, which IPoIB uses, and the level of the manager's own queries get through too.
    Path queries get the same level. Where the intent asks for adaptive routing, the engine is an
    adaptive one, its mask covers the level, and NCCL has not turned it off."""
    level, hosts = context.once(_level_in_use), _host_levels(context)
    if not hosts:
        yield unread(
            f"there is no nccl.conf; the servers' service level is taken as {level}",
            context.network.hosts,
        )
    adapts = context.intent.fabric.load_balancing == "adaptive"
    for name, written in hosts.items():
        if written != str(level):
            message = f"NCCL sends with service level {written}, so it misses the lane of {level}"
            yield context.violation(
                name, Topic.NCCL, message, f"set {_LEVEL}={level}", subject=_LEVEL
            )
        if adapts and (context.network.hosts[name].nccl or {}).get(_ADAPTIVE) == "0":
            message = "NCCL keeps its writes in order, so adaptive routing does not spread them"
            yield context.violation(
                name, Topic.NCCL, message, f"set {_ADAPTIVE}=1", subject=_ADAPTIVE
            )
    yield from for_each_manager(context, _level_faults, "qos_policy_file")


def _is_blocked(arbitration: Arbitration | None, lane: int) -> bool:
    return lane == DROP_LANE or (arbitration is not None and not arbitration.share(lane, lane))


def _level_faults(
    context: CheckContext, subnet: PlannedSubnet, manager: Manager
) -> Iterator[Violation]:
    settings, level = manager.settings, context.once(_level_in_use)

    def fault(message: str, fix: str, *options: str) -> Violation:
        option = next((option for option in options if option in settings.locations), "")
        follows = not settings.spoiled.isdisjoint(options)
        return Violation(manager.host, settings.location(option), message, fix, follows=follows)

    adapts = context.intent.fabric.load_balancing == "adaptive" and len(subnet.switches) > 1
    if adapts and level not in settings.adaptive_service_levels:
        message = f"service level {level} is routed statically, so flows collide and speed varies"
        fix = "start `routing_engine` with ar_updn, and keep the level in `ar_sl_mask`"
        yield fault(message, fix, "ar_sl_mask", "ar_mode", "routing_engine")
    own_lane = context.intent.infiniband.service_level != 0
    others = dict.fromkeys((0, settings.manager_level))
    for ports, lanes in (("swe", settings.sl_to_vl), ("ca", settings.host_sl_to_vl)):
        table = (f"qos_{ports}_sl2vl", "qos_sl2vl")
        weights = [f"qos_{kind}{name}" for name in _ARBITRATION for kind in (f"{ports}_", "")]
        arbitration = settings.arbitration.get(ports)
        share = arbitration.share(lanes[level], lanes[0]) if arbitration else 1
        blocked = [other for other in others if _is_blocked(arbitration, lanes[other])]
        if lanes[level] == DROP_LANE:
            message = f"service level {level} maps to lane {DROP_LANE}, so its packets are dropped"
            yield fault(message, "map it to lane 1", *table)
        elif own_lane and lanes[level] == lanes[0]:
            message = f"service level {level} shares a lane with all other traffic, and its stalls"
            causes = table if settings.data_lanes > 1 else ("max_op_vls",)
            causes = causes if settings.arbitration else ("qos",)
            found = fault(message, "set `qos TRUE`, run two lanes, and map it to lane 1", *causes)
            # A site may set a level for another end, such as adaptive routing, and want no lane.
            yield replace(found, severity="warning") if context.has_site_conventions else found
        elif _is_blocked(arbitration, lanes[level]):
            message = f"lane {lanes[level]} has no arbitration weight, so GPU traffic starves"
            yield fault(message, "give it weight", *weights)
        elif share < _LEAST_SHARE:
            message = (
                f"lane {lanes[level]} gets {share:.0%} of a link while lane {lanes[0]} is busy"
            )
            fix = "give it more weight, in the same table as the other lane"
            yield fault(f"{message}, so GPU traffic starves", fix, *weights)
        elif blocked:
            what = "IPoIB" if blocked[0] == 0 else "the hosts' queries to the manager"
            message = f"service level {blocked[0]} has no lane that sends, which stops {what}"
            options = table if lanes[blocked[0]] == DROP_LANE else weights
            yield fault(message, "map it to a lane that has arbitration weight", *options)
        else:
            continue
        return
    if context.has_site_conventions and not context.once(_host_levels):
        return  # The servers' level is a guess.
    slots = first_slots(settings)
    for pkey in sorted({slots[port.guid or 0].pkey for port in subnet.host_ports}):
        if settings.policy_levels.get(pkey, level) != level:
            message = f"path queries get another service level than {level}, which NCCL uses"
            location = settings.location("policy")
            yield Violation(
                manager.host, location, message, f"set `sl: {level}`", severity="warning"
            )
