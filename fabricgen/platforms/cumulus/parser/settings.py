"""An NVUE config as a flat list of settings, each spelled as release 5.15 spells it."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from fabricgen.errors import InputError
from fabricgen.formats.yamltext import Document, KeyPath, parse_yaml
from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.platforms.cumulus.profile import has_nvue_state_keys

FILE = "startup.yaml"
Words = tuple[str, ...]
_SWITCHES = {"on": "enabled", "off": "disabled"}
_OFF_IS_A_CHOICE = ("fec", "mode", "add-path-tx")
_GAINED_STATE_KEY = ("roce", "bgp", "adaptive-routing", "evpn", "vxlan", "ipv4-unicast")
_MOVED = {"address": ("ipv4", "address"), "gateway": ("ipv4", "gateway"), "vrf": ("vrf",)}


class Setting(NamedTuple):
    words: Words
    """As after `nv set`."""
    location: Location


def read_settings(files: DeviceFiles) -> list[Setting] | None:
    text = files.text(FILE)
    if text is None:
        return None
    # A switch has accepted the config that it runs, whichever release that is.
    release = "" if files.build.is_imported else files.build.intent.fabric.release
    if re.search(r"^nv set ", text, re.MULTILINE):
        written = list(_from_commands(files, text))
    elif document := _document(files, text):
        written = []
        for index, item in enumerate(document.data):
            for operation, tree in item.items():
                if operation == "set":
                    _flatten(document, (index, "set"), tree, written)
                elif operation != "header":
                    location = Location(document.file, document.line_of((index, operation)))
                    files.not_understood(location, operation)
                elif match := re.search(r"Cumulus Linux (5\.\d+)", str(tree)):
                    release = match[1]
    else:
        return None
    _check_release(files, written, release if release.startswith("5.") else "")
    return [Setting(_respelled(words), location) for words, location in written]


def _document(files: DeviceFiles, text: str) -> Document | None:
    try:
        document = parse_yaml(text, files.path(FILE))
    except InputError as error:
        problem = error.problems[0]
        message = f"{problem.cause}, so NVUE cannot be trusted to load it"
        files.report("syntax", Location(files.path(FILE), problem.line), message, problem.fix)
        return None
    if isinstance(document.data, list) and all(isinstance(item, dict) for item in document.data):
        return document
    message = "NVUE needs a list whose `set` item holds the settings, so it loads nothing"
    files.report("syntax", Location(files.path(FILE), 1), message, "start the file with `- set:`")
    return None


def _flatten(document: Document, path: KeyPath, value: Any, settings: list[Setting]) -> None:
    if value and isinstance(value, dict):
        for key, inner in value.items():
            _flatten(document, (*path, key), inner, settings)
        return
    words: Any = (*path[2:], str(value)) if value else path[2:]
    if words:
        settings.append(Setting(words, Location(document.file, document.lines.get(path))))


def _from_commands(files: DeviceFiles, text: str) -> Iterator[Setting]:
    for number, line in enumerate(text.split("\n"), 1):
        location = Location(files.path(FILE), number)
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            words = ["unbalanced quotes"]
        if words[:2] == ["nv", "set"] and words[2:]:
            yield Setting(tuple(words[2:]), location)
        elif words and words[:2] != ["nv", "config"]:
            files.not_understood(location, line)


def _respelled(words: Words) -> Words:
    if words[-1] in _SWITCHES and len(words) > 1 and words[-2] not in _OFF_IS_A_CHOICE:
        words = (*words[:-2], "state" if words[-2] == "enable" else words[-2], _SWITCHES[words[-1]])
    if len(words) > 3 and words[2] == "ip" and words[0] == "interface":
        return (*words[:2], *_MOVED.get(words[3], words[3:4]), *words[4:])
    return words


def _check_release(files: DeviceFiles, settings: list[Setting], release: str) -> None:
    if not release:
        return
    modern = has_nvue_state_keys(release)
    port_keys, switch_key = (("ip",), "enable") if modern else (("ipv4", "vrf"), "state")
    for words, location in settings:
        if len(words) > 2 and (
            (words[0] == "interface" and words[2] in port_keys)
            or (words[-2] == switch_key and words[-3] in _GAINED_STATE_KEY)
        ):
            era = "up to 5.14" if modern else "from 5.15"
            message = f"this key belongs to Cumulus {era}, so release {release} refuses the file"
            fix = "set `fabric.release` to what the switch runs, and build again"
            files.report("platform", location, message, fix)
            return
