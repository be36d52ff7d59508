"""Each manager with the subnet that it would run."""

from collections.abc import Callable, Iterator

from fabricgen.network.subnet import Manager
from fabricgen.topology.cabling.subnets import PlannedSubnet, planned_subnets
from fabricgen.verify.check import Fault, Observations, unread
from fabricgen.verify.context import Evidence


def is_infiniband(evidence: Evidence) -> bool:
    return not evidence.is_ethernet


def managed_subnets(evidence: Evidence) -> list[tuple[PlannedSubnet, list[Manager]]]:
    managers = evidence.network.subnet.managers if evidence.network.subnet else []
    return [
        (subnet, [manager for manager in managers if manager.subnet_number == subnet.number])
        for subnet in planned_subnets(evidence.topology)
    ]


def for_each_manager(
    evidence: Evidence, faults_of: Callable[[Evidence, PlannedSubnet, Manager], Iterator[Fault]]
) -> Observations:
    """A standby is checked like a master. A fault in a file that they share is given once."""
    first_finder: dict[object, Manager] = {}
    for subnet, managers in evidence.once(managed_subnets):
        if not managers:
            yield unread(
                f"there is no readable {subnet.manager_files[0]}",
                [port.device for port in subnet.manager_ports] or [evidence.intent.name],
            )
        for manager in managers:
            for fault in faults_of(evidence, subnet, manager):
                key = (fault.place, fault.message, fault.device == manager.host or fault.device)
                if first_finder.setdefault(key, manager) is manager:
                    yield fault
