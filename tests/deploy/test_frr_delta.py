"""The computed vtysh commands take real FRR from one built config to another, and back."""

import pytest

from fabricgen.platforms.frr import changes as frr
from fabricgen.platforms.frr.delta import delta
from fabricgen.platforms.frr.readback import runs
from fabricgen.render.build import build_in_memory
from tests.deploy.devices import frr_config
from tests.deploy.fabric import small_topology
from tests.lab.frr import needs_frr, start_frr
from tests.lab.nodes import Lab

pytestmark = needs_frr


def frr_conf(**settings):
    return build_in_memory(small_topology(**settings)).read("configs/leaf01/frr.conf")


@pytest.mark.parametrize(
    "settings",
    [
        {"drained": ["leaf01", "gpu001", "gpu002"]},
        {"routing": {"links": "unnumbered"}},
        {"gpus": 16, "addressing": {"links": "10.200.0.0/16", "hosts": "10.32.0.0/12"}},
        {"tenants": [{"name": "red", "servers": ["gpu001"]}]},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_there_and_back(settings):
    old, new = frr_conf(), frr_conf(**settings)
    with Lab() as lab:
        node = lab.add("leaf01")
        start_frr(node, old)
        for before, after in ((old, new), (new, old)):
            assert not runs(after, frr_config(node))
            assert not frr.needs_restart(frr.parse(before), frr.parse(after))
            node.write("/run/delta", delta(frr.parse(before), frr.parse(after)))
            node.run("vtysh", "-f", "/run/delta")
            assert runs(after, frr_config(node)), frr_config(node)
