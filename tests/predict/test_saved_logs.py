"""nccl-tests' results in the forms in which people save them."""

import json
from dataclasses import replace

import pytest

from fabricgen import api
from fabricgen.errors import InputError
from fabricgen.formats.nccl_log import read_log
from tests.support import in_process

SIZE = 1 << 20
# Two servers on each of two leaves, with a sixteenth of their bandwidth between the leaves.
THIN = {
    "gpus": 32,
    "wiring": "tor",
    "fabric": {"type": "infiniband", "leaves": 2, "spines": 1, "oversubscription": "16:1"},
}


def printed(hosts, *, name="all_reduce", group=lambda rank: 0, time_us=200.0, size=SIZE, per=8):
    ranks = range(per * len(hosts))
    members = sum(group(rank) == group(0) for rank in ranks)
    algbw = size / time_us / 1000
    half = f"{time_us:7.1f}  {algbw:6.2f}  {algbw * 2 * (members - 1) / members:6.2f}       0"
    lines = [
        f"# Collective test starting: {name}_perf",
        f"# nThread 1 nGpus 1 minBytes {size} maxBytes {size} step: 2(factor) warmup iters: 5",
        *(
            f"#  Rank {n:2} Group {group(n):2} Pid 7{n} on {hosts[n // per]} device {n % per} "
            "[0000:1b:00] NVIDIA H200"
            for n in ranks
        ),
        "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong",
        f"{size:12}  {size // 4:12}     float     sum      -1  {half}  {half}",
        "# Out of bounds values : 0 OK",
        "# Avg bus bandwidth    : 9.8",
    ]
    return "\n".join(lines) + "\n"


def report(hosts, **changes):
    """As src/util.cu writes it for `-g 8`: one device for each process."""
    half = {"time": 200.0, "alg_bw": 5.24288, "bus_bw": 9.8304, "nwrong": 0.0}
    row = {"size": SIZE, "count": SIZE // 4, "type": "float", "redop": "sum", "root": "    -1"}
    devices = [
        {"rank": 8 * n, "group": 0, "hostname": host, "device": 0, "device_info": "NVIDIA H200"}
        for n, host in enumerate(hosts)
    ]
    sweep = {"minimum_bytes": SIZE, "maximum_bytes": SIZE, "step_factor": 2}
    return {
        "version": 3,
        "args": ["./build/all_reduce_perf", "-J", "out.json"],
        "env": ["HF_TOKEN=hf_Zq81xMarker"],
        "config": {"nthreads": 1, "ngpus": 8, **sweep, "devices": devices},
        "results": [row | {"out_of_place": half, "in_place": half}],
        "out_of_bounds": {"count": 0, "okay": "true"},
        "average_bus_bandwidth": {"bandwidth": 9.83, "okay": "unchecked"},
    } | changes


@pytest.fixture(scope="module")
def build():
    return api.build(THIN)


@pytest.fixture
def judge(build, tmp_path):
    def judge(text, **options):
        (tmp_path / "log").write_text(text)
        return api.simulate(build, measured=tmp_path / "log", **options)

    return judge


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "log").write_text(text)
        tests = read_log(tmp_path / "log")
        return [
            (t.collective, t.hosts, t.has_footer, [replace(row, line=0) for row in t.rows])
            for t in tests
        ]

    return read


PAIR = ["gpu001", "gpu002"]
PREFIXES = {
    "mpich": "[0] ",
    "open mpi": "[1,0]<stdout>:",
    "open mpi 5": "[prterun-gpu001-4021@1,0]<stdout>: ",
    "timestamps": "Mon Jan 12 08:00:{n:02} 2026<stdout>:",
    "srun": " 0: ",
    "ts": "Jan 12 08:00:{n:02} ",
    "ts %s": "17682048{n:02} ",
    "ts -s": "00:00:{n:02} ",
    "pdsh": "gpu001: ",
    "kubectl": "[pod/nccl-launcher-x7k2p/main] 2026-01-12T08:00:{n:02}.120Z ",
    "compose": "launcher-1  | ",
    "journal": "Jan 12 08:00:{n:02} gpu001 mpirun[4021]: ",
}


@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
@pytest.mark.parametrize("cut", ["      -1", "9.83       0"])
def test_any_prefix_and_a_debug_message_inside_a_row_change_nothing(read, prefix, cut):
    clean = printed(PAIR)
    message = "gpu001:7:7 [0] NCCL INFO 1048576 Bytes -> Algo 1"
    inner = prefix if prefix == "[0] " else ""
    text = clean.replace(cut, f"{cut}{inner}{message}\nnode-b:8:8 [1] NCCL INFO done\n", 1)
    lines = [prefix.format(n=n) + line for n, line in enumerate(text.splitlines())]
    assert read("\n".join(lines)) == read(clean)


def test_a_launchers_own_error_is_seen_among_prefixed_lines(judge):
    lines = [f"0: {line}" for line in printed(PAIR).splitlines()]
    result = judge("\n".join([*lines, "srun: error: gpu002: task 8: Exited with exit code 1"]))
    assert "srun: error" in result.failures[0]


def test_per_iteration_columns_do_not_hide_wrong_values_in_place(read, tmp_path):
    text = printed(PAIR).replace("#wrong", "#wrong  i_min  i_max  i_p99  i_cv%")
    head, _, tail = text.rpartition("9.83       0")
    times = "  190.0  210.0  209.0  2.10"
    read(head.replace("9.83       0", f"9.83       0{times}") + f"9.83       7{times}" + tail)
    assert read_log(tmp_path / "log")[0].has_wrong_values


@pytest.mark.parametrize("indent", [None, 2])
def test_json_gives_what_the_printed_log_gives(judge, indent):
    hosts = ["gpu001", "gpu004"]
    (from_json,), (from_text,) = (
        judge(json.dumps(report(hosts), indent=indent)),
        judge(printed(hosts)),
    )
    assert (from_json.gpus, from_json.time_us) == (16, from_text.time_us)
    assert len(judge(2 * json.dumps(report(hosts), indent=indent))) == 2


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (json.dumps(report(PAIR))[:-150], 1),
        (json.dumps(report(PAIR, out_of_bounds={"count": 2})), 1),
        (json.dumps(report(PAIR, average_bus_bandwidth={"okay": "false"})), 1),
        (json.dumps(report(PAIR, errors=["Test NCCL failure"])), 1),
        (json.dumps(report(PAIR, results=[])), 1),
        (json.dumps(report(PAIR, results=[{"size": "hf_Zq81xMarker"}])), 2),
        (json.dumps(report(PAIR, config=7)), 2),
    ],
    ids=["cut", "wrong", "slow", "errors", "empty", "bad row", "bad config"],
)
def test_a_bad_json_report_never_passes_or_shows_its_environment(tmp_path, text, code):
    (tmp_path / "log").write_text(text)
    (tmp_path / "i.yaml").write_text(json.dumps(THIN))
    run = in_process("simulate", "i.yaml", "--measured", "log", cwd=tmp_path)
    assert run.returncode == code
    assert "Marker" not in run.stdout + run.stderr


def test_the_logs_own_hosts_give_the_placement(judge):
    def time_us(hosts, **options):
        return judge(printed(hosts, size=32 * SIZE, time_us=5000.0), **options)[0].time_us

    near, far = time_us(["gpu003", "gpu004"]), time_us(["GPU001.pod.example", "gpu004"])
    assert far > 2 * near
    assert time_us(["gpu001", "gpu004"], placement="packed") == time_us(PAIR)


def test_hosts_that_the_build_lacks(judge):
    assert any("first ones are assumed" in note for note in judge(printed(["a", "b"])).notes)
    with pytest.raises(InputError, match="no GPU server gpu009"):
        judge(printed(["gpu001", "gpu009"]))


@pytest.mark.parametrize(
    "text",
    [
        printed(["gpu001"]) + printed(["gpu002"]),
        printed(PAIR, group=lambda rank: rank // 8),
        json.dumps(report(["gpu001"])) + json.dumps(report(["gpu002"])),
        printed(["gpu001"]) + printed(["gpu002"]).partition("warmup iters: 5")[2],
    ],
    ids=["in turn", "split by server", "json", "unnamed"],
)
def test_servers_that_each_ran_alone_fail(judge, text):
    assert "gpu001, gpu002 each ran the test alone" in judge(text).failures[0]


def test_one_server_alone_beside_a_test_between_servers_is_no_failure(judge):
    assert judge(printed(["gpu001"], time_us=30.0) + printed(PAIR, time_us=60.0)).ok


@pytest.mark.parametrize(
    ("group", "ranks"), [(lambda n: n % 8, 4), (lambda n: n // 16, 16), (lambda n: n % 2, 16)]
)
def test_split_groups_are_predicted_side_by_side(judge, group, ranks):
    (result,) = judge(printed(["gpu001", "gpu002", "gpu003", "gpu004"], group=group))
    assert result.gpus == ranks


def test_uneven_groups_are_named(judge):
    with pytest.raises(InputError, match=r"2 groups \(0, 1\)"):
        judge(printed(PAIR, group=lambda rank: int(rank in (1, 2, 9))))


def test_a_suites_other_programs_are_passed_over_unless_they_fail(judge):
    other = printed(PAIR, name="hypercube").replace("     sum", "        ").replace("5.24", "4.91")
    result = judge(printed(PAIR, time_us=60.0) + other)
    assert (result.ok, len(result)) == (True, 1)
    assert any("hypercube_perf" in note for note in result.notes)
    wrong = other.replace("values : 0 OK", "values : 3 FAILED")
    assert not judge(printed(PAIR, time_us=60.0) + wrong).ok
    assert not judge(printed(PAIR, time_us=60.0) + other[: other.index("# Out")]).ok
    with pytest.raises(InputError, match="not a collective that can be predicted"):
        judge(other)
