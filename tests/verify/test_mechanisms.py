"""Rules of single checks, each at the edge where leaving it out would change the verdict."""

from fabricgen.verify.checks.buffers import headroom_needed_bytes
from fabricgen.verify.run import CHECKS, verify_build
from tests.verify.seeding import TENANTS, built, change, replace, small


def found(build):
    return [(finding.check, finding.device) for finding in verify_build(build).findings]


def test_headroom_covers_the_cable_there_and_back():
    # Light takes 5 ns a metre, and 400G is 50 bytes a nanosecond.
    assert headroom_needed_bytes(400, 101, 9000) - headroom_needed_bytes(400, 1, 9000) == 50_000
    # A frame each way, and the 905 pause quanta of 64 bytes that IEEE 802.3 allows at 400G.
    assert headroom_needed_bytes(400, 0, 9000) == 2 * 9000 + 905 * 64


def test_a_longer_host_route_wins_over_a_sound_shorter_one():
    clean = built(small())
    far = next(iter(clean.topology.devices["gpu004"].ports.values())).address

    def add_stray_route(netplan):
        nic = next(iter(netplan["network"]["ethernets"].values()))
        table = nic["routing-policy"][0]["table"]
        nic["routes"].append({"to": str(far.network), "via": "192.0.2.1", "table": table})

    edit = change("hosts/gpu002/netplan.yaml", add_stray_route)
    assert found(clean.edited(edit(clean))) == [("host-routes", "gpu002")]


def test_links_between_switches_need_room_for_vxlan_even_where_both_ends_agree():
    clean = built(small(tenants=TENANTS))
    edits = {}
    for switch in clean.topology.switches():
        edits |= replace(f"configs/{switch.name}/config_db.json", '"9050"', '"9000"', 0)(clean)
    assert [check for check, _ in found(clean.edited(edits))] == ["mtu"]


def test_each_check_runs_after_those_that_it_follows():
    assert any(check.follows for check in CHECKS)
    for position, check in enumerate(CHECKS):
        assert set(check.follows) <= set(CHECKS[:position]), check.id
