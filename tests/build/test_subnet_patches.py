"""Patches of the subnet manager's files, and how an import keeps those files."""

import re

import pytest

from fabricgen import api
from fabricgen.buildfolder.read import open_build
from fabricgen.deploy.changes.targets import build_targets
from fabricgen.errors import InputError
from fabricgen.intent.load import load, parse_intent
from fabricgen.render.source import build_of
from fabricgen.review.review import review_change
from fabricgen.verify.run import verify_build
from tests.adopt.dumps import on_rails
from tests.adopt.importing import imported, verdict
from tests.platforms.opensm import managed, needs_opensm
from tests.verify.faults.infiniband import MASTER, PARTITIONS, PLAIN, STANDBY
from tests.verify.seeding import built, config_findings


def patched(text, key="infiniband"):
    lines = "".join(f"    {line}\n" for line in text.splitlines())
    return build_of(parse_intent(f"{PLAIN}patches:\n  {key}:\n{lines}"))


def changed_lines(build, path):
    old, new = (set(each.read(path).splitlines()) for each in (built(PLAIN), build))
    return sorted(old - new), sorted(new - old)


def test_options_go_to_every_manager_and_a_files_own_win():
    build = patched(
        "opensm-standby.conf: {sweep_interval: 7}\nsweep_interval: 5\nmax_op_vls: 3\nlmc: null"
    )
    removed = ["lmc 0", "max_op_vls 2"]
    assert changed_lines(build, MASTER) == (removed, ["max_op_vls 3", "sweep_interval 5"])
    assert changed_lines(build, STANDBY) == (removed, ["max_op_vls 3", "sweep_interval 7"])
    assert verify_build(build).verified


def test_an_option_that_stands_once_for_each_level_keeps_the_other_levels():
    timer = "cc_ca_cong_setting_ccti_timer"
    build = patched(f"- {timer} 0 10\n- {timer} 1 20\n- {timer} 0 30\n- lmc 0x0")
    assert changed_lines(build, MASTER) == (
        ["lmc 0"],
        [f"{timer} 0 30", f"{timer} 1 20", "lmc 0x0"],
    )


def test_a_new_file_reaches_the_managers_servers():
    build = patched("cn_guid_file: /etc/opensm/compute\ncompute: {replace: '0x1'}")
    assert build_targets(build, ["gpu002"])[0].built_files(build)["opensm/compute"] == "0x1"


@needs_opensm
def test_real_opensm_programs_an_added_partition(tmp_path):
    build = patched("partitions.conf: |\n  storage=0x0200, ipoib : ALL=full ;")
    with managed(build, tmp_path) as subnet:
        assert subnet.pkeys(max(subnet.lids().values())) == [0xFFFF, 0x8200]


@pytest.mark.parametrize(
    ("patch", "file"),
    [
        ("log_flags: 3\nqos_sl2vl: 0,15", MASTER),
        ("log_flags: 3\nhead_of_queue_lifetime: 2", MASTER),
        ("log_flags: 3\npartitions.conf: 'x=0x20, mtu=4096 : ALL ;'", PARTITIONS),
    ],
)
def test_a_finding_points_at_the_patchs_line(patch, file):
    finding = config_findings(verify_build(patched(patch)))[0]
    assert (finding.file, finding.patch.line) == (file, PLAIN.count("\n") + 4)


@pytest.mark.parametrize(
    ("key", "patch", "message"),
    [
        ("infiniband", "../passwd: {replace: x}", "no file's name"),
        ("infiniband", "partition.conf: x", "the build has no infiniband/partition.conf"),
        ("infiniband", "partitions.conf: {red: x}", "this file has no keys"),
        ("infiniband", "qos: {sl2vl: 0}", "expected an option's name and one value"),
        ("server", "opensm.conf: {lmc: 0}", "under the key `infiniband`"),
        ("leaf", "lmc: 0", "under the key `infiniband`"),
    ],
)
def test_a_patch_that_fits_no_file_is_refused(key, patch, message):
    with pytest.raises(InputError, match=message):
        patched(patch, key)


SUBNET = on_rails()
OPTIONS = "# ours\t \nrouting_engine updn\nroot_guid_file /etc/opensm/spines\nm_key 0x5ec2e7aa01\n"
SAVED = {
    "a dump alone": {},
    "an empty file of options": {"opensm.conf": ""},
    "a master and its files": {
        "opensm.conf": OPTIONS,
        "spines": "".join(f"{spine.guid:#018x} # top\n" for spine in SUBNET.spines),
        "partitions.conf": "Default=0x7fff, ipoib : ALL=full;\nio=0x9 : ALL=limited;",
        "ib-node-name-map": f'{SUBNET.spines[0].guid:#x} "top1"\n',
    },
    "a standby": {"opensm.conf": "sm_priority 9\n", "opensm-standby.conf": "sm_priority 2\n"},
}


@pytest.mark.parametrize("name", SAVED)
def test_a_build_of_an_import_changes_nothing(name, tmp_path):
    imported(tmp_path, {"dump": SUBNET.dump(), **SAVED[name]})
    site, build = open_build(tmp_path / "out"), build_of(load(tmp_path / "out/intent.yaml"))
    review = review_change(site, build, simulate=False)
    assert not (review.changes_fabric or review.configs.other_files or review.new_findings)
    installed = {file for target in build_targets(build, []) for file in target.sources}
    assert {file.removeprefix("opensm/") for file in installed if "opensm/" in file} == (
        SAVED[name].keys() - {"opensm-standby.conf"}
    )
    assert verdict(tmp_path).ok
    written = (path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not any("5ec2e7aa01" in text for text in written)


def test_a_patch_after_an_import_changes_only_its_line(tmp_path):
    imported(tmp_path, {"dump": SUBNET.dump(), **SAVED["a master and its files"]})
    intent = tmp_path / "out/intent.yaml"
    intent.write_text(intent.read_text() + "patches: {infiniband: {sweep_interval: 5}}\n")
    review = review_change(open_build(tmp_path / "out"), build_of(load(intent)), simulate=False)
    (group,) = review.configs.groups
    assert [line.text for line in group.lines][1:] == ["+ sweep_interval 5"]


def after_import(tmp_path, saved, **keys):
    """The manager's files in a build of the imported intent, once these keys are changed."""
    imported(tmp_path, {"dump": SUBNET.dump(), **saved})
    build = api.build(api.vary(tmp_path / "out/intent.yaml", **keys))
    assert verify_build(build).ok
    files = (path for path in build.texts if path.startswith("infiniband/"))
    return {path.removeprefix("infiniband/"): build.texts[path] for path in files}


OURS = SAVED["a master and its files"] | {"opensm.conf": OPTIONS + "sweep_interval 3\n"}
RED = [{"name": "red", "id": 5, "servers": ["cn1"]}]


@pytest.mark.parametrize(
    ("keys", "gone", "new"),
    [
        ({"infiniband": {"routing_engine": "ftree"}}, "engine updn", "routing_engine ftree,updn"),
        ({"infiniband": {"service_level": 2}}, "qos FALSE", "qos_sl2vl 0,0,1,"),
        ({"infiniband": {"secret_keys": False}}, "m_key", "routing_engine updn"),
        ({"tenants": RED}, "IB_M_KEY", "part_enforce both"),
    ],
)
def test_a_changed_key_takes_over_only_its_own_options(tmp_path, keys, gone, new):
    options = after_import(tmp_path, OURS, **keys)["opensm.conf"]
    assert gone not in options
    assert all(text in options for text in (new, "# ours", "sweep_interval 3"))


def test_a_drain_after_an_import_takes_the_spine_out_of_the_roots(tmp_path):
    files = after_import(tmp_path, OURS, drained=["top1"])
    assert "root_guid_file /etc/opensm/root_guid.conf" in files["opensm.conf"]
    assert [f"{s.guid:016x}" in files["root_guid.conf"] for s in SUBNET.spines] == [False, True]
    assert files["partitions.conf"] == OURS["partitions.conf"]


def test_other_tenants_keep_the_partitions_that_never_were_one(tmp_path):
    old = f"old=0x21 : {SUBNET.nodes['cn3 mlx5_1'].port_guid(1):#x}=full;\n"
    saved = OURS | {"partitions.conf": old + OURS["partitions.conf"]}
    partitions = after_import(tmp_path, saved, tenants=RED)["partitions.conf"]
    assert re.findall(r"(?m)^(\w+)=0x", partitions) == ["Default", "red", "no_tenant", "io"]


def test_a_new_standby_gets_the_sites_options(tmp_path):
    files = after_import(tmp_path, OURS, infiniband={"managers": ["cn1", "cn2"]})
    assert "sweep_interval 3\n" in files["opensm-standby.conf"]
    assert "sm_priority 7\n" in files["opensm-standby.conf"]


def test_a_change_after_a_dump_alone_brings_the_managers_files(tmp_path):
    files = after_import(tmp_path, {}, tenants=RED)
    assert "red=0x" in files["partitions.conf"]
    assert {"opensm.conf", "root_guid.conf", "qos-policy.conf"} <= files.keys()
