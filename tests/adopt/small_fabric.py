"""Two leaves, two spines and two servers, written by hand in another style than fabricgen's."""

from tests.adopt.importing import cable_list

SWITCHES = ("lf1", "lf2", "sp1", "sp2")
PORT = {"eos": "Ethernet{}", "cumulus": "swp{}"}


def cables(os, servers=True):
    port = PORT[os].format
    uplinks = [(f"lf{n}", port(2 + s), f"sp{s}", port(n)) for n in (1, 2) for s in (1, 2)]
    hosts = [(f"lf{n}", port(h), f"node{h}", f"eth{n}") for n in (1, 2) for h in (1, 2)]
    return uplinks + (hosts if servers else [])


def saved(os, servers=True, vlan=False):
    """With `vlan`, the servers of each leaf share VLAN 10."""
    config = {"eos": _eos, "cumulus": _cumulus}[os]
    files = {f"{name}.txt": config(name, vlan and name[0] == "l") for name in SWITCHES}
    return files | {"cables.csv": cable_list(cables(os, servers))}


def _plan(name):
    """The ASN, the loopback, the address of each port, and each neighbour's address and ASN."""
    n = int(name[-1])
    if name.startswith("sp"):
        ports = {leaf: f"10.7.{leaf}.{2 * n}/31" for leaf in (1, 2)}
        peers = {f"10.7.{leaf}.{2 * n + 1}": 65100 + leaf for leaf in (1, 2)}
        return 65100, f"10.9.0.{10 + n}", ports, peers
    ports = {h: f"10.8.{n}.{2 * h}/31" for h in (1, 2)}
    ports |= {2 + s: f"10.7.{n}.{2 * s + 1}/31" for s in (1, 2)}
    return 65100 + n, f"10.9.0.{n}", ports, {f"10.7.{n}.{2 * s}": 65100 for s in (1, 2)}


def _eos(name, vlan):
    asn, loopback, ports, peers = _plan(name)
    lines = [
        f"hostname {name}",
        "service routing protocols model multi-agent",
        "qos profile RDMA",
        "   qos trust dscp",
        "   priority-flow-control on",
        "   priority-flow-control priority 3 no-drop",
        "   uc-tx-queue 3",
        "      no priority",
        "      random-detect ecn minimum-threshold 256 kbytes maximum-threshold 512 kbytes"
        " max-mark-probability 100",
        "priority-flow-control pause watchdog default timeout 0.20",
        "priority-flow-control pause watchdog action drop",
    ]
    for number, address in ports.items():
        lines += [f"interface Ethernet{number}", "   speed 400g-8", "   service-profile RDMA"]
        if vlan and number < 3:
            lines += ["   switchport access vlan 10"]
        else:
            lines += ["   mtu 9214", "   no switchport", f"   ip address {address}"]
    if vlan:
        lines += [
            "vlan 10",
            "interface Vlan10",
            "   mtu 9214",
            f"   ip address 10.8.{name[-1]}.1/24",
        ]
    lines += ["interface Loopback0", f"   ip address {loopback}/32", "ip routing"]
    lines += [f"router bgp {asn}", f"   router-id {loopback}", "   maximum-paths 8"]
    lines += ["   neighbor CLOS peer group"]
    for address, remote in peers.items():
        lines += [
            f"   neighbor {address} {rest}" for rest in ("peer group CLOS", f"remote-as {remote}")
        ]
    return "\n".join([*lines, "   redistribute connected", ""])


def _cumulus(name, vlan):
    asn, loopback, ports, peers = _plan(name)
    bgp = "vrf default router bgp"
    lines = [
        f"system hostname {name}",
        "qos roce enable on",
        "qos roce mode lossless",
        f"interface lo ip address {loopback}/32",
        "router bgp enable on",
        f"router bgp autonomous-system {asn}",
        f"router bgp router-id {loopback}",
        f"{bgp} enable on",
        f"{bgp} address-family ipv4-unicast redistribute connected enable on",
        f"{bgp} peer-group CLOS remote-as external",
        *(f"{bgp} neighbor {address} peer-group CLOS" for address in peers),
    ]
    for number, address in ports.items():
        own = ["link speed 400G", "qos pfc-watchdog state enable", f"ip address {address}"]
        if vlan and number < 3:
            own[-1] = "bridge domain br_default access 10"
        lines += [f"interface swp{number} {setting}" for setting in own]
    if vlan:
        lines += ["bridge domain br_default vlan 10", "interface vlan10 vlan 10"]
        lines += [f"interface vlan10 ip address 10.8.{name[-1]}.1/24"]
    return "".join(f"nv set {line}\n" for line in lines)
