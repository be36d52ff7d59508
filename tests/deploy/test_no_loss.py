"""A push and a rollback lose nothing, on each platform, through the real commands."""

import json
import re
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.deploy import boxes, devices
from tests.deploy.boxes import FIRST, OWN_SETTING
from tests.deploy.fabric import BOX_SECRET, COMMIT, finish
from tests.lab.frr import start_frr
from tests.lab.nodes import wait_until
from tests.lab.services import make_key

pytestmark = [devices.needs_devices, pytest.mark.slow]


@pytest.fixture(scope="module")
def lab_boxes(tmp_path_factory):
    """Each box starts when a test first asks for it."""
    started = {}
    with ExitStack() as stack:

        def get(platform):
            if platform not in started:
                folder = tmp_path_factory.mktemp(platform)
                started[platform] = stack.enter_context(boxes.configured(platform, folder))
            return started[platform]

        yield get


@pytest.fixture
def box(lab_boxes, platform):
    box = lab_boxes(platform)
    yield box
    box.reset()


def on(*platforms):
    return pytest.mark.parametrize("platform", platforms or list(boxes.BOXES))


def problem(run):
    return " ".join(str(text) for text in run.each("problem").values())


def config(run):
    (only,) = run.each("config").values()
    return only


@on()
def test_a_rollback_undoes_its_push_alone_and_keeps_what_it_replaces(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    assert box.push(folder).status == 0
    box.add_own_setting()
    run = box.rollback(folder)
    assert (run.status, config(run)) == (0, "old"), problem(run)
    assert (box.knob(), box.knob(box.boot_file), box.has_own_setting()) == (FIRST, FIRST, True)
    replaced = (folder / "state/pushes/1/replaced" / box.name).iterdir()
    assert any(OWN_SETTING in path.read_text() for path in replaced)


@on()
def test_a_rollback_refuses_a_device_that_has_moved_on_unless_it_is_forced(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    assert box.push(folder).status == 0
    box.set_knob(44)
    run = box.rollback(folder)
    assert (run.status, config(run), box.knob()) == (1, "unknown", 44)
    assert "moved on since push 1" in problem(run)
    assert (box.rollback(folder, "--force").status, box.knob()) == (0, FIRST)


@on()
def test_a_damaged_backup_is_never_pushed(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    assert box.push(folder).status == 0
    backup = folder / "state/pushes/1/backup" / box.name / box.backup_file
    for damaged in ("", backup.read_text().replace("20", "21")):
        backup.write_text(damaged)
        run = box.rollback(folder, "--allow-outage")
        assert (run.status, box.knob()) == (2, 33)
        assert f"the backup of {box.name} is damaged" in run.stderr


@on()
def test_a_commit_keeps_to_its_dry_run(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    assert box.dry_run(folder).status == 0
    box.add_own_setting()
    run = box.push(folder)
    assert (run.status, box.knob()) == (1, FIRST)
    assert "has changed since the dry run" in run.json["refusals"][0]
    assert box.dry_run(folder).status == 0
    assert (box.push(folder).status, box.knob()) == (0, 33)


@on()
def test_a_pending_commit_is_seen_from_elsewhere_and_cancelled_only_by_its_own_folder(
    box, tmp_path
):
    killed, other = box.build(tmp_path / "killed", 33), box.build(tmp_path / "other", 44)
    box.push_and_die(killed)
    box.run_out_the_timer()
    box.push_and_die(other)

    for folder in (box.build(tmp_path / "fresh", 44), killed):
        run = box.push(folder)
        assert (run.status, config(run), box.knob()) == (1, "unknown", 44)
        assert "another commit is waiting" in problem(run)
    audit = box.audit(other)
    assert (audit.status, audit.json["drift"], audit.json["pending"]) == (1, [], [box.name])

    run = box.push(other)
    assert (run.status, run.each("changed"), box.knob(box.boot_file)) == (0, {box.name: True}, 44)


@on()
def test_a_push_by_the_first_release_rolls_back_and_the_box_keeps_what_it_owns(box, tmp_path):
    folder = boxes.unpack_format_1(box.platform, tmp_path)
    without_state = shutil.copytree(folder, tmp_path / "b", ignore=shutil.ignore_patterns("state"))
    assert box.push(without_state, "--allow-outage").status == 0
    if box.platform != "server":  # There, every file is fabricgen's.
        box.add_own_setting()
    box.set_knob(44)
    assert "moved on" in problem(box.rollback(folder))
    box.set_knob(33)
    run = box.rollback(folder)
    assert (run.status, box.knob(), box.knob(box.boot_file)) == (0, FIRST, FIRST), problem(run)
    assert box.has_own_setting() or box.platform == "server"


@on("sonic", "cumulus", "eos")
def test_a_config_that_runs_but_is_not_saved_is_named_and_then_saved(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    box.set_knob(33)
    audit = box.audit(folder, "--save", tmp_path / "saved")
    assert (audit.json["drift"], audit.json.get("unsaved")) == ([], [box.name])
    offline = box.audit(folder, "--from", tmp_path / "saved")
    assert (audit.status, offline.status, offline.json["unsaved"]) == (1, 1, [box.name])
    run = box.push(folder)
    assert (run.status, run.each("saved"), box.knob(box.boot_file)) == (0, {box.name: True}, 33)
    assert (folder / "state/pushes/1/startup" / box.name / box.backup_file).exists()


@on("eos")
def test_a_switch_that_refused_to_save_is_saved_by_the_next_push(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    box.dry_run(folder)
    box.node.write("/run/eos/refuse", "write memory")
    run = box.push(folder)
    box.node.path("/run/eos/refuse").unlink()
    assert (run.status, box.knob(), box.knob(box.boot_file)) == (1, 33, FIRST)
    assert (box.push(folder).status, box.knob(box.boot_file)) == (0, 33)
    assert run.each("saved") == {box.name: False}
    assert (box.rollback(folder).status, box.knob(box.boot_file)) == (0, FIRST)


@on("sonic")
def test_routing_that_was_changed_in_vtysh_alone_counts_as_unsaved_and_as_moved_on(box, tmp_path):
    def set_timers(keepalive_s):
        timers = f"neighbor FABRIC timers {keepalive_s} {3 * keepalive_s}"
        box.node.run("vtysh", "-cconfigure", "-crouter bgp 4200000002", f"-c{timers}")

    folder = box.build(tmp_path / "b", FIRST, routing={"keepalive_s": 4})
    set_timers(4)
    assert box.push(folder).status == 0
    assert "timers 4 12" in box.read("/etc/frr/frr.conf")
    folder = box.build(tmp_path / "b", FIRST, routing={"keepalive_s": 5})
    assert box.push(folder).status == 0
    set_timers(6)
    assert "moved on" in problem(box.rollback(folder))
    set_timers(5)
    box.node.run("vtysh", "-cconfigure", "-cip prefix-list BY-HAND seq 5 permit 10.9.0.0/16")
    assert box.rollback(folder).status == 0
    for text in (devices.frr_config(box.node), box.read("/etc/frr/frr.conf")):
        assert "timers 4 12" in text
        assert "BY-HAND" in text
    assert box.push(box.first).status == 0


@on("sonic")
def test_a_continued_push_rolls_back_without_what_others_did_between_its_runs(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    assert box.push(folder).status == 0
    journal = folder / "state/pushes/1/journal.jsonl"
    journal.write_text(journal.read_text().replace('"ok": true', '"ok": false'))
    box.add_own_setting()
    assert box.push(box.build(folder, 44)).json["push"] == 1
    assert (box.rollback(folder).status, box.knob(), box.has_own_setting()) == (0, FIRST, True)


@on("sonic")
def test_a_named_dry_run_is_needed_and_a_hand_edit_after_it_is_refused(box, tmp_path):
    folder = box.build(tmp_path / "b", 33)
    assert "no dry run named '7'" in box.push(folder, "--review", 7).json["refusals"][0]
    box.dry_run(folder, "--review", 7)
    box.add_own_setting()
    box.dry_run(folder)
    assert "has changed since" in box.push(folder, "--review", 7).json["refusals"][0]
    path = folder / "configs/leaf01/config_db.json"
    path.write_text(path.read_text().replace('probability": "33"', 'probability": "34"'))
    assert "showed another change" in box.push(folder).json["refusals"][0]
    assert box.knob() == FIRST


@on("sonic")
def test_a_push_that_would_cut_a_live_link_and_route_needs_its_flag(box, tmp_path):
    def add_link(text):
        tables = json.loads(text)
        tables["PORT"]["Ethernet504"]["admin_status"] = "up"
        tables["INTERFACE"] |= {"Ethernet504": {}, "Ethernet504|10.9.0.0/31": {}}
        tables["STATIC_ROUTE"] = {"default|10.8.0.0/16": {"nexthop": "10.9.0.1"}}
        return json.dumps(tables)

    box.edit(add_link)
    run = box.push(box.build(tmp_path / "b", FIRST))
    assert (run.status, "10.8.0.0/16" in box.read()) == (1, True)
    assert "--allow-outage" in run.json["refusals"][0]
    assert run.each("reasons")["leaf01"][:2] == [
        "takes Ethernet504 out of service",
        "removes the route to 10.8.0.0/16",
    ]


@contextmanager
def small_disk(box, path, kilobytes):
    """`path` on a file system of its own, with what it holds. Yields the command that fills it."""
    box.node.shell(
        f"mkdir -p {path}; cp -a {path} /run/aside\n"
        f"mount -t tmpfs -o size={kilobytes}k tmpfs {path}\n"
        f"cp -a /run/aside/. {path}; rm -r /run/aside"
    )
    try:
        yield f"cat /dev/zero >{path}/filler 2>/dev/null || true"
    finally:
        box.node.shell(f"umount -l {path}")


@on("sonic")
@pytest.mark.parametrize("spare_kb", [0, 64])
def test_a_full_disk_leaves_the_boot_config_whole(box, tmp_path, spare_kb):
    """With no space, not even a copy can be made. With a little, the save fails half-way."""
    boot_config = box.read(box.boot_file)
    spare_kb += len(boot_config) // 1024 if spare_kb else 0
    with small_disk(box, "/etc/sonic", 2048) as fill:
        box.node.shell(f"{fill}; truncate -s -{spare_kb}K /etc/sonic/filler")
        tables = json.loads(box.read())
        tables["ACL_RULE"] = {f"SSH|RULE_{n}": {"PRIORITY": str(n)} for n in range(5000)}
        box.edit(lambda text: json.dumps(tables))
        run = box.push(box.build(tmp_path / "b", 33))
        assert box.read(box.boot_file) == boot_config
    assert (run.status, config(run), box.knob()) == (1, "old", FIRST)
    assert "could not be saved" in problem(run)


@on("sonic")
def test_a_disk_that_fills_during_the_apply_neither_hangs_the_push_nor_locks_the_switch(
    box, tmp_path
):
    with small_disk(box, "/var/lib/fabricgen", 2048) as fill:
        devices.inject(box.node, "after-replace", fill)
        process = box.site.start(
            "push", box.build(tmp_path / "b", 33), *COMMIT, "--limit", "leaf01"
        )
        try:
            wait_until(lambda: process.poll() is not None, "the push")
        finally:
            process.kill()
        assert (finish(process).status, box.knob(box.boot_file)) == (0, 33)


@on("server")
def test_uploads_that_failed_do_not_stay_on_the_device(box, tmp_path):
    folder, home = box.build(tmp_path / "b", 33), "/var/lib/fabricgen"

    def folders():
        return box.node.shell(f"find {home} -mindepth 1 -type d").stdout.split()

    with small_disk(box, home, 512) as fill:
        box.node.shell(f"mkdir {home}/{'0' * 32}; {fill}")
        before = folders()
        assert (box.push(folder).status, folders()) == (1, before)
        box.node.shell(f"rm {home}/filler")
        assert (box.push(folder).status, len(folders())) == (0, 1)


@on("server")
def test_a_commit_whose_script_was_killed_is_named_with_the_way_out(box, tmp_path):
    state = box.node.shell("readlink /var/lib/fabricgen/current").stdout.strip() + "/state"
    box.node.write(state, "applying\n")
    try:
        said = problem(box.push(box.build(tmp_path / "b", 33)))
    finally:
        box.node.write(state, "confirmed\n")
    just_booted = float(Path("/proc/uptime").read_text().split()[0]) < 400
    assert just_booted or "transaction.sh watch" in said


@on("server")
@pytest.mark.parametrize("is_link", [True, False])
def test_a_rollback_brings_back_a_servers_link_mode_owner_and_bytes(box, tmp_path, is_link):
    content = b"# gepr\xfcft\n\n==> nic.conf <==\nAWS_SECRET_ACCESS_KEY=" + BOX_SECRET.encode()
    real = "/etc/site-nccl.conf" if is_link else "/etc/nccl.conf"
    box.node.path(real).write_bytes(content)
    box.node.shell(f"chown 4711:4711 {real}; chmod 600 {real}")
    if is_link:
        box.node.shell("ln -sf site-nccl.conf /etc/nccl.conf")

    def state():
        listing = box.node.shell("stat -c '%N %a %u:%g' /etc/nccl.conf " + real).stdout
        return listing, box.node.path(real).read_bytes()

    before, folder = state(), box.build(tmp_path / "b", 33)
    assert (box.push(folder).status, box.knob()) == (0, 33)
    box.node.shell("rm -rf /var/lib/fabricgen")  # The backup alone must do.
    assert (box.rollback(folder).status, state()) == (0, before)


@on("cumulus")
def test_a_dry_run_leaves_somebodys_pending_revision_alone_and_a_commit_stops_at_it(box, tmp_path):
    folder, pending = box.build(tmp_path / "b", 33), box.read().replace("9000", "9100")
    box.node.write("/run/pending.yaml", pending)
    try:
        assert box.dry_run(folder).status == 0
        assert box.read("/run/pending.yaml") == pending
        assert "pending revision" in problem(box.push(folder))
        assert box.read("/run/pending.yaml") == pending
    finally:
        box.node.run("rm", "-f", "/run/pending.yaml")


@on("cumulus")
def test_a_bgp_password_that_nvue_masks_is_compared_and_restored(box, tmp_path):
    def password():
        return next(iter(re.findall(r"\bpassword: (bgp-\S+)", box.read())), None)

    def push(knob, key):
        box.build(folder, knob, routing={"password_secret": "BGP_KEY"} if key else {})
        run = box.push(folder, BGP_KEY=key)
        assert (run.status, "bgp-Key" in run.stdout) == (0, False), problem(run)
        return run.each("diff")["leaf01"], run.each("impact")["leaf01"]

    folder = tmp_path / "b"
    push(FIRST, "bgp-Key-old")
    diff, impact = push(FIRST, "bgp-Key-new")
    assert ("password <hidden>" in diff, impact, password()) == (True, "interrupts", "bgp-Key-new")
    assert "password" not in push(33, "bgp-Key-new")[0]
    assert "password" not in box.node.run("cat", "/var/lib/fabricgen/current/set.yaml").stdout
    assert (box.rollback(folder, "--push", 2).status, password(), box.knob()) == (
        0,
        "bgp-Key-old",
        33,
    )
    push(33, "")
    assert (box.rollback(folder).status, password()) == (0, "bgp-Key-old")

    # With the boot config encrypted, as it is by default, FRR tells the password.
    start_frr(
        box.node,
        "router bgp 1\n neighbor FABRIC peer-group\n neighbor FABRIC password bgp-Key-old\n",
    )
    box.node.write(box.boot_file, box.read().replace("bgp-Key-old", "$nvsec$0123456789abcdef"))
    try:
        assert push(33, "bgp-Key-old") == ("", None)
    finally:
        box.node.run("vtysh", "-cconfigure", "-cno router bgp 1")


@on("sonic", "eos")
def test_a_device_that_is_slow_to_answer_is_not_called_lost(box, platform):
    slow = {"sonic": "/usr/local/sbin/vtysh", "eos": "/run/eos/slow"}[platform]
    box.node.write(slow, "#!/bin/sh\nsleep 5\n", 0o755)
    try:
        run = box.dry_run(box.first, "--timeout", 2)
    finally:
        box.node.path(slow).unlink()
    assert run.status == 3
    assert "no answer in 2 s; if it is only slow, raise --timeout" in problem(run)


@on("sonic")
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("head -c 70M /dev/zero", "longer than the limit of 64 MiB"),
        ("head -c 200000 /dev/zero | tr '\\0' '['", "is not JSON"),
        ("""echo '{"PORT": {"Ethernet0": 3}}'""", "malformed row in PORT"),
        (r"printf '\033[2J\377' >&2; exit 1", "\N{REPLACEMENT CHARACTER}[2J"),
    ],
)
def test_an_endless_or_garbled_answer_is_that_devices_problem(box, answer, message):
    box.node.write("/usr/local/sbin/sonic-cfggen", f"#!/bin/sh\n{answer}\n", 0o755)
    try:
        run = box.dry_run(box.first)
    finally:
        box.node.path("/usr/local/sbin/sonic-cfggen").unlink()
    assert (run.status, message in problem(run)) == (1, True), problem(run)


@on("server")
def test_known_hosts_may_have_markers_and_patterns(box, tmp_path):
    address, key = box.site.known_hosts.read_text().strip().split(" ", 1)
    another = make_key(tmp_path / "key")

    def said(*lines):
        (tmp_path / "known").write_text("\n".join(lines))
        return problem(box.dry_run(box.first, "--known-hosts", tmp_path / "known"))

    others = (f"@cert-authority *.example.com {another}", f"@revoked * {another}", "junk")
    assert said(*others, f"{address} {another}", f"192.0.2.* {key}") == "None"
    assert f"revoked in {tmp_path}/known" in said(f"{address} {key}", f"@revoked * {key}")
    assert "is not in known_hosts" in said(f"192.0.2.*,!{address} {key}")
