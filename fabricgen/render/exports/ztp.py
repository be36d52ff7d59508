"""First boot of SONiC switches: DHCP reservations, and the ZTP file that each one points to.

Sections and keys follow sonic-net/SONiC doc/ztp/ztp.md and the plugins of sonic-net/sonic-ztp.
"""

import json
from collections.abc import Iterator

from fabricgen.ip import format_ip
from fabricgen.topology.model import Device, Topology

_UNSET_URL = "http://ztp.invalid"


def render_ztp(topology: Topology) -> Iterator[tuple[str, str]]:
    switches = [d for d in topology.switches() if d.os == "sonic" and d.management_interface]
    if not switches:
        return
    url = (topology.intent.exports.ztp_url or _UNSET_URL).rstrip("/")
    for switch in switches:
        yield f"ztp/{switch.name}.json", _ztp_file(topology, switch, url)
    heading = "# Written by fabricgen. Include it in a configuration that declares the subnet.\n"
    if url == _UNSET_URL:
        heading += "# The URLs lead nowhere until the intent sets exports.ztp_url.\n"
    heading += "".join(f"# No MAC in the inventory: {s.name}\n" for s in switches if not s.mac)
    reserved = [(s, f"{url}/cluster/ztp/{s.name}.json") for s in switches if s.mac]
    yield "ztp/dhcpd.conf", heading + "".join(_isc_host(*entry) for entry in reserved)
    yield "ztp/dnsmasq.conf", heading + "".join(_dnsmasq_host(*entry) for entry in reserved)


def _ztp_file(topology: Topology, switch: Device, url: str) -> str:
    """frr.conf goes first, because the reload that follows starts BGP from it."""
    folder = f"{url}/configs/{switch.name}"
    sections: dict[str, object] = {}
    settings = topology.settings(switch)
    own_lines = "".join(settings.switch_lines(topology.intent))
    # Only a push fills in secrets. ZTP would make the reference itself the password.
    if not (settings.routing.password_secret or "${secret:" in own_lines):
        frr_conf = {"source": f"{folder}/frr.conf", "destination": "/etc/sonic/frr/frr.conf"}
        sections["01-download"] = {"files": [{"url": frr_conf}], "halt-on-failure": True}
    sections["02-configdb-json"] = {
        "url": {"source": f"{folder}/config_db.json", "destination": "/etc/sonic/config_db.json"},
        "halt-on-failure": True,
    }
    return json.dumps({"ztp": sections}, indent=2) + "\n"


def _isc_host(switch: Device, ztp_file: str) -> str:
    assert switch.management_interface is not None
    lines = [
        f"hardware ethernet {switch.mac}",
        f"fixed-address {format_ip(switch.management_interface.address)}",
        f'option host-name "{switch.name}"',
        f'option bootfile-name "{ztp_file}"',
    ]
    if switch.management_gateway is not None:
        lines.append(f"option routers {format_ip(switch.management_gateway)}")
    return f"\nhost ztp-{switch.name} {{\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _dnsmasq_host(switch: Device, ztp_file: str) -> str:
    assert switch.management_interface is not None
    tag, address = f"ztp-{switch.name}", format_ip(switch.management_interface.address)
    lines = [
        f"dhcp-host={switch.mac},set:{tag},{address},{switch.name}",
        f'dhcp-option=tag:{tag},option:bootfile-name,"{ztp_file}"',
    ]
    if switch.management_gateway is not None:
        lines.append(f"dhcp-option=tag:{tag},option:router,{format_ip(switch.management_gateway)}")
    return "\n" + "".join(f"{line}\n" for line in lines)
