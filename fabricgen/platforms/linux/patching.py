"""How a patch changes a server's netplan.yaml, and the variables of its collective library."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from fabricgen.formats.blocks import Tree, parse_yaml
from fabricgen.formats.patches.edits import Edit, PatchError, PatchFormat, Source
from fabricgen.formats.patches.maps import MapFormat, leading_comments

_NETPLAN = "netplan.yaml"
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)")


class _TextDumper(yaml.SafeDumper):
    """netplan reads every value as text, so `9000` and `true` need no quotes."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def ignore_aliases(self, data: Any) -> bool:
        return True


class _NetplanFormat(MapFormat):
    example = "{network: {ethernets: {eth0: {mtu: 9000}}}}, and put variables under `nccl.conf:`"
    joins_lists = True  # As when netplan merges two files

    def objection(self, path: tuple[str, ...], value: Any) -> str | None:
        if path[0] != "network" or (len(path) == 1 and not isinstance(value, dict)):
            return "all of netplan's settings stand under `network`"
        return None

    def read(self, config: str) -> Tree:
        tree: Tree = parse_yaml(config, _NETPLAN)
        return tree

    def write(self, tree: Tree, original: str) -> str:
        text = yaml.dump(tree, Dumper=_TextDumper, sort_keys=False, default_flow_style=None)
        return leading_comments(original) + text


class _VariablesFormat(MapFormat):
    example = "{NCCL_DEBUG: INFO}, or as NAME=value lines"

    def edits(self, patch: Any, source: Source, config: str) -> Iterator[Edit]:
        if isinstance(patch, list):
            for index, item in enumerate(patch):
                yield from self.edits(item, source.below(index), config)
        elif isinstance(patch, str):
            for number, line in enumerate(patch.split("\n"), 1):
                here = Source(source.key, number) if "\n" in patch else source
                if variable := _VARIABLE.fullmatch(line.strip()):
                    yield Edit(parents=(), name=variable[1], value=variable[2], source=here)
                elif line.strip() and not line.lstrip().startswith("#"):
                    raise PatchError("this line sets no variable", "write NAME=value", here)
        else:
            yield from super().edits(patch, source, config)

    def objection(self, path: tuple[str, ...], value: Any) -> str | None:
        is_variable = isinstance(value, str) and "=" not in path[0]
        if is_variable and _VARIABLE.fullmatch(f"{path[0]}={value}"):
            return None
        return "expected a variable's name and one value"

    def read(self, config: str) -> Tree:
        variables: Tree = {}
        for variable in filter(None, map(_VARIABLE.fullmatch, config.split("\n"))):
            variables.setdefault(variable[1], variable[2])  # NCCL keeps the first value.
        return variables

    def write(self, tree: Tree, original: str) -> str:
        lines, unwritten = [], dict(tree)
        for line in original.splitlines():
            if (variable := _VARIABLE.fullmatch(line)) is None:
                lines.append(line)
            elif variable[1] in unwritten:
                lines.append(f"{variable[1]}={unwritten.pop(variable[1])}")
        lines += [f"{name}={value}" for name, value in unwritten.items()]
        return "".join(f"{line}\n" for line in lines)

    def path_at(self, config: str, line: int) -> tuple[str, ...]:
        return tuple(self.read("".join(config.split("\n")[line - 1 : line])))


PATCHING: Mapping[str, PatchFormat] = {
    _NETPLAN: _NetplanFormat(),
    "nccl.conf": _VariablesFormat(),
    "rccl.conf": _VariablesFormat(),
}
