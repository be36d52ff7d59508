"""Each case runs on recorded answers, and on a live server when BATFISH_HOST names one."""

import json
import os
import re
import socket
import threading
import tomllib
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fabricgen import api
from fabricgen.api import main_job
from fabricgen.errors import ServiceError
from fabricgen.network.parse import read_network
from fabricgen.report.review import review_lines, summary
from fabricgen.report.run import run_json
from fabricgen.report.run_summary import run_lines
from fabricgen.report.verdict import verdict_lines
from fabricgen.review.review import review_change
from fabricgen.verify.batfish.service import batfish_at
from fabricgen.verify.batfish.snapshot import Snapshot
from fabricgen.verify.context import CheckContext
from fabricgen.verify.run import verify_build
from tests.adopt.generators import avd
from tests.adopt.importing import imported
from tests.support import ROOT, fabricgen
from tests.verify.replay import Recorder, Replay
from tests.verify.seeding import TENANTS, append, built, config_findings, put, replace, small

HOST = os.environ.get("BATFISH_HOST")
LIVE = pytest.param(True, marks=pytest.mark.skipif(not HOST, reason="needs BATFISH_HOST"))
both_ways = pytest.mark.parametrize("live", [False, LIVE], ids=["recorded", "live"])


def tiny(fabric=None, **keys):
    return small(fabric, gpus=16, **keys)


ONE_GPU = {"id": "one-gpu", "source": "made up", "gpus": 1, "gpu": "h200", "nics": "connectx-7"}
TWO_TENANTS = [TENANTS[0], {"name": "blue", "id": 2, "servers": ["gpu003"]}]
SONIC, EOS = tiny(), tiny({"os": "eos"}, routing={"links": "unnumbered"})
CUMULUS, DRIVENETS = tiny({"type": "spectrum-x"}), tiny({"type": "drivenets"})
# Red spans two leaves, blue has a third, and the fourth server has no tenant.
EOS_TENANTS = small(
    {"os": "eos"}, server="one-gpu", gpus=4, catalogue={"servers": [ONE_GPU]}, tenants=TWO_TENANTS
)
FRR = "configs/leaf02/frr.conf"
NO_ANNOUNCEMENT = replace(FRR, ".*(aggregate-address|redistribute).*\n", "", 0)
CLEAN = {
    "sonic": SONIC,
    "eos": EOS,
    "cumulus": CUMULUS,
    "drivenets": DRIVENETS,
    "tenants": tiny(tenants=TENANTS[:1]),
    "eos-tenants": EOS_TENANTS,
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
    "eos-tenant-leak": (
        EOS_TENANTS,
        replace("configs/leaf03/eos.cfg", "50002", "50001", 0),
        {"tenants"},
    ),
    "eos-tenant-cut": (
        EOS_TENANTS,
        replace("configs/leaf02/eos.cfg", "import evpn 50001:50001", "import evpn 50009:50009"),
        {"reachability"},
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
    skips = {"drivenets": {"failures"}, "tenants": {"tenants"}}
    assert with_status(verdict, "skipped") == skips.get(name, set())
    notes = " ".join(results(verdict)["parse"].notes)
    assert ("checked stand-ins" in notes) == (name in ("cumulus", "drivenets"))
    assert "does not see" in notes
    assert ("does not see tenants" in notes) == (name == "tenants")


READ = {
    "sonic": "read 4 real configs and 0 stand-ins.",
    "tenants": "read 4 real configs (4 without VRFs and EVPN) and 0 stand-ins.",
    "eos-tenants": "read 6 real configs and 0 stand-ins.",
    "cumulus": "read 0 real configs and 4 stand-ins.",
    "drivenets": "read 0 real configs and 1 stand-in.",
}


@pytest.mark.parametrize("name", READ)
def test_verify_says_what_batfish_read(name):
    verdict = verify_build(built(CLEAN[name]), batfish=Replay(name))
    assert list(verdict_lines(verdict))[-2] == f"Batfish {Replay(name).version()} {READ[name]}"


def test_run_says_what_batfish_read_on_the_screen_and_in_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(main_job, "batfish_server", lambda *_: nullcontext(Replay("cumulus")))
    (tmp_path / "pod.yaml").write_text(CUMULUS)
    result = api.run(tmp_path / "pod.yaml", tmp_path / "out", junit=tmp_path / "junit.xml")
    assert any(line.endswith(READ["cumulus"]) for line in run_lines(result))
    unfolded = re.sub(r"<details.*?</details>", "", result.report.read_text(), flags=re.DOTALL)
    assert READ["cumulus"] in unfolded
    assert READ["cumulus"][:-1] in (tmp_path / "junit.xml").read_text()
    assert run_json(result)["verify"]["batfish"]["stand_ins"] == 4


def test_a_tenants_switch_goes_as_its_own_lines_without_the_overlay():
    build = built(CLEAN["tenants"])
    files = Snapshot(CheckContext(build, read_network(build))).files
    sent = files["sonic_configs/leaf02/frr.conf"].text.split("\n")
    pairs = list(zip(sent, build.read(FRR).split("\n"), strict=True))
    assert all(line in ("!", real) for line, real in pairs)
    left_out = {real.strip() for line, real in pairs if line != real}
    assert {"vni 50001", "advertise-all-vni", "exit-vrf"} <= left_out
    assert "  neighbor FABRIC route-map TO-FABRIC out" in sent


def in_a_vlan(build):
    """The first server's port of leaf01 is switched, and its gateway is a VLAN interface."""
    path = "configs/leaf01/config_db.json"
    tables = json.loads(build.read(path))
    own = [key for key in tables["INTERFACE"] if key.partition("|")[0] == "Ethernet0"]
    tables["VLAN_INTERFACE"] = {
        key.replace("Ethernet0", "Vlan10"): tables["INTERFACE"].pop(key) for key in own
    }
    tables["VLAN"] = {"Vlan10": {"vlanid": "10", "mtu": "9000"}}
    tables["VLAN_MEMBER"] = {"Vlan10|Ethernet0": {"tagging_mode": "untagged"}}
    return build.edited({path: json.dumps(tables)})


@both_ways
def test_a_sonic_switch_with_a_vlan_goes_as_its_real_files(live):
    with batfish("sonic-vlan", live) as service:
        verdict = verify_build(in_a_vlan(built(SONIC)), batfish=service)
    assert (with_status(verdict, "failed"), verdict.batfish.stand_ins) == (set(), 0)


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
        review = review_change(clean, faulty, simulate=False, batfish=service)
    changes = review.batfish
    assert any(line.endswith(READ["sonic"]) for line in summary(review))
    assert review.batfish_gaps == ()
    assert {change.source.partition("--")[0] for change in changes} == {"gpu001"}
    assert {(change.before, change.after) for change in changes} == {
        ("accepted", "no route at leaf01")
    }


def test_a_node_that_is_lost_from_both_builds_does_not_read_as_unchanged():
    service, clean = Replay("two-builds"), built(SONIC)
    for key, rows in service.answers.items():
        if json.loads(key)[0] == "nodeProperties":
            rows[:] = [row for row in rows if row["Node"]["name"] != "leaf02"]
        elif json.loads(key)[0] == "differentialReachability":
            rows.clear()
    faulty = clean.edited(NO_ANNOUNCEMENT(clean))
    text = "\n".join(review_lines(review_change(clean, faulty, simulate=False, batfish=service)))
    assert "leaf02 in the new build: it made no node" in text
    assert "Batfish: cannot tell" in text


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
    assert "Batfish read no config." in verdict_lines(verdict)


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
@pytest.mark.slow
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


def test_a_server_that_wants_a_login_is_not_called_absent():
    class Unauthorized(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Unauthorized) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        with pytest.raises(ServiceError, match="401") as raised, batfish_at(address) as service:
            service.version()
        server.shutdown()
    assert "docker run" not in str(raised.value)


def test_the_oldest_allowed_pybatfish_takes_the_options_of_a_session():
    """`timeout` and `request_kwargs` came with 2026.8.19."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (oldest,) = [d.partition(">=")[2] for d in project["dependencies"] if "pybatfish" in d]
    assert tuple(map(int, oldest.split("."))) >= (2026, 8, 19)


@pytest.mark.slow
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


@pytest.mark.skipif(not HOST, reason="needs BATFISH_HOST")
@pytest.mark.slow
def test_batfish_reads_an_evpn_fabric_that_avd_wrote(tmp_path):
    imported(tmp_path, avd(overlay=True))
    verdict = api.verify(tmp_path / "out", batfish=HOST)
    assert (with_status(verdict, "failed"), verdict.batfish.real_configs) == (set(), 6)
