"""What stands in for the hosts of a fabric whose servers are not listed."""

from collections import Counter
from collections.abc import Iterator

from fabricgen.ip import Prefix
from fabricgen.network.model import Interface, Network, Router
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.network.routing.origination import originate
from fabricgen.topology.model import Role


def leaf_edges(network: Network) -> Iterator[tuple[Router, Interface]]:
    """Yield each leaf's announced ports that have no cable here, or else its announced loopback.

    What a leaf announces, the others are meant to reach. An address that several hold is left out.
    """
    holders = Counter(
        subnet
        for router in network.routers.values()
        for subnet in {port.addresses[0].network for port in _addressed(router)}
    )
    for name, router in network.routers.items():
        if name not in network.boxes or network.boxes[name].role is not Role.LEAF:
            continue
        announced = originate(router, DEFAULT_VRF)
        edges = [
            port
            for port in _addressed(router)
            if holders[subnet := port.addresses[0].network] == 1
            if any(prefix.covers(subnet) for prefix in announced)
            if not _holds_a_neighbor(router, subnet)
        ]
        ports = [port for port in edges if port.name not in router.loopbacks]
        yield from ((router, port) for port in ports or edges[:1])


def _addressed(router: Router) -> list[Interface]:
    ports = (*router.interfaces.values(), *router.loopbacks.values())
    return [port for port in ports if port.up and port.addresses and port.vrf == DEFAULT_VRF]


def _holds_a_neighbor(router: Router, subnet: Prefix) -> bool:
    neighbors = router.bgp[DEFAULT_VRF].neighbors
    return any(neighbor.address and subnet.holds(neighbor.address) for neighbor in neighbors)
