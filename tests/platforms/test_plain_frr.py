"""Plain FRR as a switch: built, imported from a containerlab folder, and run by real FRR."""

import json

import pytest
import yaml

from fabricgen.network.parse import read_network
from fabricgen.network.routing.underlay import Underlay
from fabricgen.verify.run import verify_build
from tests.grammars.judging import skipped_checks
from tests.lab.frr import needs_frr, start_routers, wait_for_convergence
from tests.lab.nodes import Lab
from tests.support import in_process
from tests.verify.seeding import append, built, replace, small
from tests.verify.test_frr import computed

FRR = small({"os": "frr", "oversubscription": "4:1"})
LINKS = "configs/leaf01/links.sh"
QOS = {"lossless-chain", "control-class", "buffers", "headroom", "ecn", "watchdog"}


def test_a_build_has_its_routing_checked_and_its_qos_skipped_by_name():
    verdict = verify_build(built(FRR))
    assert (verdict.ok, verdict.verified, verdict.findings) == (True, False, ())
    assert skipped_checks(verdict) == QOS


@pytest.mark.parametrize(
    ("edit", "check"),
    [
        (replace(LINKS, r"eth1 mtu \d+", "eth1 mtu 1500"), "mtu"),
        (replace(LINKS, "policy=1", "policy=0"), "load-balancing"),
        (append(LINKS, "sudo ip l set eth1 down 2>/dev/null || true"), "links"),
        (append(LINKS, "sysctl -w net.ipv4.ip_forward=0"), "reachability"),
        (append(LINKS, "ip link set dev eth1 mut 9000"), "syntax"),
        (
            replace("configs/leaf01/frr.conf", r"ip address 100\.64\.0", "ip address 100.65.0"),
            "addresses",
        ),
    ],
)
def test_a_fault_in_either_file_is_found(edit, check):
    findings = verify_build(built(FRR).edited(edit(built(FRR)))).findings
    assert {finding.device for finding in findings} == {"leaf01"}
    assert findings[0].check == check


@pytest.mark.parametrize(
    ("command", "skipped"),
    [
        ("ip link add br0 type bridge; ip addr add 192.0.2.1/24 dev br0", None),
        ("ip link set eth1 master br0", "addresses"),
        ("iptables -A FORWARD -p udp -j DROP", "reachability"),
        ("ip route add 100.64.0.0/10 via 10.128.0.0", "reachability"),
        ("for n in 1 2; do ip link set eth$n down; done", "links"),
    ],
)
def test_a_command_that_is_not_modelled_skips_what_it_may_change(command, skipped):
    verdict = verify_build(built(FRR).edited(append(LINKS, command)(built(FRR))))
    assert verdict.ok
    assert skipped in skipped_checks(verdict) if skipped else skipped_checks(verdict) == QOS


def test_push_refuses_and_says_why(tmp_path):
    (tmp_path / "intent.yaml").write_text(FRR)
    assert in_process("build", "intent.yaml", "-o", "b", cwd=tmp_path).returncode == 0
    result = in_process("push", "b", cwd=tmp_path)
    assert result.returncode == 1
    assert "no driver for frr" in " ".join((result.stdout + result.stderr).split())


@needs_frr
@pytest.mark.slow
def test_linux_and_frr_make_the_computed_routes_of_the_two_files():
    build = built(FRR)
    network = read_network(build)
    configs = {name: build.read(f"configs/{name}/frr.conf") for name in network.routers}
    links = [
        (*(k.a if k.a.device in configs else ("hosts", f"p{i}")), *k.b)
        for i, k in enumerate(network.links)
    ]
    with Lab() as lab:
        start_routers(lab, configs, {name: {} for name in (*configs, "hosts")}, links)
        routers = [lab[name] for name in configs]
        for router in routers:
            router.shell("set -e\n" + build.read(f"configs/{router.name}/links.sh"))
        assert wait_for_convergence(routers) == computed(Underlay(network))
        (port,) = json.loads(lab["leaf01"].run("ip", "-j", "link", "show", "eth1").stdout)
        assert port["mtu"] == network.routers["leaf01"].interfaces["eth1"].mtu


def write_lab(folder, style):
    """Two leaves under two spines. `style` says where the addresses are."""
    addresses = {name: {} for name in ("top1", "top2", "rack1", "rack2")}
    peers = {name: [] for name in addresses}
    links = []
    for leaf in (1, 2):
        addresses[f"rack{leaf}"] |= {"eth3": f"172.30.{leaf}.1/24", "lo": f"172.31.0.{leaf}/32"}
        links.append([f"rack{leaf}:eth3", f"pc{leaf}:eth1"])
        for spine in (1, 2):
            subnet = f"172.29.{leaf}{spine}"
            addresses[f"rack{leaf}"][f"eth{spine}"] = f"{subnet}.1/31"
            addresses[f"top{spine}"][f"eth{leaf}"] = f"{subnet}.0/31"
            peers[f"rack{leaf}"].append(f"{subnet}.0")
            peers[f"top{spine}"].append(f"{subnet}.1")
            links.append([f"rack{leaf}:eth{spine}", f"top{spine}:eth{leaf}"])
    (folder / "files").mkdir(parents=True)
    (folder / "files/daemons").write_text("bgpd=yes\n")
    nodes = {"pc1": {"exec": ["ip addr add 172.30.1.9/24 dev eth1"]}, "pc2": None}
    for index, (name, own) in enumerate(addresses.items()):
        lines = ["frr defaults datacenter", "hostname frr"]
        commands = [f"ip a add {address} dev {port}" for port, address in own.items()]
        nodes[name] = {"binds": [f"files/r{index}.cfg:/etc/frr/frr.conf"]}
        if style == "frr.conf":
            lines += [f"interface {port}\n ip address {address}" for port, address in own.items()]
        elif style == "exec":
            nodes[name]["exec"] = [f'sh -c "{command} || true"' for command in commands]
        else:
            (folder / f"files/{name}.sh").write_text("\n".join(["#!/bin/sh", *commands]))
            nodes[name]["binds"].append("files/__clabNodeName__.sh:/setup.sh")
            nodes[name]["exec"] = ["bash /setup.sh"]
        lines.append(f"router bgp {64600 + max(index, 1)}")
        lines += [f" neighbor {peer} remote-as external" for peer in peers[name]]
        lines += [" address-family ipv4 unicast", "  redistribute connected"]
        (folder / f"files/r{index}.cfg").write_text("\n".join(lines) + "\n")
    topology = {
        "defaults": {"kind": "linux"},
        "kinds": {"linux": {"binds": ["./files/daemons:/etc/frr/daemons:ro"]}},
        "nodes": nodes,
        "links": [{"endpoints": ends} for ends in links],
    }
    (folder / "lab.clab.yml").write_text(yaml.safe_dump({"name": "lab", "topology": topology}))


def verdict_of(folder):
    imported = in_process("import", "lab", "-o", "site", cwd=folder)
    assert imported.returncode == 0, imported.stderr
    return json.loads(in_process("verify", "site", "--json", cwd=folder).stdout)


@pytest.mark.parametrize("style", ["frr.conf", "exec", "script"])
def test_a_containerlab_folder_imports_with_its_routing_checked(style, tmp_path):
    write_lab(tmp_path / "lab", style)
    verdict = verdict_of(tmp_path)
    status = {check["id"]: check["status"] for check in verdict["checks"]}
    assert verdict["ok"]
    assert {status[name] for name in ("addresses", "bgp-sessions", "reachability")} == {"passed"}
    assert {status[name] for name in ("lossless-chain", "mtu", "load-balancing")} == {"skipped"}


@pytest.mark.slow
@pytest.mark.parametrize("style", ["frr.conf", "script"])
def test_an_imported_lab_builds_to_the_same_configs_and_simulates(style, tmp_path):
    write_lab(tmp_path / "lab", style)
    for config in (tmp_path / "lab/files").glob("*.cfg"):  # Its defaults need no policy.
        config.write_text(config.read_text().replace("defaults datacenter", "version 7.2"))
    lab = yaml.safe_load((tmp_path / "lab/lab.clab.yml").read_text())
    lab["topology"]["nodes"]["top1"]["sysctls"] = {"net.ipv4.ip_forward": 1}  # On one spine only
    (tmp_path / "lab/lab.clab.yml").write_text(yaml.safe_dump(lab))
    assert verdict_of(tmp_path)["ok"]
    diff = in_process("diff", "site", "site/intent.yaml", cwd=tmp_path)
    assert "No device, cable or config changes." in diff.stdout
    assert "FAILS" not in diff.stdout
    simulated = in_process("simulate", "site", "--sizes", "1M", cwd=tmp_path)
    assert simulated.returncode == 0
    assert "without PFC and ECN" in simulated.stdout


def test_addresses_that_no_saved_file_sets_are_no_fault(tmp_path):
    write_lab(tmp_path / "lab", "script")
    for script in (tmp_path / "lab/files").glob("*.sh"):
        script.write_text("#!/bin/sh\nsleep 1\n")
    verdict = verdict_of(tmp_path)
    assert (verdict["ok"], verdict["findings"]) == (True, [])
    assert "addresses" in verdict["unverified"]


def test_a_lab_that_does_not_start_bgpd_fails(tmp_path):
    write_lab(tmp_path / "lab", "exec")
    (tmp_path / "lab/files/daemons").write_text("bgpd=no\n")
    assert "bgpd is not started" in verdict_of(tmp_path)["findings"][0]["message"]


def test_the_secrets_in_a_labs_commands_reach_no_file(tmp_path):
    write_lab(tmp_path / "lab", "script")
    with (tmp_path / "lab/files/top1.sh").open("a") as script:
        script.write("\necho root:tulip77 | chpasswd\nvtysh -c 'neighbor A password tulip78'\n")
    verdict = verdict_of(tmp_path)
    written = (path.read_text() for path in (tmp_path / "site").rglob("*") if path.is_file())
    assert "tulip7" not in repr(verdict) + "".join(written)
    assert "bgp-sessions" in verdict["unverified"]


def test_a_script_outside_the_folder_is_not_read(tmp_path):
    write_lab(tmp_path / "lab", "script")
    (tmp_path / "other.sh").write_text("echo unrelated\n")
    (tmp_path / "lab/files/top1.sh").unlink()
    (tmp_path / "lab/files/top1.sh").symlink_to(tmp_path / "other.sh")
    verdict_of(tmp_path)
    assert "unrelated" not in (tmp_path / "site/configs/top1/links.sh").read_text()


def test_the_frr_conf_of_a_sonic_switch_is_not_taken_for_a_whole_config(tmp_path):
    build = built(small())
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/cables.csv").write_text(build.read("cabling.csv"))
    (tmp_path / "lab/leaf01-frr.conf").write_text(build.read("configs/leaf01/frr.conf"))
    result = in_process("import", "lab", "-o", "site", cwd=tmp_path)
    assert result.returncode == 2
    assert "no config_db.json of leaf01" in result.stderr
