"""How a patch changes config_db.json and frr.conf."""

from collections.abc import Mapping
from typing import Any

from fabricgen.formats.blocks import Tree
from fabricgen.formats.patches.edits import PatchFormat
from fabricgen.formats.patches.maps import MapFormat
from fabricgen.platforms.frr.patches import FrrFormat
from fabricgen.platforms.sonic import syntax

_FIELD_DEPTH = 3


class _ConfigDbFormat(MapFormat):
    example = "{SFLOW: {global: {admin_state: up}}}, and put FRR's lines under `frr.conf:`"

    def objection(self, path: tuple[str, ...], value: Any) -> str | None:
        if len(path) < _FIELD_DEPTH:
            return None if isinstance(value, dict) else "a table holds entries, each with fields"
        items = value if isinstance(value, list) else [value]
        is_plain = all(isinstance(item, str) for item in items)
        return None if is_plain else "a field holds one value, or a list of values"

    def read(self, config: str) -> Tree:
        # An empty table sets nothing, and is never written.
        return {name: table for name, table in syntax.read_tables(config).items() if table}

    def write(self, tree: Tree, original: str) -> str:
        return syntax.write_tables(tree)


PATCHING: Mapping[str, PatchFormat] = {
    syntax.CONFIG_DB: _ConfigDbFormat(),
    syntax.FRR_CONF: FrrFormat(),
}
