"""A catalogue entry for a switch that the catalogue lacks, made from what its configs show."""

import re
from collections.abc import Mapping

from pydantic import ValidationError

from fabricgen.adopt.discovery import Discovery, Facts, Node
from fabricgen.adopt.importer import importer_of
from fabricgen.adopt.panel import Panel
from fabricgen.errors import InputError, Problem
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.catalogue.lookup import Catalogue, find
from fabricgen.intent.links import SPEEDS_GBPS
from fabricgen.intent.profile import PortPosition
from fabricgen.phrases import lowest_of
from fabricgen.spelling import did_you_mean

_LATENCY_NS = 700
"""That of the catalogue's Ethernet switches."""
_SLOWEST_GBPS = SPEEDS_GBPS[-1]
_LONGEST_ID = 50


def describe_unlisted(discovery: Discovery, switches: list[Node]) -> None:
    """Make one catalogue entry for these switches, which are alike, and pin each port's place."""
    panels = {switch: _panel(switch) for switch in switches}
    model = _made_up_model(discovery, panels)
    discovery.catalogue = discovery.catalogue.before(Catalogue(switches=(model,)))
    for switch, panel in panels.items():
        switch.facts["model"] = model.id
        for name in switch.port_names():
            switch.port(name).update(panel[name]._asdict())
    discovery.notes.assumed.append(
        f"{lowest_of(switch.name for switch in switches)}: the catalogue has no such switch, so "
        f"{model.id} in inventory/catalogue.yaml is made from the ports in use. Its latency is "
        "assumed, and its buffer is unknown."
    )


def _panel(switch: Node) -> Panel:
    panel = importer_of(switch.os).unlisted_panel(switch)
    unplaced = [name for name in switch.port_names() if name not in panel]
    if not unplaced:
        return panel
    interfaces = switch.router.interfaces if switch.router else {}
    for name in unplaced:
        if name not in interfaces:
            source = next(w.source for w in switch.wires if w.near(switch.name).port == name)
            cause = f"{switch.name} has no port {name!r}, which {source} names"
            raise InputError(Problem(cause, did_you_mean(name, interfaces)))
    # A chassis with line cards: each port counts as a cage.
    return {name: PortPosition(cage, 1, 0) for cage, name in enumerate(switch.port_names(), 1)}


def _made_up_model(discovery: Discovery, panels: Mapping[Node, Panel]) -> SwitchModel:
    first = next(iter(panels))
    places = [place for panel in panels.values() for place in panel.values()]
    splits_and_speeds = [
        (panel[port].split, speed_gbps)
        for switch, panel in panels.items()
        for port, speed_gbps in switch.port_speeds_gbps().items()
    ]
    fields: Facts = {
        "id": _free_id(discovery, first),
        "source": f"the ports and buffers in the config of {first.name}",
        "assumed": ["cages", "cage_gbps", "latency_ns", "rack_units", "power_w"],
        "asic": "unknown",
        "fabrics": [discovery.kind.name],
        "os": [first.os],
        "cages": max(place.cage for place in places),
        "cage_gbps": max(split * max(gbps, _SLOWEST_GBPS) for split, gbps in splits_and_speeds),
        "splits": sorted({place.split for place in places}),
        "latency_ns": _LATENCY_NS,
    }
    speeds_gbps = {gbps for _, gbps in splits_and_speeds} | {_SLOWEST_GBPS}
    fields |= importer_of(first.os).unlisted_keys(panels, speeds_gbps)
    try:
        return SwitchModel.model_validate(fields)
    except ValidationError as error:
        cause = f"{first.name} is no switch that fabricgen can describe: {error.errors()[0]['msg']}"
        raise InputError(Problem(cause, "put a catalogue entry for it in the folder")) from None


def _free_id(discovery: Discovery, switch: Node) -> str:
    name = importer_of(switch.os).model_name(switch) or f"{switch.os} switch"
    model_id = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:_LONGEST_ID]
    while find(discovery.hardware.switches, model_id):
        model_id += "-x"
    return model_id
