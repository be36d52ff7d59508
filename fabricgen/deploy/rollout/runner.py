"""Goes through the waves of a rollout, draining servers around each, until one fails."""

from collections.abc import Callable
from dataclasses import dataclass

from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.changes.waves import Wave, WavePlanner
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.rollout.drain import HookError, call_hook, hook_words
from fabricgen.deploy.rollout.events import Settled
from fabricgen.deploy.rollout.journal import Journal
from fabricgen.deploy.rollout.outcome import ConfigState, Options, Outcome, Step
from fabricgen.deploy.rollout.uplinks import would_strand
from fabricgen.deploy.rollout.wave_commit import NOT_SAVED, WaveCommit, check_unchanged
from fabricgen.errors import FabricgenError
from fabricgen.phrases import lowest_of
from fabricgen.topology.model import Topology


@dataclass(slots=True)
class Rollout:
    """Carries out the waves of `outcome`, and records there what happens."""

    topology: Topology
    fleet: Fleet
    steps: dict[str, Step]
    options: Options
    journal: Journal
    outcome: Outcome
    announce: Callable[[str], None]
    keep_drained: bool = False
    """Undrain only at the end, because the fabric is cut or lossy in between."""

    def run(self) -> None:
        """Save the devices that need only that, then go through the waves."""
        waves = self.outcome.waves if self._save_unchanged() else []
        planner = WavePlanner(self.topology)
        try:
            for number, wave in enumerate(waves, 1):
                self.announce(f"wave {number} of {len(waves)}: {lowest_of(wave.devices)}")
                if wave.servers:
                    self.announce(f"  disturbs {', '.join(wave.servers)}")
                # With every server drained, or on the way back, no uplink needs to be spared.
                must_spare_uplinks = not self.keep_drained and self.outcome.command == "push"
                if must_spare_uplinks and not self._leaves_uplinks(planner, wave):
                    break
                drained = set(self.journal.drained())
                self._hook("drain", [server for server in wave.servers if server not in drained])
                if not self._run_wave(f"wave {number}", wave):
                    break
                if not self.keep_drained:
                    self._hook("undrain", list(wave.servers))
        except HookError as error:
            self.outcome.failures.append(self.fleet.scrub(str(error)))
        self._release_servers()

    def _save_unchanged(self) -> bool:
        def save(target: Target) -> None:
            with self.fleet.session(target) as session:
                check_unchanged(session, self.steps[target.name])
                session.controls.save()
                if session.controls.is_saved(session.running()) is False:
                    raise FabricgenError(NOT_SAVED)

        names = [name for name, step in self.steps.items() if step.has_work and not step.change]
        saved, failures = self.fleet.each("saving", names, save)
        for name in saved:
            self.outcome.devices[name].saved = True
            self.outcome.only_saved.append(name)
            self.journal.record(Settled(device=name, config=self.outcome.goal.value, saved=True))
        for name, failure in failures.items():
            self.outcome.devices[name].problem = failure.message
        return not failures

    def _run_wave(self, label: str, wave: Wave) -> bool:
        commit = WaveCommit(
            topology=self.topology,
            fleet=self.fleet,
            steps=self.steps,
            options=self.options,
            journal=self.journal,
            outcome=self.outcome,
        )
        return commit.run(label, wave)

    def _leaves_uplinks(self, planner: WavePlanner, wave: Wave) -> bool:
        changes = {name: self.steps[name].change for name in wave.devices}
        stranded, unknown = would_strand(planner, self.fleet, changes)
        if unknown:
            self.outcome.notes.append(f"Skipped: the check of the uplinks of {lowest_of(unknown)}.")
        if stranded:
            self.outcome.failures.append(
                f"Changing {lowest_of(wave.devices)} would cut off {lowest_of(stranded)}, "
                "whose other uplinks are down. Repair those first."
            )
        return not stranded

    def _hook(self, action: str, servers: list[str]) -> None:
        call_hook(hook_words(self.options.drain_hook), action, servers, self.journal)

    def _release_servers(self) -> None:
        devices = self.outcome.devices.values()
        half_way = self.keep_drained and not self.outcome.ok and any(d.committed for d in devices)
        if not half_way and all(device.config is not ConfigState.UNKNOWN for device in devices):
            try:
                self._hook("undrain", self.journal.drained())
            except HookError as error:
                self.outcome.failures.append(self.fleet.scrub(str(error)))
        if drained := self.journal.drained():
            self.outcome.notes.append(f"Still drained: {', '.join(drained)}.")
