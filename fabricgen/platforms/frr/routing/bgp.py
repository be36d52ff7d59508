"""One `router bgp` block of frr.conf, with FRR's defaults and peer-group inheritance."""

import re
from functools import partial
from typing import Literal

from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.location import Location, Topic
from fabricgen.network.model import Router
from fabricgen.network.parsing.blocks import BlockReader
from fabricgen.network.parsing.files import DeviceFiles, password_digest
from fabricgen.network.parsing.peers import PeerDraft, PeerDrafts
from fabricgen.network.parsing.policy_builder import PolicyBuilder, parse_asn, six_byte_pair
from fabricgen.network.policy import DEFAULT_VRF, Aggregate, Bgp, Family, RouteMap

_BUILT_IN_MAXIMUM_PATHS = 256
_FAMILIES: dict[str, Family | None] = {
    "ipv4": "ipv4",
    "ipv4 unicast": "ipv4",
    "l2vpn evpn": "evpn",
    "ipv6": None,
    "ipv6 unicast": None,
}
_HARMLESS = re.compile(
    r"(no )?(bgp (log-neighbor-changes|graceful-restart\S*|suppress-fib-pending|deterministic-med"
    r"|long-lived-graceful-restart|default show-\S+|bestpath compare-routerid|fast-convergence"
    r"|hard-administrative-reset|suppress-duplicates|max-med on-startup)"
    r"|timers bgp|update-delay|coalesce-time|(read|write)-quanta|maximum-paths ibgp)( .*)?"
)
_HARMLESS_ON_PEER = re.compile(
    r"description .*|timers (connect )?\d+( \d+)?|bfd( .*)?|advertisement-interval \d+"
    r"|capability (extended-nexthop|dynamic)|soft-reconfiguration inbound|update-source \S+"
    r"|ebgp-multihop( \d+)?|send-community( \S+)?|next-hop-self( force)?|graceful-restart\S*"
    r"|attribute-unchanged next-hop|enforce-first-as|ttl-security hops \d+|solo"
    r"|disable-connected-check|maximum-prefix \d+( \d+)? warning-only|capability software-version"
)
_IPV6_LINES = {"neighbor", "network", "redistribute", "aggregate-address", "maximum-paths"}


class BgpBlock:
    """Collects the lines of one VRF's `router bgp` block, and `finish` gives its model."""

    def __init__(
        self,
        files: DeviceFiles,
        router: Router,
        policies: PolicyBuilder,
        *,
        asn: int,
        vrf: str,
        location: Location,
        datacenter: bool,
    ) -> None:
        self.bgp = Bgp(asn, maximum_paths=_BUILT_IN_MAXIMUM_PATHS)
        self.advertises_all_vnis = False
        self._files, self._router, self._policies = files, router, policies
        self._vrf, self._place = vrf, location
        self._peers = PeerDrafts(files, policies)
        self._requires_policy = not datacenter
        self._activates_ipv4 = True
        self._redistributed: dict[Literal["connected", "static"], tuple[str | None, Location]] = {}

    def finish(self, vni: int | None) -> Bgp:
        """Return the block's model, with FRR's defaults. `vni` is the VRF's, if it has one."""
        bgp = self.bgp
        unfiltered = None
        if self._requires_policy:
            name = "`bgp ebgp-requires-policy`, the default without `frr defaults datacenter`,"
            unfiltered = RouteMap((), name, self._place)
        bgp.neighbors = self._peers.neighbors(self._activates_ipv4, unfiltered)
        for source, (route_map, location) in self._redistributed.items():
            bgp.redistribute[source] = (
                (self._policies.route_map(route_map, location),) if route_map else ()
            )
        if vni is not None:
            bgp.export_targets = bgp.export_targets or frozenset({f"{bgp.asn & 0xFFFF}:{vni}"})
            bgp.import_targets = bgp.import_targets or frozenset({f"*:{vni}"})
        return bgp

    def read(
        self, words: list[str], location: Location, family: Family | None = "ipv4"
    ) -> bool | BlockReader:
        """Read one line. `family` is None under IPv6, which carries no fabric routes."""
        match words:
            case ["address-family", *name] if " ".join(name) in _FAMILIES:
                return BlockReader(partial(self.read, family=_FAMILIES[" ".join(name)]))
            case [first, *_] if family is None and first in _IPV6_LINES:
                pass
            case ["neighbor", name, *setting]:
                return self._read_neighbor(name, setting, family or "ipv4", location)
            case ["no", "neighbor", name, "activate"]:
                if family and (peer := self._known_peer(name, location)):
                    peer.activated[family] = False
            case ["no", "neighbor", _, "enforce-first-as" | "bfd" | "capability", *_]:
                pass
            case ["no", "neighbor", name, "send-community", *kind]:
                if kind in ([], ["all"], ["both"], ["standard"]) and (
                    peer := self._peers.get(name)
                ):
                    peer.sends_communities = False
            case ["no", "neighbor", name, "shutdown"]:
                if peer := self._known_peer(name, location):
                    peer.shutdown = False
            case _:
                read_family = self._read_evpn if family == "evpn" else self._read_ipv4
                return (
                    read_family(words, location)
                    or self._read_process(words, location)
                    or bool(_HARMLESS.fullmatch(" ".join(words)))
                )
        return True

    def _read_process(self, words: list[str], location: Location) -> bool:
        on = words[0] != "no"
        match words if on else words[1:]:
            case ["bgp", "router-id", address] if on:
                self.bgp.router_id = parse_ip(address)
                self._note(Topic.ROUTER_ID, location)
            case ["bgp", "default", "ipv4-unicast"]:
                self._activates_ipv4 = on
            case ["bgp", "ebgp-requires-policy"]:
                self._requires_policy = on
            case ["bgp", "network", "import-check"]:
                self.bgp.networks_need_route = on
            case ["bgp", "bestpath", "as-path", "multipath-relax", *rest] if rest in (
                [],
                ["no-as-set"],
            ):
                self.bgp.multipath_relax = on
            case _:
                return False
        return True

    def _read_ipv4(self, words: list[str], location: Location) -> bool:
        match words:
            case ["network", prefix]:
                self.bgp.networks.append(Prefix.parse(prefix).network)
            case ["redistribute", "connected" | "static" as source, *rest]:
                if rest and (len(rest) != 2 or rest[0] != "route-map"):
                    return False
                self._redistributed[source] = (rest[1] if rest else None, location)
            case ["aggregate-address", prefix, *rest] if rest in ([], ["summary-only"]):
                self.bgp.aggregates.append(
                    Aggregate(Prefix.parse(prefix).network, bool(rest), location)
                )
            case ["maximum-paths", count] if int(count) >= 1:
                self.bgp.maximum_paths = int(count)
                self._note(Topic.MULTIPATH, location)
            case _:
                return False
        return True

    def _read_evpn(self, words: list[str], location: Location) -> bool:
        match words:
            case ["advertise-all-vni"]:
                self.advertises_all_vnis = True
            case ["advertise", "ipv4", "unicast"]:
                self.bgp.advertises_evpn = True
            case ["route-target", "import" | "export" | "both" as direction, *targets] if targets:
                checked = {each if each == "auto" else six_byte_pair(each) for each in targets}
                if direction != "export":
                    self.bgp.import_targets |= checked
                if direction != "import":
                    self.bgp.export_targets |= checked
            case ["rd", distinguisher]:
                six_byte_pair(distinguisher)
            case ["advertise", "ipv6", "unicast"]:
                pass
            case _:
                return False
        return True

    def _note(self, topic: Topic, location: Location) -> None:
        if self._vrf == DEFAULT_VRF:
            self._router.locations.patterns[topic] = location

    def _read_neighbor(
        self, name: str, words: list[str], family: Family, location: Location
    ) -> bool:
        if words[:1] == ["interface"]:
            self._peers.declare(name, location, interface=True)
            words = words[2:] if words[1:2] == ["v6only"] else words[1:]
            if not words:
                return True
        match words:
            case ["peer-group"]:
                self._peers.declare_group(name, location)
            case ["peer-group", group]:
                self._peers.join_group(name, group, location)
            case ["remote-as", "external" | "internal" as kind]:
                self._peers.declare(name, location).remote_as = kind
            case ["remote-as", asn]:
                self._peers.declare(name, location).remote_as = parse_asn(asn)
            case _:
                peer = self._known_peer(name, location)
                return peer is None or self._read_peer_setting(peer, words, family, location)
        return True

    def _known_peer(self, name: str, location: Location) -> PeerDraft | None:
        peer = self._peers.get(name)
        if peer is None and ":" not in name:
            what = f"neighbor {name} (by `remote-as` or `peer-group`, on an earlier line)"
            self._files.undefined(location, what, "FRR refuses this line")
        return peer

    def _read_peer_setting(
        self, peer: PeerDraft, words: list[str], family: Family, location: Location
    ) -> bool:
        match words:
            case ["activate"]:
                peer.activated[family] = True
            case ["shutdown", *_]:
                peer.shutdown, peer.location = True, location
            case ["send-community", *kind] if kind in ([], ["all"], ["both"], ["standard"]):
                peer.sends_communities = True
            case ["passive"]:
                peer.passive = True
            case ["password", *password] if password:
                peer.password_digest = password_digest(" ".join(password))
            case ["allowas-in", *count] if len(count) <= 1:
                times = count[0] if count else "3"
                peer.allow_own_as[family] = 1 if times == "origin" else int(times)
            case ["route-map" | "prefix-list" | "filter-list" as kind, name, "in" | "out" as way]:
                peer.filters[family, way, kind] = (name, location)
            case _:
                return bool(_HARMLESS_ON_PEER.fullmatch(" ".join(words)))
        return True
