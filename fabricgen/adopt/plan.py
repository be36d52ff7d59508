"""The intent and its inventory as files: one for each group of pins, to be dropped singly."""

import csv
import io
from collections.abc import Iterable, Iterator

import yaml

from fabricgen.adopt.discovery import Discovery, Facts, Node, name_key
from fabricgen.intent.inventory.records import DeviceRecord
from fabricgen.intent.load import dump_keys
from fabricgen.ordering import natural_key
from fabricgen.topology.model import Role

INTENT = "intent.yaml"
_SITE_FACTS = ("management", "gateway", "mac", "serial", "guid", "rack", "rack_unit")
_CABLE_FACTS = ("infiniband_rate", "length_m", "media", "label")
_HEADING = """\
# Imported from a running fabric. Raise `gpus` to grow it.
# To drop a group of pins, delete its line under `inventory`; `fabricgen diff` shows the cost.
"""
_PATCH_FILES = {
    "patches": ("patches/own.yaml", "what the configs have beyond a build"),
    "as_found": (
        "patches/as-found.yaml",
        "undoes what a build would change in them",
    ),
}
_ROLE_ORDER = {role: position for position, role in enumerate(Role)}


def with_patch_files(files: dict[str, str], sections: dict[str, Facts]) -> dict[str, str]:
    """Return the files of `plan_files`, and one for each of the intent's keys of patches."""
    files = dict(files)
    for key, (path, why) in _PATCH_FILES.items():
        if sections[key]:
            files[path] = dump_keys({key: sections[key]})
            files[INTENT] += f"{key}: {path}  # {why}\n"
    return files


def plan_files(discovery: Discovery, intent: Facts) -> dict[str, str]:
    """Return the text of intent.yaml and of each inventory file, by its path in the folder."""
    groups = [(f"inventory/{name}", text, why) for name, text, why in _groups(discovery) if text]
    files = {path: text for path, text, _ in groups}
    if entries := discovery.catalogue.model_dump(mode="json", exclude_defaults=True):
        files["inventory/catalogue.yaml"] = _yaml(entries)
        intent = intent | {"catalogue": "inventory/catalogue.yaml"}
    width = max(len(path) for path in files)
    listed = "".join(f"  - {path:{width}}  # {why}\n" for path, _, why in groups)
    return {INTENT: f"{_HEADING}{_yaml(_filled(intent))}inventory:\n{listed}", **files}


def _filled(facts: Facts) -> Facts:
    inner = {k: _filled(v) if isinstance(v, dict) else v for k, v in facts.items()}
    return {key: value for key, value in inner.items() if value not in (None, "", {}, [])}


def _yaml(data: Facts) -> str:
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=100)


def _in_order(discovery: Discovery) -> list[Node]:
    """A cluster's boxes keep the order of their numbers."""
    return sorted(
        discovery.nodes.values(),
        key=lambda n: (_ROLE_ORDER[n.role], () if n.is_in_cluster else natural_key(n.name)),
    )


def _groups(discovery: Discovery) -> Iterator[tuple[str, str, str]]:
    nodes = _in_order(discovery)
    for node in nodes:
        if record := discovery.stated_devices.get(name_key(node.name)):
            stated = DeviceRecord.model_dump(record, mode="json", exclude_none=True)
            node.facts |= {
                key: stated[key] for key in (*_SITE_FACTS, "rail", "pod") if key in stated
            }

    def devices(*keys: str) -> str:
        return _csv(("name",), keys, ({"name": node.name} | node.facts for node in nodes))

    def ports(*keys: str, to_hosts: bool | None = None, column: str = "") -> str:
        """`to_hosts` picks the links to hosts or the others. `column` renames the first key."""
        rows = []
        for node in nodes:
            wires = {wire.near(node.name).port: wire for wire in node.wires}
            for port in node.port_names():
                if to_hosts in (None, discovery.to_host(wires[port])):
                    rows.append({"device": node.name, "port": port} | node.port_facts.get(port, {}))
        text = _csv(("device", "port"), keys, rows)
        return text.replace(keys[0], column, 1) if column else text

    shape = ("model", "os", "nic", "plane", "pod", "rail")
    listed = (
        _filled({"name": n.name, "role": n.role.value} | {key: n.facts.get(key) for key in shape})
        for n in nodes
    )
    lines = (
        yaml.safe_dump(row, default_flow_style=True, sort_keys=False, width=999) for row in listed
    )
    text = "complete: true\ndevices:\n" + "".join(f"  - {line}" for line in lines)
    yield "devices.yaml", text, "names, roles and hardware; these three go together"
    yield "cables.csv", _cables(discovery), "the cables; a `missing` one keeps its ports configured"
    yield (
        "ports.csv",
        ports("rail", "serves_gpu", "rdma_device", "pci", "mac", "cage", "split", "subport"),
        "rails and breakouts",
    )
    yield "site.csv", devices(*_SITE_FACTS), "management addresses, racks and identities"
    yield "guids.csv", ports("guid"), "port GUIDs"
    yield "asns.csv", devices("asn"), "ASNs"
    yield "loopbacks.csv", devices("loopback"), "loopbacks and router ids"
    yield (
        "link-addresses.csv",
        ports("address", "numbered", to_hosts=False),
        "links between switches",
    )
    yield (
        "host-addresses.csv",
        ports("address", "vlan", "numbered", to_hosts=True),
        "links to servers",
    )
    assumed = ports("assumed_address", column="address")
    yield "assumed-nic-addresses.csv", assumed, "made up; they go with the line above"
    yield "aggregates.csv", devices("aggregates"), "what each leaf announces"
    yield "mtus.csv", ports("mtu"), "ports with an MTU of their own"
    yield "headroom.csv", ports("headroom_m"), "cable lengths that PFC headroom is sized for"


def _cables(discovery: Discovery) -> str:
    wires = sorted(
        discovery.wires,
        key=lambda w: (_ROLE_ORDER[discovery.nodes[w.a.device].role], *map(natural_key, w.a)),
    )
    rows = (
        dict(zip(("a_device", "a_port", "b_device", "b_port"), (*w.a, *w.b), strict=True))
        | {"speed_gbps": w.speed_gbps, "missing": "true" if w.missing else None}
        | w.facts
        for w in wires
    )
    ends = ("a_device", "a_port", "b_device", "b_port")
    return _csv(ends, ("speed_gbps", *_CABLE_FACTS, "missing"), rows)


def _csv(names: tuple[str, ...], keys: tuple[str, ...], rows: Iterable[Facts]) -> str:
    """Only the rows and columns that say something; empty if none does."""
    kept = [row for row in rows if any(row.get(key) is not None for key in keys)]
    columns = [*names, *(key for key in keys if any(row.get(key) is not None for row in kept))]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(kept)
    return text.getvalue() if kept else ""
