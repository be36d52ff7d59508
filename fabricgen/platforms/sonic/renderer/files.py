"""The two files of each SONiC switch."""

import json
from collections.abc import Hashable, Mapping
from functools import lru_cache

from fabricgen.formats.blocks import overlay
from fabricgen.intent.schema.settings import Settings
from fabricgen.ip import format_ip
from fabricgen.platforms.sonic.catalogue import SonicSku, Table
from fabricgen.platforms.sonic.renderer.ports import port_tables, resplit_is_unconfirmed, sku_of
from fabricgen.platforms.sonic.renderer.qos import qos_tables
from fabricgen.render.bgp import bgp_plan, local_tenants, port_tenant, vlan_gateways
from fabricgen.render.renderer import Files
from fabricgen.render.templating import Templates
from fabricgen.topology.model import Device, Role, Tenant, Topology

_HASH_FIELDS = ("SRC_IP", "DST_IP", "IP_PROTOCOL", "L4_SRC_PORT", "L4_DST_PORT", "IN_PORT")
# SONiC takes the ECMP hash's seed from the type, and each tier needs a seed of its own.
_DEVICE_TYPES = {
    Role.LEAF: "BackEndToRRouter",
    Role.SPINE: "BackEndLeafRouter",
    Role.CORE: "SpineRouter",
}
_TUNNEL = "vtep"
_json = json.JSONEncoder(check_circular=False).encode


def vrf_name(tenant: Tenant) -> str:
    """Return the name of the tenant's VRF, which on SONiC must start with `Vrf`."""
    return f"Vrf{tenant.name}"


def switch_files(topology: Topology, switch: Device, templates: Templates) -> Files:
    """Yield the switch's config_db.json and frr.conf."""
    settings = topology.settings(switch)
    sku = sku_of(topology, switch)
    config_db = _config_db(topology, switch, sku, settings)
    yield f"configs/{switch.name}/config_db.json", _dump(config_db, sku)
    trims = "SWITCH_TRIMMING" in config_db
    frr_conf = templates.render(
        "frr/frr.conf.j2",
        device=switch,
        intent=topology.intent,
        settings=settings,
        bgp=bgp_plan(topology, switch),
        vrf_name=vrf_name,
        unconfirmed_resplit=sku.hwsku if resplit_is_unconfirmed(switch, sku) else None,
        unconfirmed_trimming=sku.hwsku if trims and not sku.trimming.tested else None,
    )
    yield f"configs/{switch.name}/frr.conf", frr_conf


def unpatched_config_db(topology: Topology, switch: Device) -> str:
    """Return the switch's config_db.json as it is without the intent's patches."""
    sku = sku_of(topology, switch)
    return _dump(_config_db(topology, switch, sku, topology.settings(switch)), sku)


def _config_db(
    topology: Topology, switch: Device, sku: SonicSku, settings: Settings
) -> dict[str, Table]:
    return {
        "DEVICE_METADATA": {"localhost": _metadata(switch, sku)},
        **_system_tables(switch, settings),
        **port_tables(topology, switch, sku, settings.mtu),
        **_interface_tables(topology, switch),
        **overlay(_tenant_tables(topology, switch), _vlan_tables(topology, switch)),
        **qos_tables(topology, switch, sku, settings),
    }


def _dump(tables: dict[str, Table], sku: SonicSku) -> str:
    """JSON with one entry a line, which keeps diffs short."""
    hash_table: Mapping[str, Mapping[str, Hashable]] = {}
    if sku.sets_hash_fields:
        hash_table = {"GLOBAL": {"ecmp_hash": _HASH_FIELDS}}
    blocks = []
    for name, table in {**tables, "SWITCH_HASH": hash_table}.items():
        if not table:
            continue  # SONiC refuses an empty table.
        entries = [f"    {_json(key)}: {_row_json(*row.items())}" for key, row in table.items()]
        blocks.append(f"  {_json(name)}: {{\n" + ",\n".join(entries) + "\n  }")
    return "{\n" + ",\n".join(blocks) + "\n}\n"


@lru_cache(maxsize=4096)
def _row_json(*fields: tuple[str, Hashable]) -> str:
    """Most rows repeat for every port, and encoding them is much of a large build's time."""
    return _json(dict(fields))


def _metadata(switch: Device, sku: SonicSku) -> dict[str, str]:
    metadata = {
        "hostname": switch.name,
        "hwsku": sku.hwsku,
        "platform": sku.platform,
        "type": _DEVICE_TYPES[switch.role],
        "bgp_asn": str(switch.asn),
        "buffer_model": "traditional",
        "docker_routing_config_mode": "split-unified",
        "default_pfcwd_status": "enable",
        "synchronous_mode": "enable",
    }
    return metadata | ({"mac": switch.mac} if switch.mac else {})


def _system_tables(switch: Device, settings: Settings) -> dict[str, Table]:
    system = settings.system
    in_vrf = {"vrf": "mgmt"} if system.management_vrf else {}
    tables: dict[str, Table] = {
        "NTP_SERVER": {server: {} for server in system.ntp},
        "DNS_NAMESERVER": {str(server): {} for server in system.dns},
        "SYSLOG_SERVER": {str(server): in_vrf for server in system.syslog},
    }
    if system.management_vrf:
        tables["MGMT_VRF_CONFIG"] = {"vrf_global": {"mgmtVrfEnabled": "true"}}
        tables["NTP"] = {"global": in_vrf} if system.ntp else {}
    elif switch.management_interface or system.ntp or system.dns or system.syslog:
        # A push keeps the tables that a build leaves out, so "off" has to be written.
        tables["MGMT_VRF_CONFIG"] = {"vrf_global": {"mgmtVrfEnabled": "false"}}
    if switch.management_interface:
        gateway = switch.management_gateway
        tables["MGMT_PORT"] = {"eth0": {"alias": "eth0", "admin_status": "up"}}
        tables["MGMT_INTERFACE"] = {
            f"eth0|{switch.management_interface}": {}
            if gateway is None
            else {"gwaddr": format_ip(gateway)}
        }
    return tables


def _interface_tables(topology: Topology, switch: Device) -> dict[str, Table]:
    assert switch.loopback is not None
    interfaces: Table = {}
    for port in switch.ports.values():
        if port.vlan:
            continue
        tenant = port_tenant(topology, port)
        interfaces[port.name] = {"vrf_name": vrf_name(tenant)} if tenant else {}
        if port.address:
            interfaces[f"{port.name}|{port.address}"] = {}
        else:
            interfaces[port.name]["ipv6_use_link_local_only"] = "enable"
    loopback = f"Loopback0|{format_ip(switch.loopback)}/32"
    return {"LOOPBACK_INTERFACE": {"Loopback0": {}, loopback: {}}, "INTERFACE": interfaces}


def _vlan_tables(topology: Topology, switch: Device) -> dict[str, Table]:
    vlans: Table = {}
    interfaces: Table = {}
    for gateway in vlan_gateways(topology, switch):
        name = f"Vlan{gateway.vlan}"
        vlans[name] = {"vlanid": str(gateway.vlan), "mtu": str(gateway.mtu)}
        interfaces[name] = {"vrf_name": vrf_name(gateway.tenant)} if gateway.tenant else {}
        interfaces[f"{name}|{gateway.address}"] = {}
    members: Table = {
        f"Vlan{port.vlan}|{port.name}": {"tagging_mode": "untagged"}
        for port in switch.ports.values()
        if port.vlan
    }
    return {"VLAN": vlans, "VLAN_INTERFACE": interfaces, "VLAN_MEMBER": members} if vlans else {}


def _tenant_tables(topology: Topology, switch: Device) -> dict[str, Table]:
    """One layer-3 VNI a tenant; SONiC reaches it through a VLAN that has no ports."""
    tenants = local_tenants(topology, switch)
    if not tenants:
        return {}
    assert switch.loopback is not None
    return {
        "VRF": {vrf_name(t): {"vni": str(t.vni)} for t in tenants},
        "VLAN": {f"Vlan{t.vlan}": {"vlanid": str(t.vlan)} for t in tenants},
        "VLAN_INTERFACE": {f"Vlan{t.vlan}": {"vrf_name": vrf_name(t)} for t in tenants},
        "VXLAN_TUNNEL": {_TUNNEL: {"src_ip": format_ip(switch.loopback)}},
        "VXLAN_EVPN_NVO": {"nvo": {"source_vtep": _TUNNEL}},
        "VXLAN_TUNNEL_MAP": {
            f"{_TUNNEL}|map_{t.vni}_Vlan{t.vlan}": {"vlan": f"Vlan{t.vlan}", "vni": str(t.vni)}
            for t in tenants
        },
    }
