"""Built configs of the other platforms through the real commands: push, audit, verify, rollback."""

import json

import pytest
import yaml

from fabricgen.buildfolder.read import open_build
from fabricgen.verify.run import verify_build
from tests.deploy import devices
from tests.deploy.fabric import BOX_SECRET, build, management_addresses, site
from tests.lab.services import PASSWORD, USER, make_key
from tests.support import fabricgen

pytestmark = devices.needs_devices
ONE_SWITCH = {"wiring": "tor", "routing": {"password_secret": "BGP_KEY"}}
BGP_KEY = {"BGP_KEY": "bgp-Key-2342"}


def check_audit(lab_site, built, folder, *options):
    """No drift is left, and what was saved holds no secret and passes `verify`."""
    run = lab_site.run("audit", built.folder, "--json", "--save", folder, *options)
    assert (run.json["drift"], run.json["unread"], run.json["devices_checked"]) == ([], [], 1)
    saved = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    assert BOX_SECRET not in saved
    assert BGP_KEY["BGP_KEY"] not in saved
    verdict = verify_build(open_build(folder))
    assert verdict.ok, verdict.findings


@pytest.mark.slow
def test_cumulus_with_a_key_file(tmp_path):
    built = build(tmp_path / "b", fabric={"type": "roce", "os": "cumulus"}, **ONE_SWITCH)
    user = {"system": {"aaa": {"user": {"cumulus": {"hashed-password": BOX_SECRET}}}}}
    factory = yaml.safe_dump([{"set": user | {"interface": {"eth0": {"type": "eth"}}}}])
    key = tmp_path / "key"

    def prepare(lab):
        devices.make_cumulus(lab["leaf01"], factory)
        return {"leaf01": {"authorized_key": make_key(key)}}

    with site(tmp_path, {"leaf01": management_addresses(built)["leaf01"]}, prepare) as lab_site:
        applied = lab_site.lab["leaf01"].path("/run/applied.yaml")
        options = ("--limit", "leaf01", "--allow-outage", "--key-file", key)
        run = lab_site.push(built.folder, *options, FABRICGEN_PASSWORD="", **BGP_KEY)
        assert (run.status, run.each("config")) == (0, {"leaf01": "new"}), run.each("problem")
        assert all(text in applied.read_text() for text in ("roce", BOX_SECRET, "bgp-Key-2342"))
        assert "bgp-Key-2342" not in run.stdout
        check_audit(lab_site, built, tmp_path / "saved", "--limit", "leaf01")
        assert lab_site.rollback(built.folder).each("config") == {"leaf01": "old"}
        assert "roce" not in applied.read_text()
        assert BOX_SECRET in applied.read_text()


@pytest.mark.slow
def test_eos_with_its_certificate_checked(tmp_path):
    built = build(tmp_path / "b", fabric={"type": "roce", "os": "eos"}, **ONE_SWITCH)
    address = management_addresses(built)["leaf01"]
    factory = f"username admin secret sha512 {BOX_SECRET}\n"
    with site(tmp_path, {"leaf01": address}, lambda lab: {}) as lab_site:
        node = lab_site.lab["leaf01"]
        trusted = ("--ca-file", devices.make_eos(node, address, factory, f"{USER}:{PASSWORD}"))
        options = ("--limit", "leaf01", "--allow-outage")

        def push(*more, **environment):
            return lab_site.push(built.folder, *options, *more, **BGP_KEY, **environment)

        assert "is not trusted" in push().each("problem")["leaf01"]
        assert "login refused" in push(*trusted, FABRICGEN_PASSWORD="no").each("problem")["leaf01"]
        run = push(*trusted)
        assert (run.status, run.each("config")) == (0, {"leaf01": "new"}), run.each("problem")
        assert run.each("skipped_checks") == {"leaf01": ["BGP"]}
        assert "bgp-Key-2342" not in run.stdout
        startup = node.path("/run/eos/startup.cfg")
        assert all(text in startup.read_text() for text in (factory, "no-drop", " password 7 "))
        check_audit(lab_site, built, tmp_path / "saved", "--limit", "leaf01", *trusted)
        assert lab_site.rollback(built.folder, *trusted).each("config") == {"leaf01": "old"}
        assert startup.read_text() == factory


@pytest.mark.slow
def test_a_drivenets_cluster_is_one_change_and_its_guesses_need_a_flag(tmp_path):
    built = build(tmp_path / "b", fabric={"type": "drivenets", "leaves": 2})
    controller = next(d for d in built.topology.devices.values() if d.role == "ncc")
    name = controller.cluster
    box = [["system", f"name {name}"], ["system", "login", "user admin", f"password {BOX_SECRET}"]]

    def prepare(lab):
        return {name: {"shell": devices.make_dnos(lab[name], box)}}

    with site(tmp_path, {name: management_addresses(built)[controller.name]}, prepare) as lab_site:

        def commits():
            state = lab_site.lab[name].path("/var/dnos/state.json")
            configs = json.loads(state.read_text())["history"][1:]
            return len([config for config in configs if "fabricgen-commit" not in str(config)])

        options = ("--limit", "switches", "--allow-outage", "--revert-in", 3600)
        refused = lab_site.push(built.folder, *options)
        assert (refused.status, commits()) == (1, 0)
        assert "--allow-unconfirmed" in refused.json["refusals"][0], refused.each("problem")
        run = lab_site.push(built.folder, *options, "--allow-unconfirmed")
        assert (run.status, run.each("config"), commits()) == (0, {name: "new"}, 1)
        assert run.json["waves"][0]["servers"] == ["gpu001", "gpu002"]
        check_audit(lab_site, built, tmp_path / "saved", "--limit", "switches")


@pytest.mark.slow
def test_the_subnet_managers_files_go_to_its_server(tmp_path):
    plain = build(tmp_path / "plain", fabric="infiniband").topology
    guids = (f"0x{0xB8CEF60300000000 + 16 * n:016x}" for n in range(1, 100))
    inventory = {
        "devices": [{"name": name, "guid": next(guids)} for name in plain.devices],
        "ports": [
            {"device": host.name, "port": port, "guid": next(guids)}
            for host in plain.hosts()
            for port in host.ports
        ],
    }
    built = build(tmp_path / "b", fabric="infiniband", inventory=inventory)
    name = built.topology.subnet_managers[0]

    def prepare(lab):
        devices.make_server(lab[name], plain.devices[name].ports.values())
        return {name: {}}

    with site(tmp_path, {name: management_addresses(built)[name]}, prepare) as lab_site:
        refused = lab_site.push(tmp_path / "plain", "--limit", name)
        assert "placeholders" in refused.json["refusals"][0]
        run = lab_site.push(built.folder, "--limit", name)
        assert (run.status, run.each("config")) == (0, {name: "new"}), run.each("problem")
        node = lab_site.lab[name]
        for file in ("opensm.conf", "partitions.conf"):
            assert node.path(f"/etc/opensm/{file}").read_text() == built.read(f"infiniband/{file}")
        assert "systemctl restart opensm" in devices.commands_run(node)
        assert run.json["waves"][0]["servers"] == ["gpu001", "gpu002"]
        node.write("/usr/local/bin/ibnetdiscover", "#!/bin/sh\ncat /run/fabric.net\n", 0o755)
        node.write("/run/fabric.net", built.read("infiniband/ibsim.net"))
        check_audit(lab_site, built, tmp_path / "saved", "--limit", name)
        offline = fabricgen("audit", built.folder, "--from", tmp_path / "saved", "--json")
        assert json.loads(offline.stdout)["cables_right"] == len(plain.cables)


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        (("remote-as 4200000001", "remote-as 65000"), "fails its checks"),
        (("timers 3 9", "password <hidden>"), "in place of a secret"),
    ],
)
def test_a_build_that_is_not_fit_is_refused_before_any_login(tmp_path, edit, refusal):
    path = build(tmp_path / "b").folder / "configs/leaf01/frr.conf"
    path.write_text(path.read_text().replace(*edit))
    with site(tmp_path, {}, lambda lab: {}) as lab_site:
        run = lab_site.push(tmp_path / "b")
    assert (run.status, run.json["devices"]) == (1, [])
    assert refusal in run.json["refusals"][0]
