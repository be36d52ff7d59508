"""What users write: traffic matrices, scenario files, failures and assumptions."""

import json

import pytest

from fabricgen.errors import InputError
from fabricgen.predict.fabric.assumptions import Assumptions, parse_assumptions
from fabricgen.predict.fabric.failures import FailureSpec, fault_of, parse_failure
from fabricgen.predict.workloads.flows import read_flows, run_traffic
from fabricgen.predict.workloads.scenario import read_scenario
from tests.support import ROOT, fabricgen

HEADER = "src,dst,bytes,start_us\n"
CLEAN = HEADER + "0,8,1048576,0\n1,16,2000000,12.5\n"
SCENARIO = {
    "clos": {"leaves": 2, "hosts_per_leaf": 2, "spines": 2, "link_gbps": 400, "link_delay_ns": 1e3},
    "transport": {"congestion_control": "nscc", "load_balancing": "spray", "queue_bytes": 420_160},
    "flows": [[0, 2, 4096], [1, 3, 1 << 20]],
}


def saved(folder, content, name="flows.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def rows_of(traffic):
    flows = traffic.workload
    return [each.tolist() for each in (flows.src, flows.dst, flows.size_bytes, flows.delay_ns)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Traffic\n\nSource;Destination;Size;Start (us)\n0;8;1M;\n;;;\n1;16;2000000;12,5\n",
        'start_us,note,dst,src,bytes\n0,a,8.0,0.0,1 MiB\n12.5,b,16,1,"2,000,000"\n',
        HEADER + "gpu001,GPU002:0,1M,0\ngpu001:1,gpu003:enp24s0np0,2e6,12.5\n",
        CLEAN + "3,3,0,0\n3,9,0.0,0\n",
    ],
    ids=["excel", "utf-16", "semicolons", "reordered", "names", "zeros"],
)
def test_a_matrix_as_people_save_it(cluster, tmp_path, content):
    expected = rows_of(read_flows(saved(tmp_path, CLEAN), cluster))
    assert expected[2:] == [[1 << 20, 2_000_000], [0, 12_500]]
    assert rows_of(read_flows(saved(tmp_path, content), cluster)) == expected


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("", 1, "no header row"),
        (HEADER, 1, "there are no flows"),
        ("src,dst,bytes,start_ms\n0,8,1,5\n", 1, "unknown column 'start_ms'"),
        (CLEAN + "0,32,1,0\n", 4, "there is no GPU 32"),
        (CLEAN + "-1,8,1,0\n", 4, "there is no GPU or NIC '-1'"),
        (CLEAN + "gpu01,8,1,0\n", 4, "did you mean 'gpu001'"),
        (CLEAN + "3,3,1,0\n", 4, "to itself"),
        (CLEAN + "0,8,,0\n", 4, "has no bytes"),
        (CLEAN + "0,8,-5,0\n", 4, "-5"),
        (CLEAN + "0,8,1e30,0\n", 4, "1e30"),
        (CLEAN + "0,8,1,-2\n", 4, "start_us '-2'"),
        (CLEAN + "0,8,1,nan\n", 4, "start_us 'nan'"),
        (CLEAN + "0,8,1,000,0\n", 4, "5 cells"),
    ],
)
def test_a_bad_matrix_names_its_line(cluster, tmp_path, content, line, words):
    with pytest.raises(InputError) as error:
        read_flows(saved(tmp_path, content), cluster)
    assert error.value.problems[0].line == line
    assert words in str(error.value)


def test_jobs_that_share_a_link_slow_each_other(cluster, tmp_path):
    header, ours, theirs = "src,dst,bytes,job\n", "0,8,8M,ours\n", "16,8,8M,theirs\n"
    alone, shared = (
        run_traffic(read_flows(saved(tmp_path, text), cluster), (1, True)).jobs
        for text in (header + ours, header + ours + theirs)
    )
    assert list(shared) == ["ours", "theirs"]
    assert shared["ours"].max > 1.5 * alone["ours"].max


@pytest.mark.slow
def test_the_command_runs_a_matrix(built, tmp_path):
    done = fabricgen("simulate", built, "--flows", saved(tmp_path, CLEAN), "--json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["packet_hops"]) == (0, 4 * (256 + 489))
    assert [flow["start_us"] for flow in document["flows"]] == [0, 12.5]
    assert document["finish_us"]["max"] == document["flows"][1]["finish_us"] > 12.5 + 40


@pytest.mark.slow
def test_a_run_that_stalls_exits_with_1(built, tmp_path):
    done = fabricgen("simulate", built, "--flows", saved(tmp_path, CLEAN), "--fail", "leaf03@20us")
    assert done.returncode == 1
    assert "Stalled: 1 of 2 flows never finished" in done.stdout


@pytest.mark.slow
def test_the_command_runs_a_scenario(tmp_path):
    path = saved(tmp_path, json.dumps(SCENARIO, indent="\t"), "scenario.json")
    document = json.loads(fabricgen("simulate", "--scenario", path, "--json").stdout)
    assert document["finish_us"]["min"] == pytest.approx(8 + 4 * (4160 + 64) * 2e-5, abs=0.1)
    assert document["finish_us"]["min"] < document["finish_us"]["mean"]
    assert document["packet_hops"] == 4 * 257
    assert document["engine_seconds"] > 0


def changed(section, **values):
    merged = {**SCENARIO[section], **values}
    return {**SCENARIO, section: {k: v for k, v in merged.items() if v is not None}}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (changed("clos", leafs=2), "did you mean 'leaves'"),
        (changed("clos", spines=0), "need at least one spine"),
        (changed("clos", link_gbps=0), "link_gbps"),
        (changed("clos", link_delay_ns=-1), "link_delay_ns"),
        (changed("clos", leaves=4096, spines=4096), "more than 1,048,576 links"),
        (changed("transport", congestion_control="nsc"), "did you mean 'nscc'"),
        (changed("transport", queue_bytes=None), "needs transport.queue_bytes"),
        (changed("transport", queue_bytes=100), "cannot hold one packet"),
        (changed("transport", ecn_min_bytes=5), "go together"),
        (changed("transport", ecn_min_bytes=5, ecn_max_bytes=4), "is above"),
        ({**SCENARIO, "flows": []}, "there are no flows"),
        ({**SCENARIO, "flows": [[0, 4, 1]]}, "hosts run from 0 to 3"),
        ({**SCENARIO, "flows": [[1, 1, 1]]}, "to itself"),
        ({**SCENARIO, "flows": [[0, 1]]}, "flows"),
        ([], "scenario.json"),
    ],
)
def test_a_bad_scenario_is_refused(tmp_path, content, words):
    with pytest.raises(InputError) as error:
        read_scenario(saved(tmp_path, json.dumps(content, indent=1), "scenario.json"))
    assert words in str(error.value)
    assert error.value.problems[0].line


@pytest.mark.slow
def test_bad_input_exits_with_2(tmp_path):
    done = fabricgen("simulate", "--scenario", saved(tmp_path, '{"clos": ', "scenario.json"))
    assert done.returncode == 2
    assert "scenario.json:" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        ("spine01", FailureSpec("spine01")),
        ("leaf01:Ethernet32 @ 1.5ms", FailureSpec("leaf01", "Ethernet32", 0, 1.5e6)),
        ("leaf01:spine02=25%@50µs", FailureSpec("leaf01", "spine02", 0.25, 50e3)),
    ],
)
def test_failures_as_typed(text, failure):
    assert parse_failure(text, slow="%" in text) == failure


@pytest.mark.parametrize(
    ("text", "slow"), [("", False), ("a@5", False), ("a=5%", False), ("a", True), ("a=0%", True)]
)
def test_a_failure_that_is_not_understood(text, slow):
    with pytest.raises(InputError):
        parse_failure(text, slow=slow)


def test_a_failure_finds_its_links(cluster):
    wiring = cluster.fabric.wiring
    named = ("SPINE01", "leaf01:spine02", "leaf01:Ethernet32", "gpu001")
    assert [len(fault_of(wiring, parse_failure(text)).ports) for text in named] == [16, 4, 1, 8]
    with pytest.raises(InputError, match="did you mean 'spine0"):
        fault_of(wiring, parse_failure("spine1"))


def test_assumptions():
    assert parse_assumptions(["Cell-Bytes=128"]).cell_bytes == 128
    for text, words in (("cell_byte=1", "did you mean"), ("alpha=0", "alpha"), ("alpha", "value")):
        with pytest.raises(InputError, match=words):
            parse_assumptions([text])


def test_every_assumption_is_documented():
    page = (ROOT / "docs/reference/assumptions.md").read_text()
    assert [key for key in Assumptions.model_fields if f"`{key}`" not in page] == []
