"""The configs that a containerlab file gives its nodes: mounted files, and commands.

    leaf1:
      binds: [config/l1.conf:/etc/frr/frr.conf]     so l1.conf is leaf1's, whatever it is called
      exec: [ip addr add 10.0.0.1/31 dev eth1]      so this is a part of leaf1's config

Nothing is run, and only files of the imported folder are read.
"""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from fabricgen.adopt.discovery import Notes
from fabricgen.adopt.folder import is_main_config
from fabricgen.adopt.importer import all_importers
from fabricgen.adopt.saved import FileKind, InputFile, LabNodeSetup
from fabricgen.buildfolder.read import MAX_CONFIG_BYTES
from fabricgen.errors import InputError
from fabricgen.formats.text import read_regular_file
from fabricgen.formats.yamltext import parse_yaml


def with_lab_configs(found: list[InputFile], folder: Path, notes: Notes) -> list[InputFile]:
    """Return the files, with those of each lab's nodes named after them, or made for them."""
    by_path = {str(saved.path): saved for saved in found}
    known = [*by_path, *notes.unused]
    of_nodes: list[InputFile] = []
    for lab in (saved for saved in found if saved.kind is FileKind.CONTAINERLAB):
        topology = _mapping(_mapping(parse_yaml(lab.text, str(lab.location)).data).get("topology"))
        for name in _mapping(topology.get("nodes")):
            layers = _layers(topology, name)
            sources = dict(_mounts(layers, lab.path.parent, name, known))
            texts = {at: _text(by_path, folder, path) for at, path in sources.items()}
            node = _setup(topology, name, layers, {at: text for at, text in texts.items() if text})
            for os, importer in all_importers().items():
                for file, text in importer.lab_files(node).items():
                    path = next((sources[at] for at in texts if texts[at] == text), str(lab.path))
                    notes.unused.pop(path, None)
                    own = replace(lab, path=PurePosixPath(path), location=folder / path, text=text)
                    own = replace(own, kind=FileKind.CONFIG, os=os, name=file, device=name)
                    of_nodes.append(_as_recognised(own, by_path.get(path)))
    taken = {saved.path for saved in of_nodes}
    return [*(s for s in found if s.kind is not FileKind.CONFIG or s.path not in taken), *of_nodes]


def _as_recognised(own: InputFile, saved: InputFile | None) -> InputFile:
    """A file that may be a part of another OS's config stays one, until that proves absent."""
    is_part = saved and saved.kind is FileKind.CONFIG and not is_main_config(saved)
    return replace(saved, device=own.device) if saved and is_part else own


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(layers: list[dict[str, Any]], key: str) -> list[str]:
    lists = (layer[key] for layer in layers if isinstance(layer.get(key), list))
    return [item for items in lists for item in items if isinstance(item, str)]


def _last(layers: list[dict[str, Any]], key: str) -> str:
    return next((str(layer[key]) for layer in reversed(layers) if key in layer), "")


def _layers(topology: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """A node's settings: the defaults, its kind's, its group's and its own."""
    defaults, own = _mapping(topology.get("defaults")), _mapping(topology["nodes"][name])
    group = _mapping(_mapping(topology.get("groups")).get(_last([defaults, own], "group")))
    kind = _mapping(_mapping(topology.get("kinds")).get(_last([defaults, group, own], "kind")))
    return [defaults, kind, group, own]


def _mounts(
    layers: list[dict[str, Any]], lab_folder: PurePosixPath, name: str, known: list[str]
) -> Iterator[tuple[str, str]]:
    """Each path in the node, with the folder's file that is mounted there."""
    for bind in _listed(layers, "binds"):
        source, _, target = bind.replace("__clabNodeName__", name).partition(":")
        source = posixpath.normpath(lab_folder / source)
        for path in known:
            if path == source or path.startswith(f"{source}/"):
                yield posixpath.normpath(target.partition(":")[0] + path[len(source) :]), path


def _text(by_path: dict[str, InputFile], folder: Path, path: str) -> str:
    if path in by_path:
        return by_path[path].text
    if (folder / path).resolve().is_relative_to(folder.resolve()):
        with suppress(InputError):
            return read_regular_file(folder / path, MAX_CONFIG_BYTES)
    return ""


def _setup(
    topology: dict[str, Any], name: str, layers: list[dict[str, Any]], mounted: dict[str, str]
) -> LabNodeSetup:
    mtus = {}
    links = topology.get("links")
    for link in map(_mapping, links if isinstance(links, list) else ()):
        for end in _listed([link], "endpoints") if "mtu" in link else ():
            if end.startswith(f"{name}:"):
                mtus[end.partition(":")[2]] = str(link["mtu"])
    sysctls = {k: str(v) for layer in layers for k, v in _mapping(layer.get("sysctls")).items()}
    return LabNodeSetup(
        name=name,
        kind=_last(layers, "kind"),
        commands=_listed(layers, "exec"),
        sysctls=sysctls,
        mtus=mtus,
        mounted=mounted,
    )
