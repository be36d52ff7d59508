"""Collectives on a fabric that fails, and the words for what limited them."""

import pytest

from fabricgen import api
from fabricgen.errors import InputError
from fabricgen.formats.collectives import COLLECTIVES
from fabricgen.predict.workloads.caveats import caveat_notes
from fabricgen.predict.workloads.flows import read_flows
from fabricgen.report.simulation import prediction_lines, result_json
from fabricgen.report.traffic import network_lines
from tests.predict.machines import GIB, INFINIBAND, MIB, ROCE, built, machine, predicted
from tests.support import fabricgen

PLANES = "gpus: 16\nfabric: {type: spectrum-x, planes: 2}\n"
TWO_LEAVES = "gpus: 32\nwiring: tor\nfabric: {type: roce, leaves: 2, spines: 2}\n"


def test_a_resend_that_overtakes_older_packets_does_not_stall_its_flow():
    text = "gpus: 40\nwiring: tor\nfabric: {type: uec, leaves: 3, spines: 2}\n"
    found = predicted(text, "alltoall", 64 * MIB, failures=("spine01@200us",))
    assert found.network.drops > 0
    assert found.network.stall is None


def test_a_ring_waits_for_the_connections_that_a_failure_hit():
    case = (TWO_LEAVES, "all_reduce", 256 * MIB, None, ("spine01@500us",))
    usual, exact = (predicted(*case, algorithm="ring", exact=each) for each in (False, True))
    assert usual.network.drops > 0
    assert (usual.time_us, usual.network.caveat) == (exact.time_us, None)


@pytest.mark.parametrize(
    ("failure", "words"),
    [("spine01@1us", "too little bandwidth"), ("spine01", "too little"), ("spine01=25%", "a slow")],
)
def test_a_dead_link_makes_the_others_look_neither_slow_nor_uneven(failure, words):
    text = "gpus: 16\nwiring: tor\nfabric: {type: infiniband, leaves: 2, spines: 2}\n"
    failed = predicted(text, "permutation", 128 * MIB, failures=(failure,))
    assert failed.network.bottleneck.startswith(words)


@pytest.mark.parametrize("collective", ["all_gather", "permutation"])
@pytest.mark.parametrize("leaf", ["p1-leaf01", "p2-leaf01"])
def test_a_collective_uses_the_plane_that_is_left(collective, leaf):
    size = GIB if collective == "all_gather" else 16 * MIB
    healthy, halved = (predicted(PLANES, collective, size, failures=each) for each in ((), (leaf,)))
    assert halved.busbw_gb_s == pytest.approx(healthy.busbw_gb_s / 2, rel=0.1)


def test_flows_use_the_plane_that_is_left(tmp_path):
    (tmp_path / "flows.csv").write_text("src,dst,bytes\n0,8,1001\n1,9,7\n")
    sizes = [
        read_flows(tmp_path / "flows.csv", machine(PLANES, *failures).cluster).workload.size_bytes
        for failures in ((), ("p1-leaf01",))
    ]
    assert [each.tolist() for each in sizes] == [[500, 501, 3, 4], [1001, 7]]


def test_no_plane_left_is_an_error():
    with pytest.raises(InputError, match=r"no path|cannot reach"):
        predicted(PLANES, "all_gather", MIB, failures=("p1-leaf01", "p2-leaf01"))


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_no_collective_beats_the_line_rate(collective):
    found = predicted(INFINIBAND, collective, 256 * MIB)
    assert found.busbw_gb_s < found.line_rate_busbw_gb_s


def test_links_idle_while_an_alltoall_waits_for_its_servers():
    found = predicted(ROCE, "alltoall", 16 * MIB)
    assert found.network.bottleneck.startswith("inside the servers")
    assert found.network.host_link_use.max < 0.85


def test_a_sample_is_called_one():
    for size, is_sample in ((MIB, False), (8 * GIB, True)):
        network = predicted(ROCE, "all_reduce", size).network
        assert any("of a sample" in line for line in network_lines(network)) == is_sample


def test_one_switch_has_no_spines_to_collide_on():
    found = [predicted(ROCE, name, MIB) for name in COLLECTIVES]
    assert "spines" not in "".join(caveat_notes(built(ROCE).intent, found))


@pytest.mark.parametrize(
    "bad", [{"gpus": 0}, {"gpus": -8}, {"gpus": 8.0}, {"seed": -1}, {"seed": "1"}]
)
def test_the_api_refuses_a_bad_job_or_seed(bad):
    with pytest.raises(InputError, match=f"{next(iter(bad))} is"):
        api.simulate(built(ROCE), **bad)


@pytest.mark.parametrize("traffic", [("--sizes", "1M,64M"), ("--flows", "flows.csv")])
@pytest.mark.slow
def test_a_failure_that_never_happened_is_an_error(tmp_path, traffic):
    (tmp_path / "i.yaml").write_text(TWO_LEAVES)
    (tmp_path / "flows.csv").write_text("src,dst,bytes\n0,16,1M\n")
    result = fabricgen("simulate", "i.yaml", *traffic, "--fail", "spine01@1s", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "spine01@1s never happened: the traffic ends after" in result.stderr


def test_in_a_sweep_the_sizes_that_end_before_a_failure_say_so():
    failure = "spine01=50%@200us"
    found = [predicted(TWO_LEAVES, "all_gather", size, None, (failure,)) for size in (8, 128 * MIB)]
    assert [result_json(each)["missed_failures"] for each in found] == [(failure,), ()]
    assert "\n".join(prediction_lines(found, ())).count(f"over before {failure}") == 1
