"""A SONiC switch's real files, as far as Batfish reads them."""

import json
import re

from fabricgen.buildfolder.read import Build
from fabricgen.network.model import Router
from fabricgen.platforms.sonic import syntax
from fabricgen.platforms.sonic.syntax import CONFIG_DB, FRR_CONF
from fabricgen.redact import hide_config
from fabricgen.verify.batfish.native import (
    NativeConfigs,
    SnapshotFile,
    SnapshotFiles,
    lines_without_secrets,
)

FILE_FORMAT = "SONIC"
# FRR's path to the ASIC, its logging, its timers and its recovery.
IGNORABLE = re.compile(
    r"(no )?(exit$|#|fpm |zebra |log |agentx|ip nht |ip protocol bgp |bfd|bgp ebgp-requires-policy"
    r"|bgp graceful-restart|bgp suppress-fib-pending|neighbor \S+ capability extended-nexthop)"
)
_TABLES_READ = re.compile(r"PORT|(LOOPBACK_)?INTERFACE|ACL_(TABLE|RULE)")
_TABLES_LOST = re.compile(r"PORTCHANNEL.*|VRF|VXLAN_.*|VLAN.*|STATIC_ROUTE|BGP_(NEIGHBOR|GLOBALS)")


def snapshot_path(router: Router, file: str) -> str:
    """Where Batfish looks for a file of a SONiC switch."""
    return f"sonic_configs/{router.name}/{file}"


class SonicConfigs:
    """Gives Batfish frr.conf whole, and those tables of config_db.json that it knows."""

    def files(self, build: Build, router: Router) -> SnapshotFiles | None:
        """Return both files. None if a table that Batfish lacks would change the routes."""
        db_path, frr_path = (f"configs/{router.name}/{file}" for file in (CONFIG_DB, FRR_CONF))
        tables = syntax.read_usable_tables(build.read(db_path) or "{}")
        frr_conf = build.read(frr_path)
        if frr_conf is None or any(tables[name] for name in filter(_TABLES_LOST.fullmatch, tables)):
            return None
        known = {name: table for name, table in tables.items() if _TABLES_READ.fullmatch(name)}
        known["DEVICE_METADATA"] = {"localhost": {"hostname": router.name}}
        for entry in known.get("INTERFACE", {}).values():
            entry.pop("ipv6_use_link_local_only", None)  # Batfish would drop the whole table.
        lines = lines_without_secrets(frr_path, frr_conf)
        return {
            snapshot_path(router, CONFIG_DB): SnapshotFile(
                hide_config(db_path, json.dumps(known)), FILE_FORMAT, original=db_path
            ),
            snapshot_path(router, FRR_CONF): SnapshotFile(
                "\n".join([*lines, ""]),
                FILE_FORMAT,
                original=frr_path,
                original_lines=range(1, len(lines) + 1),
                ignorable=IGNORABLE,
            ),
        }


BATFISH: NativeConfigs = SonicConfigs()
