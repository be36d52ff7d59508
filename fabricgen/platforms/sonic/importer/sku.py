"""The lanes, pools and headroom of a SKU, as the saved config_db.json files have them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from pydantic import ValidationError

from fabricgen.adopt.discovery import Facts, Node, commonest_facts
from fabricgen.adopt.panel import Panel, blank_model
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.profile import SPLITS, PortPosition
from fabricgen.ordering import commonest, natural_key
from fabricgen.platforms.sonic.catalogue import SonicSku, sku_for_split, skus_of
from fabricgen.platforms.sonic.importer.identity import tables_of
from fabricgen.platforms.sonic.profile import PROFILE
from fabricgen.platforms.sonic.syntax import Table, Tables, metadata
from fabricgen.topology.model import Role
from fabricgen.verify.checks.buffers import headroom_needed_bytes

_STOCK_LENGTHS_M = (5, 40, 300)
"""The rows that SONiC's stock headroom tables have."""
_LARGEST_FRAME_BYTES = 9216
_LOSSLESS_PROFILE = re.compile(r"pg_lossless_(\d{1,9})000_(\d{1,9})m_profile")
_HEADROOM_FIELDS = ("size", "xon", "xoff", "xon_offset", "dynamic_th")

_HeadroomRows = dict[tuple[int, int], Facts]
"""By speed in Gb/s and cable length in metres."""


def panel_of_tables(switch: Node) -> Panel:
    """Return the place of every port in PORT. The ports of a cage share an `index`."""
    rows = tables_of(switch)["PORT"]
    cages: dict[str, list[str]] = defaultdict(list)
    for name in sorted(rows, key=natural_key):
        cages[str(rows[name].get("index", name))].append(name)
    lanes = {name: len(str(row.get("lanes", "")).split(",")) for name, row in rows.items()}
    cage_lanes = max((sum(lanes[name] for name in names) for names in cages.values()), default=1)
    if cage_lanes in SPLITS and (panel := _panel_by_lane_numbers(lanes, cage_lanes)) is not None:
        return panel
    panel = {}
    for cage, names in enumerate(cages.values(), 1):
        split = next((split for split in SPLITS if split >= len(names)), SPLITS[-1])
        panel |= {name: PortPosition(cage, split, subport) for subport, name in enumerate(names)}
    return panel


def _panel_by_lane_numbers(lanes: Mapping[str, int], cage_lanes: int) -> Panel | None:
    """Most SKUs name each port after its first lane. None for one that does not."""
    model = blank_model(cage_lanes)
    panel = {}
    for name, port_lanes in lanes.items():
        if PROFILE.port_position(model, name, cage_lanes) is None:
            continue  # No data port: even a cage split into single lanes has none of this name.
        split, spare_lanes = divmod(cage_lanes, port_lanes)
        position = PROFILE.port_position(model, name, split)
        if spare_lanes or position is None:
            return None
        panel[name] = position
    return panel


def with_own_buffers(model: SwitchModel, switches: list[Node]) -> SwitchModel | None:
    """Return the entry with just the SKU in use and the site's pools, if a build would differ."""
    hwskus = {switch.identity.hardware for switch in switches}
    sku = next((sku for sku in skus_of(model) if {sku.hwsku} == hwskus), None)
    if sku is None:
        return None

    def pools(tier: Iterable[Node], stock: Table) -> Table:
        found = commonest_facts(tables_of(switch).get("BUFFER_POOL", {}) for switch in tier)
        return found if found.keys() == sku.pools.keys() else stock

    leaves = [switch for switch in switches if switch.role is Role.LEAF]
    others = [switch for switch in switches if switch.role is not Role.LEAF]
    profiles = commonest_facts(tables_of(switch).get("BUFFER_PROFILE", {}) for switch in switches)
    stock_rows = {(row.speed_gbps, row.cable_m): row.model_dump() for row in sku.headroom}
    own = {
        "pools": pools(leaves, sku.pools),
        "spine_pools": pools(others, sku.spine_pools or sku.pools),
        "headroom": _as_list(stock_rows | _written_rows(profiles)),
    }
    try:
        found = SonicSku.model_validate(sku.model_dump() | own)
    except ValidationError:
        return None
    stock = (sku.pools, sku.spine_pools or sku.pools, set(sku.headroom))
    is_stock = stock == (found.pools, found.spine_pools, set(found.headroom))
    splits = {facts["split"] for switch in switches for facts in switch.port_facts.values()}
    if is_stock and all(sku_for_split(model, split) is sku for split in splits):
        return None
    return model.model_copy(update={"sonic": (found,)})


def catalogue_keys(panels: Mapping[Node, Panel], speeds_gbps: set[int]) -> Facts:
    """Return the keys `sonic` and `lanes_per_cage` for switches that the catalogue lacks."""
    widest = max(panels, key=lambda switch: max(place.cage for place in panels[switch].values()))
    tables = tables_of(widest)
    cage_lanes: dict[int, list[int]] = defaultdict(list)
    for name, place in panels[widest].items():
        listed = re.findall(r"\d+", str(tables["PORT"][name].get("lanes", "")))
        cage_lanes[place.cage] += map(int, listed or ["0"])
    cages = range(1, max(cage_lanes) + 1)
    splits = [place.split for panel in panels.values() for place in panel.values()]
    leaf = next((switch for switch in panels if switch.role is Role.LEAF), widest)
    spine = next((switch for switch in panels if switch.role is not Role.LEAF), widest)
    profiles: Table = {}
    for switch in panels:
        profiles |= tables_of(switch).get("BUFFER_PROFILE", {})
    sku = {
        "hwsku": widest.identity.hardware or "unknown",
        "platform": metadata(tables).get("platform", "unknown"),
        "splits": list(dict.fromkeys((commonest(splits), *splits))),
        "resplit_confirmed": True,
        "first_lanes": [min(cage_lanes.get(cage, [0])) for cage in cages],
        "pools": tables_of(leaf).get("BUFFER_POOL", {}),
        "spine_pools": tables_of(spine).get("BUFFER_POOL", {}),
        "profiles": _stock_profiles(tables, profiles),
        "headroom": _headroom(panels, profiles, speeds_gbps),
    }
    return {"sonic": [sku], "lanes_per_cage": max(*map(len, cage_lanes.values()), *splits)}


def _stock_profiles(tables: Tables, profiles: Table) -> Table:
    """Builds bind three profiles by name. The site's own stand in, whatever it calls them."""
    paused = commonest(row.get("pfc_enable") for row in tables.get("PORT_QOS_MAP", {}).values())
    first_lossless_queue = str(paused)[0]
    uses = {
        "ingress_lossy_profile": ("BUFFER_PG", "0"),
        "egress_lossy_profile": ("BUFFER_QUEUE", "0"),
        "egress_lossless_profile": ("BUFFER_QUEUE", first_lossless_queue),
    }
    stock = {name: row for name, row in profiles.items() if not _LOSSLESS_PROFILE.fullmatch(name)}
    for name, (table, index) in uses.items():
        rows = tables.get(table, {}).items()
        bound = commonest(str(row.get("profile")) for key, row in rows if f"|{index}" in key)
        if bound and bound in profiles:
            stock.setdefault(name, profiles[bound])
    return stock


def _headroom(switches: Collection[Node], profiles: Table, speeds_gbps: set[int]) -> list[Facts]:
    """The profiles that the switch wrote; for other lengths, what IEEE 802.3 asks for."""
    ports = (facts for switch in switches for facts in switch.port_facts.values())
    lengths_m = {facts["headroom_m"] for facts in ports if "headroom_m" in facts}
    rows: _HeadroomRows = {}
    for speed_gbps in speeds_gbps:
        for cable_m in {*_STOCK_LENGTHS_M, *lengths_m}:
            needed_bytes = headroom_needed_bytes(speed_gbps, cable_m, _LARGEST_FRAME_BYTES)
            rows[speed_gbps, cable_m] = {"size": needed_bytes, "xon": 0, "xoff": needed_bytes}
    return _as_list(rows | _written_rows(profiles))


def _written_rows(profiles: Table) -> _HeadroomRows:
    rows: _HeadroomRows = {}
    for name, profile in profiles.items():
        match = _LOSSLESS_PROFILE.fullmatch(name)
        if match and "size" in profile and "xoff" in profile:
            fields = {key: profile[key] for key in _HEADROOM_FIELDS if key in profile}
            rows[int(match[1]), int(match[2])] = {"xon": 0} | fields
    return rows


def _as_list(rows: _HeadroomRows) -> list[Facts]:
    return [
        {"speed_gbps": speed_gbps, "cable_m": cable_m, **rows[speed_gbps, cable_m]}
        for speed_gbps, cable_m in sorted(rows)
    ]
