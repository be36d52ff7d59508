"""The public surface. A later release may add to these tests, but never change them."""

import inspect
import re
import subprocess
import sys

import pytest

from fabricgen import api
from tests.support import ROOT
from tests.verify.seeding import TENANTS, small

PARAMETERS = {
    "load": "path",
    "expand": "intent",
    "build": "source folder force",
    "verify": "source batfish batfish_timeout_s",
    "simulate": "source collective sizes gpus seed exact",
}
TYPES = ("Intent", "Topology", "Build", "Verdict", "FabricgenError", "InputError", "ServiceError")


def test_names_and_parameters_are_kept_and_documented():
    assert set(api.__all__) >= {*PARAMETERS, *TYPES}
    for name, parameters in PARAMETERS.items():
        released = parameters.split()
        assert list(inspect.signature(getattr(api, name)).parameters)[: len(released)] == released
    manual = (ROOT / "docs/api.md").read_text()
    assert [name for name in api.__all__ if f"`{name}" not in manual] == []


def test_the_pipeline_step_by_step(tmp_path):
    (tmp_path / "pod.yaml").write_text(small())
    intent = api.load(tmp_path / "pod.yaml")
    assert (intent.name, intent.gpus, intent.fabric.type) == ("fabric", 32, "roce")
    topology = api.expand(intent)
    leaf = topology.devices["leaf01"]
    assert (leaf.name, leaf.role, leaf.model, leaf.asn) == ("leaf01", "leaf", "sn5600", 4200000002)
    port = leaf.ports["Ethernet0"]
    assert (str(port.address), port.speed_gbps, port.peer.device) == (
        "100.64.0.0/31",
        400,
        "gpu001",
    )
    assert (len(topology.cables), topology.graph.number_of_edges()) == (64, 64)
    assert topology.cables[0].a.name in topology.devices["gpu001"].ports
    assert topology.cables[0].length_m > 0
    build = api.build(topology, str(tmp_path / "out"))
    path = "configs/leaf01/frr.conf"
    assert build.read(path) == api.build(intent).read(path) == (build.folder / path).read_text()
    assert (build.intent, build.topology) == (intent, topology)

    (build.folder / path).write_text(build.read(path) + "nonsense\n")
    verdict = api.verify(tmp_path / "out")
    (finding,) = verdict.findings
    assert (verdict.ok, verdict.checks[0].id, verdict.checks[0].status) == (
        False,
        "syntax",
        "failed",
    )
    assert (finding.check, finding.severity, finding.device) == ("syntax", "error", "leaf01")
    assert (finding.file, finding.line) == (path, build.read(path).count("\n"))
    assert finding.message
    assert finding.fix

    small_one, large_one = api.simulate(intent, "all_gather", [1024, "16M"])
    assert (small_one.collective, small_one.size_bytes, small_one.method) == (
        "all_gather",
        1024,
        "packet",
    )
    assert small_one.time_us < large_one.time_us
    assert small_one.busbw_gb_s < large_one.busbw_gb_s < large_one.algbw_gb_s


def test_bad_input_raises_with_its_place(tmp_path):
    (tmp_path / "pod.yaml").write_text("fabric: roce\ngpus: many\n")
    with pytest.raises(api.InputError) as raised:
        api.verify(tmp_path / "pod.yaml")
    (problem,) = raised.value.problems
    assert (problem.file, problem.line) == (str(tmp_path / "pod.yaml"), 2)
    assert "many" in problem.cause + problem.fix


TEAM_TESTS = """
def test_it_verifies(fabric_verdict):
    assert fabric_verdict.ok

def test_tenants(fabric_reaches, fabric_build):
    assert fabric_build.intent.gpus == 32
    assert fabric_reaches("gpu001:0", "gpu002:5")
    assert not fabric_reaches("gpu001:0", "gpu003:0")

def test_too_fast(fabric_simulate):
    assert fabric_simulate("all_reduce", "1M", gpus=16)[0].busbw_gb_s > 1000
"""


@pytest.mark.slow
def test_a_team_asserts_on_its_fabric_through_the_plugin(tmp_path):
    (tmp_path / "intent.yaml").write_text(small(tenants=TENANTS))
    (tmp_path / "test_fabric.py").write_text(TEAM_TESTS)

    def run(*options):
        command = [sys.executable, "-m", "pytest", "-q", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    output = run().stdout
    assert "1 failed, 2 passed" in output
    assert "FAILED test_fabric.py::test_too_fast" in output
    assert "Name the fabric with --fabric-source" in run("--fabric-source=absent.yaml").stdout


UNREACHABLE = """
def test_a_route(fabric_reaches):
    assert fabric_reaches("gpu001:0", "gpu001:1") is True
    assert fabric_reaches("gpu001:0", "gpu003:0")

def test_another_thing(fabric_build):
    assert fabric_build.intent.gpus == 1
"""


@pytest.mark.parametrize("cause", ["tenants", "edit"])
@pytest.mark.slow
def test_a_failed_fabric_reaches_says_where_the_packet_stopped_and_why(cause, tmp_path):
    (tmp_path / "intent.yaml").write_text(small(tenants=TENANTS) if cause == "tenants" else small())
    build = api.build(tmp_path / "intent.yaml", tmp_path / "out")
    if cause == "edit":
        frr = build.folder / "configs/leaf03/frr.conf"
        frr.write_text(re.sub(r"(?m)^ *(network|aggregate-address) .*\n", "", frr.read_text()))
    (tmp_path / "test_fabric.py").write_text(UNREACHABLE)
    command = [sys.executable, "-m", "pytest", "-q", "--fabric-source=out"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "2 failed" in output
    of_the_route, of_the_other = output.split("_ test_another_thing _")
    assert "fabric_reaches('gpu001:0', 'gpu003:0') was False" in of_the_route
    assert "stops at leaf01, which it enters on Ethernet24: leaf01 has no route" in of_the_route
    why = "has no route to the target, in VRF" if cause == "tenants" else "configs/leaf03/frr.conf"
    assert why in of_the_route
    assert "was False" not in of_the_other.partition("short test summary")[0]
