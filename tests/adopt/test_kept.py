"""What the intent cannot say is kept as patches, and those give way to what the user asks for."""

import json
import re

import pytest
import yaml

from fabricgen import api
from fabricgen.buildfolder.read import open_build
from fabricgen.deploy.changes.dialect import UnreadableConfigError
from fabricgen.deploy.changes.imported_secrets import with_own_secrets
from fabricgen.deploy.changes.targets import dialect_of
from fabricgen.errors import InputError
from fabricgen.formats.blocks import overlay
from fabricgen.intent.load import load
from fabricgen.render.source import build_of
from fabricgen.review.review import review_change
from fabricgen.verify.run import verify_build
from tests.adopt import small_fabric
from tests.adopt.importing import assert_kept, edited, findings, imported, without_patches
from tests.verify.seeding import config_findings

OWN_LINES = {
    "eos": """\
username noc privilege 15 secret sha512 $6$abcdefgh$0123456789abcdef
banner login
Authorised use only.
  Ethernet1 is not yours.
EOF
ip access-list EDGE
   permit tcp any any eq ssh
   deny ip any any
interface Ethernet9
   description to the edge router
   no switchport
   ip address 192.0.2.0/31
   ip address 192.0.2.8/31 secondary
ip route 198.51.100.0/24 192.0.2.1
event-handler BOOT
   trigger on-boot
   action bash
      echo again
      echo again
      EOF
router bgp 65101
   vlan 11
      rd 10.9.0.1:11
      rd evpn domain remote 10.9.0.1:11
""",
    "cumulus": """\
nv set system message pre-login 'Authorised use only.
Really.'
nv set system aaa tacacs server 1 secret hunter2hunter2
nv set system wjh channel drops trigger l2
nv set system wjh channel drops trigger l3
nv set interface peerlink bond member swp10-11
nv set interface swp9 ip address 192.0.2.0/31
nv set vrf default router static 198.51.100.0/24 via 192.0.2.1
""",
}


@pytest.fixture(scope="module", params=OWN_LINES)
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    files = small_fabric.saved(request.param)
    files["lf1.txt"] += OWN_LINES[request.param]
    return folder, imported(folder, files)


def changed(folder, **keys):
    intent = overlay(yaml.safe_load((folder / "out/intent.yaml").read_text()), keys)
    (path := folder / "out/changed.yaml").write_text(yaml.safe_dump(intent))
    return build_of(path)


def config_of(build, switch):
    return next(text for path, text in build.texts.items() if f"configs/{switch}/" in path)


def test_a_build_gives_the_saved_configs(site):
    folder, result = site
    assert findings(folder) == []
    assert_kept(folder, result)
    config = config_of(build_of(folder / "out/intent.yaml"), "lf1")
    assert "Authorised use only." in config
    assert "198.51.100.0/24" in config
    assert "FABRIC" not in config
    assert config.count("echo again") == config.count("event-handler") * 2
    written = "".join(path.read_text() for path in (folder / "out").rglob("*.*"))
    assert not re.search("hunter2|abcdefgh", written)


def test_without_the_patches_a_build_has_fabricgens_own_style(site):
    build = build_of(without_patches(site[0]))
    assert "FABRIC" in config_of(build, "lf1")
    assert config_findings(verify_build(build)) == ()


@pytest.mark.parametrize(
    ("keys", "untouched"),
    [
        ({"gpus": 6}, {"lf1", "lf2"}),
        ({"gpus": 6, "fabric": {"oversubscription": "2:1"}}, {"sp1", "sp2"}),
        ({"drained": ["sp1"]}, {"lf1", "lf2", "sp2"}),
        ({"qos": {"ecn_min_bytes": 111_000, "ecn_max_bytes": 999_000}}, set()),
        ({"routing": {"keepalive_s": 7}}, set()),
        ({"overrides": {"lf2": {"routing": {"keepalive_s": 7}}}}, {"lf1", "sp1", "sp2"}),
    ],
)
def test_what_the_user_asks_for_takes_effect_and_loses_nothing(site, keys, untouched):
    folder, _ = site
    build = changed(folder, **keys)
    review = review_change(open_build(folder / "out"), build, simulate=False)
    touched = {name for group in review.configs.groups for name in group.devices}
    assert touched == {"lf1", "lf2", "sp1", "sp2"} - untouched
    assert config_findings(verify_build(build)) == ()
    assert "192.0.2.0/31" in config_of(build, "lf1")
    assert "Authorised use only." in config_of(build, "lf1")


def test_a_new_time_server_changes_nothing_else(site):
    folder, _ = site
    build = changed(folder, system={"ntp": ["ntp.example.net"]})
    review = review_change(open_build(folder / "out"), build, simulate=False)
    lines = [line.text for group in review.configs.groups for line in group.lines]
    assert lines
    assert all(line.startswith("+") and "ntp" in line for line in lines)


def test_the_later_of_two_lines_that_contradict_each_other_is_kept(tmp_path):
    files = small_fabric.saved("eos")
    files["lf1.txt"] = "interface Ethernet1\n   shutdown\n" + files["lf1.txt"]
    files = edited(files, "lf1.txt", "   no switchport\n", "   no switchport\n   no shutdown\n")
    imported(tmp_path, files)
    assert config_findings(verify_build(build_of(tmp_path / "out/intent.yaml"))) == ()


def test_a_patch_of_one_vrf_leaves_the_others(tmp_path):
    (path := tmp_path / "intent.yaml").write_text(
        "gpus: 8\nfabric: {type: roce, os: eos}\npatches:\n  leaf: |\n    router bgp\n"
        "       vrf A\n          rd 1:1\n       vrf B\n          rd 1:2\n"
    )
    assert re.findall(r"rd 1:\d", config_of(build_of(path), "leaf01")) == ["rd 1:1", "rd 1:2"]


def test_a_mistake_in_a_file_of_patches_is_placed_there(tmp_path):
    (tmp_path / "intent.yaml").write_text("gpus: 8\nfabric: roce\npatches: own.yaml\n")
    (tmp_path / "own.yaml").write_text("patches:\n  leaf:\n    SFLOW: {global: up}\n")
    with pytest.raises(InputError) as error:
        build_of(tmp_path / "intent.yaml")
    assert (error.value.problems[0].file, error.value.problems[0].line) == (
        str(tmp_path / "own.yaml"),
        3,
    )


@pytest.mark.parametrize("text", ["leaf: {token: hunter2}", "patches: {}\nhunter2: x", "hunter2"])
def test_another_programs_file_is_not_taken_for_patches_or_quoted(tmp_path, text):
    (tmp_path / "intent.yaml").write_text("gpus: 8\nfabric: roce\npatches: other.yaml\n")
    (tmp_path / "other.yaml").write_text(text)
    with pytest.raises(InputError, match="file of patches") as error:
        load(tmp_path / "intent.yaml")
    assert "hunter2" not in str(error.value.problems)


@pytest.mark.parametrize(
    ("os", "file", "wanted", "running"),
    [
        (
            "eos",
            "eos.cfg",
            "username a secret sha512 ${secret:IMPORTED_1}\n"
            "username b secret sha512 ${secret:IMPORTED_1}\n",
            "username b secret sha512 $6$rotated$b\nusername a secret sha512 $6$first$a\n",
        ),
        (
            "cumulus",
            "startup.yaml",
            "- set: {system: {aaa: {ldap: {secret: '$nvsec$${secret:IMPORTED_1}'}}}}",
            "- set: {system: {aaa: {ldap: {secret: '*'}}}}",
        ),
        (
            "sonic",
            "config_db.json",
            json.dumps({"TACPLUS": {"global": {"passkey": "${secret:IMPORTED_2}"}}}),
            json.dumps({"TACPLUS": {"global": {"passkey": "correct-horse"}}}),
        ),
    ],
)
def test_a_push_takes_each_imported_secret_from_the_device(os, file, wanted, running):
    dialect = dialect_of(os)
    filled = with_own_secrets(dialect, {file: wanted}, {file: running}, {})
    assert dialect.compare({file: running}, filled).diff == ""
    with pytest.raises(UnreadableConfigError, match="export IMPORTED_"):
        with_own_secrets(dialect, {file: wanted}, {}, {})


def test_growth_leaves_the_sessions_that_are_up(site):
    folder, _ = site
    review = review_change(open_build(folder / "out"), changed(folder, gpus=6), simulate=False)
    lines = [line.text for group in review.configs.groups for line in group.lines]
    assert [line for line in lines if "FABRIC" in line]
    assert [line for line in lines if re.match("- .*neighbor|.* no bgp default", line)] == []


def test_a_dotted_as_number_is_the_same_bgp_process(tmp_path):
    files = small_fabric.saved("eos")
    files = {name: re.sub(r"\b65(\d\d\d)\b", r"1.\1", text) for name, text in files.items()}
    assert_kept(tmp_path, imported(tmp_path, files))
    drained = changed(tmp_path, drained=["sp1"])
    assert re.findall("router bgp.*", config_of(drained, "sp1")) == ["router bgp 1.100"]
    assert config_findings(verify_build(drained)) == ()


@pytest.fixture(scope="module")
def with_servers(tmp_path_factory):
    """The servers' files are laid out otherwise than a build's, and NCCL has other values."""
    folder = tmp_path_factory.mktemp("servers")
    intent = {"gpus": 16, "wiring": "tor", "fabric": {"type": "roce", "os": "eos", "leaves": 2}}
    files = dict(api.build(intent).texts)
    for host in ("gpu001", "gpu002"):
        netplan = yaml.safe_load(files[f"hosts/{host}/netplan.yaml"])
        netplan["network"]["ethernets"]["eno1"] = {"dhcp4": True}
        files[f"hosts/{host}/netplan.yaml"] = yaml.safe_dump(netplan, indent=4)
        nccl = re.sub("NCCL_IB_QPS.*\n", "", files[f"hosts/{host}/nccl.conf"])
        files[f"hosts/{host}/nccl.conf"] = f"# ours\nNCCL_PXN_DISABLE=1\n{nccl}"
    return folder, imported(folder, files)


def test_the_layout_of_a_servers_files_is_no_change(with_servers):
    assert_kept(*with_servers)


def test_nccls_variables_give_way_to_their_keys_and_not_to_growth(with_servers):
    folder, _ = with_servers
    file = "hosts/gpu001/nccl.conf"
    assert "NCCL_IB_QPS" not in changed(folder, gpus=24).texts[file]
    assert "CONNECTION=7" in changed(folder, nccl={"queue_pairs": 7}).texts[file]


def test_a_drivenets_clusters_time_server_becomes_the_intents(tmp_path):
    intent = {"gpus": 8, "fabric": "drivenets", "system": {"ntp": ["192.0.2.1"]}}
    result = imported(tmp_path, dict(api.build(intent).texts))
    assert result.topology.intent.system.ntp == ("192.0.2.1",)
    assert_kept(tmp_path, result)


@pytest.mark.parametrize("os", OWN_LINES)
def test_a_new_mtu_reaches_ports_that_had_the_default(tmp_path, os):
    files = small_fabric.saved(os)
    imported(tmp_path, {name: re.sub(r".*\bmtu .*\n", "", text) for name, text in files.items()})
    assert "9100" in config_of(changed(tmp_path, overrides={"leaf": {"mtu": 9100}}), "lf1")


def test_an_empty_table_of_sonic_is_nothing_to_keep(tmp_path):
    files = dict(api.build({"gpus": 8, "fabric": "roce"}).texts)
    path = "configs/leaf01/config_db.json"
    files[path] = json.dumps(json.loads(files[path]) | {"VLAN": {}})
    assert_kept(tmp_path, imported(tmp_path, files))


def test_a_servers_file_that_takes_no_patch_is_listed_as_a_change(tmp_path):
    files = dict(api.build({"gpus": 8, "fabric": {"type": "roce", "os": "frr"}}).texts)
    places = [place for change in imported(tmp_path, files).changes for place in change.places]
    assert "hosts/gpu001/nic.conf" in places
