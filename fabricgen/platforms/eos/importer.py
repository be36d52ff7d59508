"""Importing an EOS switch: `show running-config`, whole or in fragments."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from fabricgen.adopt.identity import BGP_KEEPALIVE, IPV4, Identity, first_match, whole_number
from fabricgen.adopt.importer import Importer
from fabricgen.adopt.saved import Evidence, Recognition
from fabricgen.formats.statements import Statement, path_lines
from fabricgen.platforms.eos import syntax
from fabricgen.platforms.eos.syntax import FILE
from fabricgen.platforms.frr.fragments import has_frr_keyword, has_routing

_HEADER = re.compile(r"RANCID-CONTENT-TYPE: arista|^! device: .*EOS", re.MULTILINE)
_PORT_HEADING = re.compile(r"^int\w* (Et|Ma|Vx)\w*\d", re.MULTILINE)
_PORT_SETTING = re.compile(
    r"^ *(no switchport|switchport|ip routing|no shut|shutdown|ip address)", re.MULTILINE
)
_START_OF_A_WHOLE_CONFIG = re.compile(r"^(interface|frr) ", re.MULTILINE)


class EosImporter(Importer):
    """Reads the name, the management port and the services of an EOS switch."""

    what_to_save = "EOS's running-config"
    usual_names = r"\.cfg$"
    name_words = ("eos",)
    takes_queue_weights = True

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Know a config by its header or its ports, and a fragment by its routing."""
        heading = _PORT_HEADING.search(text)
        if _HEADER.search(text) or (heading and _PORT_SETTING.search(text, heading.end())):
            return Recognition(FILE, Evidence.STYLE)
        is_routing = has_routing(text)
        if is_routing and not has_frr_keyword(text) and _is_named_like_ours(path):
            return Recognition(FILE, Evidence.STYLE)
        if is_routing and not _START_OF_A_WHOLE_CONFIG.search(text):
            return Recognition(FILE, Evidence.FRAGMENT)
        return None

    def identity(self, files: Mapping[str, str]) -> Identity:
        """Read the statements, and the model and the release in the header."""
        text = files[FILE]
        statements = syntax.read(text)
        lines = path_lines(statements)
        vrf = first_match(r"^interface Management\S* vrf (?:forwarding )?(\S+)", lines)
        address = first_match(rf"^interface Management\S* ip address ({IPV4}/\d+)", lines)
        in_vrf = f"vrf {re.escape(vrf)} " if vrf else ""
        gateway = first_match(rf"^ip route {in_vrf}0\.0\.0\.0/0 (?:Ma\S+ )?({IPV4})", lines)
        watchdog_s = first_match(r"pause watchdog default timeout (\S+)", lines)
        return Identity(
            hostname=first_match(r"^hostname (\S+)", lines) or "",
            # Only the comment at the top of `show running-config` has these two.
            hardware=first_match(r"^! device: \S+ \(([^,)]+)", text) or "",
            release=first_match(r"^!.*EOS[- ](4\.\d\d[0-9.A-Za-z]{0,10})", text) or "",
            management=address,
            gateway=gateway if address else None,
            management_vrf=vrf is not None,
            watchdog_ms=whole_number(watchdog_s, 1000),
            keepalive_s=whole_number(first_match(BGP_KEEPALIVE, lines)),
            services={
                "ntp": re.findall(r"^ntp server (?:vrf \S+ )?(\S+)", lines, re.MULTILINE),
                "dns": re.findall(r"^ip name-server (?:vrf \S+ )?(\S+)", lines, re.MULTILINE),
                "syslog": re.findall(rf"^logging (?:vrf \S+ )?host ({IPV4})", lines, re.MULTILINE),
            },
            descriptions=_descriptions(statements),
        )


def _is_named_like_ours(path: PurePosixPath) -> bool:
    return path.suffix == ".cfg" and "frr" not in path.name


def _descriptions(statements: list[Statement]) -> dict[str, str]:
    descriptions = {}
    for statement in statements:
        match statement.path:
            case ("interface", ports, "description", *words):
                descriptions.update(dict.fromkeys(ports.split(","), " ".join(words)))
    return descriptions


IMPORTER: Importer = EosImporter()
