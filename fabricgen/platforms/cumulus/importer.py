"""Importing a Cumulus switch: startup.yaml, or `nv config show -o commands`."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from fabricgen.adopt.discovery import Node
from fabricgen.adopt.identity import IPV4, Identity, first_match, whole_number
from fabricgen.adopt.importer import Importer
from fabricgen.adopt.panel import Panel, panel_by_names
from fabricgen.adopt.saved import Evidence, Recognition, without_prompts
from fabricgen.formats.blocks import UnreadableConfigError
from fabricgen.formats.statements import path_lines
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.platforms.cumulus import syntax
from fabricgen.platforms.cumulus.profile import OLDEST_MINOR_RELEASE
from fabricgen.platforms.cumulus.syntax import FILE

_MARK = re.compile(rf"^- +(set|header):|{syntax.SET_COMMAND.pattern}", re.MULTILINE)
_KEYS_UP_TO_5_14 = re.compile(r"^interface \S+ ip address |\benable on$", re.MULTILINE)
_DEFAULT_POLLING_MS = 100
_DEFAULT_POLLS = 3
_PARSED_LANES = 8
"""A config states each cage's split, which the parser turns into a share of eight lanes."""


class CumulusImporter(Importer):
    """Reads the name, the release and the management port of a Cumulus switch."""

    what_to_save = "Cumulus's startup.yaml"
    usual_names = r"startup\.ya?ml"
    name_words = ("nvue",)
    encrypted_mark = syntax.ENCRYPTED

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Know either form by its `set` item or its `nv set` lines."""
        return Recognition(FILE, Evidence.STRUCTURE) if _MARK.search(text) else None

    def clean(self, name: str, text: str, location: Path) -> str:
        """Blank the prompts around the output of `nv config show`."""
        return without_prompts(text, "nv (?!set )")

    def identity(self, files: Mapping[str, str]) -> Identity:
        """Read the settings, and the release and the model in NVUE's header."""
        try:
            config = syntax.read(files[FILE])
        except UnreadableConfigError:
            return Identity()  # The parser says what is wrong with it.
        lines = path_lines(config.statements)
        # A build's own file names its release in a comment.
        release = config.release or first_match(r"Cumulus Linux (5\.\d+)", files[FILE]) or ""
        if not release and _KEYS_UP_TO_5_14.search(lines):
            release = "5.14"
        polling_ms = whole_number(first_match(r"pfc-watchdog polling-interval (\d{1,9})", lines))
        polls = whole_number(first_match(r"pfc-watchdog robustness (\d{1,9})", lines))
        described = re.findall(r"^interface (swp\S+) description (.*)", lines, re.MULTILINE)
        return Identity(
            hostname=first_match(r"^system hostname (\S+)", lines) or "",
            hardware=config.model,
            release=release,
            management=first_match(rf"^interface eth0 ip(?:v4)? address ({IPV4}/\d+)", lines),
            gateway=first_match(rf"^interface eth0 ip(?:v4)? gateway ({IPV4})", lines),
            watchdog_ms=(polling_ms or _DEFAULT_POLLING_MS) * (polls or _DEFAULT_POLLS),
            keepalive_s=whole_number(first_match(r"timers keepalive (\d{1,9})", lines)),
            descriptions={port: text for ports, text in described for port in ports.split(",")},
        )

    def panel(self, switch: Node, model: SwitchModel) -> Panel:
        """Place the ports by their names and the splits that the config states."""
        return panel_by_names(switch, model, _PARSED_LANES)

    def default_class(self, dscp: int) -> int:
        """RoCE mode maps each block of eight DSCPs to one class."""
        return dscp // 8

    def buildable_release(self, release: str) -> str:
        """Raise a release that is older than the templates know."""
        is_too_old = int(release.split(".")[1]) < OLDEST_MINOR_RELEASE
        return f"5.{OLDEST_MINOR_RELEASE}" if is_too_old else release


IMPORTER: Importer = CumulusImporter()
