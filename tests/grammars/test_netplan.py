"""What netplan accepts is never a syntax error, and skips the checks that it may change."""

import subprocess

import pytest
import yaml

from fabricgen.formats.blocks import overlay
from fabricgen.verify.run import verify_build
from tests.grammars.judging import skipped_checks, syntax_errors
from tests.support import needs_programs
from tests.verify.seeding import built, config_findings, small

CONFIG = "hosts/gpu001/netplan.yaml"
NIC = next(iter(built(small()).topology.devices["gpu001"].ports))
MANAGEMENT = {"eno1": {"dhcp4": True}, "eno2": {}}
DEFAULT_ROUTE = [{"to": "default", "via": "192.0.2.1"}]


def on_nic(**settings):
    return {"ethernets": {NIC: {key.replace("_", "-"): v for key, v in settings.items()}}}


VALID = {
    "offloads": (on_nic(large_receive_offload=False, ipv6_privacy=False), None),
    "virtual functions": (on_nic(virtual_function_count=8), None),
    "a management bond with a VLAN": (
        {
            "ethernets": MANAGEMENT,
            "bonds": {"bond0": {"interfaces": ["eno2"], "parameters": {"mode": "802.3ad"}}},
            "vlans": {
                "bond0.7": {
                    "id": 7,
                    "link": "bond0",
                    "addresses": [{"192.0.2.9/24": {"lifetime": 0}}],
                    "routes": DEFAULT_ROUTE,
                }
            },
        },
        None,
    ),
    "an old-style gateway": ({"ethernets": {"eno1": {"gateway4": "192.0.2.1"}}}, None),
    "DHCP": (on_nic(dhcp4=True, addresses=[]), "addresses"),
    "a bonded NIC": (on_nic(addresses=[]) | {"bonds": {"bond1": {"interfaces": [NIC]}}}, "mtu"),
    "a VRF": ({"vrfs": {"rail0": {"table": 900, "interfaces": [NIC]}}}, "host-routes"),
    "a second subnet": ({"vlans": {"storage": {"id": 9, "link": NIC}}}, "addresses"),
    "a rule by mark": (on_nic(routing_policy=[{"to": "10.0.0.0/8", "mark": 1}]), "host-routes"),
    "a black hole": (on_nic(routes=[{"to": "10.0.0.0/8", "type": "blackhole"}]), "host-routes"),
}


def with_settings(settings):
    build = built(small())
    document = overlay(yaml.safe_load(build.read(CONFIG)), {"network": settings})
    return build.edited({CONFIG: yaml.safe_dump(document)})


def netplan_accepts(build, root):
    (root / "etc/netplan").mkdir(parents=True)
    (root / "etc/netplan/fabric.yaml").write_text(build.read(CONFIG))
    command = ["netplan", "get", "--root-dir", root]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("name", VALID)
def test_a_valid_key_is_no_error_and_skips_what_it_may_change(name):
    settings, skipped = VALID[name]
    verdict = verify_build(with_settings(settings))
    assert (verdict.ok, config_findings(verdict)) == (True, ())
    assert skipped in skipped_checks(verdict) if skipped else verdict.verified
    assert "lossless-chain" not in skipped_checks(verdict)


@pytest.mark.slow
@needs_programs("netplan")
@pytest.mark.parametrize("name", VALID)
def test_netplan_accepts_those_keys(name, tmp_path):
    assert netplan_accepts(with_settings(VALID[name][0]), tmp_path)


@needs_programs("netplan")
@pytest.mark.parametrize(
    "settings",
    [
        on_nic(adresses=["10.0.0.1/31"]),
        on_nic(routes=[{"to": "default", "via": "192.0.2.1", "tabel": 7}]),
        {"ethernet": {"eno1": {}}},
        {"vlans": {"storage": {"id": 9, "link": "absent0"}}},
    ],
)
def test_a_misspelt_key_is_an_error_as_it_is_for_netplan(settings, tmp_path):
    build = with_settings(settings)
    assert not netplan_accepts(build, tmp_path)
    assert len(syntax_errors(build)) == 1
