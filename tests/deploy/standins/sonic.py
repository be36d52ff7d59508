"""SONiC's commands, inside a lab node. The name that this file is run by chooses the command.

Messages, exit codes and what `config replace` refuses follow sonic-net/sonic-utilities, and what
the daemons silently drop follows sonic-net/sonic-swss. CONFIG_DB is a file; its addresses, VRFs and
tunnels go into the node's real kernel. A file in /run/faults injects a fault.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

CONFIG_DB = Path("/run/config_db.json")
STATE = Path("/run/daemons.json")
SWSS_STARTED = Path("/run/swss-started")
RELEASE = Path("/etc/sonic/release")
FAULTS = Path("/run/faults")
LOG = Path("/run/commands.log")


def running():
    return json.loads(CONFIG_DB.read_text()) if CONFIG_DB.exists() else {}


def fail(status, *lines):
    print(*lines, sep="\n", file=sys.stderr)
    sys.exit(status)


def fault(name):
    """Each fault strikes once."""
    path = FAULTS / name
    if not path.exists():
        return False
    script = path.read_text()
    path.unlink()
    subprocess.run(["sh", "-c", script], check=True)
    return True


def addresses(tables):
    keys = (
        k for t in ("INTERFACE", "LOOPBACK_INTERFACE", "MGMT_INTERFACE") for k in tables.get(t, {})
    )
    return {tuple(key.replace("Loopback0", "lo").split("|")) for key in keys if "|" in key}


def state():
    """What the daemons have accepted, which they keep in memory, STATE_DB and APPL_DB."""
    return json.loads(STATE.read_text()) if STATE.exists() else {"vrf": {}, "vni": {}, "map": {}}


def changed(old, new, table):
    """The entries that a daemon is told to set, and the keys that it is told to delete."""
    before, after = old.get(table, {}), new.get(table, {})
    return {
        k: row for k, row in after.items() if before.get(k) != row
    }, before.keys() - after.keys()


# In each daemon, new entries come before removals: the updater promises no better order.


def vrfmgrd(old, new, vnis):
    """cfgmgr/vrfmgr.cpp, doVrfVxlanTableCreateTask: "already mapped" is logged, and that is all."""
    rows, gone = changed(old, new, "VRF")
    for name, row in rows.items():
        # Not every kernel has VRF devices. A bridge is a `master` too.
        yield f"link add name {name} type bridge"
        vni = row.get("vni", "0")
        if vni == "0" or (vni not in vnis.values() and vnis.get(name, "0") == "0"):
            vnis[name] = vni
    for name in gone:
        vnis.pop(name, None)
        yield f"link delete dev {name}"


def intfmgrd(old, new, vrfs):
    """cfgmgr/intfmgr.cpp, doIntfGeneralTask: "can not change to %s directly, skipping"."""
    is_deaf = (FAULTS / "ignore-moves").exists()
    for table in ("INTERFACE", "VLAN_INTERFACE"):
        rows, gone = changed(old, new, table)
        for name, row in rows.items():
            vrf = row.get("vrf_name", "")
            if "|" in name or vrfs.setdefault(name, vrf) != vrf:
                continue
            if vrf:
                yield f"link add name {name} type ifb"  # For a VLAN, or a port with no cable.
            if vrf and not is_deaf:
                yield f"link set dev {name} master {vrf}"
        for name in gone:
            if vrfs.pop(name, None) and not is_deaf:
                yield f"link set dev {name} nomaster"


def vxlanmgrd(old, new, maps):
    """cfgmgr/vxlanmgr.cpp, doVxlanTunnelMapCreateTask: "Map already present", "already mapped"."""
    rows, gone = changed(old, new, "VXLAN_TUNNEL_MAP")
    for key, row in rows.items():
        tunnel = key.partition("|")[0]
        device = f"{tunnel}-{row['vlan'].removeprefix('Vlan')}"
        if key in maps or any(device == used or row["vni"] == vni for used, vni in maps.values()):
            continue
        maps[key] = [device, row["vni"]]
        source = new["VXLAN_TUNNEL"][tunnel]["src_ip"]
        yield f"link add name {device} type vxlan id {row['vni']} local {source} dstport 4789"
    for key in gone & maps.keys():
        yield f"link delete dev {maps.pop(key)[0]}"


def static_routes(tables):
    """sonic-buildimage, bgpcfgd/managers_static_rt.py: the FRR lines for STATIC_ROUTE."""
    lines = []
    for key, row in tables.get("STATIC_ROUTE", {}).items():
        tag = 2 if row.get("advertise") == "false" else 1
        lines.append(f"ip route {key.rpartition('|')[2]} {row['nexthop']} tag {tag}")
    return lines


def bgpcfgd(old, new):
    before, after = static_routes(old), static_routes(new)
    lines = [f"no {line}" for line in before if line not in after]
    lines += [line for line in after if line not in before]
    if after and not before:
        lines += ["route-map STATIC_ROUTE_FILTER permit 10", "match tag 1", "exit"]
        lines.append(f"router bgp {new['DEVICE_METADATA']['localhost']['bgp_asn']}")
        for family in ("ipv4", "ipv6"):
            lines.append(f"address-family {family}")
            lines += ["redistribute static route-map STATIC_ROUTE_FILTER", "exit-address-family"]
    if lines:
        commands = (f"-c{line}" for line in ["configure", *lines])
        subprocess.run(["/usr/bin/vtysh", *commands], capture_output=True)


def load(tables):
    old, accepted = running(), state()
    CONFIG_DB.with_suffix(".new").write_text(json.dumps(tables, indent=4, sort_keys=True))
    CONFIG_DB.with_suffix(".new").replace(CONFIG_DB)
    before, after = addresses(old), addresses(tables)
    edits = [f"address del {prefix} dev {port}" for port, prefix in before - after]
    edits += vrfmgrd(old, tables, accepted["vni"])
    edits += intfmgrd(old, tables, accepted["vrf"])
    edits += vxlanmgrd(old, tables, accepted["map"])
    edits += [f"address add {prefix} dev {port}" for port, prefix in after - before]
    for port, fields in tables.get("MGMT_PORT", {}).items():
        edits.append(f"link set {port} {fields['admin_status']}")
    STATE.write_text(json.dumps(accepted))
    script = "".join(f"{edit}\n" for edit in edits)
    subprocess.run(["ip", "-force", "-batch", "-"], input=script, text=True, capture_output=True)
    bgpcfgd(old, tables)


def invalid(tables):
    """A small part of what the YANG models check."""
    for port, fields in tables.get("PORT", {}).items():
        if not 68 <= int(fields.get("mtu", 9100)) <= 9216:
            return f"Value {fields['mtu']} of {port} does not satisfy the constraint"
    for key, fields in tables.get("MGMT_INTERFACE", {}).items():
        if "gwaddr" not in fields:  # sonic-mgmt_interface.yang
            return f"Must condition of {key} is not satisfied"
    return next((f"empty table {name}" for name, table in tables.items() if not table), None)


def illegal_table(old, new, release):
    """generic_config_updater/field_operation_validators.py, and the .conf.json beside it."""
    is_listed = not old["DEVICE_METADATA"]["localhost"]["hwsku"].startswith("Dell-Z9864f")
    tunable = {
        "BUFFER_POOL": (),
        "BUFFER_PROFILE": ("dynamic_th", "xoff"),
        "PFC_WD": ("action", "detection_time", "restoration_time", "POLL_INTERVAL"),
    }
    if release == "202505":
        tunable["WRED_PROFILE"] = tuple(
            f"green_{field}" for field in ("min_threshold", "max_threshold", "drop_probability")
        )
    for table, fields in tunable.items():
        before, after = old.get(table, {}), new.get(table, {})
        gone = [before[key] for key in before if key not in after]
        added = [after[key] for key in after if key not in before]
        if table == "PFC_WD":
            # An equal entry under another key is diffed as a `move`, which is not allowed.
            may_add = is_listed and before and not any(row in gone for row in added)
        else:
            may_add = table == "BUFFER_PROFILE" and release != "202505" and before and after
        if (gone or added) and not may_add:
            return table
        for key in before.keys() & after.keys():
            edited = {
                f for f in before[key] | after[key] if before[key].get(f) != after[key].get(f)
            }
            if edited and not (is_listed and edited <= set(fields)):
                return table
    return None


def replace(arguments):
    tables = json.loads(Path(arguments[-1]).read_text())
    if table := illegal_table(running(), tables, RELEASE.read_text()):
        fail(2, "Failed to replace config", f"Error: Modification of {table} table is illegal")
    if cause := invalid(tables):
        fail(2, "Failed to replace config", f"Error: {cause}")
    if "--dry-run" in arguments:
        fault("slow-dry-run")
        print("** DRY RUN EXECUTION **")
    elif fault("fail-half-way"):
        load(tables | {"QUEUE": {"Ethernet0|0": {}}})
        fail(
            2,
            "Failed to replace config",
            "Error: After applying patch to config, there are still some parts not updated",
        )
    elif not fault("keep-old-config"):
        load(tables)
        fault("after-replace")
    print("Config replaced successfully.")


def reload(arguments):
    """config/main.py. The real one waits for 120 s of swss; here a fault gives the seconds."""
    warm_up = FAULTS / "swss-warm-up"
    if warm_up.exists() and "-f" not in arguments:
        running_s = time.time() - SWSS_STARTED.stat().st_mtime
        if running_s < float(warm_up.read_text()):
            print("SwSS container is not ready. Retry later or use -f to avoid system checks")
            sys.exit(1)
    tables = json.loads(Path(arguments[-1]).read_text())
    if invalid(tables):
        fail(1, f"{arguments[-1]} fails YANG validation!")
    # The daemons start afresh, and the management port stays as it is.
    load({name: table for name, table in running().items() if name.startswith(("MGMT", "DEV"))})
    load(tables)
    SWSS_STARTED.touch()
    subprocess.run(["systemctl", "restart", "bgp"], check=True)


def config(command, *arguments):
    if command == "replace":
        replace(arguments)
    elif command == "reload":
        reload(arguments)
    elif command == "save":
        Path("/etc/sonic/config_db.json").write_text(CONFIG_DB.read_text())
    else:
        fail(2, f'Error: No such command "{command}".')


def write_to_db(_, file, *__):
    """`sonic-cfggen -j FILE --write-to-db` merges, and checks nothing."""
    tables = running()
    for name, table in json.loads(Path(file).read_text()).items():
        for key, row in table.items():
            tables.setdefault(name, {}).setdefault(key, {}).update(row)
    load(tables)


def sonic_db_cli(database, command, key, *fields):
    table, _, name = key.replace(":", "|", 1).partition("|")
    if (database, command) == ("CONFIG_DB", "DEL"):
        tables = running()
        print(int(tables[table].pop(name, None) is not None))
        load(tables)
    elif (database, command) == ("STATE_DB", "KEYS"):
        known = state()[{"INTERFACE_TABLE": "vrf", "VRF_TABLE": "vni"}[table]]
        print(key if name in known else "")
    elif (database, table, *fields) == ("APPL_DB", "VRF_TABLE", "vni"):
        print(state()["vni"].get(name, ""))
    elif (database, table, *fields) == ("STATE_DB", "SWITCH_CAPABILITY", "SWITCH_TRIMMING_CAPABLE"):
        print("" if RELEASE.read_text() == "202505" else "true")
    else:
        fail(1, "the stand-in does not know this command")


class SonicYangException(Exception):  # noqa: N818
    pass


class SonicYang:
    """For when this file is imported as `sonic_yang`."""

    def __init__(self, folder):
        self.problem = None

    def loadYangModel(self):  # noqa: N802
        pass

    def loadData(self, tables):  # noqa: N802
        self.problem = invalid(tables)

    def validate_data_tree(self):
        if self.problem:
            raise SonicYangException(self.problem)


def show(*_):
    metadata = running()["DEVICE_METADATA"]["localhost"]
    print(f"\nSONiC Software Version: SONiC.{RELEASE.read_text()}.0-standin")
    print(f"Platform: {metadata['platform']}\nHwSKU: {metadata['hwsku']}")
    print(f"Serial Number: {Path('/etc/serial').read_text()}")


def count(kind):
    """Counters climb while the running config holds the text in /run/faults/KIND."""
    trigger = FAULTS / kind
    climbing = trigger.exists() and trigger.read_text() in CONFIG_DB.read_text()
    return f"{int(time.monotonic() * 1e6) if climbing else 1234:,}"


def portstat(*_):
    row = {"STATE": "U", "RX_DRP": count("drops"), "TX_DRP": "N/A"}
    print(json.dumps(dict.fromkeys(running().get("PORT", {}), row), indent=4))


def pfcstat():
    pauses = count("pauses")
    for direction in ("Rx", "Tx"):
        print(f"  Port {direction}", *(f"PFC{priority}" for priority in range(8)), sep="    ")
        for port in running().get("PORT", {}):
            print(f"{port:>11}", 0, 0, 0, pauses, 0, 0, 0, 0, sep="       ")


COMMANDS = {"config": config, "show": show, "portstat": portstat, "pfcstat": pfcstat}
COMMANDS |= {"sonic-db-cli": sonic_db_cli, "write-to-db": write_to_db}
COMMANDS["bgpcfgd"] = lambda: bgpcfgd({}, running())

if __name__ == "__main__":
    name = Path(sys.argv[0]).name
    with LOG.open("a") as log:
        print(name, *sys.argv[1:], file=log)
    COMMANDS[name](*sys.argv[1:])
