"""Which DSCP and priority carry GPU traffic: the intent's, unless the files agree on others."""

from collections import Counter
from dataclasses import replace

from fabricgen.intent.classes import ClassPlan, TrafficClass, class_plan
from fabricgen.intent.schema.root import Intent
from fabricgen.network.model import Network


def classes_in_use(intent: Intent, network: Network) -> ClassPlan:
    """Checks blame whoever departs from these, so a consistent change is no fault."""
    plan = class_plan(intent)
    nics = [host.nic for host in network.hosts.values() if host.nic]
    data = Counter(TrafficClass(nic.data_dscp, nic.data_priority) for nic in nics)
    control = Counter(TrafficClass(nic.control_dscp, nic.control_priority) for nic in nics)
    if set(data) <= {plan.data} and set(control) <= {plan.control}:
        return plan
    return replace(
        plan,
        data=_best_supported(plan.data, data, network),
        control=_best_supported(plan.control, control, network),
    )


def _best_supported(
    planned: TrafficClass, at_hosts: Counter[TrafficClass], network: Network
) -> TrafficClass:
    ports = [i.qos for r in network.routers.values() for i in r.interfaces.values() if i.up]

    def support(candidate: TrafficClass) -> tuple[int, int]:
        dscp, priority = candidate
        return sum(qos.queue_index(dscp) == priority for qos in ports), at_hosts[candidate]

    return max((planned, *at_hosts), key=support)
