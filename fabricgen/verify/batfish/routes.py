"""Batfish's routing tables, held against the plan and against the built-in computation."""

from fabricgen.ip import Prefix, format_ip
from fabricgen.network.model import Router
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.network.routing.underlay import Underlay
from fabricgen.phrases import some_of
from fabricgen.verify.batfish.loaded import LoadedSnapshot, batfish_check, load_snapshot
from fabricgen.verify.batfish.service import AnswerRow
from fabricgen.verify.check import Note, Observations
from fabricgen.verify.context import CheckContext

Table = dict[Prefix, frozenset[str]]
"""Each prefix with the ports that it leaves by; none where it is discarded."""
_MAX_ROWS = 50_000
"""Batfish sends a row for each next hop, and an answer of millions exhausts both ends."""


def routing_tables(context: CheckContext) -> dict[str, Table]:
    """Return Batfish's routes on every switch, or on a large fabric on one of each class."""
    loaded, routers = context.once(load_snapshot), context.network.routers
    names = list(routers)
    if len(routers) * len(context.planned.links) > _MAX_ROWS:
        names = [members[0] for members in loaded.symmetry.router_classes()]
    tables: dict[str, Table] = {name: {} for name in names}
    nodes = ",".join(f'"{name.lower()}"' for name in names)
    ports = {name: _ports_by_subnet(routers[name]) for name in names}
    for row in loaded.ask("routes", nodes=nodes, vrfs=DEFAULT_VRF):
        if row["Protocol"] not in ("connected", "local"):
            name, prefix = loaded.device(row["Node"]["name"]), Prefix.parse(row["Network"])
            leaves_by = _ports_of(row["Next_Hop"], ports[name])
            tables[name][prefix] = tables[name].get(prefix, frozenset()) | leaves_by
    return tables


def _ports_by_subnet(router: Router) -> dict[Prefix, frozenset[str]]:
    ports: dict[Prefix, frozenset[str]] = {}
    for interface in router.interfaces.values():
        for subnet in (address.network for address in interface.addresses):
            ports[subnet] = ports.get(subnet, frozenset()) | {interface.name}
    return ports


def _ports_of(next_hop: AnswerRow, ports: Table) -> frozenset[str]:
    if next_hop["type"] == "interface":
        return frozenset({next_hop["interface"]})
    if next_hop["type"] == "ip":
        return _longest_match(ports, Prefix.parse(f"{next_hop['ip']}/32").address)
    return frozenset()


def _longest_match(table: Table, address: int) -> frozenset[str]:
    holders = (Prefix(address, length).network for length in range(32, -1, -1))
    return next((table[prefix] for prefix in holders if prefix in table), frozenset())


def _sample_note(loaded: LoadedSnapshot, tables: dict[str, Table]) -> Note:
    hops = sum(len(ports) for table in tables.values() for ports in table.values())
    whole = len(tables) == len(loaded.context.network.routers)
    which = "every switch" if whole else f"{some_of(list(tables))}, one of each class of switches"
    return Note(f"{hops:,} next hops on {which}")


@batfish_check("routes", "Batfish's routes use every path of the plan")
def planned_routes(loaded: LoadedSnapshot) -> Observations:
    """Towards each leaf's hosts, each switch's next hops are the links that lie on a shortest
    path. Batfish ignores `maximum-paths`, so only the built-in `ecmp-width` sees that limit."""
    planned, forwarding = loaded.context.planned, loaded.context.forwarding
    for name, table in loaded.context.once(routing_tables).items():
        if name in planned.drained:
            continue
        hops = [
            (mask, {forwarding.underlay.port(name, link) for link in planned.between[name][far]})
            for far, mask in planned.next_hops[name].items()
        ]
        for index, destination in enumerate(forwarding.destinations):
            wanted = {port for mask, ports in hops if mask >> index & 1 for port in ports}
            target = destination.attachments[0].target
            if not wanted or target is None or destination.router in planned.drained:
                continue
            if (found := _longest_match(table, target)) != wanted:
                message = "its next hops are not those of the plan"
                detail = f"{len(found & wanted)} of {len(wanted)} to {format_ip(target)}"
                if unplanned := found - wanted:
                    detail += f", and {some_of(sorted(unplanned))}"
                yield loaded.violation(name.lower(), message, "mend the policy on the way", detail)
                break
    yield _sample_note(loaded, loaded.context.once(routing_tables))


@batfish_check("agreement", "Batfish and the built-in verifier compute the same routes")
def agreement(loaded: LoadedSnapshot) -> Observations:
    """Prefix by prefix, both give the same next hops. Where they differ, one of them misreads a
    statement, and neither verdict can be trusted there. Batfish may have more next hops than
    `maximum-paths` allows, since it ignores that limit."""
    network = loaded.context.network
    underlay = Underlay(network, loaded.context.forwarding.underlay.sessions)
    for name, theirs in loaded.context.once(routing_tables).items():
        router, ours = network.routers[name], underlay.table(name)
        width = router.bgp[DEFAULT_VRF].maximum_paths if DEFAULT_VRF in router.bgp else 0
        connected = {
            address.network
            for interface in (*router.interfaces.values(), *router.loopbacks.values())
            for address in interface.addresses
        }
        for prefix in sorted((ours.keys() | theirs.keys()) - connected):
            own, other = ours.get(prefix), theirs.get(prefix)
            is_capped = own and other and own < other and len(own) == width
            if own != other and not is_capped:
                detail = f"{prefix}: built-in {_listed(own)}, Batfish {_listed(other)}"
                fix = "simplify the policy for this prefix, or check the route on the switch"
                message = "its routes differ from the built-in verifier's"
                yield loaded.violation(name.lower(), message, fix, detail)
                break


def _listed(ports: frozenset[str] | None) -> str:
    return "no route" if ports is None else some_of(sorted(ports)) or "discard"
