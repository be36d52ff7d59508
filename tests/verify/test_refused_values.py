"""Numbers in a config are replaced by bad ones. What the real program refuses, `verify` fails."""

import re
import subprocess
from importlib import import_module

import pydantic
import pytest
import yaml

from fabricgen.verify.run import verify_build
from tests.support import needs_programs
from tests.verify.seeding import TENANTS, built, put, replace, small

BAD_NUMBERS = ("0", "-1", "99999999999", "²")
_NUMBER = re.compile(r"(?<=[ :])\d+(?=$|[ ,}])")


def mutations(text):
    """The text with one number replaced, for one line of each form. Comments are left alone."""
    lines, forms = text.split("\n"), set()
    for index, line in enumerate(lines):
        form = re.sub(r"\d+", "", line)
        if form in forms or line.lstrip()[:1] in "#!":
            continue
        forms.add(form)
        for match in _NUMBER.finditer(line):
            for bad in BAD_NUMBERS:
                changed = line[: match.start()] + bad + line[match.end() :]
                yield changed.strip(), "\n".join([*lines[:index], changed, *lines[index + 1 :]])


def assert_refusals_are_found(intent, path, is_refused):
    build = built(intent)
    assert not is_refused(build.read(path))
    refused = [(line, text) for line, text in mutations(build.read(path)) if is_refused(text)]
    assert len(refused) > 10
    passed = [line for line, text in refused if verify_build(build.edited({path: text})).ok]
    assert passed == []


@needs_programs("vtysh")
@pytest.mark.slow
def test_frr(tmp_path):
    def is_refused(text):
        # Debian's FRR lacks the module that SONiC's `fpm` lines are for.
        (tmp_path / "frr.conf").write_text(re.sub(r".*\bfpm .*", "", text))
        command = ["vtysh", "--dryrun", "--inputfile", tmp_path / "frr.conf"]
        return subprocess.run(command, capture_output=True, check=False).returncode != 0

    assert_refusals_are_found(small(gpus=16), "configs/leaf02/frr.conf", is_refused)


@needs_programs("netplan")
@pytest.mark.parametrize("kind", ["roce", "infiniband"])
def test_netplan(kind, tmp_path):
    file = tmp_path / "etc/netplan/60-fabricgen.yaml"
    file.parent.mkdir(parents=True)

    def is_refused(text):
        file.write_text(text)
        command = ["/usr/libexec/netplan/generate", "--root-dir", tmp_path]
        return subprocess.run(command, capture_output=True, check=False).returncode != 0

    intent = small({"type": kind}, gpus=16)
    assert_refusals_are_found(intent, "hosts/gpu002/netplan.yaml", is_refused)


@pytest.mark.slow
def test_nvue():
    pytest.importorskip("nvueschema")
    model = import_module("nvueschema.models.v5_15").NvueConfig

    def is_refused(text):
        try:
            model.model_validate(yaml.load(text, yaml.CSafeLoader)[0]["set"])
        except pydantic.ValidationError:
            return True
        return False

    intent = small({"type": "spectrum-x"}, gpus=16)
    assert_refusals_are_found(intent, "configs/leaf02/startup.yaml", is_refused)


_TABLES, _NETPLAN = "configs/leaf01/config_db.json", "hosts/gpu001/netplan.yaml"
_SONIC_EDITS = {
    "fpm elsewhere": replace("configs/leaf01/frr.conf", "127.0.0.1", "10.0.0.9"),
    "another vlanid": put(_TABLES, "VLAN", "Vlan3001", "vlanid", "3002"),
    "DSCP 64": put(_TABLES, "DSCP_TO_TC_MAP", "SPARE", "64", "1"),
    "autoneg": put(_TABLES, "PORT", "Ethernet0", "autoneg", "true"),
    "empty pool": put(_TABLES, "BUFFER_POOL", "ingress_lossless_pool", "size", "0"),
    "egress pool": put(_TABLES, "BUFFER_POOL", "ingress_lossless_pool", "type", "egress"),
    "rule after the main table": replace(_NETPLAN, "priority: 101", "priority: 40000"),
    "match of another NIC": replace(_NETPLAN, "^( +)mtu:", r"\1match: {name: eth9}\n\1mtu:"),
}
_EDITS = {name: ({}, edit) for name, edit in _SONIC_EDITS.items()} | {
    "vxlan port": ({"os": "eos"}, replace("configs/leaf01/eos.cfg", "4789", "4790")),
    "rule 0": (
        {"os": "cumulus"},
        replace("configs/leaf01/startup.yaml", "(rule:\n +)'?10'?:", r"\g<1>'0':"),
    ),
    "mtu code": ({"type": "infiniband"}, replace("infiniband/partitions.conf", "mtu=5", "mtu=9")),
}


@pytest.mark.parametrize("name", _EDITS)
def test_an_edit_that_stops_traffic(name):
    fabric, edit = _EDITS[name]
    build = built(small(fabric, tenants=TENANTS))
    assert not verify_build(build.edited(edit(build))).ok
