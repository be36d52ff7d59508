"""The udev rules that name a host's NICs, held against the ports of its nic.conf."""

import re
from functools import lru_cache

from fabricgen.network.location import Location
from fabricgen.network.model import Host
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.platforms.linux.files import RULES

_TERM = r'([A-Z_]+(?:\{[\w/.-]+\})?)\s*(==|!=|\+=|:=|=)\s*"([^"]*)"'
_RULE = re.compile(rf"(?:{_TERM}[\s,]*+)+")
_RDMA_NAME = re.compile(r"rdma dev set .* name ([\w.-]+)|rdma_rename \S+ NAME_FIXED ([\w.-]+)")
_MAC = re.compile(r"\b[0-9a-f]{2}(?::[0-9a-f]{2}){5}\b")


def read_rules(files: DeviceFiles, text: str, host: Host) -> None:
    """Note which interfaces get their names, and report a rule that contradicts nic.conf."""
    planned = _planned_names(host)
    for number, line in enumerate(text.split("\n"), 1):
        line, location = line.strip(), Location(files.path(RULES), number)
        if not line or line.startswith("#"):
            continue
        naming = _naming(line)
        if naming is None:
            files.not_understood(location, line)
            continue
        subsystem, address, name = naming
        if subsystem == "net":
            host.named.add(name)
        wanted = planned.get((subsystem, address))
        is_ours = any(kind == subsystem and name == other for (kind, _), other in planned.items())
        if wanted != name and (wanted or is_ours):
            message = (
                "this rule and nic.conf give a name to different cards, so after a boot a rail's "
                "addresses or traffic are on the wrong NIC"
            )
            files.report("platform", location, message, "make the two agree, or build again")


def _planned_names(host: Host) -> dict[tuple[str, str], str]:
    """The name that nic.conf has for each subsystem and PCI address or MAC."""
    if host.nic is None or host.setup is None:
        return {}
    addresses = host.setup.mac | host.setup.pci
    names = {}
    for interface, rdma_device in host.nic.rdma_devices:
        if interface in addresses:
            names["net", addresses[interface]] = interface
            names["infiniband", addresses[interface]] = rdma_device
    return names


@lru_cache(maxsize=1024)  # Servers of one model have the same rules.
def _naming(rule: str) -> tuple[str, str, str] | None:
    """The subsystem, the PCI address or MAC, and the name. None for any other kind of rule."""
    if not _RULE.fullmatch(rule):
        return None
    terms = re.findall(_TERM, rule)
    tests = {key: value for key, operator, value in terms if operator == "=="}
    actions = {key: value for key, operator, value in terms if operator in ("=", "+=", ":=")}
    program = actions.get("RUN") or actions.get("PROGRAM") or tests.get("PROGRAM", "")
    mac = _MAC.search(tests.get("ATTR{address}") or program)
    address = tests.get("KERNELS") or (mac[0] if mac else None)
    if address is None or "add" not in tests.get("ACTION", "add").split("|"):
        return None
    if tests.get("SUBSYSTEM") == "net" and "NAME" in actions:
        return "net", address, actions["NAME"]
    if tests.get("SUBSYSTEM") == "infiniband" and (renamed := _RDMA_NAME.search(program)):
        return "infiniband", address, renamed[1] or renamed[2]
    return None
