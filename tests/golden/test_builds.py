"""Whole builds. Files that differ from another only by their device are held by their digest."""

import re
from hashlib import sha256

import pytest

from tests.golden.files import assert_golden
from tests.golden.intents import INTENTS
from tests.verify.seeding import built


def listing(build):
    """Each file under its name. Only the first of `leaf01`, `leaf02` and so on is written out."""
    parts, shown = [], set()
    for path in sorted(build.manifest.files):
        text, kind = build.read(path), re.sub(r"\d+", "", path)
        if kind in shown or path.startswith(("hosts/_common/", "configs/spine")):
            parts.append(f"==> {path}: {sha256(text.encode()).hexdigest()[:16]}\n")
        else:
            parts.append(f"==> {path}\n{text}")
        shown.add(kind)
    return "".join(parts)


@pytest.mark.parametrize("name", INTENTS)
def test_a_build_is_as_it_was(name, pytestconfig):
    assert_golden(pytestconfig, f"builds/{name}.txt", listing(built(INTENTS[name])))
