"""The configs that Batfish reads itself, less their secrets and what does not bear on routing.

A line that is left out becomes a comment, so that Batfish's line numbers are those of the build.
"""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from fabricgen.buildfolder.read import Build
from fabricgen.network.model import Router
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.redact import HIDDEN, hide_config


class SnapshotFile(NamedTuple):
    text: str
    original: str | None = None
    """Its path in the build; None for a stand-in."""


_SONIC_READ = re.compile(r"PORT|(LOOPBACK_)?INTERFACE|ACL_(TABLE|RULE)")
_SONIC_LOST = re.compile(r"PORTCHANNEL.*|VRF|VXLAN_.*|VLAN.*|STATIC_ROUTE|BGP_(NEIGHBOR|GLOBALS)")
_EOS_READ = re.compile(
    r"interface |vlan |vrf |router bgp |route-map |peer-filter |service routing "
    r"|(no )?ip (routing|route |prefix-list |as-path |community-list |access-list )"
)
ALLOWED_LINES = re.compile(
    r"(no )?("
    # FRR: the path to the ASIC, logging, timers and recovery
    r"exit$|#|fpm |zebra |log |agentx|ip nht |ip protocol bgp |bfd|bgp ebgp-requires-policy"
    r"|bgp graceful-restart|bgp suppress-fib-pending|neighbor \S+ capability extended-nexthop"
    # EOS: the physical port and its QoS
    r"|speed |error-correction |service-profile |bandwidth percent "
    r"|neighbor \S+ next-hop address-family ipv6 originate|ip routing ipv6 interfaces"
    r")"
)
"""Lines that Batfish may pass over, since the routes that BGP settles on do not depend on them."""


def _without_secrets(path: str, text: str) -> list[str]:
    """The lines of a config, with a comment for each one that holds a secret."""
    lines = hide_config(path, text).removesuffix("\n").split("\n")
    return ["!" if HIDDEN in line else line for line in lines]


def _sonic(build: Build, router: Router) -> dict[str, SnapshotFile] | None:
    db_path, frr_path = (f"configs/{router.name}/{f}" for f in ("config_db.json", "frr.conf"))
    db, frr = json.loads(build.read(db_path) or "{}"), build.read(frr_path)
    if frr is None or any(rows and _SONIC_LOST.fullmatch(table) for table, rows in db.items()):
        return None
    tables = {table: rows for table, rows in db.items() if _SONIC_READ.fullmatch(table)}
    tables["DEVICE_METADATA"] = {"localhost": {"hostname": router.name}}
    for row in tables.get("INTERFACE", {}).values():
        row.pop("ipv6_use_link_local_only", None)  # It would make Batfish drop the whole table.
    lines = _without_secrets(frr_path, frr)
    folder = f"sonic_configs/{router.name}"
    return {
        f"{folder}/config_db.json": SnapshotFile(hide_config(db_path, json.dumps(tables)), db_path),
        f"{folder}/frr.conf": SnapshotFile("\n".join([*lines, ""]), frr_path),
    }


def _eos(build: Build, router: Router) -> dict[str, SnapshotFile] | None:
    path = f"configs/{router.name}/eos.cfg"
    text = build.read(path) or ""
    lines, kept = [], False
    for line, shown in zip(text.split("\n"), _without_secrets(path, text), strict=False):
        if line[:1].strip() and not line.startswith("!"):
            kept = bool(_EOS_READ.match(line))
        lines.append(shown if kept and "!" not in line[:1] else "!")
    lines += ["!RANCID-CONTENT-TYPE: arista", f"hostname {router.name}", ""]
    return {f"configs/{router.name}.cfg": SnapshotFile("\n".join(lines), path)}


_BY_OS: dict[str, Callable[[Build, Router], dict[str, SnapshotFile] | None]] = {
    "sonic": _sonic,
    "eos": _eos,
}


def native_files(build: Build, router: Router) -> dict[str, SnapshotFile] | None:
    """None where Batfish lacks the platform, or would lose the node or its routes."""
    overlay = any(vrf != DEFAULT_VRF for vrf in router.bgp) or any(
        "evpn" in neighbor.families for bgp in router.bgp.values() for neighbor in bgp.neighbors
    )
    return _BY_OS[router.os](build, router) if router.os in _BY_OS and not overlay else None
