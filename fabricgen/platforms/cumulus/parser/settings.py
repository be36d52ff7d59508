"""An NVUE config as a flat list of settings, each spelled as release 5.15 spells it."""

from typing import NamedTuple

from fabricgen.errors import InputError
from fabricgen.formats.blocks import UnreadableConfigError
from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.platforms.cumulus import syntax
from fabricgen.platforms.cumulus.profile import has_nvue_state_keys
from fabricgen.platforms.cumulus.syntax import FILE, Words

_GAINED_STATE_KEY = ("roce", "bgp", "adaptive-routing", "evpn", "vxlan", "ipv4-unicast")


class Setting(NamedTuple):
    """One setting, and where it stands."""

    words: Words
    """As after `nv set`."""
    location: Location


def read_settings(files: DeviceFiles) -> list[Setting] | None:
    """Read a switch's config. None, after reporting why, if NVUE could not load it at all."""
    text, path = files.text(FILE), files.path(FILE)
    if text is None:
        return None
    try:
        config = syntax.read(text, path)
    except InputError as error:
        problem = error.problems[0]
        message = f"{problem.cause}, so NVUE cannot be trusted to load it"
        files.report("syntax", Location(path, problem.line), message, problem.fix)
        return None
    except UnreadableConfigError:
        message = "NVUE needs a list whose `set` item holds the settings, so it loads nothing"
        files.report("syntax", Location(path, 1), message, "start the file with `- set:`")
        return None
    for statement in config.unknown:
        files.not_understood(Location(path, statement.line), statement.text)
    written = [Setting(each.words, Location(path, each.line)) for each in config.statements]
    # A switch has accepted the config that it runs, whichever release that is.
    planned_release = "" if files.build.ran_on_devices else files.build.intent.fabric.release
    release = config.release or planned_release
    if release.startswith("5."):
        _check_release(files, written, release)
    return [Setting(syntax.in_current_spelling(words), location) for words, location in written]


def _check_release(files: DeviceFiles, settings: list[Setting], release: str) -> None:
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
