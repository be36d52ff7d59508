"""Drift and miscabling: live from lldpd and FRR, from real ibnetdiscover, and from saved files."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fabricgen.deploy.audit.cabling import check_cabling
from fabricgen.deploy.audit.observed_links import DevicePort, ObservedLinks, add_lldp
from fabricgen.deploy.observers import all_observers
from fabricgen.errors import InputError
from fabricgen.formats.lldp import Neighbor, parse_lldp
from tests.deploy import devices
from tests.deploy.fabric import build, small_topology, sonic_site
from tests.lab.nodes import wait_until
from tests.platforms.opensm import managed, needs_opensm
from tests.support import fabricgen


def moves(fault):
    return {tuple(" ".join(end.values()) for end in move.values()) for move in fault["moves"]}


@devices.needs_devices
@pytest.mark.slow
def test_swapped_ethernet_cables_and_drift_are_found_live_and_from_what_was_saved(tmp_path):
    built, saved = build(tmp_path / "b"), tmp_path / "saved"
    swapped = [("leaf01", "Ethernet8"), ("leaf01", "Ethernet12")]
    with sonic_site(built, tmp_path, configured=True, swapped=swapped) as site:
        by_hand = ("configure", "router bgp 4200000003", "neighbor 10.128.0.4 remote-as 65000")
        site.lab["leaf02"].run("vtysh", *(f"-c{command}" for command in by_hand))

        def lldp(name, style):
            return site.lab[name].run("lldpctl", "-f", style).stdout

        def all_heard():
            return all(lldp(n, "plain").count("SysName") == 4 for n in ("leaf01", "leaf02"))

        wait_until(all_heard, "LLDP")
        live = site.run("audit", built.folder, "--limit", "switches", "--json", "--save", saved)
        readings = [
            parse_lldp(lldp("leaf01", style), "", all_observers())
            for style in ("plain", "json", "json0")
        ]

    assert readings[0] == readings[1] == readings[2]
    assert live.status == 1
    (fault,) = live.json["cabling"]
    assert fault["kind"] == "swapped"
    assert moves(fault) == {
        ("spine01 Ethernet0", "leaf01 Ethernet12", "leaf01 Ethernet8"),
        ("spine02 Ethernet0", "leaf01 Ethernet8", "leaf01 Ethernet12"),
    }
    assert (
        "out of leaf01 Ethernet12 (rack R01-01 U47) and into leaf01 Ethernet8" in fault["message"]
    )
    assert live.json["cables_right"] == 6
    (drift,) = live.json["drift"]
    assert drift["device"] == "leaf02"
    assert drift["diff"].splitlines() == [
        "- router bgp 4200000003 neighbor 10.128.0.4 remote-as 65000",
        "+ router bgp 4200000003 neighbor 10.128.0.4 remote-as 4200000001",
    ]

    offline = json.loads(fabricgen("audit", built.folder, "--from", saved, "--json").stdout)
    assert (offline["cabling"], offline["drift"]) == (live.json["cabling"], live.json["drift"])
    findings = json.loads(fabricgen("verify", saved, "--json").stdout)["findings"]
    errors = [finding for finding in findings if finding["severity"] == "error"]
    assert (errors[0]["check"], errors[0]["device"]) == ("bgp-sessions", "leaf02"), errors


@needs_opensm
@pytest.mark.slow
def test_swapped_infiniband_cables_are_found_in_the_output_of_ibnetdiscover(tmp_path):
    fabric = {"type": "infiniband", "leaves": 2, "spines": 2}
    built = build(tmp_path / "b", fabric=fabric)
    one, other = (next(iter(host.ports.values())) for host in built.topology.hosts())
    cables = [
        {"a_device": a.device, "a_port": a.name, "b_device": b.device, "b_port": b.name}
        for a, b in ((one, other.peer), (other, one.peer))
    ]
    as_cabled = build(tmp_path / "real", fabric=fabric, inventory={"cables": cables})
    with managed(as_cabled, tmp_path) as subnet:
        # ibsim knows no NDR, and runs such a plan at HDR.
        dump = subnet.run("ibnetdiscover").replace("4xHDR", "4xNDR")

    def audit(text):
        (tmp_path / "dump.txt").write_text(text)
        run = fabricgen("audit", built.folder, "--ibnetdiscover", tmp_path / "dump.txt", "--json")
        assert run.returncode == 1, run.stderr
        return json.loads(run.stdout)["cabling"]

    (fault,) = audit(dump)
    first, second = (f"{port.peer.device} {port.peer.name}" for port in (one, other))
    assert fault["kind"] == "swapped"
    assert moves(fault) == {
        (f"gpu001 {one.name}", second, first),
        (f"gpu002 {other.name}", first, second),
    }
    slow = audit(re.sub(r'("spine01" lid \d+) 4xNDR', r"\1 2xNDR", dump))
    assert {fault["kind"] for fault in slow} == {"swapped", "slow"}


TOPOLOGY = small_topology(gpus=8)
LINKS = [
    (DevicePort(c.a.device, c.a.name), DevicePort(c.b.device, c.b.name)) for c in TOPOLOGY.cables
]


def report(links, topology=TOPOLOGY):
    neighbors = {switch.cluster or switch.name: [] for switch in topology.switches()}
    for near, far in (pair for link in links for pair in (link, link[::-1])):
        if (device := topology.devices[near.device]).is_switch:
            heard = Neighbor(near.port, f"{far.device.upper()}.example.net", far.port)
            neighbors[device.cluster or device.name].append(heard)
    seen = ObservedLinks()
    add_lldp(seen, topology, neighbors, lambda device: {})
    return check_cabling(topology, seen)


@given(st.permutations([b for _, b in LINKS]))
def test_to_follow_the_moves_gives_the_plan(upper_ends):
    links = [(a, b) for (a, _), b in zip(LINKS, upper_ends, strict=True)]
    to_make = {m.from_port: m.to_port for fault in report(links).faults for m in fault.moves}
    mended = {frozenset(to_make.get(end, end) for end in link) for link in links}
    assert mended == set(map(frozenset, LINKS))


def test_kinds_of_fault_are_told_apart():
    def kinds(links):
        return [fault.kind for fault in report(links).faults]

    (nic, port), *others = LINKS
    assert kinds(LINKS) == []
    assert kinds(others) == ["missing"]
    assert kinds([(nic, DevicePort(port.device, "Ethernet96")), *others]) == ["misplaced"]
    assert kinds([(nic, DevicePort("leaf02", "Ethernet96")), *others]) == ["wrong-rail"]
    assert kinds([link for link in LINKS if link[0].device != nic.device]) == ["silent"]
    spare = DevicePort("spine01", "Ethernet96"), DevicePort("spine02", "Ethernet96")
    assert kinds([*LINKS, spare]) == ["unexpected"]


def test_the_cell_fabric_has_no_lldp_and_is_not_reported_missing():
    topology = small_topology(fabric={"type": "drivenets", "leaves": 2})
    nics = [port for host in topology.hosts() for port in host.ports.values()]
    found = report(
        [(DevicePort(p.device, p.name), DevicePort(p.peer.device, p.peer.name)) for p in nics],
        topology,
    )
    assert (found.faults, found.right) == ([], len(nics))
    assert found.unchecked == len(topology.cables) - len(nics) > 0


@pytest.mark.parametrize(
    "text",
    [
        "LocalPort  RemoteDevice  RemotePortID  Capability  RemotePortDescr\n-----  ----\n"
        "Ethernet8  spine01  etp1a  BR  to leaf01\n-------\nTotal entries displayed:  1\n",
        "Port    Neighbor Device ID    Neighbor Port ID    TTL\nEthernet8  spine01  etp1a  120\n",
        "| Interface | Neighbor System Name | Port |\n| Ethernet8 | spine01 | etp1a |\n",
        '{"Ethernet8": [{"hostname": "spine01", "port": "etp1a"}]}',
        '\x1b[32mleaf01$\x1b[0m cat\n{"Ethernet8": [{"hostname": "spine01 ", "port": "etp1a"}]}\n$',
    ],
)
def test_saved_lldp_tables(text):
    assert parse_lldp(text, "", all_observers()) == [Neighbor("Ethernet8", "spine01", "etp1a")]


@pytest.mark.parametrize("text", ["", "hello", "{", '{"lldp": 3}', '{"a": [1]}'])
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match=r"leaf01\.txt"):
        parse_lldp(text, "leaf01.txt", all_observers())


@pytest.mark.parametrize("spelling", ["Et", "Eth", "eth", "ethernet", "Ethernet "])
def test_lldp_may_abbreviate_a_port(spelling):
    topology = small_topology(fabric={"type": "roce", "os": "eos", "tiers": 2, "spines": 2})
    neighbors = {
        switch.name: [
            Neighbor(
                port.name.replace("Ethernet", spelling),
                port.peer.device,
                port.peer.name.replace("Ethernet", spelling),
            )
            for port in switch.ports.values()
        ]
        for switch in topology.switches()
    }
    seen = ObservedLinks()
    add_lldp(seen, topology, neighbors, lambda device: {})
    report = check_cabling(topology, seen)
    assert (report.faults, report.right) == ([], len(topology.cables))
