"""Carry out waves: commit under a timer, check, confirm; on a failure, go back and stop."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from napalm.base.exceptions import ConnectionException, NapalmException

from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.changes.waves import Wave, WavePlanner
from fabricgen.deploy.connect.driver import NothingCommittedError, PendingCommitError
from fabricgen.deploy.connect.fleet import DeviceFailure, DeviceSession, Fleet
from fabricgen.deploy.rollout import health
from fabricgen.deploy.rollout.drain import HookError, call_hook, hook_words
from fabricgen.deploy.rollout.events import Committing, Settled
from fabricgen.deploy.rollout.journal import Journal
from fabricgen.deploy.rollout.outcome import ConfigState, Options, Outcome, Step
from fabricgen.deploy.rollout.uplinks import would_strand
from fabricgen.errors import FabricgenError
from fabricgen.phrases import lowest_of
from fabricgen.topology.model import Topology

_RETRY_S = 1.0
_NOT_SAVED = "read back, its boot config is not the config that it runs"


def _check_unchanged(session: DeviceSession, step: Step) -> None:
    if session.dialect.compare(step.running, session.running()):
        raise FabricgenError("its config has changed since the diff was made")


@dataclass(slots=True)
class _Attempt:
    session: DeviceSession
    links: health.Links = field(default_factory=lambda: health.Links(None, None))
    rates: health.Rates = field(default_factory=dict)
    committed_at: float | None = None
    confirmed: bool = False


@dataclass(slots=True)
class Rollout:
    topology: Topology
    fleet: Fleet
    steps: dict[str, Step]
    options: Options
    journal: Journal
    outcome: Outcome
    announce: Callable[[str], None]
    keep_drained: bool = False
    """Undrain only at the end, because the fabric is cut or lossy in between."""
    _attempts: dict[str, _Attempt] = field(default_factory=dict)

    @property
    def restoring(self) -> bool:
        return self.outcome.command == "rollback"

    def run(self) -> None:
        """Save the devices that need only that, then go through the waves."""
        waves = self.outcome.waves if self._save_unchanged() else []
        planner = WavePlanner(self.topology)
        try:
            for number, wave in enumerate(waves, 1):
                self.announce(f"wave {number} of {len(waves)}: {lowest_of(wave.devices)}")
                if wave.servers:
                    self.announce(f"  disturbs {', '.join(wave.servers)}")
                if not (self.keep_drained or self.restoring or self._leaves_uplinks(planner, wave)):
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
                _check_unchanged(session, self.steps[target.name])
                session.controls.save()
                if session.controls.is_saved(session.running()) is False:
                    raise FabricgenError(_NOT_SAVED)

        names = [name for name, step in self.steps.items() if step.has_work and not step.change]
        saved, failures = self.fleet.each("saving", names, save)
        for name in saved:
            self.outcome.devices[name].saved = True
            self.outcome.only_saved.append(name)
            self.journal.record(Settled(device=name, config=self.outcome.goal.value, saved=True))
        for name, failure in failures.items():
            self.outcome.devices[name].problem = failure.message
        return not failures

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

    def _run_wave(self, label: str, wave: Wave) -> bool:
        self._attempts = {}
        stages: dict[str, Callable[[Target], None]] = {
            "reading": self._prepare,
            "committing": self._commit,
            "checking": self._check,
            "confirming": self._confirm,
        }
        failures: dict[str, DeviceFailure] = {}
        size = len(wave.devices)
        for stage, work in stages.items():
            if failures := self.fleet.each(f"{label}: {stage}", wave.devices, work, size)[1]:
                break
        for name, failure in failures.items():
            self.outcome.devices[name].problem = failure.message
        unsettled = [n for n, a in self._attempts.items() if a.committed_at and not a.confirmed]
        configs, lost = self.fleet.each(f"{label}: rolling back", unsettled, self._go_back, size)
        for name, failure in lost.items():
            self.outcome.devices[name].problem += f"; then {failure.message}"
        for name in unsettled:
            self._settle(name, configs.get(name, ConfigState.UNKNOWN))
        for attempt in self._attempts.values():
            attempt.session.close()
        return not failures

    def _settle(self, name: str, config: ConfigState) -> None:
        device = self.outcome.devices[name]
        device.config, device.committed = config, config is self.outcome.goal
        device.problem = device.problem.removeprefix("; then ")
        self.journal.record(
            Settled(device=name, config=config.value, saved=device.saved, problem=device.problem)
        )

    def _prepare(self, target: Target) -> None:
        session, step = self.fleet.open(target), self.steps[target.name]
        attempt = self._attempts[target.name] = _Attempt(session)
        attempt.links = health.read_links(target, session)
        attempt.rates = health.watch_counters(target, session, self.options.limits.watch_s)
        _check_unchanged(session, step)

    def _commit(self, target: Target) -> None:
        attempt, step = self._attempts[target.name], self.steps[target.name]
        # Staging opens a session on some platforms, which a later run must know as its own.
        self.journal.record(Committing(device=target.name, commit_id=self.fleet.commit_id))
        try:
            if attempt.session.stage(step.running, step.candidate).impact > step.change.impact:
                raise FabricgenError(
                    "the change has become more disruptive since the diff was made"
                )
            attempt.committed_at = time.monotonic()
            attempt.session.driver.commit_config(revert_in=self.options.revert_in_s)
        except Exception as error:
            # A commit that is pending already is somebody else's, and not ours to roll back.
            if attempt.committed_at is None or isinstance(error, NothingCommittedError):
                attempt.committed_at = None
                self.journal.record(Settled(device=target.name, config=self.outcome.origin.value))
            raise
        if not self.restoring:
            # A device respells what it is given, and a rollback must know its spelling.
            self.journal.keep(target.name, "applied", attempt.session.running())

    def _progression(self, target: Target) -> health.Progression:
        done = {
            name for name, config in self.journal.states().items() if config == self.outcome.goal
        }
        changed = frozenset(done | self._attempts.keys())
        current = {
            n for n, device in self.outcome.devices.items() if device.config is self.outcome.goal
        }
        waiting = frozenset(self.fleet.targets.keys() - changed - current)
        excuse = self.options.allow_outage and self.steps[target.name].change.needs_both_ends
        return health.Progression(changed, waiting, excuse, self.restoring)

    def _check(self, target: Target) -> None:
        attempt, limits = self._attempts[target.name], self.options.limits
        self.fleet.open(target).close()  # An open connection outlives a broken login.
        check = health.LinkCheck(self.topology, target, attempt.links, self._progression(target))
        deadline = time.monotonic() + limits.settle_s
        while problems := check.problems(links := health.read_links(target, attempt.session)):
            if time.monotonic() > deadline:
                break
            time.sleep(_RETRY_S)
        if not problems:
            rates = health.watch_counters(target, attempt.session, limits.watch_s)
            # BGP applies a new policy some seconds late, so look once more.
            problems = check.problems(health.read_links(target, attempt.session))
            problems += health.counter_problems(attempt.rates, rates, limits)
            skipped = tuple(health.skipped_checks(target, links, rates))
            self.outcome.devices[target.name].skipped_checks = skipped
        if problems and self.restoring:
            # The backup is what the user asked for, however well it works.
            self.outcome.notes.append(f"{target.name}: {'; '.join(problems)}.")
        elif problems:
            raise FabricgenError("; ".join(problems))

    def _confirm(self, target: Target) -> None:
        attempt = self._attempts[target.name]
        attempt.session.driver.confirm_commit()
        self._read_saved(target, attempt.session)
        if self.outcome.devices[target.name].saved is False:
            raise FabricgenError(_NOT_SAVED)
        attempt.confirmed = True
        self._settle(target.name, self.outcome.goal)

    def _read_saved(self, target: Target, session: DeviceSession) -> None:
        device = self.outcome.devices[target.name]
        device.saved = session.controls.is_saved(session.running())
        if device.saved is None:
            device.skipped_checks += ("the boot config",)

    def _go_back(self, target: Target) -> ConfigState:
        """Cancel the commit, or else outwait the device's timer. Then see what it really runs."""
        attempt = self._attempts[target.name]
        self.outcome.devices[target.name].saved = None
        with suppress(NapalmException):
            attempt.session.controls.cancel(self.fleet.commit_id)
        assert attempt.committed_at is not None
        reverts_at = max(attempt.committed_at + self.options.revert_in_s, time.monotonic())
        deadline = reverts_at + self.options.limits.settle_s
        pause_s = _RETRY_S
        while True:
            try:
                with self.fleet.session(target) as session:
                    session.controls.cancel(self.fleet.commit_id)
                    return self._identify(target, session)
            except ConnectionException:
                if time.monotonic() > deadline:
                    raise FabricgenError(
                        "it stayed unreachable; its own timer should have put the old config back"
                    ) from None
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, 30)

    def _identify(self, target: Target, session: DeviceSession) -> ConfigState:
        """Which config a device is on, after a commit that went wrong."""
        step, device = self.steps[target.name], self.outcome.devices[target.name]
        if pending := session.controls.pending():
            raise PendingCommitError(pending)
        running = session.running()
        device.saved = session.controls.is_saved(running)
        if not session.dialect.compare(step.running, running):
            if device.saved is False and step.saved:
                device.problem += "; its boot config is damaged, so do not reboot it"
            return self.outcome.origin
        if not session.preview(running, step.candidate):
            device.saved = bool(device.saved)  # Its confirmation failed, and that is what saves.
            return self.outcome.goal
        raise FabricgenError("it runs neither config; `fabricgen rollback` restores it")
