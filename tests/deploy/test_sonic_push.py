"""Pushes to a SONiC stand-in whose daemons refuse and ignore what the real ones do."""

import json

import pytest

from fabricgen.buildfolder.read import open_build
from tests.deploy import boxes, devices
from tests.deploy.fabric import FACTORY_SKUS
from tests.deploy.sonic_matrix import LONG_CABLE

pytestmark = [devices.needs_devices, pytest.mark.slow]

SHAPE = {"gpus": 6, "fabric": {"type": "roce", "leaves": 2, "spines": 2, "servers_per_leaf": 2}}
DB = "configs/leaf01/config_db.json"
# The switch has no cables, so there is no BGP session to wait for.
QUICKLY = ("--allow-outage", "--settle", 2)


def tenants(**ids_and_servers):
    return [
        {"name": name, "id": id, "servers": [f"gpu00{number}" for number in servers]}
        for name, (id, *servers) in ids_and_servers.items()
    ]


APART = tenants(red=(1, 1), blue=(2, 2, 3))
MOVED = tenants(red=(1, 1, 2), blue=(2, 3))


class Leaf(boxes.Sonic):
    settings = boxes.Sonic.settings | SHAPE | {"tenants": APART}


@pytest.fixture(scope="module")
def shared_leaf(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(boxes.BOXES, "sonic", Leaf)
        with boxes.configured("sonic", tmp_path_factory.mktemp("leaf")) as box:
            box.frr_conf = box.read("/etc/frr/frr.conf")
            box.node.write("/run/first.json", box.read())
            yield box


@pytest.fixture
def leaf(shared_leaf):
    node = shared_leaf.node
    node.write("/run/commands.log", "")
    yield shared_leaf
    node.write("/etc/frr/frr.conf", shared_leaf.frr_conf)
    node.shell("rm -rf /run/faults; vtysh -c configure -c 'vrf Vrfblue' -c 'no vni 50007' || true")
    node.shell("config reload -y -f /run/first.json; config save -y")


def vrfs(leaf):
    """The kernel's VRF of each server's first port, in the order of the servers."""
    links = json.loads(leaf.node.run("ip", "-json", "link").stdout)
    masters = {link["ifname"]: link.get("master") for link in links}
    return [masters.get("Ethernet0"), masters.get("Ethernet8")]


def ways(leaf):
    """The commands that changed the switch, or that planned a change."""
    words = (line.split() for line in devices.commands_run(leaf.node))
    kept = (w[1:3] for w in words if w[0] == "config" and w[1] != "save")
    return ["dry run" if "--dry-run" in way else way[0] for way in kept]


def push(leaf, folder, *options):
    run = leaf.push(folder, *QUICKLY, *options)
    assert run.status == 0, (run.json["refusals"], run.each("problem"))
    return run


def replace_by_hand(leaf, tables):
    leaf.node.write("/run/by-hand.json", json.dumps(tables))
    leaf.node.shell("config replace /run/by-hand.json; config save -y")


def test_a_server_moves_to_another_tenant_and_back_without_a_reload(leaf, tmp_path):
    assert vrfs(leaf) == ["Vrfred", "Vrfblue"]
    moved = leaf.build(tmp_path / "moved", boxes.FIRST, tenants=MOVED)
    push(leaf, moved)
    assert vrfs(leaf) == ["Vrfred", "Vrfred"]
    assert ways(leaf) == ["dry run", "replace", "replace"]
    assert "Vrfblue" not in leaf.read()
    assert "vni 50002" not in devices.frr_config(leaf.node)
    assert leaf.audit(moved).json["not_in_effect"] == []

    assert leaf.rollback(moved, "--settle", 2).status == 0
    assert vrfs(leaf) == ["Vrfred", "Vrfblue"]
    assert "reload" not in ways(leaf)
    assert "systemctl restart bgp" not in devices.commands_run(leaf.node)


def test_a_switch_that_ignores_the_move_fails_the_push(leaf, tmp_path):
    before = devices.config_db(leaf.node)
    devices.inject(leaf.node, "ignore-moves")
    swapped = leaf.build(tmp_path / "new", boxes.FIRST, tenants=tenants(red=(1, 2), blue=(2, 1, 3)))
    run = leaf.push(swapped, *QUICKLY)
    assert run.status == 1
    assert "Ethernet0 is in Vrfred instead of Vrfblue" in run.each("problem")["leaf01"]
    assert run.each("config") == {"leaf01": "old"}
    assert devices.config_db(leaf.node) == before


def test_a_failure_between_the_two_replaces_is_undone(leaf, tmp_path):
    before = devices.config_db(leaf.node)
    devices.inject(leaf.node, "after-replace", "touch /run/faults/fail-half-way")
    run = leaf.push(leaf.build(tmp_path / "moved", boxes.FIRST, tenants=MOVED), *QUICKLY)
    assert run.each("config") == {"leaf01": "old"}
    assert (devices.config_db(leaf.node), vrfs(leaf)) == (before, ["Vrfred", "Vrfblue"])
    assert "reload" not in ways(leaf)


def test_a_move_made_in_place_is_found_by_audit_and_cured_by_push(leaf, tmp_path):
    """This is how release 0.1.0 left a switch."""
    swapped = leaf.build(tmp_path / "new", boxes.FIRST, tenants=tenants(red=(1, 2), blue=(2, 1, 3)))
    replace_by_hand(leaf, devices.config_db(leaf.node) | json.loads((swapped / DB).read_text()))
    assert vrfs(leaf) == ["Vrfred", "Vrfblue"]

    audit = leaf.audit(swapped, "--save", tmp_path / "saved")
    assert (audit.status, audit.json["drift"]) == (1, [])
    (found,) = audit.json["not_in_effect"]
    assert "Ethernet8 is in Vrfblue instead of Vrfred" in found["problems"]
    saved = leaf.audit(swapped, "--from", tmp_path / "saved")
    assert saved.json["not_in_effect"] == audit.json["not_in_effect"]

    assert "--allow-outage" in leaf.push(swapped).json["refusals"][0]
    push(leaf, swapped)
    assert vrfs(leaf) == ["Vrfblue", "Vrfred"]


def test_a_tenant_gets_another_vni(leaf, tmp_path):
    renumbered = leaf.build(
        tmp_path / "new", boxes.FIRST, tenants=tenants(red=(1, 1), blue=(7, 2, 3))
    )
    push(leaf, renumbered)
    daemons = json.loads(leaf.read("/run/daemons.json"))
    assert daemons["vni"] == {"Vrfred": "50001", "Vrfblue": "50007"}
    assert "vni 50007" in devices.frr_config(leaf.node)
    assert "reload" not in ways(leaf)


def test_a_vni_that_was_edited_in_place_is_not_in_effect(leaf):
    tables = devices.config_db(leaf.node)
    tables["VRF"]["Vrfblue"]["vni"] = "50007"
    tables["VXLAN_TUNNEL_MAP"]["vtep|map_50002_Vlan3002"]["vni"] = "50007"
    tables["SWITCH_TRIMMING"] = {"GLOBAL": {"size": "256"}}
    replace_by_hand(leaf, tables)
    assert leaf.audit(leaf.first).json["not_in_effect"][0]["problems"] == [
        "Vlan3002 is not mapped to VNI 50007",
        "Vrfblue has VNI 50002 instead of 50007",
        "this release or chip cannot trim packets",
    ]


def test_ecn_and_swapped_servers_need_no_reload_on_202505(leaf, tmp_path):
    push(leaf, leaf.build(tmp_path / "one", 33, left_out=["gpu001"]))
    push(leaf, leaf.build(tmp_path / "other", 33, left_out=["gpu002"]))
    watched = devices.config_db(leaf.node)["PFC_WD"]
    assert ("Ethernet0" in watched, "Ethernet8" in watched) == (True, False)
    assert "reload" not in ways(leaf)


def test_a_new_cable_length_needs_no_reload_on_202505(leaf, tmp_path):
    before = devices.config_db(leaf.node)
    port = open_build(leaf.first).topology.devices["leaf01"].ports["Ethernet8"]
    cable = LONG_CABLE | {"a_port": port.peer.name, "b_port": port.name}
    far = leaf.build(tmp_path / "far", boxes.FIRST, inventory={"cables": [cable]})
    push(leaf, far)
    assert devices.config_db(leaf.node)["BUFFER_PROFILE"].keys() > before["BUFFER_PROFILE"].keys()
    assert leaf.rollback(far, "--settle", 2).status == 0
    assert devices.config_db(leaf.node) == before
    assert "reload" not in ways(leaf)


def test_a_reload_can_be_asked_for_and_waits_for_swss_and_for_frr(leaf, tmp_path):
    new = leaf.build(tmp_path / "new", 33)
    assert "--allow-outage" in leaf.push(new, "--reload").json["refusals"][0]
    devices.inject(leaf.node, "slow-frr")
    devices.inject(leaf.node, "swss-warm-up", "3600")
    # The first try is refused, and takes the fault away.
    leaf.node.start(
        "sh",
        "-c",
        "until grep -q reload /run/commands.log; do sleep 0.1; done; sleep 1; "
        "rm /run/faults/swss-warm-up",
    )
    push(leaf, new, "--reload")
    assert ways(leaf)[:2] == ["reload", "reload"]
    assert "replace" not in ways(leaf)


def test_a_factory_sku_is_changed_if_the_image_has_the_planned_one(leaf):
    tables = devices.config_db(leaf.node)
    device = tables["DEVICE_METADATA"]["localhost"]
    folder = f"/usr/share/sonic/device/{device['platform']}/{device['hwsku']}"
    device["hwsku"] = FACTORY_SKUS[device["platform"]]
    replace_by_hand(leaf, tables)

    leaf.node.run("rmdir", folder)
    problem = leaf.dry_run(leaf.first).each("problem")["leaf01"]
    leaf.node.run("mkdir", folder)
    assert "its image lacks the HWSKU Mellanox-SN5600-O128" in problem

    push(leaf, leaf.first)
    assert "Mellanox-SN5600-O128" in leaf.read()
    assert leaf.rollback(leaf.first, "--settle", 2).status == 0
    assert "ACS-SN5600" in leaf.read()


def test_a_kept_static_route_is_no_drift_and_survives_a_reload(leaf, tmp_path):
    route = {"STATIC_ROUTE": {"198.51.100.0/24": {"nexthop": "192.0.2.1"}}}
    replace_by_hand(leaf, devices.config_db(leaf.node) | route)
    line = "ip route 198.51.100.0/24 192.0.2.1 tag 1"
    assert line in devices.frr_config(leaf.node)
    assert leaf.audit(leaf.first).json["drift"] == []
    push(leaf, leaf.build(tmp_path / "timers", boxes.FIRST, routing={"keepalive_s": 4}))
    assert line in devices.frr_config(leaf.node)
    push(leaf, leaf.first, "--reload")
    assert line in devices.frr_config(leaf.node)


def test_the_revert_after_a_reboot_finds_its_commands(leaf, tmp_path):
    leaf.push_and_die(leaf.build(tmp_path / "new", 33))
    command = leaf.read("/etc/cron.d/fabricgen-revert").partition("sleep 120; ")[2]
    # As after a reboot, the commit's own timer is gone. It is the one process that runs `apply`.
    timer = leaf.node.run("pgrep", "-of", "transaction.sh apply").stdout.strip()
    leaf.node.shell(f"kill -9 {timer}; echo 0 >/var/lib/fabricgen/current/deadline")
    leaf.node.run("env", "-i", "PATH=/usr/bin:/bin", "/bin/sh", "-c", command)
    assert leaf.node.run("cat", "/var/lib/fabricgen/current/state").stdout.strip() == "reverted"
    assert leaf.knob() == boxes.FIRST
