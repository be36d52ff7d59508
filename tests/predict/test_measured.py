"""Reading nccl-tests' logs, and accepting or refusing a cluster by them."""

import json

import pytest

from fabricgen.errors import InputError
from fabricgen.formats.nccl_log import read_log
from fabricgen.predict.studies.acceptance import accept
from fabricgen.predict.workloads.collectives import CollectiveRequest
from tests.predict.machines import GIB, INFINIBAND, KIB, machine, predicted
from tests.support import SHARED, fabricgen, needs_shared

RAW = "data/nccl/raw"
UNNAMED = CollectiveRequest("", 0)
FOOTER = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 190.1\n"


def log(collective="all_reduce", small=1.0, large=1.0, *, named=True, ranks=32, wrong=0):
    """As a cluster would print it that reaches these shares of the prediction."""
    lines = [f"# Collective test starting: {collective}_perf"] * named
    lines += [
        f"#  Rank {n} Group  0 Pid 7{n} on node{n // 8} device {n % 8} [0x1b] NVIDIA H200"
        for n in range(ranks)
    ]
    lines.append(
        "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw"
    )
    split = collective in ("all_gather", "reduce_scatter", "alltoall")
    operation = "sum" if "reduce" in collective or collective == "sendrecv" else "none"
    root = 0 if collective in ("broadcast", "reduce") else -1
    for size, share in ((KIB, small), (GIB, large)):
        found = predicted(INFINIBAND, collective, size)
        half = f"{found.time_us / share:.2f} {found.algbw_gb_s * share:.2f} "
        half += f"{found.busbw_gb_s * share:.2f}"
        in_place = "N/A" if collective in ("alltoall", "sendrecv") else 0
        count = size // 4 // (32 if split else 1)
        lines.append(f"  {size} {count} float {operation} {root} {half} {wrong} {half} {in_place}")
    return "\n".join(lines) + "\n" + FOOTER


def header_of(text):
    return text[: text.index("  1024 ")]


def cut_in_a_row(text):
    return text[: text.rindex("sum -1") + 9]


def announcing(text, sweep):
    return text.replace("_perf\n", f"_perf\n# nThread 1 nGpus 1 {sweep} warmup iters: 5\n", 1)


@pytest.fixture
def judge(tmp_path):
    def judge(text, stated=UNNAMED):
        (tmp_path / "log").write_text(text)
        return accept(machine(INFINIBAND), tmp_path / "log", stated, 0.1)

    return judge


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, None),
        ({"large": 0.91, "small": 0.6}, None),
        ({"large": 1.3}, None),
        ({"large": 0.89}, "89% of the predicted"),
        ({"small": 0.4}, "median 40%"),
        ({"wrong": 3}, "wrong values"),
    ],
)
@pytest.mark.slow
def test_only_a_cluster_that_falls_short_fails(judge, changes, words):
    failures = judge(log(**changes)).failures
    assert [words in failure for failure in failures] == [True] * bool(words)


@pytest.mark.parametrize(
    "collective",
    ["all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast", "reduce", "sendrecv"],
)
def test_an_unnamed_test_is_known_by_its_columns(judge, collective):
    ((_, large),) = judge(log(collective, named=False)).tests
    assert large.prediction.collective == collective
    assert large.ratio == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "".join(f"[1,0]<stdout>:{line}" for line in text.splitlines(True)),
        lambda text: "".join(f" 0: {line}" for line in text.splitlines(True)),
        lambda text: text.replace("sum -1", "sum -1node0:71:71 [0] NCCL INFO Channel 00\n"),
        lambda text: text.replace("float", "\x1b[32mfloat\x1b[0m").replace(".", ","),
    ],
)
def test_launchers_and_debug_output_change_nothing(judge, change):
    assert judge(change(log())).tests[0][1].time_us == judge(log()).tests[0][1].time_us


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "hello\n", "no rows of nccl-tests results"),
        (lambda text: cut_in_a_row(text) + "\n" + FOOTER, "log:36: this row is cut short"),
        (lambda text: text.replace("  1073741824 ", "  73741824 "), "log:36: this row is cut"),
        (lambda text: text + "\n" * 2_000_000, "more than 2,000,000 lines"),
        (lambda text: "8 2 float sum -1 9.0 0.00 0.00 0\n" * 10_001, "log:10001: the log has more"),
        (lambda text: text.replace("all_reduce", "hypercube"), "'hypercube_perf' is not a"),
        (lambda text: log(ranks=16), "do not come from all_reduce on 16 GPUs"),
        (lambda text: log(ranks=64), "64 GPUs does not fit"),
        (lambda text: log("all_gather", named=False, wrong="N/A"), "all_gather or alltoall"),
    ],
)
def test_a_log_that_cannot_be_judged_is_refused(judge, change, words):
    with pytest.raises(InputError, match=words):
        judge(change(log()))


CRASH = "node0: Test NCCL failure common.cu:1005 'remote process exited'\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.removesuffix(FOOTER) + CRASH,
        lambda text: text + CRASH.replace("NCCL", "CUDA"),
        lambda text: text + " .. node0 pid 71: Test failure common.cu:891\n",
        lambda text: text + "node0: Test timeout (60s) common.cu:310\n",
        lambda text: cut_in_a_row(text) + " " + CRASH,
        lambda text: text + "node0:71:71 [0] NCCL INFO Chann " + CRASH,
        lambda text: header_of(text) + CRASH,
        lambda text: text + header_of(text) + CRASH,
        lambda text: CRASH + text,
        lambda text: log(ranks=16) + CRASH,
        lambda text: text.replace("190.1", "190.1 FAILED"),
    ],
)
def test_a_test_that_crashed_fails_wherever_it_did(judge, change):
    (failure,) = judge(change(log())).failures
    assert "the log reports a failure at line" in failure


@pytest.mark.parametrize(
    "line",
    [
        "mpirun noticed that process rank 9 with PID 0 on node n1 exited on signal 11",
        "mpirun detected that one or more processes exited with non-zero status, thus causing",
        "slurmstepd: error: *** STEP 71.0 ON n0 CANCELLED AT 2026-01-12T08:00:00 DUE TO TIME LIMIT",
        "srun: error: n1: tasks 8-15: Exited with exit code 3",
        "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
        "run.sh: line 3: 71 Segmentation fault      all_gather_perf",
        "Killed",
    ],
)
def test_a_launcher_that_reports_a_bad_end_fails_even_a_whole_test(judge, line):
    (failure,) = judge(f"{log()}{line}\n").failures
    assert f"failure at line 39: '{line[:20]}" in failure


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text.removesuffix(FOOTER), "line 1 stops after 1G, without its footer"),
        (lambda text: text[: text.index("  1073741824 ")], "stops after 1K"),
        (cut_in_a_row, "stops after 1K"),
        (header_of, "line 1 has no results"),
        (lambda text: header_of(text) + FOOTER, "line 1 has no results"),
        (lambda text: text + header_of(text), "line 39 has no results"),
        (lambda text: header_of(text) + text, "line 1 has no results"),
        (lambda text: cut_in_a_row(text) + "\n" + text, "line 1 stops after 1K"),
        (lambda text: text + text.splitlines(True)[-3], "line 39 stops after 1G"),
        (
            lambda text: announcing(text, "minBytes 1024 maxBytes 17179869184 step: 4(factor)"),
            "has no row for 256M, 4G, 16G",
        ),
        (
            lambda text: announcing(text, "minBytes 1024 maxBytes 2147484672 step: 1024(bytes)"),
            "has no row for 2G",
        ),
    ],
)
def test_a_test_that_did_not_run_to_its_end_fails(judge, change, words):
    (failure,) = judge(change(log())).failures
    assert words in failure


def test_sizes_that_did_not_fit_the_gpus_are_not_missed(judge):
    text = announcing(log(), "minBytes 1024 maxBytes 1099511627776 step: 1024(factor)")
    reduced = "# Reducing maxBytes to 26549638485 due to memory limitation\n#  size"
    assert "no row for 1T" in judge(text).failures[0]
    assert judge(text.replace("#  size", reduced)).failures == ()


def test_the_command_does_not_pass_a_test_that_hung(tmp_path):
    (tmp_path / "i.yaml").write_text(INFINIBAND)
    (tmp_path / "log").write_text(log().partition("  1073741824 ")[0])
    result = fabricgen("simulate", "i.yaml", "--measured", "log", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stdout.splitlines()[-1].startswith("FAILED: the test that starts at line 1 stops")


@needs_shared(RAW)
@pytest.mark.parametrize(
    ("name", "tests", "ranks", "rows", "last_time_us"),
    [
        ("a100-1n-alltoall-old", 1, 8, 29, 33508),
        ("a100-4n-allreduce-old", 1, 0, 13, 43557),
        ("h100-10n-five-collectives-nccl2.29", 5, 80, 10, 105854),
        ("h100-2n-allreduce-nccl2.23", 1, 16, 5, 68359),
        ("mi350x-2n-allreduce-rccl", 1, 16, 32, 84728),
    ],
)
def test_real_logs_are_read(name, tests, ranks, rows, last_time_us):
    found = read_log(SHARED / RAW / f"{name}.txt")
    assert (len(found), len(found[0].hosts), len(found[0].rows)) == (tests, ranks, rows)
    assert found[0].rows[-1].time_us == last_time_us
    assert not any(test.has_wrong_values for test in found)
    assert all(test.has_footer and not test.failure for test in found)


@needs_shared(RAW)
@pytest.mark.parametrize(
    ("name", "cluster", "code"),
    [
        ("a100-1n-alltoall-old", "gpus: 32\nserver: dgx-a100", 0),
        ("h100-2n-allreduce-nccl2.23", "gpus: 16\nserver: dgx-h100", 0),
        ("a100-4n-allreduce-old", "gpus: 32\nserver: dgx-h100", 1),
    ],
)
def test_the_command_exits_by_the_verdict(tmp_path, name, cluster, code):
    (tmp_path / "i.yaml").write_text(f"{cluster}\nfabric: infiniband\n")
    file = SHARED / RAW / f"{name}.txt"
    result = fabricgen("simulate", "i.yaml", "--measured", file, "--json", cwd=tmp_path)
    document = json.loads(result.stdout)
    assert (result.returncode, document["ok"]) == (code, not code)
    assert document["results"][-1]["short"] == bool(code)


@pytest.mark.parametrize(("share", "is_short"), [(0.9005, False), (0.8995, True)])
def test_a_size_at_the_tolerance_is_held_against_an_exact_run(judge, share, is_short):
    ((_, large),) = judge(log("all_gather", large=share)).tests
    assert (large.prediction.method, large.short) == ("packet", is_short)
