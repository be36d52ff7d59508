"""What is not confirmed says so, and a site's own template is trusted but not vouched for."""

import csv

import yaml

from fabricgen.render.source import build_of
from fabricgen.topology.warnings import topology_warnings
from fabricgen.verify.run import verify_build
from tests.verify.faults.dnos import CONFIG, DRIVENETS
from tests.verify.seeding import built


def test_guessed_syntax_is_marked_and_checks_say_that_they_rest_on_it():
    build = built(DRIVENETS)
    text = build.read(CONFIG)
    assert text.startswith("# UNCONFIRMED")
    public = text[text.index("system\n  name") : text.index("# UNCONFIRMED: QoS")]
    assert "ipv4-address" in public
    assert "qos" not in public
    assert build.unconfirmed == [CONFIG]
    chain = next(check for check in verify_build(build).checks if check.id == "lossless-chain")
    assert chain.status == "passed"
    assert "rests on unconfirmed syntax" in " ".join(chain.notes)


def test_an_own_template_makes_checks_skipped_and_not_failed(tmp_path):
    (tmp_path / "own/dnos").mkdir(parents=True)
    (tmp_path / "own/dnos/unconfirmed.j2").write_text(
        "qos\n  licensed-syntax {{ cluster.name }}\n!\n"
    )
    (tmp_path / "pod.yaml").write_text(f"{DRIVENETS}templates: own\n")
    build = build_of(tmp_path / "pod.yaml")
    verdict = verify_build(build)
    statuses = {check.id: check.status for check in verdict.checks}
    assert (verdict.ok, verdict.findings, build.unconfirmed) == (True, (), [])
    assert {statuses[id] for id in ("lossless-chain", "ecn", "watchdog")} == {"skipped"}
    assert statuses["addresses"] == "passed"


def test_the_plain_settings_and_the_port_maps_cover_every_port():
    build = built(DRIVENETS)
    settings = yaml.safe_load(build.read("configs/fabric/cluster.yaml"))
    listed = {port["name"] for port in settings["host_ports"] + settings["fabric_ports"]}
    assert listed == {name for box in build.topology.switches() for name in box.ports}
    for box in build.topology.switches():
        rows = csv.reader(build.read(f"configs/fabric/ports/{box.name}.csv").splitlines())
        assert set(box.ports) <= {cell for row in rows for cell in row}


def test_members_and_breakouts_come_before_the_ports_that_they_create():
    text = built(DRIVENETS).read(CONFIG)
    member, breakout = text.index("  ncp 0\n"), text.index("  ge800-0/0/0\n    breakout 2x400g\n")
    assert member < breakout < text.index("ge400-0/0/0/0")
    assert "breakout" not in text[text.index("ge400-0/0/0/0") :]


def test_the_control_network_is_said_to_be_left_out():
    build = built(DRIVENETS)
    assert "ncc01" not in build.read("cabling.csv")
    assert "without its control network" in build.read("bom.csv")
    (warning,) = topology_warnings(build.topology)
    assert "control network" in warning
    assert "ncc01" in warning
