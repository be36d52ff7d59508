"""The switches and adapters of a dump as catalogue entries, found by their generation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import ceil

from fabricgen.adopt.discovery import DiscoveredLink, Discovery, Facts, Node
from fabricgen.adopt.panel import Panel
from fabricgen.formats.ibnetdiscover import IbNode
from fabricgen.formats.ibrate import GENERATIONS, LANE_GBPS, USUAL_WIDTH, IbRate
from fabricgen.intent.catalogue.hardware import NicModel, SwitchModel
from fabricgen.intent.catalogue.lookup import Catalogue, find
from fabricgen.intent.fabric_types import INFINIBAND
from fabricgen.ordering import commonest

# From the pci.ids database, and infiniband-diags/vendstat.c in linux-rdma/rdma-core.
_GENERATION_OF_CHIP = {0xC738: "FDR", 0xCB20: "EDR", 0xCF08: "EDR", 0xD2F0: "HDR", 0xD2F2: "NDR"}
_GENERATION_OF_CHIP |= {0xD2F4: "XDR"}
_KIND = re.compile(r"(\d+)-port ?(\w*)")
_SWITCH_LATENCY_NS, _NIC_LATENCY_NS = 200, 600
"""Those of the catalogue's oldest InfiniBand switch and NIC."""


def switch_kind(node: IbNode) -> str:
    """Return what a dump says of a switch's hardware, such as `65-port NDR`. It may be nothing."""
    if not node.port_count:
        return ""
    generations = [link.rate.generation for link in node.links.values() if link.rate]
    chip = _GENERATION_OF_CHIP.get(node.device_id, "")
    return f"{node.port_count}-port {_newest((chip, *generations))}".strip()


def _newest(generations: Iterable[str]) -> str:
    return max(filter(None, generations), key=GENERATIONS.index, default="")


def _rates(wires: Iterable[DiscoveredLink]) -> list[IbRate]:
    rates = (IbRate.parse(wire.facts.get("infiniband_rate") or "") for wire in wires)
    return [rate for rate in rates if rate]


def take_dumped_speeds(discovery: Discovery) -> None:
    """Where a cable list and a dump differ, a link has the speed that the dump saw."""
    for wire in discovery.wires:
        for rate in _rates([wire]):
            wire.speed_gbps = rate.speed_gbps


def port_count(switch: Node) -> int:
    """Return the number of ports that a dump gave for the switch, or 0 if none did."""
    match = _KIND.fullmatch(switch.identity.hardware)
    return int(match[1]) if match else 0


def generation_of(switch: Node) -> str:
    """Return the newest generation that the switch is known to run, or "" if it is in no dump."""
    match = _KIND.fullmatch(switch.identity.hardware)
    return match[2] if match else _newest(rate.generation for rate in _rates(switch.wires))


def is_of_generation(model: SwitchModel, generation: str) -> bool:
    """Return whether this is the fastest generation that the model runs."""
    return model.lane_gbps == ceil(LANE_GBPS[generation])


def unlisted_switch_keys(panels: Mapping[Node, Panel]) -> Facts:
    """Return the catalogue keys for switches that are alike, and that no entry describes."""
    wires = [wire for switch in panels for wire in switch.wires]
    generation = _newest(map(generation_of, panels))
    whole_gbps = IbRate(USUAL_WIDTH, generation).speed_gbps if generation else 0
    count = max(map(port_count, panels))
    in_use = max(place.cage for panel in panels.values() for place in panel.values())
    first = next(iter(panels))
    return {
        "id": re.sub(r"\W+", "-", f"ib {first.identity.hardware or 'switch'}".lower()),
        "source": f"the ports and links of {first.name}",
        "cages": max(count - count % 2, in_use),  # An odd last port is SHARP's engine.
        "cage_gbps": max(whole_gbps, *(wire.speed_gbps or 0 for wire in wires)),
        "lanes_per_cage": max((USUAL_WIDTH, *(rate.width for rate in _rates(wires)))),
        "latency_ns": _SWITCH_LATENCY_NS,
    }


def identify_nics(discovery: Discovery, series: Iterable[list[Node]]) -> None:
    """Give each host of a dump its NIC. `series` are the hosts that are named alike.

    A slow link must not pass for an older card, so each card goes by the best of its kind.
    """
    for hosts in series:
        by_card = defaultdict(list)
        for host in hosts:
            by_card[commonest(w.facts.get("nic_device_id") for w in host.gpu_wires)].append(host)
        for device_id, alike in by_card.items():
            if not (rates := _rates(wire for host in alike for wire in host.wires)):
                continue
            nic = _nic(discovery, device_id or 0, rates)
            best_gbps = max(wire.speed_gbps or 0 for host in alike for wire in host.gpu_wires)
            for host in alike:
                host.facts["nic"], host.nic_gbps = nic.id, best_gbps


def _nic(discovery: Discovery, device_id: int, rates: list[IbRate]) -> NicModel:
    generation = _newest(rate.generation for rate in rates)
    fastest_gbps = max(rate.speed_gbps for rate in rates)
    whole_gbps = max(fastest_gbps, IbRate(USUAL_WIDTH, generation).speed_gbps)
    able = [nic for nic in discovery.hardware.nics if INFINIBAND.name in nic.fabrics]
    by_id = (nic for nic in able if (nic.pci_id or "").endswith(f":{device_id:04x}"))
    by_speed = (nic for nic in able if nic.speed_gbps == whole_gbps)
    if found := next((n for n in (*by_id, *by_speed) if n.speed_gbps >= fastest_gbps), None):
        return found
    id = f"hca-{whole_gbps}g"
    made = find(discovery.catalogue.nics, id) or NicModel(
        id=id,
        source="the rate of its links",
        assumed=("speed_gbps", "latency_ns"),
        speed_gbps=whole_gbps,
        fabrics=("infiniband",),
        lane_gbps=ceil(LANE_GBPS[generation]),
        qos_tool="mlnx",
        latency_ns=_NIC_LATENCY_NS,
    )
    discovery.catalogue = discovery.catalogue.before(Catalogue(nics=(made,)))
    return made
