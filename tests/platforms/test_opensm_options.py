"""opensm.conf: what the real program takes, and the values that it takes to the fabric's harm."""

import re
import subprocess

import pytest

from fabricgen.network.parse import read_network
from fabricgen.platforms.infiniband.parser import known_options as known
from fabricgen.platforms.infiniband.parser.options import option_lines
from fabricgen.verify.run import verify_build
from tests.platforms.opensm import managed, needs_opensm
from tests.verify.faults.infiniband import MASTER, PARTITIONS, PLAIN, STANDBY, UPSTREAM
from tests.verify.seeding import append, built, config_findings, replace, together


def with_lines(*lines, intent=PLAIN):
    build = built(intent)
    return build.edited(together(append(MASTER, *lines), append(STANDBY, *lines))(build))


def skipped(build):
    return {result.id for result in verify_build(build).unverified}


def opensm_writes(folder, text=""):
    """All options as OpenSM holds them after reading this text, and what it complained of."""
    (folder / "in.conf").write_text(text)
    argv = ["opensm", "-F", "in.conf", "-c", "out.conf"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=60, check=True)
    return (folder / "out.conf").read_text(), done.stdout + done.stderr


@needs_opensm
def test_every_option_that_opensm_writes_is_known_and_harmless(tmp_path):
    defaults, _ = opensm_writes(tmp_path)
    names = {name for _, name, _ in option_lines(defaults)}
    assert len(names) > 130
    assert names <= known.UPSTREAM
    build = built(UPSTREAM)
    edited = build.edited({file: defaults + build.read(file) for file in (MASTER, STANDBY)})
    verdict = verify_build(edited)
    assert (config_findings(verdict), verdict.verified) == ((), True)


@needs_opensm
def test_a_number_is_refused_just_where_opensm_refuses_it(tmp_path):
    names = {name for _, name, _ in option_lines(opensm_writes(tmp_path)[0])} & known.NUMBERS.keys()
    names -= {"force_link_speed_ext", "force_link_width"}  # Their ranges have gaps.
    complaint = r"(?:error in field |Invalid Cached Option(?: Value)?: ?)(\w+)"
    for beyond in (0, 1):
        lines = ["qos TRUE", *(f"{name} {known.NUMBERS[name] + beyond}" for name in sorted(names))]
        refused = set(re.findall(complaint, opensm_writes(tmp_path, "\n".join(lines))[1]))
        issues = read_network(with_lines(*lines)).issues
        ours = {re.match(r"`?(\w+)", each.message)[1] for each in issues if each.kind == "syntax"}
        if beyond:
            # OpenSM takes any sm_sl, of which a port keeps four bits.
            assert ours == refused | {"sm_sl"} == names
        else:
            assert ours == set()
            assert refused <= {"max_wire_smps", "max_wire_smps2"}  # It holds these as signed.


RUINOUS = {
    "sweep_interval 0": "error",
    "sweep_on_trap FALSE": "warning",
    "packet_life_time 3": "error",
    "head_of_queue_lifetime 0x01": "error",
    "head_of_queue_lifetime 0x20": "error",
    "leaf_head_of_queue_lifetime 0": "error",
    "leaf_head_of_queue_lifetime 0x14": "warning",
    "vl_stall_count 0": "error",
    "subnet_timeout 1": "error",
    "subnet_timeout 31": "warning",
    "transaction_timeout 1": "error",
    "transaction_retries 0": "warning",
    "max_wire_smps 0": "warning",
    "max_msg_fifo_timeout 1": "error",
    "sminfo_polling_timeout 50": "error",
    "polling_retry_number 1000": "warning",
    "force_link_speed 1": "error",
    "force_link_speed_ext 7": "error",
    "force_link_speed_ext 30": "error",
    "force_link_width 17": "error",
    "max_rate_enum 16": "warning",
    "use_original_extended_sa_rates_only TRUE": "warning",
    "max_op_vls 0": "error",
    "lmc 4": "warning",
    "log_flags 0xff": "warning",
    "sm_inactive TRUE": "error",
    "ignore_other_sm TRUE": "error",
    "disable_multicast TRUE": "error",
    "reassign_lids TRUE": "warning",
    "qos_vlarb_low 0:255,1:1": "error",
    "qos_vlarb_low 1:64": "error",
    "qos_swe_vlarb_low 0:64": "error",
    "qos_high_limit 255\nqos_vlarb_low 1:64\nqos_vlarb_high 0:4\nqos_vlarb_low 1:64": "error",
    "qos_ca_sl2vl 15,1": "error",
    "sm_sl 2\nqos_sl2vl 0,1,15": "error",
}


@pytest.mark.parametrize("lines", RUINOUS)
def test_a_ruinous_value_is_found_at_its_line(lines):
    build = with_lines(lines)
    found = {(f.file, f.line, f.severity) for f in config_findings(verify_build(build))}
    ends = {file: build.read(file).count("\n") for file in (MASTER, STANDBY)}
    assert found == {(file, line, RUINOUS[lines]) for file, line in ends.items()}


def test_an_lmc_can_use_up_the_addresses():
    build = with_lines("lmc 7", intent="gpus: 512\nfabric: infiniband")
    assert "a subnet has 49,151" in verify_build(build).findings[0].message


@pytest.mark.parametrize(
    "lines",
    [
        *("sweep_interval 0x1e", "packet_life_time 0x14", "subnet_timeout 023", "max_op_vls 8"),
        *("force_link_speed 7", "force_link_speed_ext 12", "force_link_width 3", "daemon false"),
        *('routing_engine "ar_updn, updn"', "qos_sl2vl 0,1", "qos_vlarb_low 0x0:64, 1:0xc0"),
        *("hm_num_traps 250", "max_op_vls_ca 0", "qos_vlarb_high 1:255\nqos_high_limit 255"),
        "sweep_interval 0\nm_key_protection_level 2\nm_key_lease_period 60",
    ],
)
def test_a_sound_value_verifies(lines):
    verdict = verify_build(with_lines(lines))
    assert (config_findings(verdict), verdict.verified) == ((), True)


ROUTES = {"root-guids", "credit-loops"}


@pytest.mark.parametrize(
    ("line", "checks"),
    [
        ("routing_engine dfp2", ROUTES),
        ("hop_weights_file /etc/opensm/weights", ROUTES),
        ("max_op_vls_sw 1", {"service-levels"}),
        ("some_newer_option 3", {*ROUTES, "partitions", "service-levels"}),
    ],
)
def test_what_is_not_modelled_skips_only_the_checks_that_need_it(line, checks):
    build = with_lines(line)
    assert (config_findings(verify_build(build)), skipped(build)) == ((), checks)


@pytest.mark.parametrize(
    ("line", "intent"),
    [("sweep_intervall 5", PLAIN), ("routing_engine up_down", PLAIN), ("some_option 3", UPSTREAM)],
)
def test_a_misspelling_stays_an_error(line, intent):
    findings = config_findings(verify_build(with_lines(line, intent=intent)))
    assert {(finding.check, finding.severity) for finding in findings} == {("syntax", "error")}


@pytest.mark.parametrize("flag", ["mtu=4096", "mtu=4k", "rate=400", "rate=1", "sl=16", "mtu=0x5"])
def test_a_partitions_flags_take_codes(flag):
    build = built(PLAIN)
    verdict = verify_build(build.edited(replace(PARTITIONS, "mtu=5", flag)(build)))
    assert [f.check for f in config_findings(verdict)] == ["platform"] * (flag != "mtu=0x5")


@needs_opensm
@pytest.mark.slow
def test_the_ports_get_the_lanes_and_lifetimes_that_the_model_says(tmp_path):
    lines = ("qos_sl2vl 3,0x2,15", "max_op_vls 02", "leaf_head_of_queue_lifetime 0x21")
    build = with_lines(*lines, intent=UPSTREAM)
    network = read_network(build)
    with managed(build, tmp_path) as subnet:
        assert subnet.lanes(max(subnet.lids().values()), 1) == network.subnet.host_sl_to_vl
        leaf_port = subnet.run("smpquery", "-D", "portinfo", "0,1", 2)
    assert re.search(r"HoqLife:\.+1\n", leaf_port)
    assert "has waited 8 µs" in network.issues[0].message
