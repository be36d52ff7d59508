"""frr.conf: its blocks, lists and static routes. `router bgp` is read in bgp.py."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from fabricgen.formats.blocks import UnreadableConfigError
from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.location import Location, Topic
from fabricgen.network.model import Router
from fabricgen.network.parsing.blocks import BlockReader, read_blocks
from fabricgen.network.parsing.files import DeviceFiles, quoted
from fabricgen.network.parsing.policy_builder import (
    PolicyBuilder,
    community_rule,
    parse_asn,
    regex_rule,
)
from fabricgen.network.parsing.policy_lines import (
    read_clause_line,
    read_prefix_rule,
    split_sequence,
)
from fabricgen.network.parsing.ranges import Ranges
from fabricgen.network.policy import DEFAULT_VRF, StaticRoute
from fabricgen.platforms.frr import syntax
from fabricgen.platforms.frr.routing.bgp import BgpBlock

# Lines that cannot change which IPv4 routes a switch holds.
_HARMLESS = re.compile(
    r"(no )?(frr version|hostname|domainname|log|debug|service|password|enable password|agentx"
    r"|fpm|zebra nexthop|ip nht|ipv6 (nht|forwarding|prefix-list|protocol|route)|ip router-id"
    r"|ip protocol bgp route-map RM_SET_SRC)( .*)?"
    r"|ip forwarding|(do )?write( memory)?|configure( terminal)?|(no )?zebra \S+( .*)?"
)
_HARMLESS_IN_BLOCK = {
    "interface": re.compile(
        r"(no )?(description|link-detect|ipv6 (nd|address)|ip address)( .*)?|no shutdown"
    ),
    "line": re.compile(r"(no )?(exec-timeout|login)( .*)?"),
    "bfd": re.compile(
        r"(no )?(profile|peer|detect-multiplier|(receive|transmit)-interval|echo\S*|shutdown)( .*)?"
    ),
}
# From the commands' definitions in FRR's source. SONiC builds it for 514 equal paths.
_RANGES = Ranges(
    "route-map * * (1-65535)",
    "ip prefix-list * seq (1-4294967295)",
    "bgp as-path access-list * seq (0-4294967295)",
    "bgp community-list * * seq (0-4294967295)",
    "bgp max-med on-startup (5-86400) (0-4294967295)",
    "neighbor * timers connect (1-65535)",
    "neighbor * timers delayopen (1-240)",
    "neighbor * timers (0-65535) (0|3-65535)",
    "neighbor * advertisement-interval (0-600)",
    "neighbor * ebgp-multihop (1-255)",
    "neighbor * ttl-security hops (1-254)",
    "neighbor * allowas-in (1-10|origin)",
    "neighbor * maximum-prefix (1-4294967295)",
    "timers bgp (0-65535) (0|3-65535)",
    "update-delay (0-3600) (1-3600)",
    "coalesce-time (0-4294967295)",
    "maximum-paths ibgp (1-514)",
    "maximum-paths (1-514)",
    "set local-preference (0-4294967295)",
    "set metric (0-4294967295)",
    "set tag (1-4294967295|untagged)",
    "vni (1-16777215)",
    "detect-multiplier (1-255)",
    "receive-interval (10-4294967)",
    "transmit-interval (10-4294967)",
)


class FrrConfig:
    """Reads FRR's config into a router: its BGP, its policies and its static routes."""

    def __init__(self, files: DeviceFiles, router: Router) -> None:
        self._files = files
        self._router = router
        self._policies = PolicyBuilder(files)
        self._datacenter = False
        self.bgp_blocks: dict[str, BgpBlock] = {}
        self.vnis: dict[str, int] = {}

    def read(self, text: str) -> None:
        """Read the text of frr.conf into the router."""
        self._read_text(text, lambda line: Location(self._files.path(syntax.FILE), line))

    def read_lines(self, lines: Iterable[tuple[str, Location]]) -> None:
        """Read lines that a daemon would make from another file, each with its origin there."""
        listed = list(lines)
        text = "\n".join(" ".join(line.split()) for line, _ in listed)
        self._read_text(text, lambda line: listed[line - 1][1])

    def _read_text(self, text: str, locate: Callable[[int], Location]) -> None:
        try:
            statements = [(each, locate(each.line or 1)) for each in syntax.read(text)]
        except UnreadableConfigError as error:
            self._files.unreadable(syntax.FILE, error)
            return
        read_blocks(self._files, statements, BlockReader(self._read), _RANGES)
        for vrf, block in self.bgp_blocks.items():
            self._router.bgp[vrf] = block.finish(self.vnis.get(vrf))

    def _read(self, words: list[str], location: Location) -> bool | BlockReader:
        match words:
            case ["router", "bgp", asn]:
                return self._open_bgp(parse_asn(asn), DEFAULT_VRF, location)
            case ["router", "bgp", asn, "vrf", vrf]:
                return self._open_bgp(parse_asn(asn), vrf, location)
            case ["route-map", name, "permit" | "deny" as action, sequence]:
                draft = self._policies.draft(name, int(sequence), action == "permit", location)
                return BlockReader(partial(read_clause_line, draft))
            case ["vrf", vrf]:
                return BlockReader(partial(self._read_vrf_line, vrf))
            case ["interface", _] | ["interface", _, "vrf", _] | ["line", "vty"] | ["bfd"]:
                harmless = _HARMLESS_IN_BLOCK[words[0]]
                return BlockReader(lambda words, _: bool(harmless.fullmatch(" ".join(words))))
        return self._read_top_level(words, location)

    def _open_bgp(self, asn: int, vrf: str, location: Location) -> BlockReader:
        if vrf not in self.bgp_blocks:
            self._router.locations.exact[Topic.BGP, vrf] = location
            self.bgp_blocks[vrf] = BgpBlock(
                self._files,
                self._router,
                self._policies,
                asn=asn,
                vrf=vrf,
                location=location,
                datacenter=self._datacenter,
            )
        block = self.bgp_blocks[vrf]
        if block.bgp.asn != asn:
            message = f"a second `router bgp` names AS {asn}, not {block.bgp.asn}; FRR refuses it"
            self._files.report("platform", location, message, "use one AS number")
        return BlockReader(block.read)

    def _read_top_level(self, words: list[str], location: Location) -> bool:
        match words:
            case ["frr", "defaults", "datacenter" | "traditional" as profile]:
                self._datacenter = profile == "datacenter"
            case ["hostname", hostname]:
                self._check_hostname(hostname, location)
            case ["fpm", "address", address, *_] if ":" not in address:
                self._check_fpm_address(address, location)
            case ["no", "ip", "forwarding"]:
                self._router.forwards = False
            case ["ip", "prefix-list", name, *rule]:
                return read_prefix_rule(self._policies, name, rule)
            case ["ip", "route", *route]:
                return self._read_static_route(DEFAULT_VRF, route, location)
            case ["bgp", "as-path", "access-list", name, *rule]:
                return self._read_pattern_rule("as-path", name, rule)
            case ["bgp", "community-list", "standard" | "expanded" as kind, name, *rule]:
                return self._read_pattern_rule(kind, name, rule)
            case ["exit-vrf"]:
                pass
            case _:
                return bool(_HARMLESS.fullmatch(" ".join(words)))
        return True

    def _check_hostname(self, hostname: str, location: Location) -> None:
        """A running switch may show the name that it had when FRR started, which is harmless."""
        own = (self._router.hostname or self._files.name).lower()
        is_another = hostname in self._files.build.topology.devices
        if hostname.lower() != own and (is_another or not self._files.build.ran_on_devices):
            message = f"the host name is {quoted(hostname)}, so this may be another switch's file"
            self._files.report("platform", location, message, f"set {own}")

    def _check_fpm_address(self, address: str, location: Location) -> None:
        """SONiC's fpmsyncd, which takes FRR's routes to the chip, listens on loopback alone."""
        if parse_ip(address) != parse_ip("127.0.0.1"):
            message = f"FRR sends its routes to {address}, so none of them reaches the chip"
            self._files.report("platform", location, message, "set `fpm address 127.0.0.1`")

    def _read_pattern_rule(self, kind: str, name: str, words: list[str]) -> bool:
        sequence, words = split_sequence(words)
        if len(words) < 2 or words[0] not in ("permit", "deny"):
            return False
        permit, values = words[0] == "permit", words[1:]
        if kind == "standard":
            rule = community_rule(permit, values)
        else:
            rule = regex_rule(permit, " ".join(values))
        self._policies.add_pattern_rule(
            "as-path list" if kind == "as-path" else "community list", name, sequence, rule
        )
        return True

    def _read_vrf_line(self, vrf: str, words: list[str], location: Location) -> bool:
        match words:
            case ["vni", vni] | ["vni", vni, "prefix-routes-only"]:
                self.vnis[vrf] = int(vni)
                self._router.locations.exact[Topic.VNI, vrf] = location
                return True
            case ["ip", "route", *route]:
                return self._read_static_route(vrf, route, location)
        return False

    def _read_static_route(self, vrf: str, words: list[str], location: Location) -> bool:
        match words:
            case [prefix, "blackhole" | "Null0" | "reject"]:
                via = None
            case [_, _, "eth0", *_]:  # The management port is no part of the fabric.
                return True
            case [prefix, gateway]:
                via = parse_ip(gateway)
            case _:
                return False
        self._router.static_routes.append(
            StaticRoute(Prefix.parse(prefix).network, location, via, vrf)
        )
        return True
