"""Where the subnet manager's saved files give way to what the user has asked for since the import.

A changed key takes over only the options and the files that it decides. The rest stays the site's.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from fabricgen.formats.patches.texts import REPLACE
from fabricgen.network.subnet import DEFAULT_PKEY
from fabricgen.platforms.infiniband.parser.options import UNSET, c_number, option_lines
from fabricgen.platforms.infiniband.renderer import UNTENANTED_PKEY, has_keys
from fabricgen.topology.as_found import digest
from fabricgen.topology.cabling.subnets import planned_subnets
from fabricgen.topology.model import Topology

_MASTER, _ROOTS, _PARTITIONS = "opensm.conf", "root_guid.conf", "partitions.conf"
_ROUTING_OPTIONS = "routing_engine|root_guid_file|connect_roots|ar_mode"
_KEY_OPTIONS = r"(m|sm|sa)_key\w*|key_mgr_seed|\w+_key_enable|sa_(enhanced|etm|check_sgid)_\w+"
_PARTITION_HEAD = re.compile(r"\s*([^=,:\s]*)\s*(?:=\s*(\w+))?")


class _Concern(NamedTuple):
    """Some keys of the intent, and what they decide."""

    name: str
    values: object
    options: str
    """A pattern for the names of the options."""
    files: tuple[str, ...] = ()


def _concerns(topology: Topology) -> Iterator[_Concern]:
    fabric, keys = topology.intent.fabric, topology.intent.infiniband
    drained = sorted(switch.name for switch in topology.switches() if switch.drained)
    routing = (keys.routing_engine, keys.subnet_manager, fabric.load_balancing, drained)
    yield _Concern("routing", routing, _ROUTING_OPTIONS, (_ROOTS,))
    roots = sorted(s.guid or 0 for subnet in planned_subnets(topology) for s in subnet.top_tier)
    yield _Concern("roots", roots, "root_guid_file", (_ROOTS,))
    pkeys = sorted((tenant.name, tenant.pkey) for tenant in topology.tenants.values())
    members = sorted(
        (port.guid or 0, host.tenant or "")
        for host in (topology.hosts() if pkeys else ())
        for port in host.ports.values()
    )
    options = "partition_config_file|part_enforce|no_partition_enforcement"
    yield _Concern("tenants", (pkeys, members), options, (_PARTITIONS,))
    yield _Concern("level", keys.service_level, r"qos(_\w+)?|max_op_vls", ("qos-policy.conf",))
    yield _Concern("keys", (keys.secret_keys, has_keys(topology)), _KEY_OPTIONS)
    yield _Concern("sharp", fabric.sharp, "sharp_enabled")
    yield _Concern("managers", keys.managers, "guid|sm_priority")


def digests(topology: Topology) -> Iterator[str]:
    """Yield the fingerprints by which `still_holding` later knows what was changed."""
    yield from (digest(concern.name, concern.values) for concern in _concerns(topology))
    for tenant in topology.tenants.values():
        yield from (digest("partition", tenant.name), digest("partition", tenant.pkey))


def still_holding(topology: Topology, by_file: dict[str, Any]) -> dict[str, Any]:
    """Return what holds of the patches that keep the saved files, and leave out the others."""
    at_import = set(topology.intent.as_found.digests)
    saved = {
        file: patch[REPLACE]
        for file, patch in by_file.items()
        if isinstance(patch, dict) and patch.keys() == {REPLACE}
    }
    changed = {c.name: c for c in _concerns(topology) if digest(c.name, c.values) not in at_import}
    if _ROOTS not in saved and not _names_roots(saved.get(_MASTER, "")):
        changed.pop("roots", None)  # A manager that finds the roots itself finds new ones too.
    if not changed:
        return by_file

    built_files = {file for concern in changed.values() for file in concern.files}
    holding = {file: patch for file, patch in by_file.items() if file not in built_files}
    if _PARTITIONS in built_files and (own := _partitions_file(saved)):
        is_tenant = partial(_is_a_tenant, topology, at_import)
        holding[_PARTITIONS] = partial(_with_other_partitions, own, is_tenant)

    is_master_unknown = by_file.get(_MASTER, "") is None
    if is_master_unknown and not all(c.files and c.files[0] in saved for c in changed.values()):
        # Only fabricgen's own options can bring the change about, and they name its other files.
        holding = {file: patch for file, patch in holding.items() if patch is not None}
    options = re.compile("|".join(concern.options for concern in changed.values()))
    for subnet in planned_subnets(topology):
        master, standby = subnet.manager_files
        is_new_standby = "managers" in changed and len(topology.subnet_managers) > 1
        if is_new_standby and master in saved and by_file.get(standby, "") is None:
            saved[standby] = saved[master]
        for file in saved.keys() & subnet.manager_files[: len(subnet.manager_ports)]:
            holding[file] = partial(_with_built_options, saved[file], options)
    return holding


def _option(options: str, name: str) -> str:
    values = [value for _, each, value in option_lines(options) if each == name and value != UNSET]
    return values[-1] if values else ""


def _names_roots(options: str) -> bool:
    return bool(_option(options, "root_guid_file"))


def _partitions_file(saved: dict[str, str]) -> str:
    named = _option(saved.get(_MASTER, ""), "partition_config_file").rpartition("/")[2]
    return saved.get(named) or saved.get(_PARTITIONS, "")


def _with_built_options(saved: str, options: re.Pattern[str], built: str) -> str:
    """The saved options, but with the build's lines for those whose names match."""

    def is_taken(line: str) -> bool:
        return any(options.fullmatch(name) for _, name, _ in option_lines(line))

    wanted = {line.split()[0]: line for line in built.splitlines() if is_taken(line)}
    lines = []
    for line in saved.splitlines():
        if not is_taken(line):
            lines.append(line)
        elif built_line := wanted.pop(line.split()[0], None):
            lines.append(built_line)
    return "".join(f"{line}\n" for line in (*lines, *wanted.values()))


def _is_a_tenant(topology: Topology, at_import: set[str], name: str, pkey: int) -> bool:
    """Now or at the import, so that the partition of a deleted tenant goes."""
    is_one_now = any(name == t.name or pkey == t.pkey for t in topology.tenants.values())
    return is_one_now or not at_import.isdisjoint(
        digest("partition", each) for each in (name, pkey)
    )


def _with_other_partitions(saved: str, is_tenant: Callable[[str, int], bool], built: str) -> str:
    """The build's partitions, and after them those of the site that never were a tenant."""
    for definition in re.sub(r"#.*", "", saved).split(";"):
        head = _PARTITION_HEAD.match(definition)
        assert head is not None
        name, pkey = head[1], (c_number(head[2] or "0") or 0) & DEFAULT_PKEY
        is_built = pkey == DEFAULT_PKEY or (name, pkey) == ("no_tenant", UNTENANTED_PKEY)
        if definition.strip() and not is_built and not is_tenant(name, pkey):
            built += f"\n{definition.strip()} ;\n"
    return built
