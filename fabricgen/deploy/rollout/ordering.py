"""Rate a push as a whole, where each device was rated alone, and cut it into waves."""

from collections.abc import Mapping
from dataclasses import replace

from fabricgen.deploy.changes.change import Impact
from fabricgen.deploy.changes.waves import WavePlanner
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.rollout.lossless import read_transitions, servers_go_first
from fabricgen.deploy.rollout.outcome import Options, Outcome, Step
from fabricgen.phrases import lowest_of
from fabricgen.topology.model import Topology

_MOVES_CLASS = "moves the lossless class, and no order of switches and servers stays lossless"
_BOTH_ENDS = "takes links down until their other ends have changed too, which cuts off"


def plan_rollout(
    topology: Topology, fleet: Fleet, steps: Mapping[str, Step], options: Options, outcome: Outcome
) -> bool:
    """Fill in the outcome's changes and waves.

    Returns True if the fabric is cut or lossy until the last wave, so that every server must stay
    drained until then.
    """
    planner = WavePlanner(topology)
    classes = read_transitions(fleet, steps)
    hosts_first = servers_go_first(
        [pair for name, pair in classes.items() if not fleet.targets[name].is_host],
        [pair for name, pair in classes.items() if fleet.targets[name].is_host],
    )
    changes = {name: step.change for name, step in steps.items() if step.change}
    two_ended = [name for name, change in changes.items() if change.needs_both_ends]
    cut_off_meanwhile = planner.stranded_by(*two_ended)
    for name, change in changes.items():
        if hosts_first is None and classes[name].old != classes[name].new:
            change = change.as_outage(_MOVES_CLASS)
        elif cut_off_meanwhile and change.needs_both_ends:
            change = change.as_outage(f"{_BOTH_ENDS} {lowest_of(cut_off_meanwhile)}")
        elif change.impact is Impact.INTERRUPTS and (cut_off := planner.stranded_by(name)):
            change = change.as_outage(f"is the only way up for {lowest_of(cut_off)}")
        changes[name] = change
        outcome.devices[name].change = replace(change, diff=fleet.scrub(change.diff))
    targets = [fleet.targets[name] for name in changes]
    outcome.waves = planner.plan(targets, changes, options.wave_size, bool(hosts_first))
    is_unusable_meanwhile = hosts_first is None or bool(cut_off_meanwhile)
    if is_unusable_meanwhile and outcome.waves:
        everyone = tuple(host.name for host in topology.hosts())
        outcome.waves[0] = replace(outcome.waves[0], servers=everyone)
    return is_unusable_meanwhile
