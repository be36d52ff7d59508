"""Names and pins that a switch's OS would refuse, so that `build` does not write them.

Other commands still open such an intent, so that `diff` can show the change that mends it.
"""

import re
from collections.abc import Iterator

from fabricgen.errors import Problem
from fabricgen.topology.model import Topology


def beyond_os_limits(topology: Topology) -> Iterator[Problem]:
    """Yield each tenant's name and each port's MTU that the fabric's OS cannot take."""
    intent, profile = topology.intent, topology.intent.fabric.profile
    if intent.inventory.describes_running_fabric:
        return  # Its switches have taken these values.
    for index, tenant in enumerate(intent.tenants):
        if re.fullmatch(profile.reserved_vrf_pattern, tenant.name):
            cause = (
                f"{profile.title} keeps the name {tenant.name!r} for itself, so no VRF can have it"
            )
            yield intent.problem(cause, "rename the tenant", f"tenants.{index}.name")
    for record in intent.inventory.ports:
        if record.mtu and record.mtu > profile.max_mtu:
            cause = f"an MTU of {record.mtu} is more than {profile.title} carries"
            yield record.problem(cause, f"use {profile.max_mtu} or less")
