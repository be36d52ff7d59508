"""Each manager with the subnet that it would run."""

from collections.abc import Callable, Iterator

from fabricgen.network.subnet import Manager
from fabricgen.topology.cabling.subnets import PlannedSubnet, planned_subnets
from fabricgen.verify.check import Observations, Violation, unread
from fabricgen.verify.context import CheckContext


def is_infiniband(context: CheckContext) -> bool:
    """Whether the fabric is InfiniBand, in the form that a check's `applies` takes."""
    return not context.is_ethernet


def managed_subnets(context: CheckContext) -> list[tuple[PlannedSubnet, list[Manager]]]:
    """Each planned subnet with the managers whose files could be read."""
    managers = context.network.subnet.managers if context.network.subnet else []
    return [
        (subnet, [manager for manager in managers if manager.subnet_number == subnet.number])
        for subnet in planned_subnets(context.topology)
    ]


def for_each_manager(
    context: CheckContext,
    faults_of: Callable[[CheckContext, PlannedSubnet, Manager], Iterator[Violation]],
    needs: str = "",
) -> Observations:
    """A standby is checked like a master. A fault in a file that they share is given once.

    `needs` is the option that names a further file on which the faults depend.
    """
    first_finder: dict[object, Manager] = {}
    for subnet, managers in context.once(managed_subnets):
        if not managers:
            yield unread(
                f"there is no readable {subnet.manager_files[0]}",
                [port.device for port in subnet.manager_ports] or [context.intent.name],
            )
        for manager in managers:
            if needs in manager.settings.unsaved:
                yield unread(f"the file that `{needs}` names was not imported", [manager.host])
            for fault in faults_of(context, subnet, manager):
                key = (fault.location, fault.message, fault.device == manager.host or fault.device)
                if first_finder.setdefault(key, manager) is manager:
                    yield fault
