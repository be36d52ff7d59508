"""Each case runs on recorded answers, and on a live server when BATFISH_HOST names one."""

import json
import os
import socket
from contextlib import contextmanager

import pytest

from fabricgen.network.parse import read_network
from fabricgen.review.review import review_change
from fabricgen.verify.batfish.service import batfish_at
from fabricgen.verify.batfish.snapshot import Snapshot
from fabricgen.verify.context import CheckContext
from fabricgen.verify.run import verify_build
from tests.support import fabricgen
from tests.verify.replay import Recorder, Replay
from tests.verify.seeding import TENANTS, append, built, config_findings, put, replace, small

HOST = os.environ.get("BATFISH_HOST")
LIVE = pytest.param(True, marks=pytest.mark.skipif(not HOST, reason="needs BATFISH_HOST"))
both_ways = pytest.mark.parametrize("live", [False, LIVE], ids=["recorded", "live"])


def tiny(fabric=None, **keys):
    return small(fabric, gpus=16, **keys)


SONIC, EOS = tiny(), tiny({"os": "eos"}, routing={"links": "unnumbered"})
CUMULUS, DRIVENETS = tiny({"type": "spectrum-x"}), tiny({"type": "drivenets"})
FRR = "configs/leaf02/frr.conf"
NO_ANNOUNCEMENT = replace(FRR, ".*(aggregate-address|redistribute).*\n", "", 0)
CLEAN = {
    "sonic": SONIC,
    "eos": EOS,
    "cumulus": CUMULUS,
    "drivenets": DRIVENETS,
    "tenants": tiny(tenants=TENANTS[:1]),
}
FAULTY = {
    "sonic-no-announcement": (SONIC, NO_ANNOUNCEMENT, {"routes", "reachability"}),
    "sonic-black-hole": (
        SONIC,
        append("configs/spine02/frr.conf", "ip route 100.64.0.0/31 blackhole"),
        {"routes", "reachability", "multipath"},
    ),
    "eos-wrong-asn": (
        EOS,
        replace("configs/leaf02/eos.cfg", r"remote-as \d+", "remote-as 65099"),
        {"sessions", "routes"},
    ),
    "cumulus-port-down": (
        CUMULUS,
        put(
            "configs/leaf02/startup.yaml",
            0,
            "set",
            "interface",
            "swp5s0",
            "link",
            "state",
            {"down": {}},
        ),
        {"sessions", "routes"},
    ),
    "drivenets-port-down": (
        DRIVENETS,
        replace("configs/fabric/dnos.cfg", r"(  ge400-1/0/0/0\n.*)enabled", r"\1disabled"),
        {"reachability"},
    ),
}


@contextmanager
def batfish(name, live):
    if not live:
        yield Replay(name)
        return
    with batfish_at(HOST) as service:
        yield (recorder := Recorder(service))
    if os.environ.get("BATFISH_RECORD"):
        recorder.save(name)


def results(verdict):
    checks = (check for check in verdict.checks if check.id.startswith("batfish-"))
    return {check.id.removeprefix("batfish-"): check for check in checks}


def with_status(verdict, status):
    return {name for name, check in results(verdict).items() if check.status == status}


@both_ways
@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_build_passes_and_both_compute_the_same_routes(name, live):
    with batfish(name, live) as service:
        verdict = verify_build(built(CLEAN[name]), batfish=service)
    assert (verdict.ok, config_findings(verdict)) == (True, ())
    assert with_status(verdict, "skipped") == ({"failures"} if name == "drivenets" else set())
    notes = " ".join(results(verdict)["parse"].notes)
    assert ("stand-ins" in notes) == (name not in ("sonic", "eos"))
    assert "does not see" in notes


@both_ways
@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_fails_batfishs_checks_and_still_gives_one_finding(name, live):
    intent, edit, failing = FAULTY[name]
    build = built(intent).edited(edit(built(intent)))
    with batfish(name, live) as service:
        verdict = verify_build(build, batfish=service)
    assert with_status(verdict, "failed") == failing
    assert verdict.findings == verify_build(build).findings


@both_ways
def test_reachability_between_two_builds(live):
    clean = built(SONIC)
    with batfish("two-builds", live) as service:
        faulty = clean.edited(NO_ANNOUNCEMENT(clean))
        changes = review_change(clean, faulty, simulate=False, batfish=service).batfish
    assert {change.source.partition("--")[0] for change in changes} == {"gpu001"}
    assert {(change.before, change.after) for change in changes} == {
        ("accepted", "no route at leaf01")
    }


@pytest.mark.parametrize(
    ("question", "spoil", "check"),
    [
        ("nodeProperties", lambda rows: rows[1:], "parse"),
        (
            "initIssues",
            lambda rows: [{"Type": "Parse warning (redflag)", "Nodes": ["leaf01"]}],
            "parse",
        ),
        ("bgpSessionStatus", lambda rows: [], "sessions"),
        ("routes", lambda rows: [], "agreement"),
    ],
)
def test_an_answer_that_lacks_something_is_a_finding(question, spoil, check):
    service = Replay("sonic")
    key = next(key for key in service.answers if json.loads(key)[0] == question)
    service.answers[key] = spoil(service.answers[key])
    verdict = verify_build(built(SONIC), batfish=service)
    assert check in with_status(verdict, "failed")
    assert verdict.findings[0].message.startswith("Batfish: ")


@pytest.mark.parametrize("spoil", [lambda text: "", lambda text: text.replace("permit", "deny")])
def test_recorded_answers_hold_only_for_the_files_that_were_sent(spoil):
    service = Replay("sonic")
    load = service.load
    service.load = lambda name, files: load(name, {path: spoil(t) for path, t in files.items()})
    with pytest.raises(LookupError, match="record again"):
        verify_build(built(SONIC), batfish=service)


def test_infiniband_is_skipped_without_a_question():
    verdict = verify_build(built(tiny({"type": "infiniband"})), batfish=object())
    assert {check.status for check in results(verdict).values()} == {"skipped"}


@pytest.mark.parametrize("os", ["sonic", "eos", "cumulus"])
def test_no_password_is_sent(os):
    clean = built(tiny({"os": os}, routing={"password_secret": "PW"}))
    paths = (path for path in clean.manifest.files if path.startswith("configs/"))
    build = clean.edited(
        {path: clean.read(path).replace("${secret:PW}", "hunter2") for path in paths}
    )
    assert any("hunter2" in text for text in build.texts.values())
    files = Snapshot(CheckContext(build, read_network(build))).files
    assert not any("hunter2" in copy.text for copy in files.values())


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "stalled"])
def test_a_server_that_does_not_answer_gives_exit_3(listens, tmp_path):
    (tmp_path / "pod.yaml").write_text(SONIC)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        result = fabricgen(
            "verify", tmp_path / "pod.yaml", "--batfish", address, "--batfish-timeout", 2
        )
    assert result.returncode == 3
    assert "docker run" in result.stderr
    assert "Traceback" not in result.stderr


def test_configs_go_through_no_proxy(tmp_path):
    (tmp_path / "pod.yaml").write_text(SONIC)
    with socket.socket() as proxy, socket.socket() as closed:
        for each in (proxy, closed):
            each.bind(("127.0.0.1", 0))
        proxy.listen()
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = {"http_proxy": url, "HTTP_PROXY": url, "no_proxy": "", "NO_PROXY": ""}
        options = ("--batfish", f"127.0.0.1:{closed.getsockname()[1]}", "--batfish-timeout", 2)
        assert fabricgen("verify", tmp_path / "pod.yaml", *options, env=env).returncode == 3
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


@pytest.mark.skipif(not HOST, reason="needs BATFISH_HOST")
def test_nothing_is_left_on_the_server():
    with batfish_at(HOST) as service:
        service.load("empty", {"hosts/a.json": '{"hostname": "a"}'})
        session, network = service._session, service._network
        assert network in session.list_networks()
    assert network not in session.list_networks()
