"""Marker secrets on a live device appear in no output of `push`, `rollback` or `audit`."""

import json

import pytest
import yaml

from fabricgen.platforms.dnos.syntax import read_tree
from tests.deploy import boxes, devices
from tests.secrets import places
from tests.secrets.places import marked, nested
from tests.secrets.test_commands import files_of, leaks, mode

pytestmark = [devices.needs_devices, pytest.mark.slow]


def paths_of(tree, above=()):
    for line, block in tree.items():
        yield from paths_of(block, (*above, line)) if block else [[*above, line]]


def with_secrets(platform, text):
    """The running config, as if an operator had added every kind of secret by hand."""
    if platform == "sonic":
        return json.dumps(nested(places.SONIC, json.loads(text)))
    if platform == "cumulus":
        document = yaml.load(text, yaml.CBaseLoader)
        paths = [*places.nvue_by_schema(), *places.NVUE]
        nested([path for path in paths if path[0] in ("system", "service")], document[0]["set"])
        return yaml.dump(document)
    if platform == "dnos":
        state = json.loads(text)
        state["history"][-1] += paths_of(read_tree(marked(places.DNOS)))
        return json.dumps(state)
    added = places.EOS if platform == "eos" else places.NCCL
    return text.removesuffix("end\n") + marked(added)


@pytest.mark.parametrize("platform", boxes.BOXES)
def test_secrets_on_a_device_stay_there(platform, tmp_path):
    with boxes.configured(platform, tmp_path) as box:
        folder = box.build(tmp_path / "b", 33)
        where = ("--limit", box.name, *box.login_options)
        quickly = (*where, "--watch", 0, "--allow-outage")

        def run(*arguments, status):
            done = box.site.run(*arguments)
            assert leaks(done.stdout + done.stderr) == [], arguments
            assert done.status == status, done.stdout + done.stderr

        box.edit(lambda text: with_secrets(platform, text))
        run("audit", folder, *where, "--save", tmp_path / "saved", status=1)
        run("audit", folder, *where, "--json", status=1)
        run("push", folder, *where, status=0)
        run("push", folder, *where, "--json", status=0)
        run("push", folder, *quickly, "--commit", *box.push_options, status=0)
        run("rollback", folder, *where, "--dry-run", "--json", status=0)
        run("rollback", folder, *quickly, status=0)

    saved, state = files_of(tmp_path / "saved"), files_of(folder / "state")
    assert any("<hidden>" in path.read_text() for path in saved)
    assert any(leaks(path.read_text()) for path in state), "the backup keeps the real values"
    records = [path for path in state if path.name == "journal.jsonl" or "dry-runs" in path.parts]
    for path in (*saved, *records):
        assert leaks(path.read_text()) == [], path
    assert mode(folder / "state") == 0o700
