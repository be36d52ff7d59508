"""Each link's speed and length."""

import math

from fabricgen.adopt.discovery import DiscoveredLink, Discovery
from fabricgen.adopt.importer import importers_in_use
from fabricgen.adopt.survey import USUAL_GBPS
from fabricgen.ordering import commonest
from fabricgen.phrases import amount, lowest_of
from fabricgen.topology.physical.media import MEDIA


def _configured_gbps(discovery: Discovery, wire: DiscoveredLink) -> list[int]:
    ports = (discovery.interface(end) for end in wire.ends)
    return [port.speed_gbps for port in ports if port and port.speed_gbps]


def settle_speeds(discovery: Discovery) -> None:
    """Give each wire a speed.

    Where its two ends differ, the other links' speed is the plan, and `verify` names the end.
    """
    guessed = 0
    for to_host in (True, False):
        wires = [wire for wire in discovery.wires if discovery.to_host(wire) == to_host]
        stated = [s for w in wires for s in (w.speed_gbps, *_configured_gbps(discovery, w)) if s]
        usual = commonest(stated) or commonest(
            w.speed_gbps for w in discovery.wires if w.speed_gbps
        )
        for wire in wires:
            if wire.speed_gbps:
                continue
            speeds = _configured_gbps(discovery, wire)
            wire.speed_gbps = usual if usual in speeds else max(speeds, default=usual or USUAL_GBPS)
            if not speeds and not wire.missing:
                guessed += 1
    if guessed:
        speeds_taken = lowest_of({f"{wire.speed_gbps}G" for wire in discovery.wires})
        discovery.notes.assumed.append(
            f"No file gives the speed of {amount(guessed, 'link')}: taken as {speeds_taken}. "
            "A speed_gbps column in the cable list sets it."
        )


def settle_lengths(discovery: Discovery) -> None:
    """Give each wire the length that a list states, or else the one that its configs assume.

    A length that a config sizes headroom for stays pinned, whatever the real one is.
    """
    from_configs, estimated, uneven = 0, 0, []
    for wire in discovery.wires:
        configured = {
            end: port.qos.cable_m
            for end in wire.ends
            if (port := discovery.interface(end)) and port.qos.cable_m
            if discovery.nodes[end.device].identity.states_cable_lengths
        }
        for end, length_m in configured.items():
            discovery.nodes[end.device].port(end.port)["headroom_m"] = length_m
        if "length_m" in wire.facts:
            continue
        # A guess must not be longer than the cable's stated medium can be.
        medium = MEDIA.get(wire.facts.get("media", ""))
        reach_m = math.inf
        if medium:
            reach_m = medium.reach_m if discovery.to_host(wire) else medium.switch_reach_m
        if medium and not medium.optical and not configured:
            wire.facts["length_m"] = reach_m
        if configured:
            wire.facts["length_m"] = min(*configured.values(), reach_m)
            from_configs += 1
            if len(set(configured.values())) > 1:
                uneven.append(str(wire))
        else:
            estimated += 1
    if from_configs:
        tables = " or ".join(filter(None, (i.length_table for i in importers_in_use(discovery))))
        discovery.notes.assumed.append(
            f"{amount(from_configs, 'cable')}: taken to be as long as {tables} says, so a "
            "longer one goes unnoticed. A length_m column in the cable list sets it."
        )
    if estimated:
        discovery.notes.assumed.append(
            f"{amount(estimated, 'cable')}: lengths are estimated from a made-up rack layout."
        )
    if uneven:
        discovery.notes.warnings.append(
            f"The two ends state different lengths: {lowest_of(uneven)}."
        )
