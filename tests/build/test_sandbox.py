"""A template may come from a stranger: it runs no code, reads no file, and is cut short."""

import os
import shutil
import sys

import pytest

from fabricgen.errors import InputError
from fabricgen.render.source import build_of
from tests.support import ROOT, fabricgen

CANARY = "canary-7f3a"
FRR = "frr/frr.conf.j2"
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")


@pytest.fixture
def site(tmp_path):
    (tmp_path / "outside.txt").write_text(CANARY)
    (tmp_path / "site/t").mkdir(parents=True)
    return tmp_path / "site"


def write(site, files, fabric="roce", templates="t"):
    for name, text in files.items():
        (site / templates / name).parent.mkdir(parents=True, exist_ok=True)
        (site / templates / name).write_text(text)
    (site / "i.yaml").write_text(f"{{gpus: 16, fabric: {fabric}, templates: {templates}}}")
    return site / "i.yaml"


def refusal(intent):
    with pytest.raises(InputError) as raised:
        build_of(intent)
    assert CANARY not in str(raised.value)
    return str(raised.value)


def test_a_template_runs_no_command_and_reads_no_variable(site):
    code = 'cycler.__init__.__globals__.os.popen("touch RAN; echo $CANARY").read().strip()'
    write(site, {FRR: f"!\nip prefix-list {{{{ {code} }}}} seq 5 permit 10.0.0.0/8\n"})
    (site / "old.yaml").write_text("{gpus: 16, fabric: roce}")
    arguments = ("diff", "old.yaml", "i.yaml", "--no-simulate", "--format", "markdown")
    run = fabricgen(*arguments, cwd=site, env={"CANARY": CANARY})
    assert run.returncode == 2
    assert "frr.conf.j2:2: the template is refused" in run.stderr
    assert CANARY not in run.stdout + run.stderr
    assert not (site / "RAN").exists()


@pytest.mark.parametrize(
    "expression",
    [
        "(intent.templates / '../../outside.txt').read_text()",
        "(dict(intent).templates / '../../outside.txt').read_text()",
        "(intent.model_dump().templates / '../../outside.txt') | attr('read_text')",
        "'{0.templates.parent}'.format(intent)",
        "intent.parse_file('OUTSIDE')",
        "intent['parse_file']('OUTSIDE')",
        "[intent] | map(attribute='origin.document') | list | string",
        "intent.model_fields",
        "intent.locate(none)",
        "vrf_name.__globals__",
        "(device.ports.values() | select).gi_frame.f_globals",
        "device.ports.clear()",
        "(device.ports.values() | first).peer.cable.__post_init__()",
        "dict(intent).overrides.update({'a': 1})",
        "intent.materials.prices.setdefault('a', 1)",
        "bgp.peers.__class__",
    ],
)
def test_what_a_template_is_given_leads_nowhere(site, expression):
    expression = expression.replace("OUTSIDE", str(site.parent / "outside.txt"))
    assert "the template is refused" in refusal(write(site, {FRR: f"{{{{ {expression} }}}}"}))


@pytest.mark.parametrize(
    "text", ["{% set cluster.name %}x{% endset %}", "{{ cluster.qos_profiles.popitem() }}"]
)
def test_a_template_cannot_change_a_map_that_it_is_given(site, text):
    assert "is refused" in refusal(write(site, {"dnos/dnos.cfg.j2": text}, "drivenets"))


def test_the_usual_idioms_of_templates_work(site):
    text = """\
{% from "_macros.j2" import shout %}{% set ns = namespace(count=0) %}{% set names = [] %}
{% for name, port in device.ports.items() %}
{% set ns.count = ns.count + loop.index0 * 0 + 1 %}{% set _ = names.append(port.peer.device) %}
{% endfor %}
{% set ns.role %}{{ device.role.value }}{% endset %}
{% set _ = names.sort() %}{{ shout(ns.role) }} {{ ns.count }} {{ names[0] }} \
{{ "{:04x}".format(255) }} {{ device.loopback | ip is string }} {% include "frr/banner.txt" %}"""
    files = {FRR: text, "frr/banner.txt": "hello"}
    files["_macros.j2"] = "{% macro shout(word) %}{{ word.upper() }}{% endmacro %}"
    build = build_of(write(site, files, "{type: roce, leaves: 8, spines: 1}"))
    ports = len(build.topology.devices["leaf01"].ports)
    assert build.read("configs/leaf01/frr.conf") == f"LEAF {ports} gpu001 00ff True hello"
    assert build.read("templates/frr/banner.txt") == "hello"


@pytest.mark.parametrize(
    "fabric", ["roce", "spectrum-x", "infiniband", "uec", "drivenets", "{type: roce, os: eos}"]
)
def test_a_copy_of_the_shipped_templates_gives_the_same_configs(site, fabric):
    shutil.copytree(ROOT / "templates", site / "t", dirs_exist_ok=True)
    own = build_of(write(site, {}, fabric)).texts
    (site / "plain.yaml").write_text(f"{{gpus: 16, fabric: {fabric}}}")
    for path, text in build_of(site / "plain.yaml").texts.items():
        if path.endswith(".cfg") and fabric == "drivenets":
            assert own[path].endswith(text[-1000:])  # Its heading says whose template it is.
        elif "/" in path:
            assert own[path] == text, path


@needs_linux
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "\n{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "frr.conf.j2:2: the template takes too much time",
        ),
        ("{{ 9 ** (9 ** 9) }}", "too much time"),
        ("{{ 'a' * 10 ** 11 }}", "too much memory"),
        ("{{ device.name.center(10 ** 11) }}", "too much memory"),
        ("{{ device.name * 4000000 }}", "larger than the limit of 16 MiB"),
        ("{% include 'frr/frr.conf.j2' %}", "recursion"),
        ("{{ " + "(" * 5000 + " }}", "the template fails"),
        ('{{ "\\ud800" }}', "the template fails"),
    ],
    ids=lambda value: value[:24],
)
def test_a_template_is_cut_short(site, monkeypatch, text, cause):
    if "time" in cause:
        monkeypatch.setattr("fabricgen.render.confinement.FILE_SECONDS", (0.2, 0))
    assert cause in refusal(write(site, {FRR: text}))


@needs_linux
def test_the_limits_hold_for_all_files_together(site, monkeypatch):
    monkeypatch.setattr("fabricgen.render.templating.OUTPUT_BYTES", (1 << 20, 0))
    assert "configs would be larger" in refusal(write(site, {"hosts/nic.conf.j2": "x" * 600_000}))
    monkeypatch.setattr("fabricgen.render.confinement.BUILD_SECONDS", (0.001, 0))
    assert "too much time" in refusal(write(site, {"hosts/nic.conf.j2": "x"}))


@pytest.mark.parametrize("name", ["_x.j2", FRR, "frr/banner.txt", "away"])
def test_a_link_brings_in_no_other_file(site, name):
    included = "away/outside.txt" if name == "away" else name
    intent = write(site, {"hosts/nic.conf.j2": f"{{% include '{included}' %}}", "frr/_": ""})
    (site / "t" / name).symlink_to(site.parent if name == "away" else site.parent / "outside.txt")
    assert "leads out of the template folder" in refusal(intent)


@pytest.mark.parametrize("name", [".env", ".git/x.conf", "notes.txt", "key.pem", "_netrc"])
def test_a_project_s_own_files_cannot_be_included(site, name):
    files = {FRR: f"{{% include '{name}' %}}", name: CANARY}
    assert "this is no template" in refusal(write(site, files, templates="."))


def test_a_file_that_is_named_as_an_include_may_have_any_suffix(site):
    intent = write(site, {FRR: "{% include '_acl.frr' %}", "_acl.frr": "! ours"})
    assert build_of(intent).read("configs/leaf01/frr.conf") == "! ours"


def test_an_include_cannot_climb_out(site):
    for name in ("../../outside.txt", site.parent / "outside.txt"):
        assert "the template fails" in refusal(write(site, {FRR: f"{{% include '{name}' %}}"}))


def test_a_file_that_no_template_uses_is_not_copied(site):
    build = build_of(write(site, {FRR: "!", "_other.j2": CANARY}))
    assert CANARY not in "".join(build.texts.values())


def test_a_pipe_is_no_template(site):
    intent = write(site, {"frr/_": ""})
    os.mkfifo(site / "t" / FRR)
    assert "a device or a pipe" in refusal(intent)


def test_sites_can_link_to_shared_templates(site):
    write(site.parent, {FRR: "{% include 'frr/_part.j2' %}", "frr/_part.j2": "!"}, templates="all")
    (site / "t/frr").symlink_to(site.parent / "all/frr")
    assert build_of(write(site, {})).read("configs/leaf01/frr.conf") == "!"


def test_a_template_that_uses_chance_gives_the_same_build_each_time(site):
    text = "# {{ range(100000) | random }} {{ lipsum(1, html=false) }}\n"
    intent = write(site, {"hosts/nccl.conf.j2": text})
    first = build_of(intent)
    assert first.read("hosts/gpu001/nccl.conf") != first.read("hosts/gpu002/nccl.conf")
    assert build_of(intent).texts == first.texts
    intent.write_text(intent.read_text().replace("16", "24"))
    assert build_of(intent).read("hosts/gpu002/nccl.conf") == first.read("hosts/gpu002/nccl.conf")


def test_the_limit_on_range_is_the_one_that_the_manual_gives(site):
    assert "| 100,000 numbers |" in (ROOT / "docs/reference/limits.md").read_text()
    build_of(write(site, {FRR: "! {{ range(100000) | length }}"}))
    assert "100000" in refusal(write(site, {FRR: "! {{ range(100001) | length }}"}))
