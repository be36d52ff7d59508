"""The routing engine that really runs, its roots, and the buffer waits that follow."""

from collections.abc import Iterator
from dataclasses import replace

from fabricgen.network.location import Topic
from fabricgen.network.subnet import Manager, Subnet
from fabricgen.network.subnet_routes import SubnetRoutes
from fabricgen.phrases import some_of
from fabricgen.topology.cabling.subnets import PlannedSubnet
from fabricgen.verify.check import Note, Observations, Violation, check
from fabricgen.verify.checks.infiniband.subnets import (
    for_each_manager,
    is_infiniband,
    managed_subnets,
)
from fabricgen.verify.context import CheckContext

_ROOT_FILE, _ENGINE = "root_guid_file", "routing_engine"
_ROOTED_ENGINES = ("updn", "ftree")


def listed_roots(subnet: PlannedSubnet, settings: Subnet) -> list[str]:
    """Without a root file, OpenSM's guess is taken to be right."""
    if not settings.names_root_file:
        return [switch.name for switch in subnet.top_tier]
    return [switch.name for switch in subnet.switches if switch.guid in settings.root_guids]


def engine_in_use(
    context: CheckContext, subnet: PlannedSubnet, settings: Subnet
) -> tuple[str, str]:
    """The first engine of the list that can run, and why the one before it cannot."""
    reason = ""
    for engine in settings.routing_engines:
        if engine in ("minhop", "no_fallback"):
            break
        if not (obstacle := _obstacle(context, subnet, settings, engine)):
            return engine, reason
        reason = f"{engine} {obstacle}"
    return "minhop", reason


def _obstacle(context: CheckContext, subnet: PlannedSubnet, settings: Subnet, engine: str) -> str:
    if engine.startswith("ar_") and context.intent.infiniband.subnet_manager == "opensm":
        return "exists only in NVIDIA's subnet manager"
    if not engine.endswith(_ROOTED_ENGINES):
        return ""
    if engine.endswith("updn"):
        return "" if listed_roots(subnet, settings) else "finds no root in its file"
    if settings.lmc:
        return "needs `lmc 0`"
    roles = {context.topology.peer_device(port).role for port in subnet.host_ports}
    return (
        "needs all hosts on one tier" if len(roles) > 1 and not settings.lists_compute_nodes else ""
    )


def routes_of(context: CheckContext, subnet: PlannedSubnet, settings: Subnet) -> SubnetRoutes:
    """The hops that the engine which really runs may choose in this subnet."""
    roots: tuple[str, ...] = ()
    if engine_in_use(context, subnet, settings)[0] != "minhop":
        roots = (*listed_roots(subnet, settings),) or (*(s.name for s in subnet.top_tier),)
    known = context.once(_known_routes)
    if (subnet.number, roots) not in known:
        guids = {switch.name: switch.guid or 0 for switch in subnet.switches}
        links = ((link.a.device, link.b.device) for link in context.network.links)
        known[subnet.number, roots] = SubnetRoutes(
            guids,
            (link for link in links if link[0] in guids and link[1] in guids),
            (port.peer.device for port in subnet.host_ports),
            roots,
        )
    return known[subnet.number, roots]


def _known_routes(context: CheckContext) -> dict[tuple[int, tuple[str, ...]], SubnetRoutes]:
    return {}


@check(
    "root-guids",
    "the root file lists exactly the top tier",
    Topic.SUBNET_ROUTES,
    applies=is_infiniband,
)
def root_guids(context: CheckContext) -> Observations:
    """Up/down and fat-tree routing turn round only at the listed roots. OpenSM reports no error
    when one is missing: that switch then carries nothing, and the others its share. A root in a
    lower tier bends every path towards it, and a drained switch must not be listed."""
    return for_each_manager(context, _root_faults, _ROOT_FILE)


def _root_faults(
    context: CheckContext, subnet: PlannedSubnet, manager: Manager
) -> Iterator[Violation]:
    settings = manager.settings
    if len(subnet.switches) == 1 or _ROOT_FILE in settings.spoiled | settings.unsaved:
        return
    if context.has_site_conventions and not settings.routing_engines[0].endswith(_ROOTED_ENGINES):
        return  # No other engine reads the roots.
    if not settings.names_root_file:
        message = "there is no root file, so one missing cable can make OpenSM fall back to minhop"
        yield Violation(
            manager.host,
            settings.location(_ENGINE),
            message,
            f"add `{_ROOT_FILE}`, with every top-tier switch",
            severity="warning" if context.has_site_conventions else "error",
        )
        return
    listed, file = set(listed_roots(subnet, settings)), settings.location("roots")
    if not listed:
        message = "the root file names no switch of the subnet, so OpenSM cannot route up and down"
        yield Violation(manager.host, file, message, "list the node GUID of every top-tier switch")
        return
    planned = {switch.name for switch in subnet.roots}
    for switch in subnet.switches:
        guid = switch.guid or 0
        if switch.name in planned - listed:
            message = "it is not a root, so it carries no traffic, and OpenSM reports no error"
            yield Violation(switch.name, file, message, "list it", detail=f"0x{guid:016x}")
        elif switch.name in listed - planned:
            message = "it is a root below the top tier, so routes leave the top tier unused"
            if switch.drained:
                message = "it is drained but still a root, so it carries traffic"
            yield Violation(
                switch.name, settings.location(guid), message, "take it out of the root file"
            )
    for guid in sorted(settings.root_guids - {s.guid for s in context.topology.switches()}):
        message = "a root GUID belongs to no switch, and OpenSM passes over it"
        fix, location = "correct or remove it", settings.location(guid)
        yield Violation(manager.host, location, message, fix, severity="warning", follows=True)


@check(
    "credit-loops",
    "routes reach every host and cannot deadlock",
    Topic.SUBNET_ROUTES,
    applies=is_infiniband,
)
def credit_loops(context: CheckContext) -> Observations:
    """OpenSM tries its engines in order, ends on minhop, and reports the subnet as up either way.
    The engine that would run is up/down or fat-tree, whose rule excludes credit loops after any
    failure too. Over every hop that it may choose between hosts, each host reaches each other,
    no switch in service is idle, and no buffers wait on each other in a cycle."""
    yield from for_each_manager(context, _routing_faults, _ROOT_FILE)
    for subnet, managers in context.once(managed_subnets):
        if managers and len(subnet.switches) > 1:
            engine, _ = engine_in_use(context, subnet, managers[0].settings)
            yield Note(f"the routing engine is {engine}")
        elif len(subnet.switches) > 1 and context.network.subnet:
            yield _assumed_routing(routes_of(context, subnet, context.network.subnet))


def _assumed_routing(routes: SubnetRoutes) -> Note:
    """What the cables alone say. It is no finding, as the real engine may be another."""
    outcome = "each host reaches each other without a credit loop"
    if missed := routes.unreachable():
        outcome = f"{missed[0][0]} cannot reach {missed[0][1]}"
    return Note(f"routing is assumed to be up/down from the top tier, under which {outcome}")


def _routing_faults(
    context: CheckContext, subnet: PlannedSubnet, manager: Manager
) -> Iterator[Violation]:
    settings = manager.settings
    if len(subnet.switches) == 1:
        return
    engine, reason = engine_in_use(context, subnet, settings)
    if not engine.endswith(("minhop", *_ROOTED_ENGINES)):
        return
    routes, location = routes_of(context, subnet, settings), settings.location(_ENGINE)
    wrong_roots = set(listed_roots(subnet, settings)) != {switch.name for switch in subnet.roots}
    follows = wrong_roots or bool(settings.spoiled & {_ENGINE, _ROOT_FILE})

    def fault(message: str, fix: str, detail: str = "") -> Violation:
        return Violation(manager.host, location, message, fix, detail=detail, follows=follows)

    fix = "end `routing_engine` with updn, and list every top-tier switch as a root"
    if loop := routes.credit_loop():
        message = f"with {engine}, buffers can wait on each other in a cycle, and traffic stops"
        yield fault(message, fix, " > ".join([*loop, loop[0]]))
    elif engine == "minhop":
        message = "OpenSM routes with minhop, so a failed link can close a credit loop"
        # It is OpenSM's default, with which many sites run on purpose.
        is_chosen = context.has_site_conventions and not reason
        yield replace(fault(message, fix, reason), severity="warning" if is_chosen else "error")
    elif missed := routes.unreachable():
        message = "no route goes up and then down between some leaves, so their hosts are cut off"
        yield fault(message, "cable each leaf to each spine above it", " to ".join(missed[0]))
    elif reason and context.intent.infiniband.routing_engine not in engine:
        yield fault(f"{reason}, so OpenSM falls back to {engine}", "remove the cause")
    drained = {switch.name for switch in subnet.switches if switch.drained}
    if wrong_roots and (idle := [n for n in routes.idle_switches() if n not in drained]):
        yield fault("switches in service carry no traffic", fix, some_of(idle))
