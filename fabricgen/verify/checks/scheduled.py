"""A scheduled fabric's cell links."""

from collections import Counter

from fabricgen.network.location import Location, Topic
from fabricgen.verify.check import Note, Observations, Violation, check
from fabricgen.verify.checks.addressing import LINKS_AND_ASNS
from fabricgen.verify.context import CheckContext


@check(
    "fabric-links",
    "every NCP is wired evenly to the NCFs",
    Topic.ADMIN_STATE,
    applies=lambda context: any(router.scheduled for router in context.network.routers.values()),
    follows=LINKS_AND_ASNS,
)
def fabric_links(context: CheckContext) -> Observations:
    """Cells are sprayed over all fabric links, so the NCF with the fewest links to an NCP sets
    that NCP's rate. Each box has the same number of links, give or take one, to each of the
    boxes above it, and every NCP of a cluster with one fabric stage reaches every NCF."""
    network = context.network
    uplinks: dict[str, Counter[str]] = {}
    for index, link in enumerate(network.links):
        if context.carries_cells(link):
            uplinks.setdefault(link.a.device, Counter())[link.b.device] += 1
            if index in context.earlier.dead_links:
                message = "a fabric link is down, so cells are sprayed unevenly"
                port = link.a.port
                yield context.violation(
                    link.a.device, Topic.PORT, message, "enable it", port=port, follows=True
                )
    devices = context.topology.devices
    above: dict[tuple[object, ...], set[str]] = {}
    for name, counts in uplinks.items():
        if (
            not uplinks.keys() & counts.keys()
            and devices[name].role is not devices[next(iter(counts))].role
        ):
            above.setdefault((devices[name].cluster, devices[name].pod), set()).update(counts)
    for name, counts in uplinks.items():
        peers = above.get((devices[name].cluster, devices[name].pod), set())
        peers = peers if peers >= counts.keys() and len(peers) <= counts.total() else set(counts)
        fewest = min(sorted(peers), key=counts.__getitem__)
        if max(counts.values()) - counts[fewest] > (1 if counts[fewest] else 0):
            message = "its fabric links are uneven, so the NCF with the fewest limits its rate"
            detail = f"{counts[fewest]} to {fewest}, {max(counts.values())} to another"
            yield Violation(
                name, Location("cabling.csv"), message, "spread them evenly", detail=detail
            )
    yield Note(f"{sum(counts.total() for counts in uplinks.values()):,} fabric links")
