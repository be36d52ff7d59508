"""What the subnet manager's files were meant to set up.

The parser reads them as OpenSM does, so one mistake drops every partition. The intent should hold
what the site meant, and leave the mistake to `verify`. So these readers are lenient.
"""

import re
from itertools import takewhile

from fabricgen.adopt.discovery import Discovery, Facts, Node, tenant
from fabricgen.adopt.identity import first_match
from fabricgen.adopt.importer import OwnKeys
from fabricgen.network.subnet import DEFAULT_PKEY
from fabricgen.ordering import commonest
from fabricgen.platforms.infiniband.importer import hardware
from fabricgen.platforms.infiniband.parser.known_options import (
    ADAPTIVE_ENGINES,
    NVIDIA_ENGINES,
    UPSTREAM,
    is_known,
)
from fabricgen.platforms.infiniband.parser.options import (
    UNSET,
    c_number,
    meant_option,
    option_lines,
    split_list,
)
from fabricgen.topology.model import Role, Tenant

FOLDER = "infiniband"
_OPTION_FILE = re.compile(rf"{FOLDER}/opensm(-\d+)?(-standby)?\.conf")
_BEFORE_ADAPTIVE_ROUTING = ("SDR", "DDR", "QDR", "FDR10", "FDR")
"""The generations on which it is not taken for granted."""
_PARTITION = re.compile(r"([\w-]+)\s*=\s*(0x[0-9a-f]+)[^:;]*:([^;]*)", re.IGNORECASE)
_GUID = re.compile(r"0x[0-9a-f]+", re.IGNORECASE)
_PKEY_OF_ID_0 = Tenant("", 0, ()).pkey


def _options(discovery: Discovery, file: str) -> dict[str, str] | None:
    text = discovery.files.get(f"{FOLDER}/{file}")
    if text is None:
        return None
    return {name: value for _, name, value in option_lines(text) if value != UNSET}


def _all_options(discovery: Discovery) -> list[dict[str, str]]:
    """Those of each manager, the first master's first."""
    files = sorted(
        (
            path.removeprefix(f"{FOLDER}/")
            for path in discovery.files
            if _OPTION_FILE.fullmatch(path)
        ),
        key=lambda file: ("standby" in file, len(file), file),
    )
    return [_options(discovery, file) or {} for file in files]


def settings(discovery: Discovery) -> OwnKeys:
    """Return the keys of `fabric` and `infiniband` that the manager's and NCCL's files decide."""
    section: Facts = {"service_level": _service_level(discovery)}
    keys = OwnKeys(sections={"infiniband": section})
    if not (of_managers := _all_options(discovery)):
        generations = {hardware.generation_of(switch) for switch in discovery.switches()}
        is_adaptive = generations.isdisjoint(_BEFORE_ADAPTIVE_ROUTING)
        keys.fabric["load_balancing"] = "adaptive" if is_adaptive else "ecmp"
        discovery.notes.assumed.append(
            "There is no opensm.conf: routing is assumed to be up/down and "
            f"{'adaptive' if is_adaptive else 'static'}, and its checks are skipped."
        )
        return keys
    options = of_managers[0]
    engine, *_ = (*split_list(options.get("routing_engine", "")), "minhop")
    if engine.removeprefix("ar_") == "ftree":
        section["routing_engine"] = "ftree"
    own_options = (
        name for name in options.keys() - UPSTREAM if is_known(name) or not meant_option(name)
    )
    if engine not in NVIDIA_ENGINES and not any(own_options):
        section["subnet_manager"] = "opensm"
    # Without its keys, a manager would be locked out of the ports that have them.
    if c_number(options.get("m_key", "0")) != 0:
        section["secret_keys"] = True
    is_adaptive = engine.startswith(ADAPTIVE_ENGINES) and options.get("ar_mode") != "0"
    keys.fabric["load_balancing"] = "adaptive" if is_adaptive else "ecmp"
    if options.get("sharp_enabled") == "2":
        keys.fabric["sharp"] = True
    if hosts := _manager_hosts(discovery):
        section["managers"] = hosts
    return keys


def _service_level(discovery: Discovery) -> int:
    """NCCL sends on level 0 unless it is told otherwise, or a policy shows a level for GPUs."""
    nccl_files = [text for path, text in discovery.files.items() if path.endswith("ccl.conf")]
    levels = [first_match(r"^\s*NCCL_IB_SL=(\d{1,2})\b", text) or "0" for text in nccl_files]
    policy = discovery.files.get(f"{FOLDER}/qos-policy.conf", "")
    level = commonest(levels) or first_match(r"name: *gpu\s+sl: *(\d{1,2})\b", policy) or "0"
    return min(int(level), 15)


def _bound_host(discovery: Discovery, options: dict[str, str] | None) -> Node | None:
    """The host whose port a manager's `guid` names."""
    bound = set(map(c_number, split_list((options or {}).get("guid", "")))) - {0}
    for host in discovery.hosts():
        ports = (facts.get("guid") for facts in host.port_facts.values())
        guids = (*ports, *(wire.facts.get("nic_guid") for wire in host.wires))
        if any(guid and int(guid, 16) in bound for guid in guids):
            return host
    return None


def _manager_hosts(discovery: Discovery) -> list[str]:
    """The master's host and then the standby's, as far as their files show them."""
    files = ("opensm.conf", "opensm-standby.conf")
    hosts = (_bound_host(discovery, _options(discovery, file)) for file in files)
    return [host.name for host in takewhile(bool, hosts) if host]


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
                f"The partition {name} is no tenant, as its members are unknown or shared. It "
                "stays only in the saved partitions file."
            )
            continue
        taken.update(servers)
        tenants.append(tenant(name, servers, pkey - _PKEY_OF_ID_0))
        if "id" not in tenants[-1]:
            discovery.notes.warnings.append(
                f"A change of the tenants gives the partition {name} another P_Key."
            )
    return tenants


def mark_managers(discovery: Discovery) -> None:
    """Make a manager of each host without GPUs whose port an opensm.conf binds."""
    for options in _all_options(discovery):
        if (host := _bound_host(discovery, options)) and host.role is Role.CPU:
            host.role = Role.MANAGER
