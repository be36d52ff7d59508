"""Inventories for Nornir and Ansible. They hold no credentials."""

import json
from collections import defaultdict
from collections.abc import Iterator

from fabricgen.ip import format_ip
from fabricgen.topology.model import Device, Topology

_NOTICE = "# Written by fabricgen.\n"
# JSON's flow style is YAML, and quotes the names that YAML would take for numbers or booleans.
_flow = json.JSONEncoder().encode


def _groups(device: Device) -> list[str]:
    """The prefixes keep a group from sharing its name with a device, which has no underscore."""
    groups = [f"role_{device.role.value}", f"os_{device.os}", f"pod_{device.pod + 1}"]
    if device.is_switch:
        groups.append(f"plane_{device.plane + 1}")
    if device.tenant:
        groups.append(f"tenant_{device.tenant.replace('-', '_')}")
    if device.drained:
        groups.append("state_drained")
    return groups


def _facts(device: Device) -> dict[str, object]:
    facts = {
        "role": device.role.value,
        "model": device.model,
        "asn": device.asn,
        "loopback": device.loopback and format_ip(device.loopback),
        "rail": device.rail,
        "cluster": device.cluster,
        "rack": device.rack,
        "rack_unit": device.rack_unit,
        "serial": device.serial,
        "mac": device.mac,
    }
    return {key: value for key, value in facts.items() if value is not None}


def _address(device: Device) -> str:
    return format_ip(device.management.address) if device.management else device.name


def render_nornir(topology: Topology) -> Iterator[tuple[str, str]]:
    """Yield Nornir's hosts.yaml and groups.yaml."""
    hosts, groups = [_NOTICE], dict[str, None]()
    for device in topology.devices.values():
        groups |= dict.fromkeys(_groups(device))
        hosts.append(
            f'"{device.name}":\n  hostname: "{_address(device)}"\n  platform: {device.os}\n'
            f"  groups: [{', '.join(_groups(device))}]\n  data: {_flow(_facts(device))}\n"
        )
    yield "nornir/hosts.yaml", "".join(hosts)
    yield "nornir/groups.yaml", _NOTICE + "".join(f"{group}: {{}}\n" for group in sorted(groups))


def render_ansible(topology: Topology) -> Iterator[tuple[str, str]]:
    """Yield Ansible's inventory.yaml."""
    lines, members = [_NOTICE, "all:\n  hosts:\n"], defaultdict(list)
    for device in topology.devices.values():
        facts = {f"fabric_{key}": value for key, value in _facts(device).items()}
        lines.append(f'    "{device.name}": {_flow({"ansible_host": _address(device)} | facts)}\n')
        for group in _groups(device):
            members[group].append(f'        "{device.name}":\n')
    lines.append("  children:\n")
    for group in sorted(members):
        lines += [f"    {group}:\n      hosts:\n", *members[group]]
    yield "ansible/inventory.yaml", "".join(lines)
