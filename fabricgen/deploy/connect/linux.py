"""What SONiC, Cumulus and servers share: a commit with a revert timer, and Linux's getters."""

import base64
import json
import shlex
from collections.abc import Mapping
from typing import Any

from napalm.base.exceptions import CommitError

from fabricgen.deploy.audit.lldp import parse_lldpctl
from fabricgen.deploy.changes.bundle import Files, to_text
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.connect.driver import (
    CHANGED_MEANWHILE,
    NothingCommittedError,
    PendingCommitError,
    SshDriver,
)
from fabricgen.deploy.connect.ssh import last_lines
from fabricgen.deploy.connect.transaction import Transaction, script
from fabricgen.ordering import natural_key

# Even a plain commit is guarded by a timer, until it has been read back.
_GUARD_S = 300
_STEP_LIMIT_S = 1800
_FAMILIES = {"ipv4Unicast": "ipv4", "ipv6Unicast": "ipv6", "l2VpnEvpn": "evpn"}


class LinuxDriver(SshDriver):
    _steps_script: str
    _lldpctl = "lldpctl"

    def open(self) -> None:
        super().open()
        self._transaction = Transaction(self._ssh, self._step_limit_s)

    @property
    def _step_limit_s(self) -> int:
        return int(self._options.get("apply_timeout", _STEP_LIMIT_S))

    def _stage(self, running: Files, candidate: Files) -> None:
        self._base, self._candidate = running, candidate
        self.change = self.dialect.compare(running, candidate)

    def _step_files(self, running: Files, candidate: Files) -> Files:
        """The data that this platform's steps script needs."""
        raise NotImplementedError

    def commit_config(self, message: str = "", revert_in: int | None = None) -> None:
        if pending := self._pending():
            raise PendingCommitError(pending)
        candidate = self._candidate
        if candidate is None or not self.change:
            self.discard_config()
            return
        if self.dialect.compare(self._base, self._running()):
            raise NothingCommittedError(CHANGED_MEANWHILE)
        files = self._step_files(self._base, candidate)
        files |= {"steps.sh": script(self._steps_script), "message": message or "fabricgen"}
        self.discard_config()
        self._transaction.begin(self._new_commit_id(), files, revert_in or _GUARD_S, self.timeout)
        if missed := self._unapplied(candidate):
            self.rollback()
            raise CommitError(f"read back, the config differs: {last_lines(missed.diff)}")
        if not revert_in:
            self._transaction.confirm()

    def _unapplied(self, candidate: Files) -> ConfigChange:
        return self.dialect.unapplied(self._running(), candidate)

    def _pending(self) -> str:
        return self._transaction.pending()

    def _cancel(self, commit_id: str) -> None:
        self._transaction.cancel(commit_id, patience_s=_GUARD_S)

    def _save(self) -> None:
        running = self._running()
        files = self._step_files(running, running)
        self._transaction.save(files | {"steps.sh": script(self._steps_script)})

    def confirm_commit(self) -> None:
        if not self.has_pending_commit():
            raise CommitError("no commit is waiting for its confirmation")
        self._transaction.confirm()

    def rollback(self) -> None:
        self._transaction.undo(patience_s=_GUARD_S)

    def cli(self, commands: list[str], encoding: str = "text") -> dict[str, Any]:
        outputs = {command: self._ssh.run(command) for command in commands}
        if encoding == "json":
            return {command: json.loads(output) for command, output in outputs.items()}
        return outputs

    def _read_files(self, paths: Mapping[str, str]) -> Files:
        """Of the named paths, those that exist, byte for byte."""
        # A first character on each line tells an empty file from none.
        reads = (
            f"if [ -f {path} ]; then printf :; base64 -w 0 {path}; fi; echo"
            for path in map(shlex.quote, paths.values())
        )
        lines = self._ssh.run("\n".join(reads)).splitlines()[-len(paths) :]
        found = zip(paths, lines, strict=True)
        return {name: to_text(base64.b64decode(line[1:])) for name, line in found if line}

    def _hardware(self) -> dict[str, str]:
        """vendor, model, serial_number and os_version."""
        raise NotImplementedError

    def get_facts(self) -> dict[str, Any]:
        name, uptime, *ports = self._ssh.run(
            "hostname; cut -d' ' -f1 /proc/uptime; ls /sys/class/net"
        ).split()
        return self._hardware() | {
            "hostname": name.partition(".")[0],
            "fqdn": name,
            "uptime": float(uptime),
            "interface_list": sorted(ports, key=natural_key),
        }

    def get_interfaces(self) -> dict[str, dict[str, Any]]:
        links = json.loads(self._ssh.run("ip -json link show"))
        rates = self._ssh.try_run("cd /sys/class/net; grep -s . */speed")[1]
        speeds = dict(line.split("/speed:") for line in rates.splitlines())
        return {
            link["ifname"]: {
                "is_up": "LOWER_UP" in link["flags"],
                "is_enabled": "UP" in link["flags"],
                "description": link.get("ifalias", ""),
                "last_flapped": -1.0,
                "mtu": link["mtu"],
                "speed": max(float(speeds.get(link["ifname"], 0)), 0.0),
                "mac_address": link.get("address", "").upper(),
            }
            for link in links
        }

    def get_lldp_neighbors_detail(self, interface: str = "") -> dict[str, list[dict[str, Any]]]:
        neighbors = parse_lldpctl(json.loads(self._ssh.run(f"{self._lldpctl} -f json0")))
        details: dict[str, list[dict[str, Any]]] = {}
        for neighbor in neighbors:
            if interface in ("", neighbor.local_port):
                details.setdefault(neighbor.local_port, []).append(neighbor.as_napalm_detail())
        return details

    def get_lldp_neighbors(self) -> dict[str, list[dict[str, str]]]:
        return {
            port: [
                {
                    "hostname": peer["remote_system_name"] or peer["remote_chassis_id"],
                    "port": peer["remote_port"],
                }
                for peer in peers
            ]
            for port, peers in self.get_lldp_neighbors_detail().items()
        }

    def get_bgp_neighbors(self) -> dict[str, dict[str, Any]]:
        """Unnumbered peers are keyed by their interface."""
        output = self._ssh.run("vtysh -c 'show bgp vrf all neighbors json'")
        vrfs = json.loads(output) if output.lstrip().startswith("{") else {}
        result = {}
        for vrf, entries in vrfs.items():
            peers = {name: peer for name, peer in entries.items() if isinstance(peer, dict)}
            result["global" if vrf == "default" else vrf] = {
                "router_id": next((peer.get("localRouterId", "") for peer in peers.values()), ""),
                "peers": {name: _bgp_peer(peer) for name, peer in peers.items()},
            }
        return result


def _bgp_peer(peer: Mapping[str, Any]) -> dict[str, Any]:
    is_up = peer.get("bgpState") == "Established"
    return {
        "local_as": int(peer.get("localAs", 0)),
        "remote_as": int(peer.get("remoteAs", 0)),
        "remote_id": peer.get("remoteRouterId", ""),
        "is_up": is_up,
        "is_enabled": not peer.get("adminShutDown", False),
        "description": peer.get("nbrDesc", ""),
        "uptime": peer.get("bgpTimerUpMsec", 0) // 1000 if is_up else -1,
        "address_family": {
            _FAMILIES.get(family, family): {
                # FRR counts only the prefixes that pass its policy.
                "received_prefixes": counts.get("acceptedPrefixCounter", 0),
                "accepted_prefixes": counts.get("acceptedPrefixCounter", 0),
                "sent_prefixes": counts.get("sentPrefixCounter", 0),
            }
            for family, counts in peer.get("addressFamilyInfo", {}).items()
        },
    }
