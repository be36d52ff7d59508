"""The plan spares half of each switch's uplinks, but those may be the ones that are down today."""

from collections.abc import Mapping

from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.changes.waves import WavePlanner
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.rollout.health import read_links, session_key


def would_strand(
    planner: WavePlanner, fleet: Fleet, changes: Mapping[str, ConfigChange]
) -> tuple[list[str], list[str]]:
    """Return the switches that a wave would leave no working uplink, and those that cannot tell."""
    interrupted = {
        port.peer
        for name, change in changes.items()
        for port in fleet.targets[name].ports()
        if change.interrupts(port.name)
    }
    at_risk = set()
    for name in {port.device for port in interrupted} & fleet.targets.keys():
        uplinks = planner.uplink_ports(name)
        # Where the plan has no other uplink, the push is a declared outage already.
        if uplinks & interrupted and uplinks - interrupted:
            at_risk.add(name)

    def is_stranded(target: Target) -> bool | None:
        with fleet.session(target) as session:
            links = read_links(target, session)
        if not links.tells_of_sessions(target):
            return None
        up = links.established
        working = {port for port in planner.uplink_ports(target.name) if session_key(port) in up}
        return bool(working) and working <= interrupted

    answers, _ = fleet.each("checking uplinks", sorted(at_risk), is_stranded)
    stranded = [name for name, answer in answers.items() if answer]
    return stranded, [name for name in at_risk if answers.get(name) is None]
