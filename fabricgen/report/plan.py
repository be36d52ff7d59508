"""What `plan` prints."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from textwrap import fill

from fabricgen.intent.fabric_types import FABRIC_KINDS
from fabricgen.intent.load import intent_data
from fabricgen.intent.names import compress_names
from fabricgen.intent.schema.root import Intent
from fabricgen.phrases import amount
from fabricgen.report.reasons import notes, reasons, switch_counts
from fabricgen.topology.sizing.counts import Counts
from fabricgen.topology.sizing.plan import Plan

_WIDTH = 100
_SHOWN_DEFAULTS = (
    *("version", "name", "max_gpus", "server", "nic", "wiring", "mtu"),
    *("fabric", "addressing", "naming", "racks", "qos", "routing"),
)


def _counts(counts: Counts) -> dict[str, object]:
    return {
        "gpus": counts.gpus,
        "servers": counts.servers,
        "tiers": counts.tiers,
        "switches": counts.switches,
        "links": {"host": counts.host_links, "fabric": counts.fabric_links},
        "oversubscription": _blocking(counts.leaf_ratio),
        "core_oversubscription": _blocking(counts.spine_ratio),
    }


def _blocking(ratio: Fraction) -> float:
    """Spare uplinks make a fabric no more than non-blocking."""
    return round(max(float(ratio), 1.0), 4)


def plan_json(plan: Plan) -> dict[str, object]:
    intent, shared = plan.intent, plan.shared_rails
    limit, design = plan.tier_limit_gpus, plan.design
    has_next = limit and design and design.tiers < 3
    cost, unpriced = _cost(plan)
    return {
        "name": intent.name,
        "fabric": intent.fabric.type,
        "switch": intent.fabric.switch,
        "os": intent.fabric.os,
        "wiring": intent.wiring,
        "planes": intent.fabric.planes,
        **_counts(plan.counts),
        "controllers": plan.counts.controllers,
        "nodes": _nodes(plan),
        "subnet_managers": plan.topology.subnet_managers if plan.topology else None,
        "unused_ports": plan.counts.unused_ports,
        "max_gpus": intent.max_gpus,
        "at_max_gpus": plan.at_max_gpus and _counts(plan.at_max_gpus),
        "tier_limit_gpus": limit,
        "next_tier_gpus": limit + design.rails if limit and design and has_next else None,
        "shared_rails": shared and {"change": shared.change, **_counts(shared.counts)},
        "racks": _racks(plan),
        "power_w": sum(part.power_w for part in plan.parts) or None,
        "cost": None
        if cost is None
        else {"total": float(cost), "currency": intent.materials.currency, "unpriced": unpriced},
        "reasons": list(reasons(plan)),
        "notes": list(notes(plan)),
        "defaults": _defaults(plan),
    }


def _nodes(plan: Plan) -> dict[str, int]:
    if plan.topology:
        return Counter(h.role.value for h in plan.topology.hosts() if h.role != "server")
    nodes = Counter[str]()
    for group in plan.intent.attached_nodes:
        nodes[group.role] += group.count
    return nodes


def _racks(plan: Plan) -> int | None:
    return next((part.quantity for part in plan.parts if part.category == "rack"), None)


def _cost(plan: Plan) -> tuple[Decimal | None, list[str]]:
    costs = [part.cost for part in plan.parts if part.cost is not None]
    unpriced = [part.id for part in plan.parts if part.cost is None]
    return (sum(costs, Decimal(0)) if costs else None), unpriced


def _defaults(plan: Plan) -> dict[str, object]:
    """The values that the intent leaves open, by dotted key."""
    data, values = intent_data(plan.intent), dict[str, object]()
    for key in _SHOWN_DEFAULTS:
        inner = data[key].items() if isinstance(data[key], dict) else [("", data[key])]
        values |= {f"{key}.{name}".rstrip("."): value for name, value in inner}
    return {k: value for k, value in values.items() if value != "" and not plan.intent.stated(k)}


def headline(intent: Intent, counts: Counts) -> str:
    fabric = intent.fabric
    return (
        f"{intent.name}: {amount(counts.gpus, 'GPU')} on {FABRIC_KINDS[fabric.type].title}, "
        f"{amount(counts.tiers, 'tier')}, {intent.wiring}"
        + f", {fabric.planes} planes"
        * (fabric.planes > 1)
    )


def plan_lines(plan: Plan) -> Iterator[str]:
    yield headline(plan.intent, plan.counts)
    yield ""
    yield from (_wrapped(text, f"  {label:<18}") for label, text in _rows(plan))
    for title, lines in (("Why this design", reasons(plan)), ("Worth knowing", notes(plan))):
        if bullets := [_wrapped(line, "  - ") for line in lines]:
            yield from ("", title, *bullets)
    sections: dict[str, list[str]] = {}
    for key, value in _defaults(plan).items():
        section, _, name = key.rpartition(".")
        shown = str(value).lower() if isinstance(value, bool) else value
        sections.setdefault(section or "top level", []).append(f"{name}={shown}")
    yield from ("", "Defaults in use") if sections else ()
    yield from (_wrapped("  ".join(pairs), f"  {name:<18}") for name, pairs in sections.items())


def _wrapped(text: str, start: str) -> str:
    indent = " " * len(start)
    return fill(
        text, _WIDTH, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False
    )


def _speeds(plan: Plan, *, to_hosts: bool) -> str:
    fabric, topology = plan.intent.fabric, plan.topology
    speeds = {fabric.link_speed if to_hosts else fabric.uplink_speed}
    if topology:
        ends = (cable.a for cable in topology.cables)
        speeds = {a.speed_gbps for a in ends if topology.devices[a.device].is_host == to_hosts}
    return f" at {' and '.join(f'{gbps}G' for gbps in sorted(speeds))}"


def _rows(plan: Plan) -> Iterator[tuple[str, str]]:
    intent, counts, fabric, topology = plan.intent, plan.counts, plan.intent.fabric, plan.topology
    kinds = Counter[tuple[str, str | None]]()
    if topology:
        kinds.update((host.model, host.nic) for host in topology.hosts() if host.role == "server")
    for group in () if topology else intent.server_groups:
        kinds[group.model, group.nic] += group.count
    yield "Servers", ", ".join(f"{n:,} {model} with {nic}" for (model, nic), n in kinds.items())
    if nodes := _nodes(plan):
        yield "Other hosts", ", ".join(f"{count:,} {role}" for role, count in nodes.items())
    models = ", ".join(topology.switch_models) if topology else fabric.switch
    system = f" on {fabric.os} {fabric.release}" if fabric.release else ""
    yield "Switches", f"{switch_counts(counts.switches)} ({models}{system})"
    if counts.controllers:
        yield "Controllers", f"{counts.controllers} NCC servers, a redundant pair for each cluster"
    speeds = [_speeds(plan, to_hosts=True), _speeds(plan, to_hosts=False)]
    between = f", {counts.fabric_links:,} between switches{speeds[1]}" * bool(counts.fabric_links)
    yield "Links", f"{counts.host_links:,} to hosts{speeds[0]}{between}"
    ratios = {"leaves": counts.leaf_ratio, "spines": counts.spine_ratio}
    blocking = [f"{float(r):.3g}:1 at the {tier}" for tier, r in ratios.items() if r > 1]
    yield "Oversubscription", ", ".join(blocking) or "1:1, non-blocking"
    unused = ", ".join(f"{n:,} {role}" for role, n in counts.unused_ports.items() if n)
    yield "Unused ports", unused or "none"
    if topology:
        network_kw = sum(p.power_w for p in plan.parts if p.category != "server") / 1000
        total_kw = sum(part.power_w for part in plan.parts) / 1000
        yield (
            "Racks and power",
            f"{amount(_racks(plan) or 0, 'rack')}, {total_kw:,.1f} kW, "
            f"of which the network {network_kw:,.1f}",
        )
        media = Counter(cable.media for cable in topology.cables)
        longest_m = max(cable.length_m for cable in topology.cables)
        listed = ", ".join(f"{count:,} {name}" for name, count in media.items())
        yield "Cabling", f"{listed}; the longest is {longest_m:g} m"
        if drained := [device.name for device in topology.devices.values() if device.drained]:
            yield "Drained", compress_names(drained)
    cost, unpriced = _cost(plan)
    if cost is not None:
        gaps = f"; no price for {', '.join(unpriced)}" * bool(unpriced)
        yield "Cost", f"{cost:,.2f} {intent.materials.currency.upper()} with spares{gaps}"
