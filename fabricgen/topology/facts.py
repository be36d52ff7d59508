"""Put the inventory's names and site facts on the devices, and stand-ins where it has none."""

import re
from collections.abc import Iterable, Iterator

from fabricgen.errors import InputError, Problem
from fabricgen.intent.inventory.records import DeviceRecord
from fabricgen.intent.scalars import NAME_PATTERN
from fabricgen.intent.schema.root import Intent
from fabricgen.ip import Prefix, format_ip
from fabricgen.spelling import did_you_mean
from fabricgen.topology.addressing.pools import shortage
from fabricgen.topology.model import Role, Topology

MAX_PROBLEMS = 20
_AS_TRANS = 23456
# The 0x02 marks a GUID as locally administered, so no real device has it.
_PLACEHOLDER_GUIDS = 0x0200 << 48
_ROLE_NUMBERS = {role: number for number, role in enumerate(Role, 1)}
_ROLE_WORDS = {"super-spine": Role.CORE, "superspine": Role.CORE, "tor": Role.LEAF}
_ROLE_WORDS |= {role.value: role for role in reversed(Role)} | {"gpu": Role.SERVER}
_OTHER_EQUIPMENT = re.compile("console|terminal|management|mgmt|oob|pdu")


def refuse(problems: Iterable[Problem]) -> None:
    """Raise for the first few problems, if there are any."""
    found = [problem for problem, _ in zip(problems, range(MAX_PROBLEMS), strict=False)]
    if found:
        raise InputError(found)


class Names:
    """Every name that the design has at `max_gpus`, and what the inventory makes of it."""

    def __init__(self, intent: Intent, planned: list[str]) -> None:
        self.intent, self.planned = intent, planned
        records = intent.inventory.devices
        self.renamed = {r.planned_name.lower(): r.name for r in records if r.planned_name}
        self.final = {name.lower(): name for name in map(self.of, planned)}

    def of(self, planned: str) -> str:
        return self.renamed.get(planned.lower(), planned)

    def find(self, name: str) -> str | None:
        return self.final.get(name.lower())

    def fix(self, name: str) -> str:
        if name.lower() in self.renamed:
            return f"the inventory has renamed it to {self.renamed[name.lower()]!r}"
        return did_you_mean(name, list(self.final.values())[:5000])

    def problems(self) -> Iterator[Problem]:
        seen: set[str] = set()
        for name in map(self.of, self.planned):
            if name.lower() in seen or name.lower() in _ROLE_NUMBERS:
                fix = "put {n} in each naming pattern, and {plane} when there are several planes"
                records = (r for r in self.intent.inventory.devices if r.name == name)
                record = next((record for record in records if record.planned_name), None)
                cause = f"duplicate name {name!r}: another device, or a role, has it"
                yield record.problem(cause) if record else self.intent.problem(cause, fix, "naming")
                return
            if not re.fullmatch(NAME_PATTERN, name):
                yield self.intent.problem(f"the name {name!r} is too long", "shorten it", "naming")
                return
            seen.add(name.lower())
        planned = {name.lower() for name in self.planned}
        for record in self.intent.inventory.devices:
            if record.planned_name and record.planned_name.lower() not in planned:
                cause = f"the design has no device {record.planned_name!r}"
                yield record.problem(cause, did_you_mean(record.planned_name, self.planned[:5000]))
            elif not self.find(record.name) and not _is_foreign(record):
                fix = f"{self.fix(record.name)} To rename a device, give its `planned_name`"
                yield record.problem(f"the design has no device {record.name!r}", fix)


def role_in(text: str) -> Role | None:
    """The role that a site's own word for it names, as in `gpu-server` or `backend-leaf`."""
    if _OTHER_EQUIPMENT.search(text):
        return None
    return next((role for word, role in _ROLE_WORDS.items() if f"-{word}-" in f"-{text}-"), None)


def _is_foreign(record: DeviceRecord) -> bool:
    """A site's export also lists PDUs and console servers; their role gives them away."""
    return record.role is not None and role_in(record.role) is None


def apply_device_facts(topology: Topology, names: Names) -> None:
    for record in topology.intent.inventory.devices:
        device = topology.devices.get(names.find(record.name) or "")
        if device is None:
            continue
        device.management, device.management_gateway = record.management, record.gateway
        device.mac, device.serial, device.guid = record.mac, record.serial, record.guid
        device.rack, device.rack_unit = record.rack, record.rack_unit
        boxes = [device]
        if device.cluster and (record.asn or record.loopback):
            boxes = [d for d in topology.switches() if d.cluster == device.cluster and d.asn]
        for box in boxes:
            box.asn, box.loopback = record.asn or box.asn, record.loopback or box.loopback
        if record.aggregates is not None:
            device.aggregates = record.aggregates


def assign_management(topology: Topology, names: Names) -> Iterator[Problem]:
    """By place among all the names at `max_gpus`, after the pool's gateway."""
    intent = topology.intent
    pool = intent.addressing.management
    if pool is None:
        return
    if problem := shortage(intent, "management", len(names.planned) + 3):
        yield problem
        return
    pinned = {r.management.address: r for r in intent.inventory.devices if r.management}
    for address, name in enumerate(names.planned, pool.address + 2):
        device = topology.devices.get(names.of(name))
        if device is None:
            continue
        if device.management is None and address in pinned:
            cause = f"duplicate management address: the pool also gives it to {device.name}"
            yield pinned[address].problem(cause, f"pin another address for {device.name}")
        device.management = device.management or Prefix(address, pool.length)
        if not device.management_interface and pool.holds(device.management.address):
            device.management = Prefix(device.management.address, pool.length)
        if device.management_gateway is None and pool.holds(device.management.address):
            device.management_gateway = pool.address + 1


def unusable_addresses(topology: Topology, names: Names) -> Iterator[Problem]:
    intent = topology.intent
    for record in intent.inventory.devices:
        device = topology.devices.get(names.find(record.name) or "")
        address, gateway = device and device.management, record.gateway
        if not address:
            continue
        if address.length < 31 and address.address in (address.network.address, address.last):
            cause = f"{address} is its subnet's first or last address, which no device can have"
            yield record.problem(cause, "correct the address or its prefix length")
        elif gateway is not None and not address.holds(gateway):
            cause = f"the gateway {format_ip(gateway)} is outside the management subnet {address}"
            yield record.problem(
                cause, "write the address with its prefix length, as in 10.0.0.5/24"
            )
    if switch := next((s for s in topology.switches() if s.asn == _AS_TRANS), None):
        cause = f"{switch.name} would have ASN {_AS_TRANS}, which BGP keeps for itself"
        yield intent.problem(cause, "choose another ASN or pool", "addressing.asns")


def assign_placeholder_guids(topology: Topology) -> None:
    for device in topology.devices.values():
        base = _PLACEHOLDER_GUIDS | _ROLE_NUMBERS[device.role] << 40 | device.index << 16
        if device.is_switch and device.guid is None:
            device.guid, device.placeholder_guids = base, True
        for port in device.ports.values() if device.is_host else ():
            if port.guid is None:
                port.guid = base | port.cage << 8 | port.subport << 4 | 1
                device.placeholder_guids = True
