"""An intent may name any path, but no message or build repeats a file that is not ours."""

import json
import os
import shutil

import pytest

from fabricgen.intent.load import load
from tests.support import ROOT, in_process

OTHER_FILES = {
    ".env": "API_TOKEN=canary OTHER=canary\n",
    ".netrc": "machine git.example login canary password canary\n",
    "token": "canary\n",
    "list.yaml": "- canary\n- canary\n",
    "tokens.yaml": "canary: alice\nversion: canary\nname: canary is here\n",
    "twice.yaml": "canary: 1\ncanary: 2\n",
    "alias.yaml": "password: *canary\n",
    "tag.yaml": "password: !canary x\n",
    "servers.json": '{"servers": [{"id": "canary x", "canary": "x"}], "devices": ["canary"]}',
    "logins.csv": "name,url,username,password\ncanary,https://x,canary,canary\n",
    "staff.csv": "name,role,salary\ncanary,engineer,1\n",
    "titles.csv": "name,position\ncanary,canary\n",
    "columns.csv": "name,host\ncanary,canary2\n",
    "one-line": "canary" * 50_000,
}


@pytest.mark.parametrize("key", ["catalogue", "inventory", "the intent itself"])
@pytest.mark.parametrize("name", OTHER_FILES)
def test_another_kind_of_file_is_refused_unquoted(tmp_path, key, name):
    (tmp_path / name).write_text(OTHER_FILES[name])
    intent = tmp_path / "i.yaml"
    if key == "the intent itself":
        intent.symlink_to(tmp_path / name)
    else:
        intent.write_text(json.dumps({"gpus": 16, "fabric": "roce", key: str(tmp_path / name)}))
    run = in_process("build", intent, "-o", tmp_path / "b", "--json")
    assert run.returncode == 2
    assert "canary" not in run.stdout + run.stderr


@pytest.mark.parametrize("key", ["catalogue", "inventory"])
def test_a_pipe_is_not_waited_for(tmp_path, key):
    os.mkfifo(tmp_path / "pipe.yaml")
    (tmp_path / "i.yaml").write_text(f"{{gpus: 16, fabric: roce, {key}: pipe.yaml}}")
    assert in_process("plan", tmp_path / "i.yaml").returncode == 2


def test_files_outside_the_intent_s_folder_still_load(tmp_path):
    for folder in ("site", "pod"):
        (tmp_path / folder).mkdir()
    (tmp_path / "site/real.csv").write_text("name,serial\nleaf01,S1\n")
    (tmp_path / "site/inventory.csv").symlink_to("real.csv")
    catalogue = shutil.copy(ROOT / "inventories/examples/catalogue.yaml", tmp_path)
    keys = {"inventory": "../site/inventory.csv", "catalogue": catalogue}
    (tmp_path / "pod/i.yaml").write_text(json.dumps({"gpus": 16, "fabric": "roce", **keys}))
    intent = load(tmp_path / "pod/i.yaml")
    assert intent.inventory.devices[0].serial == "S1"
    assert intent.catalogue.servers


@pytest.mark.parametrize(
    ("key", "name", "text", "said"),
    [
        ("inventory", "a.csv", "name,mac\nleaf01,zz\n", "'zz'"),
        ("inventory", "a.csv", "name,role\nleaf99,leaf\n", "no device 'leaf99'"),
        ("inventory", "a.yaml", "device:\n- {name: leaf01}\n", "did you mean 'devices'"),
        ("inventory", "a.yaml", "devices:\n- {name: a, name: b}\n", "duplicate key 'name'"),
        ("catalogue", "a.yaml", "servers:\n- {id: a, gpus: many}\n", "'many'"),
    ],
)
def test_a_mistake_in_a_file_of_ours_is_still_quoted(tmp_path, key, name, text, said):
    (tmp_path / name).write_text(text)
    (tmp_path / "i.yaml").write_text(f"{{gpus: 16, fabric: roce, {key}: {name}}}")
    assert said in in_process("build", tmp_path / "i.yaml", "-o", tmp_path / "b").stderr
