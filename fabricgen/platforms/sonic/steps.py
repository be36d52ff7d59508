"""The steps that take CONFIG_DB from one config to another without a reload.

One `config replace` is not always enough. It edits an entry in place, and some daemons log such an
edit and drop it (sonic-net/sonic-swss, cfgmgr/):

    intfmgr.cpp     an interface never moves to another VRF, nor from or to the default one
    vrfmgr.cpp      a VRF never gets another VNI, nor one that another VRF still has
    vxlanmgr.cpp    a mapping is never edited, and no VLAN or VNI is mapped twice

So a server that changes its tenant takes three steps, as in SONiC's `config interface vrf bind`:

    replace     the old config without INTERFACE|Ethernet0 and its addresses
    await       until intfmgrd has dropped INTERFACE_TABLE|Ethernet0 from STATE_DB
    replace     the new config

Two kinds of entry are written straight into CONFIG_DB, as SONiC's own programs write them:

    PFC_WD          `pfcwd` does. The updater refuses these on a SKU that it does not list, and when
                    one port goes as another comes.
    pg_lossless_*   buffermgrd does. On 202505 the updater adds no buffer profile, and a new server
                    needs one if its cable is the first of its length.
"""

from typing import Literal, NamedTuple

from fabricgen.formats.blocks import Tree, branch

WATCHDOG = "PFC_WD"
INTERFACE_TABLES = ("INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE", "VLAN_SUB_INTERFACE")
_PROFILES = "BUFFER_PROFILE"
_MAPS = "VXLAN_TUNNEL_MAP"


class Step(NamedTuple):
    """One command of steps.sh."""

    verb: Literal["replace", "write", "delete", "await"]
    """`config replace`, a write or removal in CONFIG_DB, or a wait for a key to leave STATE_DB."""
    argument: Tree | str
    """The tables for `replace` and `write`, and the key for the others."""


class Steps(NamedTuple):
    """The way to a new config, and the way back from any point on it."""

    apply: list[Step]
    revert: list[Step]


def plan_steps(old: Tree, new: Tree) -> Steps:
    """Return the steps from `old` to `new`, and back."""
    cleared = _cleared(old, new) if _needs_clearing(old, new) or _needs_clearing(new, old) else None
    return Steps(_steps(old, new, cleared), _steps(new, old, cleared))


def writes_watchdog_directly(old: Tree, new: Tree) -> bool:
    """Return whether PFC_WD changes, and only by ports that come or go and by new values."""
    before, after = branch(old, WATCHDOG), branch(new, WATCHDOG)
    if before == after or "GLOBAL" not in before or "GLOBAL" not in after:
        return False
    return all(before[key].keys() == after[key].keys() for key in before.keys() & after.keys())


def for_updater(old: Tree, new: Tree) -> Tree:
    """Return `new` without the changes that do not go through `config replace`."""
    tables = dict(new)
    if writes_watchdog_directly(old, new):
        tables[WATCHDOG] = old[WATCHDOG]
    if direct := _direct_profiles(old, new):
        profiles = new[_PROFILES] | direct
        unborn = direct.keys() - old[_PROFILES].keys()
        tables[_PROFILES] = {name: row for name, row in profiles.items() if name not in unborn}
        groups = branch(new, "BUFFER_PG")
        tables["BUFFER_PG"] = {
            k: row for k, row in groups.items() if str(row.get("profile")) not in unborn
        }
    return tables


def _direct_profiles(old: Tree, new: Tree) -> Tree:
    """The lossless profiles that only one of the two configs has."""
    before, after = branch(old, _PROFILES), branch(new, _PROFILES)
    if not (before and after):
        return {}
    return {
        name: row
        for name, row in (before | after).items()
        if name.startswith("pg_lossless_") and (name in before) != (name in after)
    }


def _steps(start: Tree, goal: Tree, cleared: Tree | None) -> list[Step]:
    direct = _direct_profiles(start, goal)
    if not direct:
        return _with_watchdog(start, goal, cleared)

    def with_profiles(tables: Tree) -> Tree:
        return tables | {_PROFILES: tables[_PROFILES] | direct}

    # A profile comes before the ports that use it, and goes after them.
    between = cleared and with_profiles(cleared)
    steps = [Step("write", {_PROFILES: direct})]
    steps += _with_watchdog(with_profiles(start), with_profiles(goal), between)
    unused = (name for name in direct if name not in goal[_PROFILES])
    return steps + [Step("delete", f"{_PROFILES}|{name}") for name in unused]


def _with_watchdog(start: Tree, goal: Tree, cleared: Tree | None) -> list[Step]:
    if not writes_watchdog_directly(start, goal):
        return _replaces(start, goal, cleared)
    # A port's watchdog goes before its QoS does, and comes after it: without PFC it cannot start.
    before, after = start[WATCHDOG], goal[WATCHDOG]
    steps = [Step("delete", f"{WATCHDOG}|{key}") for key in before if key not in after]
    staying = {WATCHDOG: {key: row for key, row in after.items() if key in before}}
    if retimed := {key: row for key, row in staying[WATCHDOG].items() if row != before[key]}:
        steps.append(Step("write", {WATCHDOG: retimed}))
    steps += _replaces(start | staying, goal | staying, cleared and cleared | staying)
    if added := {key: row for key, row in after.items() if key not in before}:
        steps.append(Step("write", {WATCHDOG: added}))
    return steps


def _replaces(start: Tree, goal: Tree, cleared: Tree | None) -> list[Step]:
    if cleared is None:
        return [Step("replace", goal)] if start != goal else []
    # A key that is set again before its daemon has seen it go looks like an edit in place.
    gone = [
        f"INTERFACE_TABLE|{key}"
        for table in INTERFACE_TABLES
        for key in branch(start, table)
        if "|" not in key and key not in branch(cleared, table)
    ]
    gone += [f"VRF_TABLE|{name}" for name in branch(start, "VRF") if name not in cleared["VRF"]]
    return [Step("replace", cleared), *(Step("await", key) for key in gone), Step("replace", goal)]


def _needs_clearing(old: Tree, new: Tree) -> bool:
    """Whether a daemon would drop one of the edits, in whatever order they come."""
    for table in INTERFACE_TABLES:
        before, after = branch(old, table), branch(new, table)
        if any(_vrf(before[key]) != _vrf(after[key]) for key in before.keys() & after.keys()):
            return True
    for table, field in (("VRF", "vni"), (_MAPS, "vni"), (_MAPS, "vlan")):
        before, after = (_column(tables, table, field) for tables in (old, new))
        for key, value in after.items():
            if value != before.get(key) and (key in before or value in before.values()):
                return True
    return False


def _cleared(old: Tree, new: Tree) -> Tree:
    """`old` without the tenants' entries that `new` does not have as they are."""
    old_vnis, new_vnis = _column(old, "VRF", "vni"), _column(new, "VRF", "vni")
    vrfs = {
        name: row
        for name, row in branch(old, "VRF").items()
        if old_vnis.get(name) == new_vnis.get(name)
    }
    maps = {
        key: row for key, row in branch(old, _MAPS).items() if branch(new, _MAPS).get(key) == row
    }
    cleared = old | {"VRF": vrfs, _MAPS: maps}
    gone_vrfs = branch(old, "VRF").keys() - vrfs.keys()
    for table in INTERFACE_TABLES:
        before, after = branch(old, table), branch(new, table)
        moved = {
            name
            for name, row in before.items()
            if _vrf(row) in gone_vrfs or (name in after and _vrf(row) != _vrf(after[name]))
        }
        cleared[table] = {k: row for k, row in before.items() if k.partition("|")[0] not in moved}
    return cleared


def _vrf(interface: Tree) -> str:
    return str(interface.get("vrf_name", ""))


def _column(tables: Tree, table: str, field: str) -> dict[str, str]:
    """One field of each entry that has it. VNI 0 stands for none."""
    values = {key: str(row.get(field, "0")) for key, row in branch(tables, table).items()}
    return {key: value for key, value in values.items() if value != "0"}
