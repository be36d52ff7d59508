"""The one reader of an NVUE config: startup.yaml, `nv config show`, or a list of `nv set` lines.

Either form gives statements whose words are those after `nv set`, with ranges spelled out:

    - set:                                   ("interface", "swp1,swp2", "link", "mtu", "9000")
        interface:
          swp1-2: {link: {mtu: 9000}}

`read` keeps each setting's line, for findings. `read_tree` is for comparing and editing. It keeps
no lines, which makes it several times as fast.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from fabricgen.errors import InputError
from fabricgen.formats import yamltext
from fabricgen.formats.blocks import Tree, UnreadableConfigError, branch, overlay, parse_yaml
from fabricgen.formats.statements import Statement, TreeSyntax

FILE = "startup.yaml"
MASKED = "*"
"""How `nv config show` prints a secret."""
ENCRYPTED = "$nvsec$"
"""How a secret starts in the startup.yaml that NVUE writes."""
Words = tuple[str, ...]

_PROMPT = re.compile(r"^[\w.-]+@[\w.:~/-]+[$#] ")
SET_COMMAND = re.compile(r"^(?:[\w.-]+@[\w.:~/-]+[$#] )?nv set ", re.MULTILINE)
"""A `nv set` line, with or without the prompt at which it was typed."""
_MAX_INTERFACES = 20_000
# PyYAML's C class is several times as fast, but not in every build of it.
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_SPAN = re.compile(r"([A-Za-z_]*|\w+\.)(\d{1,9}(?:-\d{1,9})?)(?:s(\d{1,2}(?:-\d{1,2})?))?")
# `nv config show` folds these keys into ranges too, unless it is given `--expand`.
_KEYED_BY_NUMBERS = ("dscp", "pcp", "switch-priority", "traffic-class", "vlan")
_NUMBER_LIST = re.compile(r"\d+(?:[,-]\d+)+")
# In a `nv set` line, the last word is a value, except in these. There it is a key of its own,
# as in `address: {10.0.0.1/31: {}}`. NVUE's schema says which settings are such maps.
_ENDS_IN_KEY = re.compile(
    r"(.* )?(ip(v[46])? (vrr )?(address|gateway)|link (state|breakout)|member|network|via"
    r"|aggregate-route|redistribute|route-target|vni|(large-)?community"
    r"|(route-map|acl) \S+ rule \S+ action|prefix-list \S+ rule \S+ match|domain \S+ vlan"
    r"|pfc \S+ switch-priority"
    r"|bgp (neighbor|peer-group)|server|pool|search|listening-address|(allow|deny)-users"
    r"|readonly-community(-v6)?( \S+ access)?|bridge domain|trigger|counter-type|priority-group"
    r"|(egress-eligibility|egress-buffer|latency-measurement) traffic-class|role \S+ class|backup"
    r"|dhcp-(relay|server)6? \S+ interface|(up|down)stream(-interface)?|domain-name-server|rdnss"
    r"|dnssl|head-end-replication|authorized-key|trap-destination|member-as|collector|ntp listen"
    r"|ssh-server (port|vrf)|nexthop-tracking \S+ route-map|stats-group|from-vrf list) \S+"
    r"|(interface|vrf) \S+|qos roce|.* qos pfc-watchdog|.* route-export to-evpn"
    r"|.* bgp .*address-family \S+|.* acl \S+ (in|out)bound( control-plane)?"
)

# Release 5.15 renamed these. The parser and the importer know only the new spelling.
_SWITCHES = {"on": "enabled", "off": "disabled"}
_OFF_IS_A_CHOICE = ("fec", "mode", "add-path-tx")
_MOVED_FROM_IP = {"address": ("ipv4", "address"), "gateway": ("ipv4", "gateway"), "vrf": ("vrf",)}


@dataclass(slots=True)
class NvueConfig:
    """All that a file says."""

    statements: list[Statement] = field(default_factory=list)
    unknown: list[Statement] = field(default_factory=list)
    """Commands other than `nv set`, and items other than `set` and `header`."""
    release: str = ""
    """From the header that NVUE writes, such as 5.14."""
    model: str = ""
    """Likewise, such as SN5600."""


def interface_names(key: str) -> list[str]:
    """Unfold a key that stands for several interfaces, such as `swp1-4,7` or `swp1-2s0-1`.

    Raises ValueError if a range runs backwards or is absurdly long.
    """
    if "," not in key and "-" not in key:
        return [key]
    names: list[str] = []
    stem = ""
    for part in key.split(","):
        span = _SPAN.fullmatch(part)
        if span is None:
            names.append(part)
            continue
        stem = span[1] or stem
        suffixes = [f"s{child}" for child in _numbers(span[3])] if span[3] else [""]
        numbers = _numbers(span[2])
        if len(names) + len(numbers) * len(suffixes) > _MAX_INTERFACES:
            raise ValueError(f"more than {_MAX_INTERFACES:,} interfaces")
        names += [f"{stem}{number}{suffix}" for number in numbers for suffix in suffixes]
    return names


def _numbers(span: str) -> range:
    first, _, last = span.partition("-")
    numbers = range(int(first), int(last or first) + 1)
    if not numbers:
        raise ValueError("a range that runs backwards")
    return numbers


def in_current_spelling(words: Words) -> Words:
    """Spell a setting as release 5.15 does: `enable on` is `state enabled`, `ip` is `ipv4`."""
    if len(words) > 1 and words[-1] in _SWITCHES and words[-2] not in _OFF_IS_A_CHOICE:
        key = "state" if words[-2] == "enable" else words[-2]
        words = (*words[:-2], key, _SWITCHES[words[-1]])
    if len(words) > 3 and words[0] == "interface" and words[2] == "ip":
        return (*words[:2], *_MOVED_FROM_IP.get(words[3], words[3:4]), *words[4:])
    return words


def is_opaque(value: object) -> bool:
    """Whether a value is a secret that NVUE has masked or encrypted."""
    return isinstance(value, str) and (value == MASKED or value.startswith(ENCRYPTED))


def read(text: str, path: str = FILE) -> NvueConfig:
    """Read a config, with the line of each setting.

    Raises InputError for text that is not YAML, and UnreadableConfigError for YAML that is not
    a list of items. `path` is for the message.
    """
    if _is_commands(text):
        config = _read_commands(text)
    else:
        config = _read_document(yamltext.parse_yaml(text, path))
    for statement in config.statements:
        statement.words = _with_ranges_unfolded(statement.words)
    return config


def _is_commands(text: str) -> bool:
    return "nv set " in text and SET_COMMAND.search(text) is not None


def _read_commands(text: str) -> NvueConfig:
    config = NvueConfig()
    for number, line, words in _commands(text):
        if words[:2] == ("nv", "set") and words[2:]:
            config.statements.append(Statement(words[2:], number, line))
        elif words and words[:2] != ("nv", "config"):
            config.unknown.append(Statement(words, number, line))
    return config


def _commands(text: str) -> Iterator[tuple[int, str, Words]]:
    """Each command's line number, text and words. A quoted value, as of a banner, may run on."""
    command, first = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if command and SET_COMMAND.match(line):  # The quote was never closed.
            yield first, command.partition("\n")[0], tuple(command.split()[:1])
            command = ""
        if command:
            command += f"\n{line}"
            if "'" not in line and '"' not in line:
                continue
        else:
            command, first = _PROMPT.sub("", line), number
        with suppress(ValueError):
            yield first, command, tuple(shlex.split(command, comments=True))
            command = ""
    if command:
        yield first, command.partition("\n")[0], tuple(command.split()[:1])


def _read_document(document: yamltext.Document) -> NvueConfig:
    config = NvueConfig()
    for index, item in enumerate(_items(document.data)):
        for operation, tree in item.items():
            if operation == "set":
                config.statements += _leaves(document, (index, "set"), tree)
            elif operation != "header":
                line = document.line_of((index, operation))
                config.unknown.append(Statement((operation,), line, operation))
            elif isinstance(tree, dict):
                release = re.search(r"Cumulus Linux (5\.\d+)", str(tree))
                config.release = release[1] if release else config.release
                config.model = str(tree.get("model") or "").partition(" ")[0]
    return config


def _items(document: Any) -> list[dict[str, Any]]:
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise UnreadableConfigError(f"{FILE} is not a list with a `set` item")
    return document


def _leaves(document: yamltext.Document, path: yamltext.KeyPath, value: Any) -> Iterator[Statement]:
    if value and isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(document, (*path, key), inner)
        return
    words = tuple(map(str, path[2:]))  # The path starts with the item's index and `set`.
    if value:
        words += (str(value),)
    if words:
        yield Statement(words, document.lines.get(path))


def _with_ranges_unfolded(words: Words) -> Words:
    """A range that cannot be unfolded stays as it is, for the parser to report."""
    if words[0] == "interface":
        position = 1
    elif words[0] == "vrf" and words[2:5] == ("router", "bgp", "neighbor"):
        position = 5
    else:
        return words
    try:
        names = ",".join(interface_names(words[position]))
    except (ValueError, IndexError):
        return words
    return (*words[:position], names, *words[position + 1 :])


def read_tree(text: str) -> Tree:
    """Return all settings as nested maps, with each interface and neighbour under its own name."""
    try:
        tree = _tree_of_commands(text) if _is_commands(text) else _tree_of_document(text)
        _unfold_keys(tree, "interface")
        for vrf in branch(tree, "vrf"):
            _unfold_keys(branch(tree, "vrf", vrf, "router", "bgp"), "neighbor")
        for section in ("qos", "bridge", "interface"):
            _unfold_numbers(branch(tree, section))
    except AttributeError:
        raise UnreadableConfigError(f"{FILE} has a value where settings belong") from None
    except ValueError as error:
        raise UnreadableConfigError(f"{FILE} has {error}") from None
    return tree


def _tree_of_document(text: str) -> Tree:
    tree: Tree = {}
    for item in _items(parse_yaml(text, FILE) or []):
        tree = overlay(tree, item.get("set") or {})
    return tree


def _tree_of_commands(text: str) -> Tree:
    config = _read_commands(text)
    if config.unknown:
        raise UnreadableConfigError(f"line {config.unknown[0].line} of {FILE} is no `nv set` line")
    tree: Tree = {}
    for statement in config.statements:
        words = statement.words
        if len(words) > yamltext.MAX_DEPTH:
            raise ValueError(f"settings that are nested more than {yamltext.MAX_DEPTH} deep")
        if len(words) == 1 or _ENDS_IN_KEY.fullmatch(" ".join(words)):
            _map_at(tree, words)
            continue
        *keys, name, value = words
        settings = _map_at(tree, tuple(keys))
        if isinstance(settings.get(name), dict):
            settings[name].setdefault(value, {})
        else:
            settings[name] = value
    return tree


def _map_at(tree: Tree, keys: Words) -> Tree:
    """Make the nested maps for these keys. A word that was taken for a value becomes a key."""
    for key in keys:
        if isinstance(tree.get(key), str):
            tree[key] = {tree[key]: {}}
        tree = tree.setdefault(key, {})
    return tree


def _unfold_keys(parent: Tree, name: str) -> None:
    """Give each interface in the keys of `parent[name]` an entry of its own."""
    if not parent.get(name):
        return
    unfolded: Tree = {}
    for key, settings in parent[name].items():
        for interface in interface_names(key):
            unfolded[interface] = overlay(unfolded.get(interface, {}), settings or {})
        if len(unfolded) > _MAX_INTERFACES:
            raise ValueError(f"more than {_MAX_INTERFACES:,} interfaces")
    parent[name] = unfolded


def _unfold_numbers(tree: Tree) -> None:
    """Give each number in a key such as `dscp: {24-26,48: ...}` an entry of its own."""
    for name, inner in tree.items():
        if not isinstance(inner, dict):
            continue
        _unfold_numbers(inner)
        if name in _KEYED_BY_NUMBERS and any(map(_NUMBER_LIST.fullmatch, inner)):
            unfolded: Tree = {}
            for key, settings in inner.items():
                keys = interface_names(key) if _NUMBER_LIST.fullmatch(key) else [key]
                for number in keys:
                    unfolded[number] = overlay(unfolded.get(number, {}), settings or {})
                if len(unfolded) > _MAX_INTERFACES:
                    raise ValueError(f"more than {_MAX_INTERFACES:,} numbers under `{name}`")
            tree[name] = unfolded


def write(tree: Tree, operation: str = "set") -> str:
    """Return the YAML that sets these settings, or that unsets them."""
    return yaml.dump([{operation: _with_numbers(tree)}], Dumper=_DUMPER, sort_keys=False)


def _with_numbers(value: Any) -> Any:
    """Trees hold only text, but NVUE's schema wants its numbers unquoted."""
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    is_number = isinstance(value, str) and re.fullmatch(r"0|[1-9][0-9]{0,19}", value)
    return int(value) if is_number else value


class NvueSyntax:
    """The functions of this module, for callers that know no platform."""

    def read(self, file: str, text: str) -> list[Statement]:
        """Return the settings of startup.yaml, each with the words that follow `nv set`."""
        try:
            return read(text).statements
        except InputError as error:
            problem = error.problems[0]
            raise UnreadableConfigError(f"{file}: {problem.cause}", problem.line) from None

    def read_tree(self, file: str, text: str) -> Tree:
        """Return its settings as nested maps."""
        return read_tree(text)

    def write_tree(self, file: str, tree: Tree) -> str:
        """Return the text of a whole startup.yaml."""
        return write(tree)


SYNTAX: TreeSyntax = NvueSyntax()
