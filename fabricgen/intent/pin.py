"""Write the tenants' missing ids into an intent file, and change nothing else in it."""

import codecs
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import yaml

from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import read_text
from fabricgen.formats.yamltext import Loader
from fabricgen.intent.load import load, parse_intent
from fabricgen.intent.schema.root import Intent
from fabricgen.intent.tenant_ids import highest_id, missing_ids
from fabricgen.phrases import some_of
from fabricgen.spelling import key_of


class _Edit(NamedTuple):
    """Replace the characters from `start` up to `end` by `text`."""

    start: int
    end: int
    text: str


def require_tenant_ids(intent: Intent) -> None:
    """Refuse tenants without an id, whose VNI, VLAN and P_Key would move with the list's order."""
    indexes = [index for index, tenant in enumerate(intent.tenants) if tenant.id is None]
    if not indexes:
        return
    names = some_of([intent.tenants[index].name for index in indexes])
    cause = (
        f"tenants: no `id` is stated for {names}, so a change to the list would give one "
        "tenant's VNI, VLAN and P_Key to another"
    )
    document = intent.origin.document
    fix = (
        f"run `fabricgen pin {document.file if document else 'INTENT'}` before you reorder, add "
        "or remove tenants: it writes down the ids that they have now"
    )
    raise InputError(intent.problem(cause, fix, f"tenants.{indexes[0]}"))


def pin_tenant_ids(path: Path) -> dict[str, int]:
    """Give each tenant in the file that has no id one. Returns the new ids by tenant name."""
    intent = load(path)
    ids = _ids_to_write(intent)
    if not ids:
        return {}
    text = read_text(path)
    entries = _tenant_entries(text)
    for edit in sorted((_state_id(entries[index], id) for index, id in ids.items()), reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    if not _states_only(ids, intent, text, path):
        wanted = ", ".join(f"`id: {id}` to {intent.tenants[i].name}" for i, id in ids.items())
        cause = "the ids cannot be added without changing what else this YAML means"
        raise InputError(intent.problem(cause, f"add them by hand: {wanted}", "tenants"))
    _replace_file(path, text)
    return {intent.tenants[index].name: id for index, id in ids.items()}


def _ids_to_write(intent: Intent) -> dict[int, int]:
    highest = highest_id(intent.fabric.is_ethernet)
    if len(intent.tenants) > highest:
        cause = f"there are {len(intent.tenants):,} tenants, but this fabric has {highest:,} ids"
        raise InputError(intent.problem(cause, "merge some tenants", f"tenants.{highest}"))
    return missing_ids([tenant.id for tenant in intent.tenants], highest)


def _tenant_entries(text: str) -> list[yaml.MappingNode]:
    """The entries of `tenants`, each with its place in the text."""
    documents = yaml.compose_all(text, Loader)
    root = next(node for node in documents if isinstance(node, yaml.MappingNode))
    tenants = _find(root, "tenants")
    if tenants is None:
        raise InputError(Problem("`tenants` comes from a YAML merge", "write the ids by hand"))
    _, listed = tenants
    return [listed] if isinstance(listed, yaml.MappingNode) else list(listed.value)


def _find(mapping: yaml.MappingNode, key: str) -> tuple[yaml.ScalarNode, yaml.Node] | None:
    return next((pair for pair in mapping.value if key_of(pair[0].value) == key), None)


def _state_id(entry: yaml.MappingNode, id: int) -> _Edit:
    """The edit that gives one tenant its id, in the style of the entry."""
    if empty := _find(entry, "id"):
        key, value = empty
        return _Edit(key.end_mark.index, value.end_mark.index, f": {id}")
    # It goes before the key that follows the name, which leaves every comment on its own line.
    keys = [key for key, _ in entry.value]
    following = keys[1] if len(keys) > 1 else keys[0]
    quote = following.style or ""  # JSON stays JSON.
    start = following.start_mark
    on_its_own_line = not entry.flow_style or start.line != keys[0].start_mark.line
    separator = "," if entry.flow_style else ""
    separator += "\n" + " " * start.column if on_its_own_line else " "
    return _Edit(start.index, start.index, f"{quote}id{quote}: {id}{separator}")


def _states_only(ids: dict[int, int], before: Intent, text: str, path: Path) -> bool:
    """Whether the edited text is the same intent but for those ids. Aliases can spoil that."""
    tenants = tuple(
        tenant.model_copy(update={"id": ids.get(index, tenant.id)})
        for index, tenant in enumerate(before.tenants)
    )
    try:
        after = parse_intent(text, str(path), path.parent)
    except InputError:
        return False
    return after.model_dump() == before.model_copy(update={"tenants": tenants}).model_dump()


def _replace_file(path: Path, text: str) -> None:
    """Write it whole or not at all, with the mode, the line ends and the UTF-8 mark it had."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        saved = target.read_bytes()
        encoding = "utf-8-sig" if saved.startswith(codecs.BOM_UTF8) else "utf-8"
        partial.touch(mode=0o600)
        partial.write_text(text, encoding, newline="\r\n" if b"\r" in saved else "\n")
        shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        partial.unlink(missing_ok=True)
        cause = f"cannot be written: {error.strerror}"
        raise InputError(Problem(cause, "make it writable", str(path))) from error
