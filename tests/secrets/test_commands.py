"""A marker secret in each place of each OS's config appears in no command's output."""

import json
import os
import stat

import pytest
import yaml

from tests.secrets import places
from tests.secrets.places import MARKER, marked, nested
from tests.support import fabricgen, in_process

SHAPE = "leaves: 2, spines: 1"
INTENTS = {
    "sonic": f"{{type: roce, {SHAPE}}}",
    "eos": f"{{type: roce, os: eos, {SHAPE}}}",
    "cumulus": f"{{type: roce, os: cumulus, {SHAPE}}}",
    "dnos": "drivenets",
    "infiniband": f"{{type: infiniband, {SHAPE}}}",
}


def write_intent(path, system, **keys):
    intent = {"name": "pod", "gpus": 16, "wiring": "tor", "fabric": yaml.safe_load(INTENTS[system])}
    path.write_text(yaml.safe_dump(intent | keys))
    return path


def append(path, text):
    path.write_text(path.read_text().removesuffix("end\n") + marked(text))


def plant(folder, system):
    """As if the files had been saved from devices that hold every kind of secret."""
    switch = folder / "configs/leaf01"
    if system == "sonic":
        append(switch / "frr.conf", places.FRR + "\n".join([*places.frr_by_vtysh(), ""]))
        tables = json.loads((switch / "config_db.json").read_text())
        nested([*places.sonic_by_yang(), *places.SONIC], tables)
        (switch / "config_db.json").write_text(json.dumps(tables, indent=2))
    elif system == "eos":
        append(switch / "eos.cfg", places.EOS + "".join(places.eos_by_pyavd()[0]))
    elif system == "cumulus":
        tree = nested([*places.nvue_by_schema(), *places.NVUE])
        append(switch / "startup.yaml", yaml.safe_dump([{"set": tree}]))
    elif system == "dnos":
        append(folder / "configs/pod/dnos.cfg", places.DNOS)
    else:
        keys = places.opensm_by_program(folder.parent)
        append(folder / "infiniband/opensm.conf", "".join(f"{key} @\n" for key in keys))
    append(folder / "hosts/gpu001/nccl.conf", places.NCCL)
    netplan = folder / "hosts/gpu001/netplan.yaml"
    netplan.write_text(yaml.safe_dump(nested(places.NETPLAN, yaml.safe_load(netplan.read_text()))))


def leaks(text):
    return [line for line in text.splitlines() if MARKER.search(line)][:5]


def shown(*arguments, codes=(0, 1)):
    run = in_process(*arguments)
    assert run.returncode in codes, run.stderr
    assert leaks(run.stdout + run.stderr) == [], arguments
    return run.stdout


@pytest.fixture(scope="module", params=INTENTS)
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    intent = write_intent(folder / "intent.yaml", request.param)
    for name in ("old", "new"):
        shown("build", intent, "-o", folder / name, codes=[0])
    plant(folder / "new", request.param)
    return folder


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_diff(folder, form):
    for sides in (("old", "new"), ("new", "old")):
        builds = (folder / side for side in sides)
        assert "hidden" in shown("diff", *builds, "--no-simulate", "--format", form)


def test_verify(folder):
    reports = ("--junit", folder / "junit.xml", "--sarif", folder / "findings.sarif")
    shown("verify", folder / "new", *reports)
    assert json.loads(shown("verify", folder / "new", "--json"))["findings"]
    assert leaks(reports[1].read_text() + reports[3].read_text()) == []


def test_trace_and_build_check(folder):
    shown("trace", folder / "new", "gpu001:0", "gpu002:0", codes=(0, 1, 2))
    shown("build", folder / "intent.yaml", "-o", folder / "new", "--check", codes=[1])
    shown("build", folder / "intent.yaml", "-o", folder / "new", codes=[2])


def test_audit_of_saved_configs(folder):
    for form in ((), ("--json",)):
        assert "hidden" in shown("audit", folder / "old", "--from", folder / "new", *form)


def test_import(folder):
    shown("import", folder / "new", "-o", folder / "imported", codes=[0])
    for path in (folder / "imported").rglob("*"):
        assert path.is_dir() or leaks(path.read_text()) == [], path


def test_what_batfish_is_sent(folder):
    from fabricgen.buildfolder.read import open_build
    from fabricgen.network.parse import read_network
    from fabricgen.verify.batfish.native import native_files

    build = open_build(folder / "new")
    for router in read_network(build).routers.values():
        for copy in (native_files(build, router) or {}).values():
            assert leaks(copy.text) == []


@pytest.mark.slow
def test_run_and_its_report(tmp_path):
    lines = ["snmp-server host 127.0.0.1 version 2c @", "HF_TOKEN=@", "ntp trusted-key 1"]
    intent = write_intent(tmp_path / "i.yaml", "eos", extra_lines=list(map(marked, lines)))
    shown("plan", intent, "--json")
    shown("run", intent, "-o", tmp_path / "b", "--junit", tmp_path / "junit.xml")
    for report in ("b/report.html", "junit.xml"):
        assert leaks((tmp_path / report).read_text()) == []


@pytest.mark.slow
def test_a_secret_is_also_hidden_where_it_is_repeated(tmp_path):
    """In a real process, whose streams are not those of the tests."""
    secret = "Tr0ub4dor&3"
    lines = [f"snmp-server community {secret} ro", f"frobnicate {secret}"]
    intent = write_intent(tmp_path / "i.yaml", "eos", extra_lines=lines)
    run = fabricgen("verify", intent, "--junit", tmp_path / "junit.xml")
    assert "frobnicate <hidden>" in run.stdout
    assert "frobnicate &lt;hidden&gt;" in (tmp_path / "junit.xml").read_text()
    assert "frobnicate <hidden>" in shown("verify", intent, "--json")


@pytest.mark.parametrize(
    "keys",
    [
        {"extra_lines": [["snmp-server community @ ro"]]},
        {"extra_lines": ["username a secret @\nend"]},
        {"extra_line": ["username a secret @"]},
        {"mtu": "username a secret @"},
        {"username a secret @": 1},
        {"routing": {"password_secret": "@"}},
    ],
    ids=str,
)
def test_an_error_in_the_intent(tmp_path, keys):
    intent = write_intent(tmp_path / "i.yaml", "eos", **json.loads(marked(json.dumps(keys))))
    shown("plan", intent, "--json", codes=[2])


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def files_of(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def with_secrets(tmp_path):
    template = tmp_path / "t/hosts/nic.conf.j2"
    template.parent.mkdir(parents=True)
    template.write_text(marked('{% set word = "@" %}\n# password: {{ word }}\n'))
    overrides = {"leaf01": {"extra_lines": [marked("snmp-server community @ ro")]}}
    old_umask = os.umask(0o022)
    yield write_intent(tmp_path / "i.yaml", "eos", overrides=overrides, templates="t")
    os.umask(old_umask)


def test_files_with_a_secret_are_private_from_the_start(tmp_path, with_secrets, monkeypatch):
    monkeypatch.setattr(os, "chmod", None)  # To change the mode afterwards would be too late.
    shown("build", with_secrets, "-o", tmp_path / "b", codes=[0])
    holding = {path for path in files_of(tmp_path / "b") if MARKER.search(path.read_text())}
    names = {"intent.yaml", "topology.json", "eos.cfg", "nic.conf", "nic.conf.j2"}
    assert {path.name for path in holding} == names
    private = {path for path in files_of(tmp_path / "b") if not mode(path) & 0o077}
    assert private == holding | {tmp_path / "b/manifest.json"}


def test_building_again_makes_an_older_build_private(tmp_path, with_secrets):
    shown("build", with_secrets, "-o", tmp_path / "b", codes=[0])
    (tmp_path / "b/configs/leaf01/eos.cfg").chmod(0o644)
    assert "none changed" in shown("build", with_secrets, "-o", tmp_path / "b", codes=[0])
    assert mode(tmp_path / "b/configs/leaf01/eos.cfg") == 0o600


def test_the_check_gives_the_form_to_use(tmp_path):
    from fabricgen.network.parse import read_network
    from fabricgen.render.source import build_of
    from fabricgen.verify.checks.secrets import literal_secrets
    from fabricgen.verify.context import CheckContext

    lines = {
        "leaf01": marked("tacacs-server key @"),
        "leaf02": "tacacs-server key ${secret:TACACS}",
    }
    overrides = {name: {"extra_lines": [line]} for name, line in lines.items()}
    routing = {"password_secret": "BGP"}
    build = build_of(write_intent(tmp_path / "i.yaml", "eos", overrides=overrides, routing=routing))
    (fault,) = literal_secrets.run(CheckContext(build, read_network(build)))
    assert (fault.device, fault.severity) == ("leaf01", "warning")
    assert build.read(fault.location.file).splitlines()[fault.location.line - 1] == lines["leaf01"]
    assert "${secret:NAME}" in fault.fix
