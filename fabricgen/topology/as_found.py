"""Where the intent's `as_found` patches give way to what the user has asked for since the import.

They undo all that a build would change on a running fabric, such as bringing in fabricgen's peer
group and QoS profiles. But a new cable needs those, and so do a drain and a changed key.

    on a switch that has            `as_found.config` keeps       `as_found.qos` keeps
    none of the following           all                           all
    a new or renumbered port        the other ports' own lines    those lines, and the site's
                                    and their BGP sessions        profiles
    a drain, or other routing keys  the ports' own lines          all
    another MTU                     all but the MTUs              all
    other QoS keys                  all                           nothing
"""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from fabricgen.intent.profile import profile_of
from fabricgen.ip import format_ip
from fabricgen.topology.model import Device, Topology

_WORD = re.compile(r"[^\s|]+")
_OF_BGP = "neighbor"
"""An unnumbered neighbour is named after its port, but belongs to the routing."""
_VARIABLES = ("nccl.conf", "rccl.conf")
_DIGEST_CHARACTERS = 12


def digests_of(topology: Topology) -> set[str]:
    """Return the fingerprints by which `GivingWay` later knows which keys were changed."""
    kinds = (_qos_digest, _routing_digest, _mtu_digest)
    of_switches = {kind(topology, switch) for switch in topology.switches() for kind in kinds}
    return of_switches | {_nccl_digest(topology, host) for host in topology.hosts()}


def _qos_digest(topology: Topology, switch: Device) -> str:
    """Of the keys that decide the switch's QoS."""
    qos, uec = topology.settings(switch).qos, topology.intent.uec
    stated = [section.model_dump(mode="json", exclude_defaults=True) for section in (qos, uec)]
    return digest("qos", *stated, topology.fabric_of(switch).congestion_control)


def _routing_digest(topology: Topology, switch: Device) -> str:
    """Of the keys that decide the switch's routing."""
    routing = topology.settings(switch).routing.model_dump(mode="json", exclude_defaults=True)
    tenants = sorted((tenant.id, tenant.name) for tenant in topology.tenants.values())
    members = sorted(
        (port.name, tenant)
        for port in switch.ports.values()
        if (tenant := topology.peer_device(port).tenant)
    )
    return digest("routing", routing, tenants, members, topology.fabric_of(switch).load_balancing)


def _mtu_digest(topology: Topology, switch: Device) -> str:
    pins = sorted((port.name, port.mtu) for port in switch.ports.values() if port.mtu)
    return digest("mtu", topology.settings(switch).mtu, pins)


def _without_mtus(patch: Any) -> Any:
    """A port that had no `link` settings at all gets the build's, as the MTU is among them."""
    if not isinstance(patch, dict):
        return patch
    return {
        key: _without_mtus(value)
        for key, value in patch.items()
        if key.split()[:1] != ["mtu"] and (key, value) != ("link", None)
    }


def _nccl_digest(topology: Topology, host: Device) -> str:
    """Of the keys that decide the variables of the host's collective library."""
    settings, intent = topology.settings(host), topology.intent
    sections = (settings.nccl, settings.qos, intent.uec)
    stated = [section.model_dump(mode="json", exclude_defaults=True) for section in sections]
    return digest("nccl", *stated, intent.infiniband.service_level, intent.fabric.sharp)


def digest(*values: object) -> str:
    """Return a short fingerprint of values that JSON can hold."""
    text = json.dumps(values, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_CHARACTERS]


class GivingWay:
    """Cuts each `as_found` patch down to the part that still holds for a device."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._digests = set(topology.intent.as_found.digests)

    def config(self, device: Device, patch: Any) -> Any:
        """Return what holds of a patch of `as_found.config`."""
        if device.is_host:
            return self._of_host(device, patch)
        if device.is_switch and _mtu_digest(self._topology, device) not in self._digests:
            patch = _without_mtus(patch)
        is_rerouted = (
            device.is_switch and _routing_digest(self._topology, device) not in self._digests
        )
        if is_rerouted or device.drained:
            return self._of_other_ports(device, patch, lambda key, value: False)
        if self._new_ports_of(device):
            # A build's `no` line would turn off a default on which the old sessions rely.
            return self._of_other_ports(
                device, patch, lambda key, value: key.startswith("no "), keeps_sessions=True
            )
        return patch

    def _of_host(self, host: Device, patch: Any) -> Any:
        if not isinstance(patch, dict):
            return {} if self._new_ports else patch
        keeps_variables = _nccl_digest(self._topology, host) in self._digests
        # Every host needs routes to the new ones.
        return {
            key: value
            for key, value in patch.items()
            if (keeps_variables if key in _VARIABLES else not self._new_ports)
        }

    def qos(self, device: Device, patch: Any) -> Any:
        """Return what holds of a patch of `as_found.qos`."""
        if device.is_switch and _qos_digest(self._topology, device) not in self._digests:
            return {}
        if self._new_ports_of(device):
            return self._of_other_ports(device, patch, lambda key, value: value is not None)
        return patch

    @cached_property
    def _new_ports(self) -> dict[str, set[str]]:
        """The ports whose cables or addresses the inventory lacks, by device or cluster."""
        inventory = self._topology.intent.inventory
        cabled = {
            (device.lower(), port.lower())
            for cable in inventory.cables
            for device, port in ((cable.a_device, cable.a_port), (cable.b_device, cable.b_port))
        }
        pinned = {(r.device.lower(), r.port.lower()) for r in inventory.ports if r.address}
        new: dict[str, set[str]] = {}
        for cable in self._topology.cables:
            ends = {(port.device.lower(), port.name.lower()) for port in (cable.a, cable.b)}
            if not ends <= cabled or (cable.b.address and ends.isdisjoint(pinned)):
                for port in (cable.a, cable.b):
                    device = self._topology.devices[port.device]
                    new.setdefault(device.cluster or device.name, set()).add(port.name)
        return new

    def _new_ports_of(self, device: Device) -> set[str]:
        return self._new_ports.get(device.cluster or device.name, set())

    def _of_other_ports(
        self,
        switch: Device,
        patch: Any,
        is_kept_elsewhere: Callable[[str, Any], bool],
        *,
        keeps_sessions: bool = False,
    ) -> dict[str, Any]:
        """The entries of the ports that are not new, and some of those that are of no port."""
        if not (isinstance(patch, dict) and switch.is_switch):
            return {}
        new_ports = self._new_ports_of(switch)
        new_cages = {self._cage(switch, port) for port in new_ports}

        def is_new(port: str) -> bool:
            if port in switch.ports:
                return port in new_ports
            return self._cage(switch, port) in new_cages

        # The site's notation of the AS number stays, or the whole process would seem to be new.
        dotted_process = "router bgp {}.{}".format(*divmod(switch.asn or 0, 1 << 16))
        old_ports = [port for port in switch.ports.values() if port.name not in new_ports]
        old_neighbors = {port.name for port in old_ports} | {
            format_ip(port.peer.address.address) for port in old_ports if port.peer.address
        }

        def of_old_sessions(key: str, value: Any) -> dict[str, Any]:
            if key == _OF_BGP and isinstance(value, dict):
                inner = {name: each for name, each in value.items() if name in old_neighbors}
                return {key: inner} if inner else {}
            return {} if old_neighbors.isdisjoint(key.split()[1:2]) else {key: value}

        def cut(entries: dict[str, Any]) -> dict[str, Any]:
            kept: dict[str, Any] = {}
            for key, value in entries.items():
                words = _WORD.findall(key)
                if _OF_BGP in words:
                    kept |= of_old_sessions(key, value) if keeps_sessions else {}
                elif ports := [w for w in words if w in switch.ports or self._cage(switch, w)]:
                    kept |= {} if any(map(is_new, ports)) else {key: value}
                elif value and isinstance(value, dict):
                    kept |= {key: inner} if (inner := cut(value)) else {}
                elif key == dotted_process or is_kept_elsewhere(key, value):
                    kept[key] = value
            return kept

        return cut(patch)

    def _cage(self, switch: Device, word: str) -> int | None:
        """The cage of the port that has this name. None if the word is no port's name."""
        return profile_of(switch.os).cage_of(self._topology.switch_models[switch.model], word)
