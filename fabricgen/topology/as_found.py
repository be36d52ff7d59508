"""Where the intent's `as_found` patches give way to what the user has asked for since the import.

They undo all that a build would change on a running fabric, such as bringing in fabricgen's peer
group and QoS profiles. But a new cable needs those, and so do a drain and a changed key.

    on a switch that has            `as_found.config` keeps       `as_found.qos` keeps
    none of the following           all                           all
    a new or renumbered port        the other ports' own lines    those, and the site's profiles
    a drain, or other routing keys  the ports' own lines          all
    other QoS keys                  all                           nothing
"""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from fabricgen.intent.profile import profile_of
from fabricgen.topology.model import Device, Topology

_SPLITS = (1, 2, 4, 8)
_WORD = re.compile(r"[^\s|]+")
_OF_BGP = "neighbor"
"""An unnumbered neighbour is named after its port, but belongs to the routing."""
_DIGEST_CHARACTERS = 12


def qos_digest(topology: Topology, switch: Device) -> str:
    """Return a fingerprint of the keys that decide the switch's QoS."""
    qos, uec = topology.settings(switch).qos, topology.intent.uec
    stated = [section.model_dump(mode="json", exclude_defaults=True) for section in (qos, uec)]
    return _digest("qos", *stated, topology.fabric_of(switch).congestion_control)


def routing_digest(topology: Topology, switch: Device) -> str:
    """Return a fingerprint of the keys that decide the switch's routing."""
    routing = topology.settings(switch).routing.model_dump(mode="json", exclude_defaults=True)
    tenants = sorted((tenant.id, tenant.name) for tenant in topology.tenants.values())
    members = sorted(
        (port.name, tenant)
        for port in switch.ports.values()
        if (tenant := topology.peer_device(port).tenant)
    )
    return _digest("routing", routing, tenants, members, topology.fabric_of(switch).load_balancing)


def _digest(*values: object) -> str:
    text = json.dumps(values, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_CHARACTERS]


class GivingWay:
    """Cuts each `as_found` patch down to the part that still holds for a device."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._digests = set(topology.intent.as_found.digests)

    def config(self, device: Device, patch: Any) -> Any:
        """Return what holds of a patch of `as_found.config`."""
        if device.is_host:  # Every host needs routes to the new ones.
            return {} if self._new_ports else patch
        is_rerouted = (
            device.is_switch and routing_digest(self._topology, device) not in self._digests
        )
        if is_rerouted or device.drained or self._new_ports_of(device):
            return self._of_other_ports(device, patch, lambda value: False)
        return patch

    def qos(self, device: Device, patch: Any) -> Any:
        """Return what holds of a patch of `as_found.qos`."""
        if device.is_switch and qos_digest(self._topology, device) not in self._digests:
            return {}
        if self._new_ports_of(device):
            return self._of_other_ports(device, patch, lambda value: value is not None)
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
        self, switch: Device, patch: Any, is_kept_elsewhere: Callable[[Any], bool]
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

        def cut(entries: dict[str, Any]) -> dict[str, Any]:
            kept: dict[str, Any] = {}
            for key, value in entries.items():
                words = _WORD.findall(key)
                if _OF_BGP in words:
                    continue
                if ports := [w for w in words if w in switch.ports or self._cage(switch, w)]:
                    kept |= {} if any(map(is_new, ports)) else {key: value}
                elif value and isinstance(value, dict):
                    kept |= {key: inner} if (inner := cut(value)) else {}
                elif is_kept_elsewhere(value):
                    kept[key] = value
            return kept

        return cut(patch)

    def _cage(self, switch: Device, word: str) -> int | None:
        """The cage of the port that has this name. None if the word is no port's name."""
        model, profile = self._topology.switch_models[switch.model], profile_of(switch.os)
        splits = (split for split in _SPLITS if split <= model.lanes_per_cage)
        positions = (profile.port_position(model, word, split) for split in splits)
        return next((position.cage for position in positions if position), None)
