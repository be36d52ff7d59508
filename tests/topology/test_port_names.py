"""Each OS's port names, and their one inverse."""

import pytest

from fabricgen.intent.catalogue.lookup import built_in, entry
from fabricgen.intent.profile import profile_of
from fabricgen.topology.cabling.portnames import named_switch_port, port_count, switch_port
from fabricgen.topology.model import Device, Role

SWITCHES = built_in().switches
CELL_SWITCHES = {model.fabric_switch for model in SWITCHES}


def switch(model, os):
    role = Role.NCF if model.id in CELL_SWITCHES else Role.NCP if model.fabric_cages else Role.LEAF
    return Device("s", role, model.id, os, index=3)


@pytest.mark.parametrize(
    ("model", "os"),
    [pytest.param(model, os, id=f"{model.id}-{os}") for model in SWITCHES for os in model.os],
)
def test_every_port_is_found_again_by_its_name(model, os):
    device = switch(model, os)
    for split in model.splits_on(os):
        for number in range(port_count(model, split)):
            port = switch_port(device, model, number, split, 200)
            assert profile_of(os).port_position(model, port.name, split) == port.position
            found = named_switch_port(device, model, port.name.swapcase(), split, 200)
            assert (found.name, found.position) == (port.name, port.position)


@pytest.mark.parametrize(
    ("model", "os", "name", "split"),
    [
        ("sn5600", "sonic", "Ethernet2", 2),  # No port of four lanes starts at lane 2.
        ("sn5600", "sonic", "Ethernet512", 2),
        ("sn5600", "sonic", "Ethernet04", 2),
        ("sn5600", "cumulus", "swp1", 2),
        ("sn5600", "cumulus", "swp1s2", 2),
        ("sn5600", "cumulus", "swp0s1", 2),
        ("7060x6", "eos", "Ethernet1/0", 2),
        ("7060x6", "eos", "Ethernet1/9", 2),
        ("qm9700", "infiniband", "P65", 2),
        ("ncp5", "dnos", "ge400-3/0/1/0", 2),  # It runs at 200G.
        ("ncp5", "dnos", "ge200-2/0/1/0", 2),  # That is another box's port.
    ],
)
def test_a_name_that_the_switch_lacks_is_not_found(model, os, name, split):
    model = entry(SWITCHES, model)
    assert named_switch_port(switch(model, os), model, name, split, 200) is None
