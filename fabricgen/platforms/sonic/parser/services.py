"""Checks of what a SONiC switch needs besides forwarding: its services and its management."""

from contextlib import suppress
from typing import Literal

from fabricgen.formats.blocks import UnreadableConfigError
from fabricgen.platforms.sonic import management
from fabricgen.platforms.sonic.parser.configdb import ConfigDb

_TABLES = ("DEVICE_METADATA", "MGMT_INTERFACE", "MGMT_VRF_CONFIG")


def check_services(db: ConfigDb) -> None:
    """Report a disabled service, and management settings that SONiC refuses or that leak."""
    for service in ("bgp", "swss", "syncd"):
        if "disabled" in str(db.row("FEATURE", service).get("state")):
            message = f"the {service} service is disabled, so the switch routes nothing"
            location = db.location("FEATURE", service, "state")
            db.files.report("platform", location, message, "enable it")
    _check_addresses(db)
    _check_vrf(db)
    with suppress(UnreadableConfigError):  # A malformed route is reported where routes are read.
        _check_routes(db)


def _check_addresses(db: ConfigDb) -> None:
    """sonic-mgmt_interface.yang wants each address's port, and a gateway of its own family."""
    # Releases that do not validate at boot run with such a file.
    severity: Literal["warning", "error"] = "warning" if db.files.build.ran_on_devices else "error"
    for key, row in db.table("MGMT_INTERFACE").items():
        if key.partition("|")[0] not in db.table("MGMT_PORT"):
            message = "MGMT_PORT lacks the port of this address, so SONiC's models refuse the file"
            db.files.report(
                "platform",
                db.location("MGMT_INTERFACE", key),
                message,
                "add the port to MGMT_PORT",
                severity=severity,
            )
        separator = ":" if ":" in key else "."
        if "|" in key and separator not in str(row.get("gwaddr", "")):
            message = "the management address has no gateway, so SONiC's models refuse the file"
            fix = "give the switch a `gateway` in the inventory, which is `gwaddr` in this entry"
            location = db.location("MGMT_INTERFACE", key)
            db.files.report("platform", location, message, fix, severity=severity)
    keys = list(management.ipv4_addresses({"MGMT_INTERFACE": db.table("MGMT_INTERFACE")}))
    if len({key.partition("|")[0] for key in keys}) < len(keys):
        message = "the management port has several IPv4 addresses, whose default routes compete"
        location = db.location("MGMT_INTERFACE", keys[-1])
        db.files.report("platform", location, message, "remove the old one", severity="warning")


def _check_vrf(db: ConfigDb) -> None:
    """sonic-ntp.yang and sonic-syslog.yang allow the management VRF only while it is on."""
    if management.has_management_vrf({name: db.table(name) for name in _TABLES}):
        return
    for table in ("NTP", "SYSLOG_SERVER"):
        for key, row in db.table(table).items():
            if row.get("vrf") == management.VRF:
                message = (
                    f"{table} uses the management VRF, which is off, so SONiC refuses the file"
                )
                fix = 'set its vrf to "default", or turn the VRF on'
                db.files.report("platform", db.location(table, key, "vrf"), message, fix)


def _check_routes(db: ConfigDb) -> None:
    tables = {name: db.table(name) for name in _TABLES}
    for key, route in db.table("STATIC_ROUTE").items():
        if management.leaks_into_fabric(key, route, tables):
            message = "SONiC announces this route to the management network into the fabric"
            fix = 'add "advertise": "false" to it'
            location = db.location("STATIC_ROUTE", key)
            db.files.report("platform", location, message, fix, severity="warning")
