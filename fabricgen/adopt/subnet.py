"""An InfiniBand fabric: its switches have no configs, so the dump or the cable list names them."""

import re
from collections import Counter
from collections.abc import Iterator

from fabricgen.adopt.discovery import Discovery, Facts, name_key, tenant
from fabricgen.adopt.folder import FileKind, InputFile
from fabricgen.adopt.reported_links import LinkEnd, ReportedLink
from fabricgen.formats.ibnetdiscover import IbNode, parse_ibnetdiscover
from fabricgen.intent.names import plain_name
from fabricgen.network.subnet import DEFAULT_PKEY
from fabricgen.ordering import commonest
from fabricgen.phrases import amount
from fabricgen.topology.cabling.guids import announced_name
from fabricgen.topology.model import Role, Tenant

OS = "infiniband"
SWITCH_PORT = re.compile(r"P?(\d{1,9})", re.I)
_FACTORY_DESCRIPTION = re.compile(
    r"Mellanox|NVIDIA Tech|ConnectX|Quantum|^[SH]-[0-9a-f]{16}$", re.I
)


def read_dumps(discovery: Discovery, found: list[InputFile]) -> list[ReportedLink]:
    claims: list[ReportedLink] = []
    for saved in (saved for saved in found if saved.kind is FileKind.IBNETDISCOVER):
        nodes = parse_ibnetdiscover(saved.text, str(saved.location))
        # SHARP's reduction engines show as adapters on each switch's last port.
        nodes = {
            id: node for id, node in nodes.items() if "Aggregation Node" not in node.description
        }
        claims += _claims(discovery, nodes, str(saved.path))
    return claims


def _claims(discovery: Discovery, nodes: dict[str, IbNode], file: str) -> Iterator[ReportedLink]:
    names = _names(discovery, nodes)
    for node in (node for node in nodes.values() if node.is_switch):
        switch = discovery.add(names[node.id], OS)
        switch.facts["guid"] = node.guid and f"{node.guid:#018x}"
        switch.identity.hardware = f"{node.port_count} ports"
        for number, link in node.links.items():
            if (far := nodes.get(link.peer)) is None:
                continue
            facts: Facts = {"speed_gbps": round(link.speed_gbps)} if link.speed_gbps else {}
            if not far.is_switch:
                back, label = far.links.get(link.peer_port), announced_name(far)[1]
                facts["nic_guid"] = back and back.port_guid and f"{back.port_guid:#018x}"
                facts["nic_label"] = label if re.fullmatch(r"[\w-]{1,15}", label) else None
            far_end = LinkEnd(names[far.id], f"P{link.peer_port}" if far.is_switch else "")
            near_end = LinkEnd(switch.name, f"P{number}")
            yield ReportedLink(near_end, far_end, f"{file}:{node.line}", observed=True, facts=facts)


def _names(discovery: Discovery, nodes: dict[str, IbNode]) -> dict[str, str]:
    """A node that has kept its factory description, or shares one, is named after its GUID."""
    uses = Counter(node.description for node in nodes.values())
    by_guid = {
        record.guid: record.name for record in discovery.stated_devices.values() if record.guid
    }
    names, nameless = {}, []
    for node in nodes.values():
        words = node.own_name
        name = plain_name(words if node.is_switch else words.partition(" ")[0])
        is_shared = uses[node.description] > 1 and (node.is_switch or " " in words)
        if node.guid in by_guid:
            name = by_guid[node.guid or 0]
        elif not name or is_shared or _FACTORY_DESCRIPTION.search(words):
            name = f"{'switch' if node.is_switch else 'hca'}-{node.guid or node.line:x}"
            nameless.append(node)
        names[node.id] = name
    if nameless:
        discovery.notes.assumed.append(
            f"{amount(len(nameless), 'node')} in the dump have no name of their own and are named "
            "after their GUIDs; each such adapter counts as a host. A CSV of name,guid names them."
        )
    return names


def find_switches(discovery: Discovery, claims: list[ReportedLink]) -> None:
    """Without any Ethernet config, the devices whose ports are all `P1`, `P2`, ... are switches."""
    ends = [end for claim in claims for end in (claim.near, claim.far)]
    others = {name_key(e.device) for e in ends if not re.fullmatch(r"P\d+", e.port, re.I)}
    for end in ends:
        if name_key(end.device) not in others:
            discovery.add(end.device).os = OS


def manager_settings(discovery: Discovery) -> tuple[Facts, Facts]:
    """The intent's `fabric` and `infiniband` keys that the manager's files decide."""
    options = next(
        (t for p, t in discovery.files.items() if p.startswith("infiniband/opensm")), None
    )
    levels = (re.search(r"NCCL_IB_SL=(\d{1,9})", text) for text in discovery.files.values())
    level = commonest(int(match[1]) for match in levels if match)
    section: Facts = {} if level is None else {"service_level": level}
    if options is None:
        discovery.notes.assumed.append(
            "There is no opensm.conf: routing is taken as adaptive, and its checks are skipped."
        )
        return {}, section
    engine = re.search(r"^routing_engine +(\w+)", options, re.M)
    name = engine[1] if engine else "minhop"
    if name.removeprefix("ar_") == "ftree":
        section["routing_engine"] = "ftree"
    sharp = bool(re.search(r"^sharp_enabled +2", options, re.M))
    if not (sharp or name.startswith("ar_") or re.search(r"^(ar_|sharp_)", options, re.M)):
        section["subnet_manager"] = "opensm"
    fabric: Facts = {"load_balancing": "adaptive" if name.startswith("ar_") else "ecmp"}
    return fabric | ({"sharp": True} if sharp else {}), section


def partition_tenants(discovery: Discovery) -> list[Facts]:
    """One for each partition whose members' GUIDs are known, and in no other partition."""
    text = re.sub(r"#.*", "", discovery.files.get("infiniband/partitions.conf", ""))
    owners = {
        int(facts["guid"], 16): host.name
        for host in discovery.hosts()
        for facts in host.port_facts.values()
        if facts.get("guid") and host.role is not Role.MANAGER
    }
    tenants: list[Facts] = []
    for name, pkey, members in re.findall(
        r"([\w-]+)\s*=\s*(0x[0-9a-f]+)[^:;]*:([^;]*)", text, re.I
    ):
        if (number := int(pkey, 16) & DEFAULT_PKEY) == DEFAULT_PKEY:
            continue
        guids = (int(guid, 16) for guid in re.findall(r"0x[0-9a-f]+", members, re.I))
        servers = list(dict.fromkeys(owners[guid] for guid in guids if guid in owners))
        if not servers or any(
            server in other["servers"] for other in tenants for server in servers
        ):
            discovery.notes.warnings.append(
                f"The partition {name} is no tenant, as its members are unknown or shared: a build "
                "drops it."
            )
            continue
        tenants.append(tenant(name, servers, number - Tenant("", 0, ()).pkey))
        if "id" not in tenants[-1]:
            discovery.notes.warnings.append(f"A build gives the partition {name} another P_Key.")
    return tenants


def mark_managers(discovery: Discovery) -> None:
    """A host without GPUs whose port the manager's file binds."""
    text = "\n".join(
        t for path, t in discovery.files.items() if path.startswith("infiniband/opensm")
    )
    bound = {int(guid, 16) for guid in re.findall(r"^guid +(0x[0-9a-fA-F]+)", text, re.M)}
    for host in (host for host in discovery.hosts() if host.role is Role.CPU):
        if any(int(wire.facts.get("nic_guid") or "0", 16) in bound - {0} for wire in host.wires):
            host.role = Role.MANAGER
