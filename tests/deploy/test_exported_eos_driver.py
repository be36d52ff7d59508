"""The EOS driver that the Nornir and Ansible inventories name, called as those tools call it."""

from contextlib import contextmanager

import napalm
import pytest
import yaml
from napalm.base.exceptions import CommitError, ReplaceConfigException

from tests.deploy.boxes import FIRST, configured
from tests.deploy.devices import needs_devices
from tests.deploy.fabric import BOX_SECRET
from tests.lab.services import PASSWORD, USER, network_of

pytestmark = [needs_devices, pytest.mark.slow]


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    with configured("eos", tmp_path_factory.mktemp("eos")) as box:
        yield box


@pytest.fixture
def box(booted):
    booted.reset()
    return booted


@contextmanager
def connected(box, **options):
    host = yaml.safe_load((box.first / "cluster/nornir/hosts.yaml").read_text())["leaf01"]
    driver = napalm.get_network_driver(host["platform"])
    login = {"hostname": host["hostname"], "username": USER, "password": PASSWORD}
    with network_of(box.site.lab["station"]), driver(**login, optional_args=options) as device:
        yield device


def commit(device):
    device.commit_config(revert_in=300)
    device.confirm_commit()


def test_a_replace_keeps_the_accounts_and_fills_in_secrets(box, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    folder = box.build(tmp_path / "b", 33, routing={"password_secret": "KEY"})
    with connected(box) as device:
        device.load_replace_candidate(filename=str(folder / "configs/leaf01/eos.cfg"))
        diff = device.compare_config()
        commit(device)
    assert diff.startswith("# interrupts")
    assert ("username" in diff, "hunter2" in diff) == (False, False)
    assert (box.knob(), BOX_SECRET in box.read(), "${secret" in box.read()) == (33, True, False)


def test_a_switchs_folder_can_be_loaded_and_discarded(box, tmp_path):
    with connected(box) as device:
        device.load_replace_candidate(
            filename=str(box.build(tmp_path / "b", 33) / "configs/leaf01")
        )
        assert "max-mark-probability 33" in device.compare_config()
        device.discard_config()
        assert (device.compare_config(), device._open_sessions()) == ("", [])


def test_an_outage_is_committed_only_when_it_is_allowed(box):
    text = (box.first / "configs/leaf01/eos.cfg").read_text().replace("no shutdown", "shutdown", 1)
    before = box.read()
    with connected(box) as device:
        device.load_replace_candidate(config=text)
        assert device.compare_config().startswith("# outage")
        with pytest.raises(CommitError, match="allow_outage"):
            commit(device)
    assert box.read() == before
    with connected(box, allow_outage=True) as device:
        device.load_replace_candidate(config=text)
        commit(device)
    assert box.read() != before


@pytest.mark.parametrize(
    "config", ["", "neighbor X password ${secret:UNSET}", "interface Ethernet1/1\n nonsense"]
)
def test_a_bad_config_changes_nothing_and_leaves_no_session_open(box, config):
    with connected(box) as device:
        with pytest.raises(ReplaceConfigException):
            device.load_replace_candidate(config=config)
        assert (device.compare_config(), device._open_sessions()) == ("", [])
    assert box.knob() == FIRST
