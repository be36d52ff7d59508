"""Each switch's model, and the place of each port on its front panel."""

import re
from collections import defaultdict
from typing import NamedTuple

from fabricgen.adopt import scheduled, subnet
from fabricgen.adopt.discovery import Discovery, Facts, Node
from fabricgen.adopt.infer_model import made_up_model, with_own_buffers
from fabricgen.errors import InputError, Problem
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.catalogue.lookup import Catalogue, entry, find
from fabricgen.intent.fabric_types import FABRIC_KINDS
from fabricgen.intent.profile import profile_of
from fabricgen.ordering import commonest, natural_key
from fabricgen.phrases import amount, lowest_of
from fabricgen.platforms.sonic.catalogue import skus_of
from fabricgen.spelling import did_you_mean
from fabricgen.topology.model import Role

_EOS_PORT = re.compile(r"Ethernet(\d{1,9})(?:/(\d{1,9}))?")
_SWP_PORT = re.compile(r"swp(\d{1,9})(?:s(\d{1,9}))?")
_SPLITS = (1, 2, 4, 8)
_LANES = 8


class Position(NamedTuple):
    cage: int
    split: int
    subport: int


Panel = dict[str, Position]


def identify_switches(discovery: Discovery, stated: str | None) -> Facts:
    """Returns the `fabric` keys for the commonest kind of leaf."""
    kinds: dict[tuple[str, bool], list[str]] = defaultdict(list)
    unlisted: dict[tuple[str, str], list[Node]] = defaultdict(list)
    for switch in discovery.switches():
        if switch.os == scheduled.OS:
            continue
        named = discovery.stated(switch, "model") or stated
        model, is_certain = _listed_model(discovery, switch, named)
        if model is None:
            unlisted[switch.os, switch.identity.hardware].append(switch)
        else:
            _fit(switch, model, _panel(switch, model))
            kinds[model.id, is_certain].append(switch.name)
    for (model_id, is_certain), names in kinds.items():
        text = f"{amount(len(names), 'switch')} ({lowest_of(names)})"
        if is_certain:
            discovery.notes.inferred.append(f"{text}: {model_id}.")
        else:
            discovery.notes.assumed.append(
                f"{text}: no file names the model; {model_id} fits the ports. --switch names it."
            )
    for members in unlisted.values():
        _describe(discovery, members)
    for model_id in dict.fromkeys(model_id for model_id, _ in kinds):
        users = [
            s for s in discovery.switches() if s.os == "sonic" and s.facts["model"] == model_id
        ]
        if own := with_own_buffers(entry(discovery.hardware.switches, model_id), users):
            discovery.catalogue = Catalogue(switches=(own,)).before(discovery.catalogue)
            discovery.notes.inferred.append(
                f"The SKU and buffers of {model_id} are pinned as found."
            )
    leaves = [switch for switch in discovery.switches() if switch.role in (Role.LEAF, Role.NCP)]
    os, model_id = commonest((leaf.os, leaf.facts.get("model", "")) for leaf in leaves) or ("", "")
    for switch in discovery.switches():
        switch.facts["os"] = switch.os if switch.os != os else None
    releases = (switch.identity.release for switch in discovery.switches() if switch.os == os)
    return {"switch": model_id, "os": os, "release": commonest(filter(None, releases))}


def _listed_model(
    discovery: Discovery, switch: Node, named: str | None
) -> tuple[SwitchModel | None, bool]:
    models = [model for model in discovery.hardware.switches if switch.os in model.os]
    if named and (model := find(discovery.hardware.switches, named)) is None:
        fix = did_you_mean(named, [model.id for model in models])
        raise InputError(Problem(f"the catalogue has no switch {named!r}", fix))
    if named and model in models:
        assert model is not None
        if not _fits(switch, model):
            cause = f"the ports or speeds of {switch.name} do not fit a {model.id}"
            raise InputError(Problem(cause, "name another model, or none"))
        return model, True
    hardware = switch.identity.hardware
    if hardware and switch.os != subnet.OS:
        models = [model for model in models if _is_called(model, hardware)]
    usual = FABRIC_KINDS[discovery.fabric_type].switches
    models.sort(key=lambda m: (m not in discovery.catalogue.switches, [*usual, m.id].index(m.id)))
    able = (m for m in models if discovery.fabric_type in m.fabrics and _fits(switch, m))
    return next(able, None), bool(hardware)


def _is_called(model: SwitchModel, hardware: str) -> bool:
    if hardware in (sku.hwsku for sku in skus_of(model)):
        return True
    words = re.split(r"[^a-z0-9]+", hardware.lower())
    is_sku = any(
        sku.hwsku.partition("-")[0] == hardware.partition("-")[0] for sku in skus_of(model)
    )
    return not is_sku and (model.id in words or f"m{model.id}" in words)


def _speeds(switch: Node) -> dict[str, int]:
    return {wire.near(switch.name).port: wire.speed_gbps or 0 for wire in switch.wires}


def _fits(switch: Node, model: SwitchModel) -> bool:
    panel = _panel(switch, model)
    return all(
        (place := panel.get(port)) is not None
        and place.cage <= model.cages
        and place.split in model.splits_on(switch.os)
        and gbps * place.split <= model.cage_gbps
        and profile_of(switch.os).can_run_speed(model, place.split, gbps)
        for port, gbps in _speeds(switch).items()
    )


def _panel(switch: Node, model: SwitchModel | None) -> Panel:
    """Lacks a port whose name does not say where on this model it is."""
    lanes = model.lanes_per_cage if model else _LANES
    if switch.os == subnet.OS:
        return _infiniband_panel(switch, model)
    interfaces = switch.router.interfaces if switch.router else {}
    cages: dict[int, dict[str, int]] = defaultdict(dict)
    """Each port's first lane, or on Cumulus its number."""
    for name in dict.fromkeys((*switch.port_names(), *interfaces)):
        if switch.os == "sonic" and (match := re.fullmatch(r"Ethernet(\d{1,9})", name)):
            cages[int(match[1]) // lanes + 1][name] = int(match[1]) % lanes
        elif match := (_EOS_PORT if switch.os == "eos" else _SWP_PORT).fullmatch(name):
            cages[int(match[1])][name] = int(match[2] or 0) - (
                switch.os == "eos" and bool(match[2])
            )
    panel, cabled = Panel(), set(switch.port_names())
    for cage, ports in cages.items():
        own = [interfaces[name] for name in ports if name in interfaces and name in cabled]
        # Cumulus states the split itself; its parser turns that into a share of eight lanes.
        whole = _LANES if switch.os == "cumulus" else lanes
        least = max((whole // port.lanes for port in own if port.lanes), default=1)
        used = {name: first for name, first in ports.items() if name in cabled}
        for split in (split for split in _SPLITS if split >= least and split <= lanes):
            step = 1 if switch.os == "cumulus" else lanes // split
            if all(first % step == 0 and 0 <= first // step < split for first in used.values()):
                panel |= {
                    name: Position(cage, split, first // step) for name, first in used.items()
                }
                break
    return {name: place for name, place in panel.items() if place.cage}


def _infiniband_panel(switch: Node, model: SwitchModel | None) -> Panel:
    numbers = {
        port: int(port[1:]) - 1 for port in switch.port_names() if re.fullmatch(r"P\d{1,9}", port)
    }
    count = int(switch.identity.hardware.partition(" ")[0] or 0)
    split = 1
    if model:
        fastest = max(_speeds(switch).values())
        # A switch counts one more port for its SHARP engine.
        by_count = (s for s in model.splits if count - model.cages * s in (0, 1))
        by_speed = (s for s in sorted(model.splits, reverse=True) if s * fastest <= model.cage_gbps)
        split = next(by_count if count else by_speed, 0)
    return {
        port: Position(number // split + 1, split, number % split)
        for port, number in numbers.items()
        if split and number >= 0
    }


def _fit(switch: Node, model: SwitchModel, panel: Panel, *, by_position: bool = False) -> None:
    switch.facts["model"] = model.id
    for name in switch.port_names():
        switch.port(name).update(
            panel[name]._asdict() if by_position else {"split": panel[name].split}
        )


def _describe(discovery: Discovery, members: list[Node]) -> None:
    """Hardware that the catalogue lacks gets an entry of its own."""
    panels = {switch: _own_panel(switch) for switch in members}
    model = made_up_model(discovery, panels, {switch: _speeds(switch) for switch in members})
    discovery.catalogue = discovery.catalogue.before(Catalogue(switches=(model,)))
    for switch, panel in panels.items():
        _fit(switch, model, panel, by_position=True)
    discovery.notes.assumed.append(
        f"{lowest_of(switch.name for switch in members)}: the catalogue has no such switch, so "
        f"{model.id} in inventory/catalogue.yaml is made from the ports in use. Its latency is "
        "assumed, and its buffer is unknown."
    )


def _own_panel(switch: Node) -> Panel:
    panel = _sonic_panel(switch) if switch.os == "sonic" else _panel(switch, None)
    if unplaced := [name for name in switch.port_names() if name not in panel]:
        interfaces = switch.router.interfaces if switch.router else {}
        if typos := [name for name in unplaced if name not in interfaces]:
            source = next(w.source for w in switch.wires if w.near(switch.name).port == typos[0])
            cause = f"{switch.name} has no port {typos[0]!r}, which {source} names"
            raise InputError(Problem(cause, did_you_mean(typos[0], interfaces)))
        # A chassis with line cards: each port counts as a cage.
        return {name: Position(cage, 1, 0) for cage, name in enumerate(switch.port_names(), 1)}
    return panel


def _sonic_panel(switch: Node) -> Panel:
    """The ports of a cage share an `index`. Most SKUs number their ports by lane."""
    cages: dict[object, list[str]] = defaultdict(list)
    rows = switch.identity.tables["PORT"]
    for name in sorted(rows, key=natural_key):
        cages[str(rows[name].get("index", name))].append(name)
    lanes = {name: str(row.get("lanes", "")).count(",") + 1 for name, row in rows.items()}
    whole = max((sum(lanes[name] for name in names) for names in cages.values()), default=1)
    numbers = {name: int(m[1]) for name in rows if (m := re.fullmatch(r"Ethernet(\d{1,9})", name))}
    if whole in _SPLITS and all(
        n % lanes[name] == whole % lanes[name] == 0 for name, n in numbers.items()
    ):
        return {
            name: Position(n // whole + 1, whole // lanes[name], n % whole // lanes[name])
            for name, n in numbers.items()
        }
    return {
        name: Position(cage, next((s for s in _SPLITS if s >= len(names)), _LANES), subport)
        for cage, names in enumerate(cages.values(), 1)
        for subport, name in enumerate(names)
    }
