"""What each platform's config says about the box itself: name, hardware, management, timers."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from fabricgen.adopt.discovery import Identity
from fabricgen.adopt.folder import FileKind
from fabricgen.formats.statements import path_lines
from fabricgen.formats.yamltext import parse_yaml
from fabricgen.platforms.cumulus.syntax import interface_names as swp_names
from fabricgen.platforms.dnos import syntax as dnos

_IP = r"\d+\.\d+\.\d+\.\d+"


def _first(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.M)
    return match[1] if match else None


def _number(text: object, scale: int = 1) -> int | None:
    with suppress(ValueError, OverflowError):
        return round(float(str(text)) * scale)
    return None


def _sonic(files: Mapping[FileKind, str]) -> Identity:
    tables = {
        name: {key: row for key, row in table.items() if isinstance(row, dict)}
        for name, table in json.loads(files[FileKind.CONFIG_DB]).items()
        if isinstance(table, dict)
    }

    def column(table: str, field: str) -> dict[str, str]:
        return {key: str(row[field]) for key, row in tables.get(table, {}).items() if field in row}

    def metadata(field: str) -> str:
        return column("DEVICE_METADATA", field).get("localhost", "")

    management = next((k for k in tables.get("MGMT_INTERFACE", {}) if re.search(_IP, k)), "")
    far_ports = column("DEVICE_NEIGHBOR", "port")
    neighbors = column("DEVICE_NEIGHBOR", "name").items()
    keepalive = _first(r"timers (?:bgp )?(\d{1,9}) \d+", files.get(FileKind.FRR, ""))
    services = {"ntp": "NTP_SERVER", "dns": "DNS_NAMESERVER", "syslog": "SYSLOG_SERVER"}
    return Identity(
        hostname=metadata("hostname"),
        hardware=metadata("hwsku"),
        management=management.partition("|")[2] or None,
        gateway=column("MGMT_INTERFACE", "gwaddr").get(management),
        mac=metadata("mac") or None,
        management_vrf="true" in column("MGMT_VRF_CONFIG", "mgmtVrfEnabled").values(),
        watchdog_ms=_number(next(iter(column("PFC_WD", "detection_time").values()), None)),
        keepalive_s=_number(
            keepalive or next(iter(column("BGP_NEIGHBOR", "keepalive").values()), "")
        ),
        services={key: list(tables.get(table, {})) for key, table in services.items()},
        aliases={alias.lower(): port for port, alias in column("PORT", "alias").items()},
        descriptions=column("PORT", "description")
        | {port: f"{name} {far_ports.get(port, '')}" for port, name in neighbors},
        tables=tables,
    )


def _eos(files: Mapping[FileKind, str]) -> Identity:
    text = files[FileKind.EOS]
    blocks = re.findall(r"^interface (\S+)\n((?:[ \t]+.*\n)*)", text, re.M)
    management = "".join(lines for name, lines in blocks if name.startswith("Ma"))
    vrf = _first(r"^\s+vrf (?:forwarding )?(\S+)", management)
    default_route = rf"^ip route {f'vrf {re.escape(vrf)} ' if vrf else ''}0\.0\.0\.0/0 (?:Ma\S+ )?"
    address = _first(rf"ip address ({_IP}/\d+)", management)
    return Identity(
        hostname=_first(r"^hostname (\S+)", text) or "",
        hardware=_first(r"^! device: \S+ \(([^,)]+)", text) or "",
        release=_first(r"^!.*EOS[- ](4\.\d\d[0-9.A-Za-z]{0,10})", text) or "",
        management=address,
        gateway=address and _first(f"{default_route}({_IP})", text),
        management_vrf=vrf is not None,
        watchdog_ms=_number(_first(r"pause watchdog default timeout (\S+)", text), 1000),
        keepalive_s=_number(_first(r"timers (?:bgp )?(\d{1,9}) \d+", text)),
        services={
            "ntp": re.findall(r"^ntp server (?:vrf \S+ )?(\S+)", text, re.M),
            "dns": re.findall(r"^ip name-server (?:vrf \S+ )?(\S+)", text, re.M),
            "syslog": re.findall(rf"^logging (?:vrf \S+ )?host ({_IP})", text, re.M),
        },
        descriptions={
            name: description
            for name, lines in blocks
            if (description := _first(r"^\s+description (.*)", lines))
        },
    )


def _nvue_lines(tree: Any, words: str = "") -> Iterator[str]:
    if isinstance(tree, list):
        for item in tree:
            yield from _nvue_lines(item.get("set") if isinstance(item, dict) else None)
    elif tree and isinstance(tree, dict):
        for key, inner in tree.items():
            yield from _nvue_lines(inner, f"{words}{key} ")
    else:
        yield f"{words}{tree or ''}".strip()


def _cumulus(files: Mapping[FileKind, str]) -> Identity:
    saved = files[FileKind.NVUE]
    if commands := re.findall(r"^nv set (.*)", saved, re.M):
        lines = []
        for command in commands:
            with suppress(ValueError):
                lines.append(" ".join(shlex.split(command)))
    else:
        lines = list(_nvue_lines(parse_yaml(saved, FileKind.NVUE).data))
    text = "\n".join(lines)
    has_old_keys = re.search(r"^interface \S+ ip address |\benable on$", text, re.M)
    polling_ms = _number(_first(r"pfc-watchdog polling-interval (\d{1,9})", text)) or 100
    return Identity(
        hostname=_first(r"^system hostname (\S+)", text) or "",
        hardware=_first(r"^ +model: *(\S+)", saved) or "",
        release=_first(r"Cumulus Linux (5\.\d+)", saved) or ("5.14" if has_old_keys else ""),
        management=_first(rf"^interface eth0 ip(?:v4)? address ({_IP}/\d+)", text),
        gateway=_first(rf"^interface eth0 ip(?:v4)? gateway ({_IP})", text),
        watchdog_ms=polling_ms * (_number(_first(r"pfc-watchdog robustness (\d{1,9})", text)) or 3),
        keepalive_s=_number(_first(r"timers keepalive (\d{1,9})", text)),
        descriptions={
            name: description
            for names, description in re.findall(
                r"^interface (swp\S+) description (.*)", text, re.M
            )
            for name in swp_names(names)
        },
    )


def _dnos(files: Mapping[FileKind, str]) -> Identity:
    text = path_lines(dnos.read(files[FileKind.DNOS]))
    described = re.findall(r'^interfaces (\S+) description "?([^"\n]*)', text, re.M)
    return Identity(
        hostname=_first(r"^system name (\S+)", text) or "", descriptions=dict(described)
    )


# By the file that every switch of the platform has: its OS, and how to read its identity.
PLATFORMS: dict[FileKind, tuple[str, Callable[[Mapping[FileKind, str]], Identity]]] = {
    FileKind.CONFIG_DB: ("sonic", _sonic),
    FileKind.EOS: ("eos", _eos),
    FileKind.NVUE: ("cumulus", _cumulus),
    FileKind.DNOS: ("dnos", _dnos),
}
