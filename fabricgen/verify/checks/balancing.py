"""Flows spread over the uplinks as the intent says, and the NICs can take the result."""

from fabricgen.network.location import Topic
from fabricgen.verify.check import Observations, check
from fabricgen.verify.context import CheckContext


@check(
    "load-balancing",
    "flows spread as planned",
    Topic.LOAD_BALANCING,
    applies=lambda context: context.has_bgp_links,
)
def load_balancing(context: CheckContext) -> Observations:
    """The ECMP hash reads the UDP source port, the only field in which queue pairs and sprayed
    packets differ. Where the intent asks for adaptive routing or flowlets, every link between
    switches has it; where it does not, no link reorders packets."""
    planned = context.intent.fabric.load_balancing
    by_switch = planned if planned in ("adaptive", "flowlet") else "ecmp"
    for router in context.routers(Topic.LOAD_BALANCING):
        if by_switch == "ecmp" and not router.hashes_source_port:
            message = "the ECMP hash ignores the UDP source port, so two NICs use only one path"
            yield context.violation(
                router.name, Topic.LOAD_BALANCING, message, "add it to the hash"
            )
        for _, port, link in context.ports_of(router):
            if link.a.device in context.network.hosts or port.load_balancing == by_switch:
                continue
            if by_switch != "ecmp":
                message = f"{by_switch} load balancing is off, so flows collide by hash"
                fix = "turn it on"
            elif port.load_balancing == "adaptive" and planned == "ecmp":
                message = "adaptive routing reorders packets, which these NICs take for loss"
                fix = "turn it off, or set `load_balancing: adaptive`"
            else:
                continue
            yield context.violation(router.name, Topic.LOAD_BALANCING, message, fix, port=port.name)
