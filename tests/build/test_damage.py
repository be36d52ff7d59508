"""No damage to a build folder, and no failure of the machine, ends in a traceback."""

import errno
import json
import os
import random
import resource
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings

from fabricgen.buildfolder import write
from fabricgen.buildfolder.read import open_build
from fabricgen.ordering import natural_key
from fabricgen.render.build import write_build
from fabricgen.topology.nodelink import from_json, to_json
from tests.strategies import topologies, topology_of
from tests.support import in_process

ODD_VALUES = (None, True, -1, 0, 7, 1.5, 10**30, 1e308, "", "x", "../x", "\ud800", [], [[]], {})
TENANTS = [{"name": "red", "id": 1, "servers": ["gpu001"]}]
FABRICS = {
    "sonic": {"fabric": {"type": "roce", "leaves": 2, "spines": 1}, "tenants": TENANTS},
    "infiniband": {"fabric": {"type": "infiniband", "leaves": 2, "spines": 1}},
    "drivenets": {"fabric": "drivenets"},
}


def built(folder, kind="sonic"):
    write_build(topology_of(gpus=16, wiring="tor", **FABRICS[kind]), folder)
    return folder


def places(value):
    """Each list or map in a document, with each of its indices or keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(text, rng):
    """One value is dropped, made odd, or swapped for another of the file."""
    document = json.loads(text)
    everywhere = list(places(document))
    holder, key = rng.choice(everywhere)
    old, choice = holder[key], rng.random()
    if choice < 0.2:
        del holder[key]
        return json.dumps(document), f"without {key}"
    alike = [other[k] for other, k in everywhere if k == key and other is not holder]
    holder[key] = rng.choice(alike if alike and choice < 0.4 else ODD_VALUES)
    holder[key] = json.loads(json.dumps(holder[key]))
    return json.dumps(document), f"{key}: {old!r:.40} -> {holder[key]!r:.40}"


@pytest.mark.parametrize("kind", FABRICS)
@pytest.mark.parametrize(("file", "count"), [("topology.json", 60), ("manifest.json", 12)])
def test_a_mutated_plan_or_manifest(tmp_path, kind, file, count):
    path = built(tmp_path, kind) / file
    clean, rng, codes = path.read_text(), random.Random(1), set()
    for _ in range(count):
        text, change = mutated(clean, rng)
        path.write_text(text)
        print(change)
        codes.add(in_process("verify", tmp_path).returncode)
    assert 2 in codes
    assert codes <= {0, 1, 2}


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("topology.json", '"source_port":', '"source_port":-1,"x":'),
        ("topology.json", '"target_port":', '"target_port":-1,"x":'),
        ("topology.json", '"os":"sonic"', '"os":[]'),
        ("topology.json", '"id":"leaf01"', '"id":"../../x"'),
        ("topology.json", '"length_m":', f'"length_m":{"9" * 400},"x":'),
        ("topology.json", "{", "[" * 100_000),
        ("manifest.json", "{", "[" * 100_000),
        ("manifest.json", '"format": 1', f'"format": {"9" * 5000}'),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(tmp_path, file, old, new):
    path = built(tmp_path) / file
    path.write_text(path.read_text().replace(old, new, 1))
    run = in_process("verify", tmp_path)
    assert run.returncode == 2
    assert file in run.stderr


@settings(max_examples=25)
@given(topologies())
def test_no_sound_plan_is_taken_for_damaged(topology):
    assert to_json(from_json(to_json(topology))) == to_json(topology)


def test_a_tenant_may_list_servers_that_are_not_there():
    tenants = [{"name": "red", "id": 1, "servers": ["gpu[001-004]"]}]
    topology = topology_of(
        gpus=16, max_gpus=32, fabric="roce", tenants=tenants, left_out=["gpu002"]
    )
    assert from_json(to_json(topology)).tenants == topology.tenants


def test_a_huge_config_is_refused_unread(tmp_path):
    os.truncate(built(tmp_path) / "configs/leaf01/frr.conf", 200_000_000)
    run = in_process("verify", tmp_path)
    assert run.returncode == 2
    assert "frr.conf: the file is too large: the limit for its kind is 16 MiB" in run.stderr


def test_names_with_thousands_of_digits_sort():
    names = ["Ethernet" + "9" * 5000, "Ethernet10", "Ethernet9"]
    assert sorted(names, key=natural_key) == names[::-1]


def test_a_reader_waits_for_a_build_that_is_moving_its_files(tmp_path, monkeypatch):
    built(tmp_path)
    move, opened = write._move_into, []
    reader = threading.Thread(target=lambda: opened.append(open_build(tmp_path)))

    def start_reader_midway(source, target):
        if reader.ident is None:
            reader.start()
            reader.join(0.5)  # Time enough to finish the move itself, if nothing held it back.
        move(source, target)

    monkeypatch.setattr(write, "_move_into", start_reader_midway)
    write_build(topology_of(gpus=24, fabric="roce"), tmp_path)
    reader.join()
    assert opened[0].intent.gpus == 24


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "fabricgen", *map(str, arguments)],
        stderr=subprocess.PIPE,
        text=True,
        check=False,
        **options,
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [("schema", "--json"), ("init", "-")])
def test_a_full_stdout(arguments):
    with Path("/dev/full").open("w") as full:
        run = command(*arguments, stdout=full)
    assert run.returncode == 2
    assert run.stderr == f"error: cannot read or write: {os.strerror(errno.ENOSPC)}\n"


@pytest.mark.parametrize("force", [False, True])
def test_init_on_a_full_disk_says_so_and_loses_nothing(tmp_path, force):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    if force:
        (tmp_path / "i.yaml").write_text("mine")
    flags = ["--force"] if force else []
    run = command("init", tmp_path / "i.yaml", *flags, stdout=subprocess.PIPE, preexec_fn=no_room)
    assert run.returncode == 2
    assert os.strerror(errno.EFBIG) in run.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == (["mine"] if force else [])


@pytest.mark.parametrize(
    ("error", "said"),
    [(MemoryError(), "out of memory"), (OSError(errno.EIO, "I/O error", "f"), "f: I/O error")],
)
def test_a_failure_of_the_machine_is_an_error_like_any_other(tmp_path, monkeypatch, error, said):
    def fail(path):
        raise error

    monkeypatch.setattr("fabricgen.intent.load.load", fail)
    run = in_process("plan", tmp_path, "--json")
    assert run.returncode == 2
    assert said in json.loads(run.stdout)["error"]
