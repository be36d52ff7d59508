"""DNOS has no public grammar, so only a near miss of a modelled keyword is an error."""

import pytest

from fabricgen.verify.run import verify_build
from tests.grammars.judging import skipped_checks, syntax_errors
from tests.verify.seeding import built, config_findings, small

CONFIG = "configs/fabric/dnos.cfg"
PORT = "interfaces\n  ge400-1/0/0/0\n    "


def with_lines(text):
    build = built(small({"type": "drivenets"}))
    return build.edited({CONFIG: build.read(CONFIG) + text + "\n"})


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("interfaces\n  bundle-7\n    admin-state enabled", None),
        ("protocols\n  lacp\n    system-priority 1", None),
        (f"{PORT}access-list ipv4 EDGE direction in", "reachability"),
        (f"{PORT}bundle-id 7", "addresses"),
        (f"{PORT}fec rs-fec-544-514", "links"),
        (f"{PORT}keyword-that-nobody-published 1", "lossless-chain"),
        ("protocols\n  isis\n    instance CORE", "reachability"),
        ("qos\n  hw-mapping\n    queue-size 1", "ecn"),
    ],
)
def test_an_unknown_line_is_no_error_and_skips_what_it_may_change(text, skipped):
    verdict = verify_build(with_lines(text))
    assert (verdict.ok, config_findings(verdict)) == (True, ())
    assert skipped in skipped_checks(verdict) if skipped else verdict.verified


@pytest.mark.parametrize(
    "text",
    [
        f"{PORT}admin-stat enabled",
        f"{PORT}mtu jumbo",
        "system\n  nmae fabric",
        "protocls\n  bgp 65000\n    router-id 10.0.0.1",
    ],
)
def test_a_near_miss_of_a_modelled_keyword_is_an_error(text):
    assert len(syntax_errors(with_lines(text))) == 1
