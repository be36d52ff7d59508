"""Leave out what the files hold of the networks beside the back end: out-of-band and front end."""

import re

from fabricgen.adopt.discovery import DiscoveredLink, Discovery, Node, ReportedLink, shown
from fabricgen.network.model import End
from fabricgen.phrases import amount, lowest_of

SWITCH_MANAGEMENT_PORT = re.compile(r"eth0|ma\D*\d.*|mgmt.*|console.*", re.IGNORECASE)
_SERVER_MANAGEMENT_PORT = re.compile(
    r"(bmc|ipmi|ilo|i?drac|xcc|cimc|mgmt|oob)[\w-]*", re.IGNORECASE
)
_OUT_OF_BAND_NAME = re.compile(r"(?<![a-z])(oob|ipmi|bmc|mgmt)(?![a-z])", re.IGNORECASE)
_ROUTER_NAME = re.compile(
    r"(?<![a-z])(r(?=\d+$)|rtr|router|edge|border|exit|wan|isp|gw|fw|firewall|pe|ce)(?![a-z])",
    re.IGNORECASE,
)


def leave_out_other_networks(discovery: Discovery, links: list[ReportedLink]) -> None:
    """Remove the out-of-band switches, and the links of servers that cannot be rails."""
    notes = discovery.notes
    out_of_band = _out_of_band_switches(discovery, links)
    if out_of_band:
        names = lowest_of(switch.name for switch in out_of_band)
        notes.inferred.append(f"{names}: of the out-of-band network, so left out with the config.")
    managing = [wire for wire in discovery.wires if _leads_to_a_bmc(discovery, wire)]
    if managing:
        notes.inferred.append(f"{amount(len(managing), 'link')} to servers' BMCs are left out.")
    routers = [host for host in discovery.hosts() if _is_a_router(discovery, host)]
    if routers:
        names = lowest_of(router.name for router in routers)
        notes.assumed.append(
            f"{names}: named like a router and a BGP peer, so no server: left out."
        )
    gone = {*managing, *(wire for node in (*out_of_band, *routers) for wire in node.wires)}
    discovery.connect(wire for wire in discovery.wires if wire not in gone)

    bonded = [wire for host in discovery.hosts() for wire in _bonded_beside_rails(discovery, host)]
    if bonded:
        ends = (end for wire in bonded for end in wire.ends if discovery.nodes[end.device].is_host)
        notes.assumed.append(
            f"{lowest_of(map(shown, ends))}: in a bond or a trunk, unlike the server's other "
            "links, so taken as its front end and left out."
        )
    idle = [wire for wire in discovery.wires if _is_idle_between_leaves(discovery, wire)]
    if idle:
        notes.warnings.append(
            f"{lowest_of(map(str, idle))}: between leaves, and set up at neither end, so left out."
        )
    gone.update(bonded, idle)
    discovery.connect(wire for wire in discovery.wires if wire not in gone)
    for node in (*out_of_band, *(host for host in discovery.hosts() if not host.wires)):
        discovery.remove(node)


def _out_of_band_switches(discovery: Discovery, links: list[ReportedLink]) -> list[Node]:
    """Those that are named so, or that serve management ports and lack the others' PFC."""
    switches = [switch for switch in discovery.switches() if switch.router]
    lossless = {
        switch
        for switch in switches
        if any(port.qos.pfc_priorities for _, port in discovery.live_ports(switch))
    }
    serving = {
        discovery.find(far.device)
        for link in links
        for near, far in ((link.near, link.far), (link.far, link.near))
        if discovery.find(near.device) in switches and SWITCH_MANAGEMENT_PORT.fullmatch(near.port)
    }
    found = [
        switch
        for switch in switches
        if switch not in lossless and discovery.stated(switch, "role") is None
        if _OUT_OF_BAND_NAME.search(switch.name) or (lossless and switch in serving)
    ]
    return found if len(found) < len(switches) else []


def _is_a_router(discovery: Discovery, node: Node) -> bool:
    """Servers may speak BGP too, so that alone is not enough."""

    def peers_with_it(end: End) -> bool:
        router, port = discovery.nodes[end.device].router, discovery.interface(end)
        if router is None or port is None:
            return False
        return any(
            peer.interface == port.name or any(a.holds(peer.address or 0) for a in port.addresses)
            for bgp in router.bgp.values()
            for peer in bgp.neighbors
        )

    if not _ROUTER_NAME.search(node.name) or discovery.stated(node, "role"):
        return False
    return all(peers_with_it(wire.far(node.name)) for wire in node.wires)


def _is_idle_between_leaves(discovery: Discovery, wire: DiscoveredLink) -> bool:
    """Such as the cables for an MLAG pair that was never made."""
    for end in wire.ends:
        node, port = discovery.nodes[end.device], discovery.interface(end)
        if node.is_host or port is None or end.port in node.layer_2_ports:
            return False
        has_servers = any(discovery.nodes[w.far(node.name).device].is_host for w in node.wires)
        if port.addresses or port.link_local or port.vlan or not has_servers:
            return False
    return True


def _leads_to_a_bmc(discovery: Discovery, wire: DiscoveredLink) -> bool:
    return any(
        discovery.nodes[end.device].is_host and _SERVER_MANAGEMENT_PORT.fullmatch(end.port)
        for end in wire.ends
    )


def _bonded_beside_rails(discovery: Discovery, host: Node) -> list[DiscoveredLink]:
    """A rail is one NIC with its own gateway. A port that merely lacks its address stays."""
    ends = {wire: wire.far(host.name) for wire in host.wires}
    has_gateway = {w for w, end in ends.items() if (p := discovery.interface(end)) and p.addresses}
    return [
        wire
        for wire, end in ends.items()
        if has_gateway and wire not in has_gateway
        if end.port in discovery.nodes[end.device].layer_2_ports
    ]
