"""Where each port of a switch is on its front panel, as the ports' names and lanes show it."""

from collections import defaultdict

from fabricgen.adopt.discovery import Node
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.profile import SPLITS, PortPosition, profile_of

Panel = dict[str, PortPosition]
"""The position of each port, by its name."""


def blank_model(lanes_per_cage: int = SPLITS[-1]) -> SwitchModel:
    """Return a model of which only the lanes are known, for a profile to place ports on."""
    return SwitchModel.model_construct(
        id="", source="", asic="", cages=0, cage_gbps=0, latency_ns=0, lanes_per_cage=lanes_per_cage
    )


def panel_by_names(switch: Node, model: SwitchModel, parsed_lanes: int) -> Panel:
    """Give each cage the smallest split that has all of its cabled ports.

    `parsed_lanes` is the number of lanes that the parser gives the one port of a whole cage. A
    port whose name has no place on the model is left out.
    """
    profile = profile_of(switch.os)
    splits = [split for split in SPLITS if split <= model.lanes_per_cage]
    cages: dict[int, list[str]] = defaultdict(list)
    for name in switch.port_names():
        cage = profile.cage_of(model, name)
        if cage is not None and cage > 0:
            cages[cage].append(name)

    panel: Panel = {}
    for names in cages.values():
        least_split = max(_split_by_lanes(switch, name, parsed_lanes) for name in names)
        for split in splits:
            placed = {
                name: position
                for name in names
                if (position := profile.port_position(model, name, split))
            }
            if split >= least_split and len(placed) == len(names):
                panel |= placed
                break
    return panel


def _split_by_lanes(switch: Node, name: str, parsed_lanes: int) -> int:
    """A port with half of the lanes shows a split cage, even if the other half has no cable."""
    port = switch.router.interfaces.get(name) if switch.router else None
    return parsed_lanes // port.lanes if port and port.lanes else 1
