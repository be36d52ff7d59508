"""A line that no command starts like is an error. An unknown form of a command is not."""

import pytest

from fabricgen.network.parse import read_network
from tests.verify.seeding import built, small

FILES = {"sonic": "frr.conf", "frr": "frr.conf", "eos": "eos.cfg", "cumulus": "startup.yaml"}


def kinds_of_issues(os_name, lines):
    build = built(small({"os": os_name}))
    path = f"configs/leaf01/{FILES[os_name]}"
    text = build.read(path).removesuffix("end\n") + lines + "\n"
    return [issue.kind for issue in read_network(build.edited({path: text})).issues]


@pytest.mark.parametrize(
    ("os_name", "lines"),
    [
        ("sonic", "nonsense"),
        ("sonic", "interface Ethernet0\n remember to fix this"),
        ("frr", "no such command"),
        ("eos", "this is not a command"),
        ("eos", "<<<<<<< HEAD"),
        ("cumulus", "    nonsense:\n      answer: 42"),
    ],
)
def test_a_line_that_is_no_command_is_a_syntax_error(os_name, lines):
    assert kinds_of_issues(os_name, lines) == ["syntax"]


@pytest.mark.parametrize(
    ("os_name", "lines"),
    [
        ("sonic", "ip newer-feature on"),
        ("eos", "nexthop-group OUT type ip"),
        ("eos", "mlag configuration\ndomain-id ONE"),
        ("eos", "next OUT type ip"),
        ("eos", "interface Ethernet1/1\n   newer-feature on"),
    ],
)
def test_an_unknown_form_of_a_command_is_not_modelled(os_name, lines):
    assert kinds_of_issues(os_name, lines) == ["unmodelled"]
