"""Write a folder, import it, and look at the result."""

import re

from fabricgen.adopt.changes import SettingGroup
from fabricgen.adopt.run import import_fabric
from fabricgen.buildfolder.read import open_build
from fabricgen.render.source import build_of
from fabricgen.review.review import review_change
from fabricgen.verify.run import verify_build
from tests.verify.seeding import config_findings


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def imported(tmp_path, files, **options):
    """Into `tmp_path / "out"`."""
    return import_fabric(write(tmp_path / "saved", files), tmp_path / "out", **options)


def verdict(tmp_path):
    return verify_build(open_build(tmp_path / "out"))


def findings(tmp_path):
    return sorted((f.check, f.device) for f in config_findings(verdict(tmp_path)))


def changed_values(result):
    """Of addresses, ASNs, ports and QoS."""
    return [
        (c.what, c.places[0], c.before, c.after)
        for c in result.changes
        if c.group != SettingGroup.OTHER
    ]


def assert_kept(tmp_path, result):
    """A build of the intent is the saved fabric, and verifies as that does."""
    saved, built = open_build(tmp_path / "out"), build_of(tmp_path / "out/intent.yaml")
    review = review_change(saved, built, simulate=False)
    assert (review.configs.groups, review.configs.other_files, result.changes) == ((), (), [])
    assert not (review.devices or review.cables or review.pairs_lost.count)
    assert [f.message for f in review.new_findings if f.device not in built.guessed_names] == []


def without_patches(tmp_path):
    text = re.sub(r"(?m)^(patches|as_found): .*\n", "", (tmp_path / "out/intent.yaml").read_text())
    (path := tmp_path / "out/rewritten.yaml").write_text(text)
    return path


def cable_list(cables):
    return "a_device,a_port,b_device,b_port\n" + "".join(",".join(c) + "\n" for c in cables)


def edited(files, name, old, new):
    assert old in files[name], f"{name} lacks {old!r}"
    return files | {name: files[name].replace(old, new, 1)}


def shape(topology):
    """All that makes two topologies the same fabric."""
    devices = {
        d.name: (d.role, d.os, d.plane, d.asn, d.loopback, d.tenant, d.cluster)
        for d in topology.devices.values()
    }
    cables = {
        tuple((p.device, p.name, p.speed_gbps, p.address, p.rail) for p in (cable.a, cable.b))
        for cable in topology.cables
    }
    return devices, cables
