"""What the subnet manager's files were meant to set up.

The parser reads them as OpenSM does, so one mistake drops every partition. The intent should hold
what the site meant, and leave the mistake to `verify`. So these readers are lenient.
"""

import re

from fabricgen.adopt.discovery import Discovery, Facts, tenant
from fabricgen.adopt.identity import first_match
from fabricgen.adopt.importer import OwnKeys
from fabricgen.network.subnet import DEFAULT_PKEY
from fabricgen.ordering import commonest
from fabricgen.topology.model import Role, Tenant

FOLDER = "infiniband"
_PARTITION = re.compile(r"([\w-]+)\s*=\s*(0x[0-9a-f]+)[^:;]*:([^;]*)", re.IGNORECASE)
_GUID = re.compile(r"0x[0-9a-f]+", re.IGNORECASE)
_PKEY_OF_ID_0 = Tenant("", 0, ()).pkey


def _option_files(discovery: Discovery) -> list[str]:
    return [text for path, text in discovery.files.items() if path.startswith(f"{FOLDER}/opensm")]


def settings(discovery: Discovery) -> OwnKeys:
    """Return the keys of `fabric` and `infiniband` that the manager's and NCCL's files decide."""
    section: Facts = {}
    keys = OwnKeys(sections={"infiniband": section})
    levels = (first_match(r"NCCL_IB_SL=(\d{1,9})", text) for text in discovery.files.values())
    if level := commonest(filter(None, levels)):
        section["service_level"] = int(level)

    option_files = _option_files(discovery)
    if not option_files:
        discovery.notes.assumed.append(
            "There is no opensm.conf: routing is taken as adaptive, and its checks are skipped."
        )
        return keys
    options = option_files[0]
    engine = first_match(r"^routing_engine +(\w+)", options) or "minhop"
    is_adaptive = engine.startswith("ar_")
    if engine.removeprefix("ar_") == "ftree":
        section["routing_engine"] = "ftree"
    # Only NVIDIA's manager has adaptive routing and SHARP.
    if not (is_adaptive or first_match(r"^(ar_|sharp_|m_key_per_port)", options)):
        section["subnet_manager"] = "opensm"
    # Without its keys, a manager would be locked out of the ports that have them.
    if first_match(r"^(m_key) +(?!0x0+\b|0\b)", options):
        section["secret_keys"] = True
    keys.fabric["load_balancing"] = "adaptive" if is_adaptive else "ecmp"
    if first_match(r"^(sharp_enabled) +2", options):
        keys.fabric["sharp"] = True
    return keys


def partition_tenants(discovery: Discovery) -> list[Facts]:
    """Return a tenant for each partition whose members are known, and in no other partition."""
    text = re.sub(r"#.*", "", discovery.files.get(f"{FOLDER}/partitions.conf", ""))
    owners = {
        int(facts["guid"], 16): host.name
        for host in discovery.hosts()
        for facts in host.port_facts.values()
        if facts.get("guid") and host.role is not Role.MANAGER
    }
    tenants: list[Facts] = []
    taken: set[str] = set()
    for name, written_pkey, members in _PARTITION.findall(text):
        pkey = int(written_pkey, 16) & DEFAULT_PKEY
        if pkey == DEFAULT_PKEY:
            continue
        guids = (int(guid, 16) for guid in _GUID.findall(members))
        servers = list(dict.fromkeys(owners[guid] for guid in guids if guid in owners))
        if not servers or not taken.isdisjoint(servers):
            discovery.notes.warnings.append(
                f"The partition {name} is no tenant, as its members are unknown or shared: a build "
                "drops it."
            )
            continue
        taken.update(servers)
        tenants.append(tenant(name, servers, pkey - _PKEY_OF_ID_0))
        if "id" not in tenants[-1]:
            discovery.notes.warnings.append(f"A build gives the partition {name} another P_Key.")
    return tenants


def mark_managers(discovery: Discovery) -> None:
    """Make a manager of each host without GPUs whose port an opensm.conf binds."""
    options = "\n".join(_option_files(discovery))
    written = re.findall(r"^guid +(0x[0-9a-fA-F]+)", options, re.MULTILINE)
    bound = {int(guid, 16) for guid in written} - {0}
    for host in discovery.hosts():
        guids = {int(wire.facts.get("nic_guid") or "0", 16) for wire in host.wires}
        if host.role is Role.CPU and guids & bound:
            host.role = Role.MANAGER
