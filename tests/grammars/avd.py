"""Valid EOS statements, as Arista's pyavd renders them when the keys of its schema are set."""

import pickle
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

_NAMES = {
    "ethernet_interfaces": "Ethernet1/1",
    "port_channel_interfaces": "Port-Channel1",
    "vlan_interfaces": "Vlan10",
    "loopback_interfaces": "Loopback7",
    "management_interfaces": "Management1",
    "tunnel_interfaces": "Tunnel1",
    "dps_interfaces": "Dps1",
}
# The schema types these only as text.
_TEXTS = (
    (("prefix", "network", "ipv4_prefix", "ip_address_virtual"), "10.9.0.0/16"),
    (("ip_address_secondaries", "ip_address_virtual_secondaries"), "10.9.8.1/24"),
    (("router_id", "gateway", "next_hop", "ipv4", "source", "bgp_cluster_id"), "10.9.9.0"),
    (("rd", "route_target", "route_targets", "communities", "both", "import", "export"), "65000:7"),
    (("as", "remote_as", "local_as"), "4200000007"),
    (("timeout", "polling_interval", "recovery_time"), "0.2"),
    (("speed",), "400g-4"),
    (("timers",), "3 9"),
    (("config",), "      feature acl port ip"),  # The lines of a TCAM profile.
    (("action",), "permit 10.9.0.0/16"),
    (("match",), "tag 7"),
    (("set",), "origin igp"),
    (("source_interface", "interface", "update_source"), "Loopback0"),
    (("cos", "dscp", "traffic_class", "vlan", "vlans", "allowed_vlan", "id"), "3"),
)


def _text(path):
    if path[1:] == ("name",) and path[0] in _NAMES:
        return _NAMES[path[0]]
    if path[-1] == "ip_address":
        return "10.9.9.0" if path[0] == "router_bgp" else "10.9.9.1/31"
    if path[-2:] == ("neighbor_interfaces", "name"):
        return "Ethernet1/1"
    return next((text for keys, text in _TEXTS if path[-1] in keys), "ONE")


def _filled(schema, path, choice):
    """A value for every key below this one. `choice` picks among the alternatives."""
    if values := schema.get("valid_values"):
        return values[choice % len(values)]
    if "items" in schema:
        return [_filled(schema["items"], path, choice)]
    if "keys" in schema:
        keys = {key: inner for key, inner in schema["keys"].items() if "eos_cli" not in key}
        return {key: _filled(inner, (*path, key), choice) for key, inner in keys.items()}
    if schema.get("type") == "int":
        usual = 9000 if "mtu" in path[-1] else 3
        return max(schema.get("min", 0), min(usual, schema.get("max", usual)))
    return {"str": _text(path), "bool": choice % 2 == 0, "dict": {}, "list": []}[schema["type"]]


def _parts(value):
    """The whole section, and each of its larger keys beside the plain ones."""
    yield value
    item = value[0] if isinstance(value, list) and value else value
    if isinstance(item, dict):
        plain = {key: item[key] for key in ("name", "as", "id") if key in item}
        for key in item.keys() - plain.keys():
            part = plain | {key: item[key]}
            yield [part] if isinstance(value, list) else part


@cache
def configs():
    """One text for each section of the schema, with every distinct block that it rendered."""
    pyavd = pytest.importorskip("pyavd")
    file = "_eos_cli_config_gen/schema/eos_cli_config_gen.schema.pickle"
    schema = pickle.loads((Path(pyavd.__file__).parent / file).read_bytes())
    constants = import_module("pyavd.constants")
    templates = constants.EOS_CLI_CONFIG_GEN_JINJA2_PRECOMPILED_TEMPLATE_PATH
    render = import_module("pyavd.templater").Templar(templates).render_template_from_file
    whole = constants.EOS_CLI_CONFIG_GEN_JINJA2_CONFIG_TEMPLATE
    texts = {}
    for key, section in schema["keys"].items():
        if key in ("eos_cli", "custom_templates", "metadata", "config_comment", "aliases"):
            continue  # free text
        rendered = {}
        for choice in range(4):
            for part in _parts(_filled(section, (key,), choice)):
                try:
                    rendered.setdefault(render(whole, {key: part}))
                except Exception:  # Not every mixture of values is one that it can render.
                    continue
        texts[key] = "".join(sorted(rendered)).replace("\nend\n", "\n")
    return texts
