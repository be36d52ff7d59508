"""A catalogue entry for a switch that the catalogue lacks, made from what its configs show."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import ValidationError

from fabricgen.adopt.discovery import Discovery, Facts, Node, commonest_facts
from fabricgen.errors import InputError, Problem
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.catalogue.lookup import find
from fabricgen.intent.links import SPEEDS_GBPS
from fabricgen.ordering import commonest
from fabricgen.platforms.sonic.catalogue import SonicSku, sku_for_split, skus_of
from fabricgen.topology.model import Role
from fabricgen.verify.checks.buffers import headroom_needed_bytes

if TYPE_CHECKING:
    from fabricgen.adopt.switches import Panel

_LATENCY_NS = 700
"""That of the catalogue's Ethernet switches."""
_LENGTHS_M = (5, 40, 300)
"""The rows that SONiC's stock headroom tables have."""
_LARGEST_FRAME = 9216
_LOSSLESS_PROFILE = re.compile(r"pg_lossless_(\d{1,9})000_(\d{1,9})m_profile")


def made_up_model(
    discovery: Discovery, panels: Mapping[Node, "Panel"], speeds: Mapping[Node, Mapping[str, int]]
) -> SwitchModel:
    first = next(iter(panels))
    hardware = "" if first.os == "infiniband" else first.identity.hardware
    id = re.sub(r"[^a-z0-9]+", "-", (hardware or f"{first.os} switch").lower()).strip("-")[:50]
    while find(discovery.hardware.switches, id):
        id += "-x"
    places = [place for panel in panels.values() for place in panel.values()]
    used = [(panels[s][port].split, gbps) for s in panels for port, gbps in speeds[s].items()]
    fields: Facts = {
        "id": id,
        "source": f"the ports and buffers in the config of {first.name}",
        "assumed": ["cages", "cage_gbps", "latency_ns", "rack_units", "power_w"],
        "asic": "unknown",
        "fabrics": [discovery.fabric_type],
        "os": [first.os],
        "cages": max(place.cage for place in places),
        "cage_gbps": max(split * max(gbps, SPEEDS_GBPS[-1]) for split, gbps in used),
        "splits": sorted({place.split for place in places}),
        "latency_ns": _LATENCY_NS,
    }
    if first.os == "sonic":
        fields |= _sonic_fields(panels, {gbps for _, gbps in used} | {SPEEDS_GBPS[-1]})
    try:
        return SwitchModel.model_validate(fields)
    except ValidationError as error:
        cause = f"{first.name} is no switch that fabricgen can describe: {error.errors()[0]['msg']}"
        raise InputError(Problem(cause, "put a catalogue entry for it in the folder")) from None


def with_own_buffers(model: SwitchModel, switches: list[Node]) -> SwitchModel | None:
    """The entry with just the SKU in use and the site's pool sizes, where a build would differ."""
    hwskus = {switch.identity.hardware for switch in switches}
    sku = next((sku for sku in skus_of(model) if {sku.hwsku} == hwskus), None)
    if sku is None:
        return None
    own: Facts = {}
    for key, are_leaves in (("pools", True), ("spine_pools", False)):
        tier = (s for s in switches if (s.role is Role.LEAF) == are_leaves)
        pools = commonest_facts(switch.identity.tables.get("BUFFER_POOL", {}) for switch in tier)
        own[key] = pools if pools.keys() == sku.pools.keys() else getattr(sku, key) or sku.pools
    written = commonest_facts(s.identity.tables.get("BUFFER_PROFILE", {}) for s in switches)
    stock = {(row.speed_gbps, row.cable_m): row.model_dump() for row in sku.headroom}
    own["headroom"] = [
        {"speed_gbps": gbps, "cable_m": metres, **row}
        for (gbps, metres), row in sorted((stock | _written_rows(written)).items())
    ]
    try:
        found = SonicSku.model_validate(sku.model_dump() | own)
    except ValidationError:
        return None
    before = (sku.pools, sku.spine_pools or sku.pools, set(sku.headroom))
    is_stock = before == (found.pools, found.spine_pools, set(found.headroom))
    splits = {facts["split"] for switch in switches for facts in switch.port_facts.values()}
    if is_stock and all(sku_for_split(model, split) is sku for split in splits):
        return None
    return model.model_copy(update={"sonic": (found,)})


def _written_rows(profiles: Mapping[str, Facts]) -> dict[tuple[int, int], Facts]:
    kept = ("size", "xon", "xoff", "xon_offset", "dynamic_th")
    return {
        (int(match[1]), int(match[2])): {"xon": 0} | {key: row[key] for key in kept if key in row}
        for name, row in profiles.items()
        if (match := _LOSSLESS_PROFILE.fullmatch(name)) and {"size", "xoff"} <= row.keys()
    }


def _sonic_fields(panels: Mapping[Node, "Panel"], speeds_gbps: set[int]) -> Facts:
    widest = max(panels, key=lambda switch: max(place.cage for place in panels[switch].values()))
    tables = widest.identity.tables
    lanes: dict[int, list[int]] = {}
    for name, place in panels[widest].items():
        listed = re.findall(r"\d+", str(tables["PORT"][name].get("lanes", "")))
        lanes.setdefault(place.cage, []).extend(map(int, listed or ["0"]))
    lanes_per_cage = max(map(len, lanes.values()))
    splits = [place.split for panel in panels.values() for place in panel.values()]
    by_role = {switch.role is Role.LEAF: switch.identity.tables for switch in reversed([*panels])}
    profiles = {
        name: row
        for switch in panels
        for name, row in switch.identity.tables.get("BUFFER_PROFILE", {}).items()
    }
    pools = by_role.get(True, tables).get("BUFFER_POOL", {})
    sku = {
        "hwsku": widest.identity.hardware or "unknown",
        "platform": tables.get("DEVICE_METADATA", {})
        .get("localhost", {})
        .get("platform", "unknown"),
        "splits": list(dict.fromkeys((commonest(splits), *splits))),
        "resplit_confirmed": True,
        "first_lanes": [min(lanes.get(cage, [0])) for cage in range(1, max(lanes) + 1)],
        "pools": pools,
        "spine_pools": by_role.get(False, tables).get("BUFFER_POOL", {}),
        "profiles": _stock_profiles(tables, profiles),
        "headroom": _headroom(panels, profiles, speeds_gbps),
    }
    return {"sonic": [sku], "lanes_per_cage": max(lanes_per_cage, *splits)}


def _stock_profiles(tables: Mapping[str, Facts], profiles: Mapping[str, Facts]) -> Facts:
    """Builds bind three profiles by name. The site's own stand in, whatever it calls them."""
    paused = commonest(row.get("pfc_enable") for row in tables.get("PORT_QOS_MAP", {}).values())
    uses = {
        "ingress_lossy_profile": ("BUFFER_PG", "0"),
        "egress_lossy_profile": ("BUFFER_QUEUE", "0"),
        "egress_lossless_profile": ("BUFFER_QUEUE", str(paused)[0]),
    }
    stock = {name: row for name, row in profiles.items() if not _LOSSLESS_PROFILE.fullmatch(name)}
    for name, (table, index) in uses.items():
        rows = tables.get(table, {}).items()
        bound = commonest(str(row.get("profile")) for key, row in rows if f"|{index}" in key)
        if bound and bound in profiles:
            stock.setdefault(name, profiles[bound])
    return stock


def _headroom(
    switches: Mapping[Node, object], profiles: Mapping[str, Facts], speeds_gbps: set[int]
) -> list[Facts]:
    """The profiles that the switch wrote; for other lengths, what IEEE 802.3 asks for."""
    configured = {
        f["headroom_m"] for s in switches for f in s.port_facts.values() if "headroom_m" in f
    }
    rows = {}
    for speed_gbps in speeds_gbps:
        for cable_m in {*_LENGTHS_M, *configured}:
            needed = headroom_needed_bytes(speed_gbps, cable_m, _LARGEST_FRAME)
            rows[speed_gbps, cable_m] = {"size": needed, "xon": 0, "xoff": needed}
    rows |= _written_rows(profiles)
    return [{"speed_gbps": s, "cable_m": m, **rows[s, m]} for s, m in sorted(rows)]
