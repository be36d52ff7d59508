"""What a replace keeps, what is hidden, and configs that cannot be read."""

import json

import pytest

from fabricgen.adopt.secrets import Scrubber
from fabricgen.deploy.changes.dialect import UnreadableConfigError
from fabricgen.platforms.cumulus.dialect import read_tree
from fabricgen.platforms.sonic.dialect import SonicDialect
from fabricgen.redact import hide_settings


def test_sonic_keeps_static_routes_to_the_box_and_drops_those_in_the_fabric():
    routes = {
        "198.51.100.0/24": {"nexthop": "192.0.2.1"},
        "default|0.0.0.0/0": {"nexthop": "203.0.113.1"},
        "100.64.0.16/29": {"blackhole": "true"},
        "100.64.0.32/29": {"nexthop": "10.128.0.1"},
    }
    running = {"MGMT_INTERFACE": {"eth0|192.0.2.10/24": {}}, "STATIC_ROUTE": routes}
    files = SonicDialect().complete(
        {"config_db.json": json.dumps(running)}, {"config_db.json": "{}"}
    )
    assert json.loads(files["config_db.json"])["STATIC_ROUTE"].keys() == set(list(routes)[:2])


@pytest.mark.parametrize("text", ["- set: 3", "- set: {interface: x}"])
def test_an_nvue_file_of_the_wrong_shape_is_unreadable(text):
    with pytest.raises(UnreadableConfigError):
        read_tree({"startup.yaml": text})


@pytest.mark.parametrize(
    "line",
    [
        "exec /usr/bin/TerminAttr -cvaddr=192.0.2.1:9910 -cvauth=key,S3CRET -cvvrf=MGMT",
        "action bash curl -u bob:S3CRET https://hooks.example.net",
        'action bash curl -H "Authorization: Bearer S3CRET" https://hooks.example.net',
        "copy running-config scp://bob:S3CRET@backup.example.net/",
    ],
)
def test_secrets_inside_commands_are_hidden_in_diffs_and_imports(line):
    for shown in (hide_settings(line), Scrubber().scrub("eos.cfg", line)):
        assert "S3CRET" not in shown
        assert shown.endswith(line.partition("S3CRET")[2])
