"""First boot: DHCP reservations, and the file that each one tells its switch to fetch."""

from collections.abc import Container

from fabricgen.ip import format_ip
from fabricgen.render.renderer import Files, renderer_of
from fabricgen.topology.model import Device, Topology

FOLDER = "cluster/ztp"
_UNSET_URL = "http://ztp.invalid"


def render_ztp(topology: Topology, need_secrets: Container[str]) -> Files:
    """Yield the files for the switches that have a management address and an OS with ZTP.

    `need_secrets` has the paths of the configs that refer to a secret.
    """
    url = (topology.intent.exports.ztp_url or _UNSET_URL).rstrip("/")
    boot_urls: dict[Device, str] = {}
    for switch in topology.switches():
        if not switch.management_interface:
            continue
        if boot_file := renderer_of(switch.os).boot_file(topology, switch, url, need_secrets):
            path = f"{FOLDER}/{switch.name}{boot_file.suffix}"
            boot_urls[switch] = f"{url}/{path}"
            yield path, boot_file.text
            yield from ((f"{FOLDER}/{name}", text) for name, text in boot_file.beside)
    if not boot_urls:
        return
    heading = "# Written by fabricgen. Include it in a configuration that declares the subnet.\n"
    if url == _UNSET_URL:
        heading += "# The URLs lead nowhere until the intent sets exports.ztp_url.\n"
    heading += "".join(f"# No MAC in the inventory: {s.name}\n" for s in boot_urls if not s.mac)
    reserved = [(switch, boot_url) for switch, boot_url in boot_urls.items() if switch.mac]
    yield f"{FOLDER}/dhcpd.conf", heading + "".join(_isc_host(*entry) for entry in reserved)
    yield f"{FOLDER}/dnsmasq.conf", heading + "".join(_dnsmasq_host(*entry) for entry in reserved)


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
