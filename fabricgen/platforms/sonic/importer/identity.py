"""What config_db.json says about the switch itself."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from fabricgen.adopt.discovery import Node
from fabricgen.adopt.identity import BGP_KEEPALIVE, IPV4, Identity, first_match, whole_number
from fabricgen.formats.statements import path_lines
from fabricgen.platforms.frr import syntax as frr
from fabricgen.platforms.sonic import syntax
from fabricgen.platforms.sonic.syntax import CONFIG_DB, FRR_CONF, Tables

_SERVICE_TABLES = {"ntp": "NTP_SERVER", "dns": "DNS_NAMESERVER", "syslog": "SYSLOG_SERVER"}


@dataclass(slots=True, kw_only=True)
class SonicIdentity(Identity):
    """Keeps the tables too, for the lanes and buffers of the SKU."""

    tables: Tables


def tables_of(switch: Node) -> Tables:
    """Return the config_db of a switch that runs SONiC."""
    assert isinstance(switch.identity, SonicIdentity)
    return switch.identity.tables


def read_identity(files: Mapping[str, str]) -> SonicIdentity:
    """Read a switch's identity from its config_db.json, and its frr.conf if it has one."""
    tables = syntax.read_usable_tables(files[CONFIG_DB])

    def column(table: str, field: str) -> dict[str, str]:
        return {key: str(row[field]) for key, row in tables.get(table, {}).items() if field in row}

    def first_value(table: str, field: str) -> str | None:
        return next(iter(column(table, field).values()), None)

    metadata = syntax.metadata(tables)
    management = next((key for key in tables.get("MGMT_INTERFACE", {}) if re.search(IPV4, key)), "")
    routing = path_lines(frr.read(files.get(FRR_CONF, "")))
    keepalive_s = first_match(BGP_KEEPALIVE, routing)
    neighbors = {
        port: (str(row.get("name", "")), str(row.get("port", "")))
        for port, row in tables.get("DEVICE_NEIGHBOR", {}).items()
    }
    descriptions = column("PORT", "description")
    descriptions |= {port: " ".join(far) for port, far in neighbors.items() if far[0]}
    return SonicIdentity(
        hostname=str(metadata.get("hostname", "")),
        hardware=str(metadata.get("hwsku", "")),
        management=management.partition("|")[2] or None,
        gateway=column("MGMT_INTERFACE", "gwaddr").get(management),
        mac=str(metadata.get("mac", "")) or None,
        management_vrf="true" in column("MGMT_VRF_CONFIG", "mgmtVrfEnabled").values(),
        watchdog_ms=whole_number(first_value("PFC_WD", "detection_time")),
        keepalive_s=whole_number(keepalive_s or first_value("BGP_NEIGHBOR", "keepalive")),
        services={key: list(tables.get(table, {})) for key, table in _SERVICE_TABLES.items()},
        aliases=syntax.port_aliases(tables),
        descriptions=descriptions,
        planned_neighbors=neighbors,
        states_cable_lengths="CABLE_LENGTH" in tables,
        tables=tables,
    )
