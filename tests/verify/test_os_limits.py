"""Each OS's limits: what is within them builds and verifies, and the rest fails `verify`."""

import re

import pytest

from fabricgen.errors import InputError
from fabricgen.intent.load import parse_intent
from fabricgen.network.parsing.policy_builder import six_byte_pair
from fabricgen.verify.run import verify_build
from tests.support import in_process
from tests.verify.seeding import TENANTS, built, small


@pytest.mark.parametrize(("os", "most"), [("sonic", 9216), ("cumulus", 9216), ("eos", 9214)])
def test_the_largest_mtu_is_that_of_the_os(os, most):
    assert verify_build(built(small({"os": os}, mtu=most))).verified
    with pytest.raises(InputError, match=r"mtu|MTU"):
        parse_intent(small({"os": os}, mtu=most + 1))


@pytest.mark.parametrize(
    ("intent", "message"),
    [
        (small({"os": "cumulus"}, tenants=[TENANTS[0] | {"name": "main"}]), "keeps the name"),
        (
            small(
                {"os": "eos"},
                inventory={"ports": [{"device": "leaf01", "port": "Ethernet1/1", "mtu": 9216}]},
            ),
            "use 9214 or less",
        ),
    ],
)
def test_an_intent_of_the_first_release_still_builds_but_fails_verify(tmp_path, intent, message):
    (tmp_path / "pod.yaml").write_text(intent)
    assert in_process("build", "pod.yaml", "-o", "out", cwd=tmp_path).returncode == 0
    run = in_process("verify", "out", cwd=tmp_path)
    assert run.returncode == 1
    assert message in run.stdout


def test_a_route_distinguisher_that_overflows_says_why():
    build = built(small({"os": "eos"}, tenants=TENANTS))
    path = "configs/leaf01/eos.cfg"
    text = re.sub(r"(rd [\d.]+):1\n", r"\1:70000\n", build.read(path))
    (finding, *_) = verify_build(build.edited({path: text})).findings
    assert finding.message.endswith("is refused: its two parts do not fit in six bytes")


@pytest.mark.parametrize(("number", "fits"), [(65535, True), (65536, False)])
def test_a_route_distinguisher_must_fit_on_cumulus_too(number, fits):
    patches = {"leaf01": f"nv set vrf red router bgp rd 10.0.0.1:{number}"}
    build = built(small({"os": "cumulus"}, tenants=TENANTS, patches=patches))
    assert verify_build(build).ok == fits


def test_a_vlan_interface_with_a_long_name_is_found():
    build = built(f"{{gpus: 32, fabric: drivenets, tenants: {TENANTS}}}")
    path = "hosts/gpu001/netplan.yaml"
    text = build.read(path).replace("vlan3001n0", "enp24s0np0.red01")
    (finding, *_) = verify_build(build.edited({path: text})).findings
    assert (finding.check, finding.device) == ("platform", "gpu001")


@pytest.mark.parametrize(
    "line",
    ["NCCL_IB_GID_INDEX=3", "NCCL_IB_TIMEOUT=0", "NCCL_IB_TIMEOUT=22", "NCCL_PROTO=^LL128"],
)
def test_sound_nccl_values_draw_no_finding(line):
    verdict = verify_build(built(small(extra_lines=[line])))
    assert not [finding for finding in verdict.findings if finding.check == "nccl"]


def test_tenants_may_differ_in_their_nccl_values():
    overrides = {name: {"nccl": {"queue_pairs": 3}} for name in ("gpu001", "gpu002")}
    assert verify_build(built(small(tenants=TENANTS, overrides=overrides))).verified


def test_the_widest_pairs_fit():
    for text in ("65535:4294967295", "4200000000:65535", "10.0.0.1:65535", "1.10:5", "*:50001"):
        assert six_byte_pair(text) == text
