"""NetBox's lists, as fabricgen or NetBox writes them, read as an inventory."""

import pytest

from fabricgen.errors import InputError
from fabricgen.intent.inventory.files import read_inventory
from fabricgen.intent.load import parse_intent
from fabricgen.render.exports.netbox import render_netbox
from fabricgen.topology.expand import expand

TWO_TIERS = "wiring: tor\nfabric: {type: roce, tiers: 2, servers_per_leaf: 1, spines: 2}\n"
MANAGED = "addressing: {management: 192.0.2.0/24}\n"
TENANTS = "tenants: [{name: red, id: 1, servers: [gpu001]}]\n"


def exported(intent, folder):
    return dict(render_netbox(expand(parse_intent(f"gpus: 16\n{intent}", folder=folder))))


def with_inventory(files, numbers, folder):
    (folder / "netbox").mkdir()
    names = [name for name in files if name.removeprefix("netbox/")[0] in numbers]
    for name in names:
        (folder / name).write_text(files[name])
    return f"inventory: [{', '.join(names)}]\n"


@pytest.mark.parametrize("numbers", ["57", "56789"])
@pytest.mark.parametrize(
    "intent",
    [
        "fabric: roce\n",
        TWO_TIERS + MANAGED + TENANTS,
        f"fabric: infiniband\n{MANAGED}",
        f"fabric: drivenets\n{MANAGED}",
    ],
)
def test_a_fabric_takes_its_own_files_and_stays_the_same(intent, numbers, tmp_path):
    files = exported(intent, tmp_path)
    assert exported(intent + with_inventory(files, numbers, tmp_path), tmp_path) == files


def test_the_list_of_addresses_pins_management_and_loopback(tmp_path):
    files = exported(TWO_TIERS + MANAGED.replace("}", ", loopbacks: 10.9.0.0/24}"), tmp_path)
    again = exported(TWO_TIERS + with_inventory(files, "9", tmp_path), tmp_path)
    assert again["netbox/9-ip-addresses.csv"] == files["netbox/9-ip-addresses.csv"]


def read(text, folder):
    (folder / "list.csv").write_text(text)
    return read_inventory(folder / "list.csv")


def test_only_the_cabled_interfaces_of_the_fabric_are_ports(tmp_path):
    text = (
        "Name,Device,Type,MTU,Management only,Cable,IP Addresses\n"
        "eth0,leaf01,1000BASE-T (1GE),,True,#1\n"
        "Vlan10,leaf01,Virtual,,False,\n"
        "Ethernet8,leaf01,OSFP (800GE),,False,\n"
        "Ethernet0,leaf01,OSFP (800GE),9000,False,#2,10.0.0.0/31\n"
    )
    (port,) = read(text, tmp_path).ports
    assert (port.device, port.port, port.mtu) == ("leaf01", "Ethernet0", 9000)
    assert (str(port.address), port.problem("").line) == ("10.0.0.0/31", 5)


def test_racks_are_no_devices_and_may_be_given_their_places(tmp_path):
    header, row = "site,name,status,width,u_height", "a,R1,active,19,48"
    assert read(f"{header}\n{row}\n", tmp_path).devices == ()
    (rack,) = read(f"{header},row,bay\n{row},2,3\n", tmp_path).racks
    assert (rack.rack, rack.row, rack.bay) == ("R1", 2, 3)
    (device,) = read(f"{header},mgmt_ip\n{row},192.0.2.1\n", tmp_path).devices
    assert device.management is not None


def test_two_primary_addresses_of_one_device_are_refused(tmp_path):
    rows = "".join(f"192.0.2.{host}/24,leaf01,mgmt,true\n" for host in (1, 2))
    (tmp_path / "ip.csv").write_text(f"address,device,interface,is_primary\n{rows}")
    with pytest.raises(InputError, match="duplicate name leaf01"):
        parse_intent("gpus: 16\nfabric: roce\ninventory: ip.csv", folder=tmp_path)
