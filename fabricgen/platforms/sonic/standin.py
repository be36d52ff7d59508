"""The default VRF of a parsed router of any OS, written as the files that Batfish reads best."""

import json
from collections import Counter

from fabricgen.network.model import Router
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.platforms.frr.writer import routing_lines
from fabricgen.platforms.sonic.batfish import FILE_FORMAT, IGNORABLE, snapshot_path
from fabricgen.platforms.sonic.syntax import CONFIG_DB, FRR_CONF
from fabricgen.verify.batfish.native import SnapshotFile, SnapshotFiles, StandInWriter


class SonicStandIn:
    """Makes a SONiC switch that routes as the given router does."""

    def files(self, router: Router) -> SnapshotFiles:
        """Return its config_db.json and frr.conf."""
        config_db = json.dumps(_config_db(router))
        frr_conf = "\n".join([*routing_lines(router), ""])
        return {
            snapshot_path(router, CONFIG_DB): SnapshotFile(config_db, FILE_FORMAT),
            snapshot_path(router, FRR_CONF): SnapshotFile(
                frr_conf, FILE_FORMAT, ignorable=IGNORABLE
            ),
        }

    def loopback_name(self, number: int) -> str:
        """Return the name of its nth loopback, from 0."""
        return f"Loopback{number}"


def _config_db(router: Router) -> dict[str, dict[str, object]]:
    names = ("PORT", "INTERFACE", "LOOPBACK_INTERFACE", "VLAN", "VLAN_MEMBER", "VLAN_INTERFACE")
    db: dict[str, dict[str, object]] = {table: {} for table in names}
    db["DEVICE_METADATA"] = {"localhost": {"hostname": router.name}}
    routed = [p for p in router.interfaces.values() if p.vrf == DEFAULT_VRF and router.forwards]
    sharing = Counter((port.vlan, port.addresses) for port in routed)
    members: dict[int, list[str]] = {}
    for port in routed:
        db["PORT"][port.name] = {"admin_status": "up" if port.up else "down"}
        table, name = "INTERFACE", port.name
        # A port that is alone in its VLAN is written as a routed port.
        if port.vlan is not None and sharing[port.vlan, port.addresses] > 1:
            table, name = "VLAN_INTERFACE", f"Vlan{port.vlan}"
            members.setdefault(port.vlan, []).append(port.name)
            db["VLAN"][name] = {"vlanid": port.vlan, "members": members[port.vlan]}
            db["VLAN_MEMBER"][f"{name}|{port.name}"] = {"tagging_mode": "untagged"}
        db[table] |= {f"{name}|{address}": {} for address in port.addresses}
    loopbacks = [each for each in router.loopbacks.values() if each.up and each.vrf == DEFAULT_VRF]
    for number, loopback in enumerate(loopbacks):
        name = STANDIN.loopback_name(number)
        db["LOOPBACK_INTERFACE"] |= {f"{name}|{address}": {} for address in loopback.addresses}
    return db


STANDIN: StandInWriter = SonicStandIn()
