"""CSVs for NetBox's bulk import, numbered in the order in which they must be imported."""

import re
from collections.abc import Iterator

from fabricgen.formats.csvcells import csv_text
from fabricgen.intent.catalogue.hardware import ServerModel, SwitchModel
from fabricgen.ip import format_ip
from fabricgen.topology.model import Topology

_CABLE_TYPES = {"copper": "dac-passive", "active-copper": "dac-active", "multimode": "mmf"}
_INFINIBAND_TYPES = {200: "infiniband-hdr", 400: "infiniband-ndr", 800: "infiniband-xdr"}
_ROLE_COLOUR = "9e9e9e"


def _slug(name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")


def render_netbox(topology: Topology) -> Iterator[tuple[str, str]]:
    """Yield the CSV files under netbox/."""
    tables = [*_equipment(topology), *_connections(topology)]
    for number, (name, text) in enumerate(tables, 1):
        yield f"netbox/{number}-{name}.csv", text


def _equipment(topology: Topology) -> Iterator[tuple[str, str]]:
    intent, devices = topology.intent, topology.devices.values()
    site = intent.exports.netbox_site or intent.name
    models: dict[str, ServerModel | SwitchModel] = topology.switch_models | topology.server_models
    makers = {name: model.maker for name, model in models.items()}
    yield "sites", csv_text("name,slug,status", [(site, _slug(site), "active")])
    rows: list[tuple[object, ...]] = [(m, _slug(m)) for m in sorted(set(makers.values()))]
    yield "manufacturers", csv_text("name,slug", rows)
    rows = [(model.maker, name, _slug(name), model.rack_units) for name, model in models.items()]
    yield "device-types", csv_text("manufacturer,model,slug,u_height", rows)
    rows = [(role, role, _ROLE_COLOUR) for role in dict.fromkeys(d.role.value for d in devices)]
    yield "device-roles", csv_text("name,slug,color", rows)
    racks = dict.fromkeys(device.rack for device in devices)
    rows = [(site, rack, "active", 19, intent.racks.units) for rack in racks]
    yield "racks", csv_text("site,name,status,width,u_height", rows)
    rows = [
        (
            *(d.name, d.role.value, makers[d.model], d.model, site, "active"),
            *(d.rack, d.rack_unit, "front" if d.rack_unit else "", d.serial),
        )
        for d in devices
    ]
    header = "name,role,manufacturer,device_type,site,status,rack,position,face,serial"
    yield "devices", csv_text(header, rows)


def _connections(topology: Topology) -> Iterator[tuple[str, str]]:
    """The catalogue does not know a cage's form factor, so an Ethernet port's type is `other`."""
    interfaces = ["device,name,type,speed,mgmt_only\n"]
    addresses = ["address,status,device,interface,is_primary\n"]
    routers: set[str] = set()
    for name, device in topology.devices.items():
        if device.management:
            interfaces.append(f"{name},mgmt,other,,true\n")
            addresses.append(f"{device.management},active,{name},mgmt,true\n")
        if device.loopback and (device.cluster or name) not in routers:
            routers.add(device.cluster or name)
            interfaces.append(f"{name},Loopback0,virtual,,false\n")
            addresses.append(f"{format_ip(device.loopback)}/32,active,{name},Loopback0,false\n")
        types = {} if topology.fabric_of(device).is_ethernet else _INFINIBAND_TYPES
        for port in device.ports.values():
            kind = types.get(port.speed_gbps, "other")
            interfaces.append(f"{name},{port.name},{kind},{port.speed_gbps}000000,false\n")
            if port.address:
                addresses.append(f"{port.address},active,{name},{port.name},false\n")
    yield "interfaces", "".join(interfaces)
    cables = [
        f"{c.a.device},dcim.interface,{c.a.name},{c.b.device},dcim.interface,{c.b.name},"
        f"connected,{_CABLE_TYPES.get(c.media, 'smf')},{c.length_m:g},m,{c.label}\n"
        for c in topology.cables
    ]
    ends = ",".join(f"side_{side}_{key}" for side in "ab" for key in ("device", "type", "name"))
    yield "cables", f"{ends},status,type,length,length_unit,label\n{''.join(cables)}"
    yield "ip-addresses", "".join(addresses)
