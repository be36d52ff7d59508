"""What must hold for every design. Each check counts from the cables, not from the sizing."""

import os
from collections import Counter, defaultdict
from fractions import Fraction

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fabricgen.errors import InputError
from fabricgen.topology.expand import expand
from fabricgen.topology.model import Role
from fabricgen.topology.physical.media import MEDIA
from fabricgen.topology.sizing.counts import count_design, count_topology
from fabricgen.topology.sizing.suggestions import design_for
from tests.strategies import intent_of, topology_of
from tests.topology.shapes import assert_only_adds, odd_shapes

EXAMPLES = int(os.environ.get("FABRICGEN_TEST_EXAMPLES", "80"))


def ends(topology):
    return [port for cable in topology.cables for port in (cable.a, cable.b)]


def no_port_is_used_twice(topology):
    ports = ends(topology)
    assert len({(p.device, p.name) for p in ports}) == len(ports)
    assert len({(p.device, p.cage, p.subport) for p in ports}) == len(ports)
    assert len({c.label for c in topology.cables}) == len(topology.cables)
    for switch in topology.switches():
        model, cage_gbps, modes = topology.switch_models[switch.model], Counter(), defaultdict(set)
        for port in switch.ports.values():
            assert 1 <= port.cage <= model.cages + model.fabric_cages
            assert port.subport < port.split
            cage_gbps[port.cage] += port.speed_gbps
            modes[port.cage].add(port.split)
        assert all(gbps <= model.cage_gbps for gbps in cage_gbps.values())
        assert all(len(splits) == 1 for splits in modes.values())


def no_address_is_used_twice(topology):
    devices = topology.devices.values()
    addresses = [port.address.address for port in ends(topology) if port.address]
    addresses += {d.cluster or d.name: d.loopback for d in devices if d.loopback}.values()
    addresses += [d.management.address for d in devices if d.management]
    assert len(set(addresses)) == len(addresses)
    leaf_asns = [d.asn for d in devices if d.role is Role.LEAF and d.asn]
    upper_asns = {d.asn for d in devices if d.role in (Role.SPINE, Role.CORE)}
    assert len(set(leaf_asns) - upper_asns) == len(leaf_asns)
    for cable in topology.cables:
        assert cable.a.speed_gbps == cable.b.speed_gbps
        if cable.b.address:
            assert cable.a.address.network == cable.b.address.network
            if topology.devices[cable.a.device].is_host:
                assert topology.devices[cable.b.device].aggregates[0].covers(cable.a.address)


def oversubscription_is_met(topology):
    fabric = topology.intent.fabric
    for switch in topology.switches():
        up, down_gbps = Counter(), 0
        for port in switch.ports.values():
            if port.cable.a is port:
                up[port.peer.device] += port.speed_gbps
            else:
                down_gbps += port.speed_gbps
        if not up:
            continue
        is_leaf = switch.role in (Role.LEAF, Role.NCP)
        lost = max(up.values()) if is_leaf and fabric.redundancy == "n+1" else 0
        limit = fabric.oversubscription if is_leaf else fabric.core_oversubscription
        assert Fraction(down_gbps, up.total() - lost) <= limit
        uneven_gbps = fabric.uplink_speed if fabric.spines else 0
        assert max(up.values()) - min(up.values()) <= uneven_gbps


def rails_line_up(topology):
    intent, leaves_of, rails_on = topology.intent, defaultdict(set), defaultdict(set)
    for server in (host for host in topology.hosts() if host.role is Role.SERVER):
        links = [(port.rail, port.plane) for port in server.ports.values()]
        assert sorted(links) == [(r, p) for r in range(8) for p in range(intent.fabric.planes)]
        for port in server.ports.values():
            assert topology.peer_device(port).plane == port.plane
            leaves_of[server.group, port.rail, port.plane].add(port.peer.device)
            rails_on[port.peer.device].add(port.rail)
    assert all(len(leaves) == 1 for leaves in leaves_of.values())
    assert len({len(rails) for rails in rails_on.values()}) == 1
    if intent.wiring == "tor":
        assert all(len(rails) == 8 for rails in rails_on.values())
    switches = topology.graph.subgraph(switch.name for switch in topology.switches())
    apart = intent.wiring == "rail-only" and len(next(iter(rails_on.values()))) == 1
    assert networkx.number_connected_components(switches) == intent.fabric.planes * (1, 8)[apart]


def racks_hold_their_devices(topology):
    racks, models = topology.intent.racks, topology.switch_models | topology.server_models
    power_w, units = Counter(), []
    for device in topology.devices.values():
        model = models[device.model]
        power_w[device.rack] += model.power_w
        units += [(device.rack, device.rack_unit + n) for n in range(model.rack_units)]
    assert max(power_w.values()) <= racks.power_kw * 1000
    assert len(set(units)) == len(units)
    assert all(1 <= unit <= racks.units for _, unit in units)
    media = defaultdict(set)
    for cable in topology.cables:
        assert 0 < cable.length_m <= MEDIA[cable.media].reach_m
        for port in (cable.a, cable.b):
            media[port.device, port.cage].add(cable.media)
    assert all(len(kinds) == 1 for kinds in media.values()), "a cage holds one module"


def plan_counts_what_is_built(topology):
    assert count_design(design_for(topology.intent)) == count_topology(topology)


@settings(max_examples=EXAMPLES)
@given(odd_shapes())
@pytest.mark.slow
def test_every_design_is_sound(data):
    topology = topology_of(**data)
    no_port_is_used_twice(topology)
    no_address_is_used_twice(topology)
    oversubscription_is_met(topology)
    rails_line_up(topology)
    racks_hold_their_devices(topology)
    plan_counts_what_is_built(topology)


@settings(max_examples=EXAMPLES)
@given(odd_shapes().filter(lambda data: data["gpus"] < data["max_gpus"]), st.data())
@pytest.mark.slow
def test_growth_only_adds(data, more):
    gpus = 8 * more.draw(st.integers(data["gpus"] // 8 + 1, data["max_gpus"] // 8))
    try:
        grown = expand(intent_of(**data | {"gpus": gpus}))
    except InputError as error:
        assert f"with {data['fabric']['leaves']} leaves" in str(error)
    else:
        assert_only_adds(topology_of(**data), grown)
