from pathlib import Path

import pytest

from tests.lab.frr import needs_frr, start_routers, wait_for_convergence
from tests.lab.nodes import Lab

pytestmark = needs_frr


def router(number, peers):
    neighbors = "".join(f" neighbor {peer} remote-as external\n" for peer in peers)
    return (
        f"frr defaults datacenter\nrouter bgp 6500{number}\n{neighbors}"
        f" address-family ipv4 unicast\n  network 10.9.0.{number}/32\n"
    )


@pytest.mark.slow
def test_routes_follow_a_failed_link_and_the_machine_is_untouched():
    configs = {"a": router(1, ["10.0.0.1", "10.0.0.3"]), "b": router(2, ["10.0.0.0", "10.0.0.2"])}
    addresses = {
        "a": {"lo": ["10.9.0.1/32"], "p1": ["10.0.0.0/31"], "p2": ["10.0.0.2/31"]},
        "b": {"lo": ["10.9.0.2/32"], "p1": ["10.0.0.1/31"], "p2": ["10.0.0.3/31"]},
    }
    with Lab() as lab:
        start_routers(lab, configs, addresses, [("a", "p1", "b", "p1"), ("a", "p2", "b", "p2")])
        routers = lab.nodes.values()
        assert wait_for_convergence(routers)["a"] == {"10.9.0.2/32": {"p1", "p2"}}
        lab["a"].set_link("p1", up=False)
        assert wait_for_convergence(routers, sessions_down=2)["a"] == {"10.9.0.2/32": {"p2"}}
        assert lab["a"].ping("10.9.0.2", source="10.9.0.1")
        lab["a"].write("/etc/only-in-the-lab", "")
        assert not Path("/etc/only-in-the-lab").exists()
