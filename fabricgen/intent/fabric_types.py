"""What each fabric type can do. The first of each tuple is the default; version 1 freezes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fabricgen.errors import Problem
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.catalogue.lookup import entry
from fabricgen.intent.schema.root import Intent
from fabricgen.intent.schema.settings import Settings, overridden


@dataclass(frozen=True, slots=True)
class FabricKind:
    title: str
    systems: tuple[str, ...]
    switches: tuple[str, ...]
    load_balancing: tuple[str, ...]
    congestion_control: tuple[str, ...]


FABRIC_KINDS = {
    "roce": FabricKind(
        "RoCE",
        ("sonic", "eos", "cumulus"),
        ("sn5600", "7060x6", "z9864f", "sn5640"),
        ("ecmp", "flowlet"),
        ("dcqcn", "none"),
    ),
    "spectrum-x": FabricKind(
        "Spectrum-X", ("cumulus",), ("sn5600", "sn5640"), ("adaptive", "ecmp"), ("dcqcn", "none")
    ),
    "infiniband": FabricKind(
        "InfiniBand",
        ("infiniband",),
        ("qm8700", "qm9700", "q3400"),
        ("adaptive", "ecmp"),
        ("none",),
    ),
    "uec": FabricKind(
        "UEC", ("sonic",), ("7060x6", "z9864f", "sn5600"), ("spray", "ecmp"), ("nscc", "rccc")
    ),
    "drivenets": FabricKind("DriveNets", ("dnos",), ("ncp5",), ("spray",), ("dcqcn", "none")),
}
FALLBACK_NICS = ("connectx-7", "bluefield-3", "pollara-400", "connectx-8", "thor-ultra")
RELEASES = {"sonic": "202505", "cumulus": "5.15", "eos": "4.34", "dnos": "25.2", "infiniband": ""}
ADAPTIVE_SPECTRUM_GBPS = (200, 400)

_RELEASE_FORMS = {
    "sonic": r"20[0-9]{4}",
    "cumulus": r"5\.[0-9]{1,2}(\.[0-9]+)*",
    "eos": r"4\.[0-9]{2}[0-9.A-Za-z]*",
    "dnos": r"[0-9]+(\.[0-9]+)*",
    "infiniband": "",
}
_OLDEST_CUMULUS_MINOR = 14
_CUMULUS_PRIORITIES = {"roce_priority": 3, "cnp_priority": 6}
# The largest port MTU, less 50 bytes of VXLAN.
_MOST_TUNNELLED_MTU = {"sonic": 9166, "cumulus": 9166, "eos": 9164}


def refusals(intent: Intent) -> Iterator[Problem]:
    """Settings of a resolved intent that its platform cannot do."""
    fabric, kind = intent.fabric, FABRIC_KINDS[intent.fabric.type]
    if reason := _load_balancing_refusal(intent):
        yield intent.problem(*reason, "fabric.load_balancing")
    if fabric.congestion_control not in kind.congestion_control:
        cause = f"{kind.title} has no {fabric.congestion_control} congestion control"
        fix = f"use {' or '.join(kind.congestion_control)}"
        yield intent.problem(cause, fix, "fabric.congestion_control")
    if fabric.sharp and fabric.type != "infiniband":
        cause = f"SHARP exists only on InfiniBand, not on {kind.title}"
        yield intent.problem(cause, "remove `sharp`", "fabric.sharp")
    elif fabric.sharp and intent.infiniband.subnet_manager == "opensm":
        cause = "SHARP needs NVIDIA's subnet manager; upstream OpenSM lacks it"
        yield intent.problem(cause, "set `subnet_manager: nvidia`", "fabric.sharp")
    if not intent.qos.pfc and fabric.type == "infiniband":
        cause = "InfiniBand is lossless by credits, which cannot be turned off"
        yield intent.problem(cause, "remove `pfc`", "qos.pfc")
    elif not (intent.qos.pfc or intent.inventory.complete) and fabric.congestion_control == "none":
        cause = "with neither PFC nor congestion control, nothing slows a sender before loss"
        yield intent.problem(cause, "turn one of them on", "qos.pfc")
    if reason := _release_refusal(intent):
        yield intent.problem(*reason, "fabric.release")
    found = list(_setting_refusals(intent, intent))
    for cause, fix, key in found:
        yield intent.problem(cause, fix, key)
    for name, override in () if found else intent.overrides.items():
        for cause, fix, key in _setting_refusals(intent, overridden(intent, override)):
            yield intent.problem(cause, fix, f"overrides.{name}.{key}")


def _setting_refusals(intent: Intent, settings: Settings) -> Iterator[tuple[str, str, str]]:
    """The cause, the fix and the key, for the intent's own settings or those of an override."""
    os, qos = intent.fabric.os, settings.qos
    if intent.fabric.type == "uec" and qos.pfc and intent.uec.trimming:
        cause = "a queue that PFC keeps from overflowing never trims"
        yield cause, "remove `pfc`, or set `uec.trimming: false`", "qos.pfc"
    if intent.tenants and settings.mtu > (most := _MOST_TUNNELLED_MTU.get(os, settings.mtu)):
        cause = f"with VXLAN's headers, an MTU of {settings.mtu} is more than {os} carries"
        yield cause, f"use {most} or less", "mtu"
    if os == "eos" and qos.cnp_priority < qos.roce_priority:
        cause = "on EOS, a queue below the data's round-robin queue cannot be strict"
        yield cause, "give CNPs the higher priority", "qos.cnp_priority"
    if os != "cumulus":
        return
    for key, fixed in _CUMULUS_PRIORITIES.items():
        if getattr(qos, key) != fixed:
            cause = f"Cumulus's RoCE mode sets up its buffers for {key} {fixed} only"
            yield cause, f"use {fixed}; the DSCPs are free", f"qos.{key}"
    if settings.switch_lines(intent) and not all("=" in line for line in settings.extra_lines):
        cause = "startup.yaml is one tree, to which lines cannot be added"
        yield cause, "replace cumulus/startup.yaml.j2 through `templates`", "extra_lines"


def _load_balancing_refusal(intent: Intent) -> tuple[str, str] | None:
    fabric, kind = intent.fabric, FABRIC_KINDS[intent.fabric.type]
    mode = fabric.load_balancing
    if fabric.os == "sonic" and mode in ("adaptive", "flowlet"):
        fix = f"use {kind.load_balancing[0]}, `os: eos` with RoCE, or `type: spectrum-x`"
        return "community SONiC has no adaptive routing or dynamic load balancing", fix
    if fabric.type == "roce" and fabric.os == "cumulus" and mode in ("adaptive", "flowlet"):
        return "adaptive routing on Cumulus needs NICs that reorder", "use `type: spectrum-x`"
    if mode not in kind.load_balancing:
        cause = f"{kind.title} cannot do {mode} load balancing"
        return cause, f"use {' or '.join(kind.load_balancing)}"
    if mode == "spray" and fabric.type == "uec" and intent.uec.delivery == "rod":
        return "ordered delivery (rod) rules out spraying", "use `delivery: rud`, or ecmp"
    if mode != "adaptive":
        return None
    if fabric.type == "infiniband" and intent.infiniband.subnet_manager == "opensm":
        return "upstream OpenSM has no adaptive routing", "use ecmp, or `subnet_manager: nvidia`"
    if fabric.os == "cumulus" and fabric.uplink_speed not in ADAPTIVE_SPECTRUM_GBPS:
        cause = f"Spectrum's adaptive routing runs at 200G and 400G, not {fabric.uplink_speed}G"
        return cause, "set `uplink_speed: 400G`, or use ecmp"
    return None


def _release_refusal(intent: Intent) -> tuple[str, str] | None:
    os, release = intent.fabric.os, intent.fabric.release
    if not re.fullmatch(_RELEASE_FORMS[os], release):
        fix = f"write it like {RELEASES[os]}" if RELEASES[os] else "remove `release`"
        return f"{release!r} is not a release of {os}", fix
    switch = entry(intent.hardware.switches, intent.fabric.switch)
    if os == "sonic" and int(release) < (oldest := oldest_sonic_release(switch)):
        return f"{intent.fabric.switch} needs SONiC {oldest} or later", f"set `release: {oldest}`"
    if os == "cumulus" and int(release.split(".")[1]) < _OLDEST_CUMULUS_MINOR:
        oldest_cumulus = f"5.{_OLDEST_CUMULUS_MINOR}"
        return f"Cumulus {release} is older than {oldest_cumulus}", f"use {oldest_cumulus} or later"
    return None


def oldest_sonic_release(switch: SwitchModel) -> int:
    return max(sku.since_release for sku in switch.sonic)


def has_nvue_state_keys(release: str) -> bool:
    """NVUE renamed many keys in Cumulus Linux 5.15."""
    return not release.startswith("5.") or int(release.split(".")[1]) >= 15
