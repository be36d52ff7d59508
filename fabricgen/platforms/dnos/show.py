"""The output of DNOS's show commands, in the forms of napalm's getters."""

import re
from typing import Any

_SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def facts(system: str) -> dict[str, Any]:
    """Read `show system`, taking the first NCP's model and the first member's serial number."""
    members = [row for row in _rows(system) if len(row) >= 8]
    name = _field(system, r"System Name: ([^,\n]+)")
    return {
        "hostname": name,
        "fqdn": name,
        "vendor": "DriveNets",
        "model": next((row[4] for row in members if row[0] == "NCP"), ""),
        "serial_number": next((row[7] for row in members if row[7]), ""),
        "os_version": _field(system, r"Version: DNOS \[(.*?)\]"),
        "uptime": _uptime_s(_field(system, r"System Uptime: (.*)")),
    }


def interfaces(table: str) -> dict[str, dict[str, Any]]:
    """Read `show interfaces`. A port's speed is in its name."""
    return {
        row[0]: {
            "is_up": row[2] == "up",
            "is_enabled": row[1] == "enabled",
            "description": "",
            "last_flapped": -1.0,
            "mtu": int(row[6]) if row[6].isdigit() else 0,
            "speed": float(_field(row[0], r"^ge(\d+)-") or 0) * 1000,
            "mac_address": "",
        }
        for row in _rows(table)
        if len(row) > 6
    }


def lldp_neighbors(table: str) -> dict[str, list[dict[str, str]]]:
    """Read `show lldp neighbors`."""
    neighbors: dict[str, list[dict[str, str]]] = {}
    for row in _rows(table):
        if len(row) > 2 and row[1]:
            neighbors.setdefault(row[0], []).append({"hostname": row[1], "port": row[2]})
    return neighbors


def bgp_neighbors(summary: str) -> dict[str, dict[str, Any]]:
    """Read a BGP summary with a row for each peer, which ends in State/PfxRcd.

    This is the customary form. No public source confirms it for DNOS.
    """
    local_as = int(_field(summary, r"local AS number (\d+)") or 0)
    rows = re.findall(r"^\W*(\d+(?:\.\d+){3})\W+4\W+(\d+)\b.*?(\S+)[ |]*$", summary, re.M)
    peers = {
        address: {
            "local_as": local_as,
            "remote_as": int(remote_as),
            "remote_id": "",
            "is_up": state.isdigit(),
            "is_enabled": "admin" not in state.lower(),
            "description": "",
            "uptime": -1,
            "address_family": {
                "ipv4": {
                    "received_prefixes": -1,
                    "accepted_prefixes": int(state) if state.isdigit() else 0,
                    "sent_prefixes": -1,
                }
            },
        }
        for address, remote_as, state in rows
    }
    router_id = _field(summary, r"router identifier ([\d.]+)")
    return {"global": {"router_id": router_id, "peers": peers}} if peers else {}


def _rows(table: str) -> list[list[str]]:
    """The cells of a pipe-delimited table, without its heading."""
    lines = [line.strip() for line in table.splitlines() if line.lstrip().startswith("|")]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    return [row for row in rows[1:] if row[0].strip("-+")]


def _field(text: str, pattern: str) -> str:
    match = re.search(pattern, text)
    return match[1].strip() if match else ""


def _uptime_s(text: str) -> float:
    seconds = sum(
        int(n) * _SECONDS[unit] for n, unit in re.findall(r"(\d+) (day|hour|minute|second)", text)
    )
    if clock := re.search(r"(\d+):(\d\d):(\d\d)", text):
        seconds += int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    return float(seconds)
