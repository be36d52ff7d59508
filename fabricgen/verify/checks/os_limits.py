"""Holds the parsed configs to the limits in each OS's profile. A part of the `platform` check."""

import re
from collections.abc import Iterator

from fabricgen.intent.profile import Profile, profile_of
from fabricgen.network.location import Topic
from fabricgen.network.model import Router
from fabricgen.verify.check import Violation
from fabricgen.verify.context import CheckContext


def limit_violations(context: CheckContext) -> Iterator[Violation]:
    """Yield each MTU and each VRF's name that the switch's OS refuses."""
    if context.build.ran_on_devices:
        return  # The switches have taken these values, and some models take more than others.
    for router in context.network.routers.values():
        profile = profile_of(router.os)
        for port in router.interfaces.values():
            if port.mtu > profile.max_mtu:
                message = f"the MTU is above {profile.max_mtu}, the most that {profile.title} takes"
                fix = f"use {profile.max_mtu} or less"
                yield context.violation(router.name, Topic.MTU, message, fix, port=port.name)
        yield from _vrf_violations(context, router, profile)


def _vrf_violations(context: CheckContext, router: Router, profile: Profile) -> Iterator[Violation]:
    first_ports = {port.vrf: port.name for port in reversed(router.interfaces.values())}
    for vrf, port in first_ports.items():
        if re.fullmatch(profile.reserved_vrf_pattern, vrf):
            message = f"{profile.title} keeps the name {vrf} for itself, so this VRF is not made"
        elif profile.max_vrf_name and len(vrf) > profile.max_vrf_name:
            message = f"the VRF {vrf} has more than {profile.max_vrf_name} characters in its name"
        else:
            continue
        fix = "rename the tenant" if context.topology.tenants else "rename the VRF"
        yield context.violation(router.name, Topic.VRF, message, fix, subject=port)
