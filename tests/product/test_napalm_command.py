"""Installing fabricgen adds drivers to napalm, and leaves the rest of napalm as it was."""

import json

import napalm
import pytest

from tests.support import shell


def test_the_napalm_command_starts_beside_fabricgen(tmp_path):
    command = "napalm --vendor mock --password x --optional_args \"path='.'\" leaf01 call is_alive"
    done = shell(command, tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"is_alive": True}


@pytest.mark.parametrize("name", ["cumulus", "dnos", "sonic"])
def test_napalm_finds_each_driver_by_the_name_of_its_os(name):
    assert napalm.get_network_driver(name).__module__ == f"fabricgen.platforms.{name}.driver"


def test_eos_is_still_napalms_own_driver():
    assert napalm.get_network_driver("eos").__module__ == "napalm.eos.eos"
