"""What real EOS, Cumulus and DNOS devices print and keep, against what a push expects of them."""

import re
from types import SimpleNamespace

import pytest
import yaml
from pyavd.j2filters import encrypt

from fabricgen.deploy.changes.change import Impact
from fabricgen.deploy.connect.session import BgpPeer
from fabricgen.deploy.rollout import health
from fabricgen.formats.blocks import settings
from fabricgen.platforms.cumulus.dialect import CumulusDialect, read_tree
from fabricgen.platforms.dnos.dialect import DnosDialect
from fabricgen.platforms.eos.dialect import EosDialect
from fabricgen.platforms.eos.driver import CheckedEosDriver
from fabricgen.predict.fabric.cluster import read_cluster
from fabricgen.verify.run import verify_build
from tests.support import in_process
from tests.verify.seeding import built, put, small

EOS, CUMULUS = EosDialect(), CumulusDialect()
LEAF = "configs/leaf01/"
MANAGED = {"addressing": {"management": "198.51.100.0/24"}}


def eos_config(**keys):
    return {"eos.cfg": built(small({"os": "eos"}, **keys)).read(LEAF + "eos.cfg")}


def cumulus_config(release="5.15", **keys):
    build = built(small({"os": "cumulus", "release": release}, **keys))
    return {"startup.yaml": build.read(LEAF + "startup.yaml")}


def eos_lines(running, wanted):
    files = EOS.complete({"eos.cfg": running}, wanted)
    assert not EOS.compare(files, EOS.complete(files, wanted)), "a second push changes nothing"
    return list(settings(EOS.file_as_tree("eos.cfg", files)))


def test_unnumbered_eos_peers_are_keyed_by_their_ports():
    """The replies have the form of those that napalm's own tests hold from a switch."""
    build = built(small({"os": "eos"}, routing={"links": "unnumbered"}))
    leaf = build.topology.devices["leaf01"]
    uplinks = [port for port in leaf.ports.values() if port.peer.device.startswith("spine")]
    counts = ("prefixesReceived", "prefixesSent", "v6PrefixesReceived", "v6PrefixesSent")
    peer = {"localAsn": "1", "asn": "2", "routerId": "10.0.0.1", "state": "Established"}
    peers = [
        peer | dict.fromkeys(counts, 1) | {"peerAddress": f"fe80::1%Et{port.name[8:]}"}
        for port in uplinks
    ]
    summary = {"vrfs": {"default": {"routerId": "10.0.0.2", "peers": {}}}}
    driver = CheckedEosDriver("127.0.0.1", "user", "word", 1, {})
    replies = [summary, summary, {"vrfs": {}}, {"vrfs": {"default": {"peerList": peers}}}]
    driver._run_commands = lambda commands, **options: replies
    assert set(driver.get_bgp_neighbors()["global"]["peers"]) == set(
        map(health.session_key, uplinks)
    )


def test_peers_that_are_all_strangers_make_the_bgp_check_a_skip():
    leaf = built(small({"os": "eos"})).topology.devices["leaf01"]
    target = SimpleNamespace(ports=leaf.ports.values, is_host=False)
    known = health.session_key(list(leaf.ports.values())[-1])
    for key, is_skipped in (("fe80::1%Zz1", True), (known, False)):
        links = health.LinkState({key: BgpPeer(True, 1)}, set())
        assert ("BGP" in health.skipped_checks(target, links, {})) is is_skipped


def as_a_switch_shows(text):
    password = encrypt("hunter2x", passwd_type="bgp", key="FABRIC")
    text = text.replace("password 0 ${secret:BGP}", f"password 7 {password}")
    text = re.sub(r"(max-mark-probability \d+)", r"\1 weight 0", text)
    text = text.replace("   uc-tx-queue 6\n      priority strict\n", "")
    text = re.sub(r"qos map dscp .*\n", "", text)
    others = " ".join(str(dscp) for dscp in range(64) if dscp not in (26, 48) and dscp // 8 != 1)
    return text.replace("hostname", f"qos map dscp {others} to traffic-class 0\nhostname")


@pytest.mark.parametrize(
    ("old", "new", "drifts"),
    [
        ("", "", False),
        ("weight 0", "weight 3", True),
        ("qos map dscp 0 1 ", "qos map dscp 0 1 26 ", True),
        ("qos map dscp 0 1 ", "qos map dscp 0 ", True),
        ("   uc-tx-queue 3\n", "   uc-tx-queue 6\n      no priority\n   uc-tx-queue 3\n", True),
        (r"   neighbor FABRIC password .*\n", "", True),
    ],
)
def test_audit_sees_through_the_way_that_eos_prints_its_config(tmp_path, old, new, drifts):
    (tmp_path / "i.yaml").write_text(small({"os": "eos"}, routing={"password_secret": "BGP"}))
    for name in ("build", "saved"):
        assert in_process("build", "i.yaml", "-o", name, cwd=tmp_path).returncode == 0
    config = tmp_path / "saved" / LEAF / "eos.cfg"
    config.write_text(re.sub(old, new, as_a_switch_shows(config.read_text()), count=1))
    run = in_process("audit", "build", "--from", "saved", "--json", cwd=tmp_path)
    drift = yaml.safe_load(run.stdout)["drift"]
    assert [device["device"] for device in drift] == (["leaf01"] if drifts else [])


IN_A_VRF = """\
vrf instance OOB
no ip routing vrf OOB
ntp server vrf OOB 192.0.2.3
ip name-server vrf OOB 192.0.2.4
tacacs-server host 192.0.2.5 vrf OOB timeout 3
management api http-commands
   no shutdown
   vrf OOB
      no shutdown
interface Management1
   description oob
   vrf OOB
   ip address 192.0.2.10/24
ip route vrf OOB 0.0.0.0/0 192.0.2.1
"""


def test_eos_leaves_its_management_vrf_with_all_that_used_it():
    lines = eos_lines(IN_A_VRF, eos_config(system={"ntp": ["198.51.100.3"]}, **MANAGED))
    assert [line for line in lines if "OOB" in line or "192.0.2.1" in line] == []
    assert {
        "ip route 0.0.0.0/0 198.51.100.1",
        "ntp server 198.51.100.3 iburst",
        "ip name-server vrf default 192.0.2.4",
        "tacacs-server host 192.0.2.5 timeout 3",
        "management api http-commands vrf default no shutdown",
        "interface Management1 description oob",
    } <= set(lines)


def test_eos_services_join_a_management_vrf_that_the_build_leaves_alone():
    lines = eos_lines(IN_A_VRF, eos_config(system={"ntp": ["198.51.100.3"]}))
    assert [line for line in lines if line.startswith("ntp")] == [
        "ntp server vrf OOB 198.51.100.3 iburst"
    ]
    assert "interface Management1 vrf OOB" in lines


def test_eos_takes_its_own_gateway_into_a_new_management_vrf():
    running = "interface Management1\n   ip address 192.0.2.10/24\nip route 0.0.0.0/0 192.0.2.1\n"
    lines = eos_lines(running, eos_config(system={"management_vrf": True}))
    assert [line for line in lines if "Management1" in line or "0.0.0.0/0" in line] == [
        "interface Management1 vrf MGMT",
        "interface Management1 ip address 192.0.2.10/24",
        "ip route vrf MGMT 0.0.0.0/0 192.0.2.1",
    ]


def test_eos_has_one_address_and_one_gateway_after_a_move():
    running = "interface Management1\n   ip address 192.0.2.10/24\nip route 0.0.0.0/0 192.0.2.1\n"
    assert [line for line in eos_lines(running, eos_config(**MANAGED)) if "192.0.2." in line] == []


def test_eos_keeps_a_sites_buffer_profile_unless_the_build_has_one():
    running = "platform trident mmu queue profile OWN\n   ingress threshold 1/16\n"
    own = "platform trident mmu queue profile OWN ingress threshold 1/16"
    assert own in eos_lines(running, eos_config())
    other = ["platform trident mmu queue profile NEW", "   ingress threshold 1/8"]
    assert own not in eos_lines(running, eos_config(extra_lines=other))


def test_eos_cfg_warns_of_a_plain_replace():
    assert "lock you out" in "".join(eos_config()["eos.cfg"].splitlines()[:5])


@pytest.mark.parametrize("release", ["5.14", "5.15"])
def test_cumulus_replaces_each_management_list_that_the_build_gives(release):
    def site(subnet, **more):
        services = {"ntp": [f"{subnet}.3"], "dns": [f"{subnet}.4"], **more}
        addressing = {"management": f"{subnet}.0/24"}
        return cumulus_config(release, system=services, addressing=addressing)

    running, wanted = site("192.0.2", syslog=["192.0.2.5"]), site("198.51.100")
    lines = list(settings(read_tree(CUMULUS.complete(running, wanted))))
    assert [line for line in lines if "192.0.2." in line] == [
        "system syslog server 192.0.2.5 vrf mgmt"
    ]
    assert sum("198.51.100." in line for line in lines) == 4


@pytest.mark.parametrize(
    ("release", "factory"),
    [
        ("5.14", "ip: {address: {dhcp: {}}, vrf: mgmt}"),
        ("5.15", "ipv4: {dhcp-client: {state: enabled, set-hostname: enabled}}, vrf: mgmt"),
    ],
)
def test_a_new_cumulus_switch_stops_its_dhcp_client_only_if_it_gets_an_address(release, factory):
    running = {"startup.yaml": f"- set: {{interface: {{eth0: {{{factory}}}}}}}\n"}
    for keys, uses_dhcp in ((MANAGED, False), ({}, True)):
        files = CUMULUS.complete(running, cumulus_config(release, **keys))
        assert ("dhcp" in files["startup.yaml"]) is uses_dhcp


@pytest.mark.parametrize("mask", ["'*'", "$nvsec$0a1b2c"])
def test_cumulus_reads_back_either_mask_and_folded_numbers(mask):
    def config(password, dscps):
        mapping = {"default-global": {"dscp": {key: {"switch-priority": 3} for key in dscps}}}
        text = yaml.safe_dump([{"set": {"qos": {"mapping": mapping}}}])
        peers = f"{{peer-group: {{FABRIC: {{password: {password}}}}}}}"
        return {"startup.yaml": f"{text}    vrf: {{default: {{router: {{bgp: {peers}}}}}}}\n"}

    sent = config("hunter2x", ["10", "11", "12", "40"])
    assert not CUMULUS.unapplied(config(mask, ["10-12,40"]), sent)
    assert "dscp 12" in CUMULUS.unapplied(config(mask, ["10-11,40"]), sent).diff


def test_one_more_adaptive_uplink_is_no_outage():
    new = {"startup.yaml": built(small({"type": "spectrum-x"})).read(LEAF + "startup.yaml")}
    document = yaml.safe_load(new["startup.yaml"])
    ports = document[0]["set"]["interface"]
    del next(port for port in ports.values() if "router" in port)["router"]
    change = CUMULUS.compare({"startup.yaml": yaml.safe_dump(document)}, new)
    assert change.impact is Impact.INTERRUPTS


@pytest.mark.parametrize(
    ("keys", "value", "share"),
    [
        (("roce", "mode"), "lossless", 0.9),
        (("traffic-pool",), None, 0.5),
        (("traffic-pool", "roce-lossless", "memory-percent"), 70, 0.7),
        (("roce", "mode"), "lossless-single-ipool", 1),
    ],
)
def test_predictions_get_the_part_of_the_buffer_that_the_file_gives(keys, value, share):
    clean = built(small({"os": "cumulus"}))
    build = clean.edited(put(LEAF + "startup.yaml", 0, "set", "qos", *keys, value)(clean))
    wiring = read_cluster(build).fabric.wiring
    chip_bytes = build.topology.switch_models[build.topology.devices["leaf01"].model].buffer_bytes
    leaf = wiring.switch_settings[wiring.node_names.index("leaf01")]
    assert leaf.buffer_bytes == int(share * chip_bytes)
    notes = next(check.notes for check in verify_build(build).checks if check.id == "buffers")
    assert any("at most half" in note for note in notes) is (share == 0.5)


@pytest.mark.parametrize(
    ("dialect", "fabric", "path"),
    [
        (CUMULUS, {"os": "cumulus"}, LEAF + "startup.yaml"),
        (DnosDialect(), {"type": "drivenets"}, "configs/fabric/dnos.cfg"),
        (EOS, {"os": "eos"}, LEAF + "eos.cfg"),
    ],
    ids=["cumulus", "dnos", "eos"],
)
def test_a_tenant_that_is_named_like_the_management_vrf_can_be_removed(dialect, fabric, path):
    def config(name, id):
        tenants = [{"name": name, "id": id, "servers": ["gpu001"]}]
        return {path.rpartition("/")[2]: built(small(fabric, tenants=tenants)).read(path)}

    running = config("mgmt-team", 1)
    (text,) = dialect.complete(running, config("red", 2)).values()
    assert "mgmt-team" not in text


def test_dnos_replaces_a_list_of_servers_whole():
    def config(ntp):
        system = {"ntp": [ntp], "management_vrf": True}
        build = built(small({"type": "drivenets"}, system=system))
        return {"dnos.cfg": build.read("configs/fabric/dnos.cfg")}

    text = DnosDialect().complete(config("192.0.2.3"), config("198.51.100.3"))["dnos.cfg"]
    assert re.findall(r"ntp server (\S+)", text) == ["198.51.100.3"]
