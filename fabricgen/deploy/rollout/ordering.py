"""Rate a push as a whole, where each device was rated alone, and cut it into waves."""

from collections.abc import Mapping
from dataclasses import replace

from fabricgen.deploy.changes.together import rate_together
from fabricgen.deploy.changes.waves import WavePlanner
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.rollout.lossless import read_transitions
from fabricgen.deploy.rollout.outcome import Options, Outcome, Step
from fabricgen.topology.model import Topology


def plan_rollout(
    topology: Topology, fleet: Fleet, steps: Mapping[str, Step], options: Options, outcome: Outcome
) -> bool:
    """Fill in the outcome's changes and waves.

    Returns True if the fabric is cut or lossy until the last wave, so that every server must stay
    drained until then.
    """
    planner = WavePlanner(topology)
    changes = {name: step.change for name, step in steps.items() if step.change}
    rating = rate_together(planner, fleet.targets, changes, read_transitions(fleet, steps))
    for name, change in rating.changes.items():
        outcome.devices[name].change = replace(change, diff=fleet.scrub(change.diff))
    targets = [fleet.targets[name] for name in changes]
    outcome.waves = planner.plan(targets, rating.changes, options.wave_size, rating.hosts_first)
    if rating.is_unusable_meanwhile and outcome.waves:
        everyone = tuple(host.name for host in topology.hosts())
        outcome.waves[0] = replace(outcome.waves[0], servers=everyone)
    return rating.is_unusable_meanwhile
