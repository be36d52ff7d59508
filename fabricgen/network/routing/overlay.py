"""Which tenant VRFs learn which hosts through EVPN type-5 routes."""

from collections.abc import Collection

from fabricgen.ip import Prefix
from fabricgen.network.model import Network
from fabricgen.network.policy import DEFAULT_VRF, Bgp
from fabricgen.network.routing.bgp import BgpState
from fabricgen.network.routing.destinations import Destinations
from fabricgen.network.routing.origination import originate
from fabricgen.network.routing.prefixes import PrefixSpace, bits
from fabricgen.network.routing.routemaps import Attributes, RouteMapRunner
from fabricgen.network.routing.selection import union
from fabricgen.network.routing.sessions import Sessions, peerings


class Overlay:
    """The EVPN routes of a network.

    All EVPN routes of one switch travel together, as one route named after its VTEP.
    """

    def __init__(self, network: Network, sessions: Sessions, destinations: Destinations) -> None:
        self._network = network
        self._destinations = destinations
        self._vteps = {
            name: Prefix(router.vtep, 32)
            for name, router in network.routers.items()
            if router.vtep is not None and DEFAULT_VRF in router.bgp
        }
        self._originated = {name: {vtep: Attributes()} for name, vtep in self._vteps.items()}
        speakers = {
            # Aggregates belong to the IPv4 family.
            name: Bgp(router.bgp[DEFAULT_VRF].asn)
            for name, router in network.routers.items()
            if self._vteps and DEFAULT_VRF in router.bgp
        }
        self.space = PrefixSpace(self._vteps.values())
        evpn_peerings = peerings(sessions, "evpn") if speakers else {}
        self.bgp = BgpState(speakers, evpn_peerings, self._originated, self.space)
        self.exported = 0
        """Destinations that their switch advertises."""
        self._by_target: dict[str, int] = {}
        self._announced: dict[tuple[str, str], PrefixSpace] = {}
        self._behind_vtep = [0] * len(self.space.prefixes)
        for (name, vrf), mask in destinations.in_vrf.items():
            if name in self._vteps and (exported := self._exported(name, vrf, mask)):
                self.exported |= exported
                self._behind_vtep[self.space.index[self._vteps[name]]] |= exported
                for target in network.routers[name].bgp[vrf].export_targets:
                    for spelling in (target, "*:" + target.rpartition(":")[2]):
                        self._by_target[spelling] = self._by_target.get(spelling, 0) | exported

    def after_failure(self, links: Collection[int], routers: Collection[str]) -> BgpState:
        """The EVPN routes once these links, which end at these routers, are down."""
        affected = {n: self._originated.get(n, {}) for n in routers if n in self.bgp.speakers}
        return self.bgp.after_failure(links, affected)

    def wanted(self, name: str, vrf: str) -> int:
        """Destinations whose route targets this VRF imports."""
        router = self._network.routers[name]
        if name not in self._vteps or vrf not in router.vnis or vrf not in router.bgp:
            return 0
        wanted = 0
        for target in router.bgp[vrf].import_targets:
            wanted |= self._by_target.get(target, 0)
        return wanted

    def kept_out(self, name: str, vrf: str) -> int:
        """Destinations whose imported routes this VRF does not let into its forwarding table."""
        bgp = self._network.routers[name].bgp.get(vrf)
        if bgp is None or not bgp.table_maps:
            return 0
        kept_out = 0
        for origin, announced in self._announced.items():
            routes = [(Attributes(), announced.mask(announced.prefixes))]
            passed = union(RouteMapRunner(announced, {}).run(bgp.table_maps, routes))
            installed = PrefixSpace(announced.members(passed))
            mask = self._destinations.in_vrf[origin]
            kept_out |= mask & ~self._held(installed, mask)
        return kept_out

    def heard(self, name: str, bgp: BgpState) -> int:
        """Destinations whose EVPN routes reach this router."""
        rib = bgp.ribs.get(name)
        return sum(self._behind_vtep[i] for i in bits(rib.local | rib.learned)) if rib else 0

    def _exported(self, name: str, vrf: str, mask: int) -> int:
        router = self._network.routers[name]
        if vrf not in router.vnis or vrf not in router.bgp or not router.bgp[vrf].advertises_evpn:
            return 0
        self._announced[name, vrf] = PrefixSpace(originate(router, vrf))
        return self._held(self._announced[name, vrf], mask)

    def _held(self, announced: PrefixSpace, mask: int) -> int:
        """Those of the destinations whose every host lies in one of the prefixes."""
        return sum(
            1 << index
            for index in bits(mask)
            if all(
                announced.covering(attachment.address.address)
                for attachment in self._destinations.all[index].attachments
            )
        )
