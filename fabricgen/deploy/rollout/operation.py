"""What `push` and `rollback` share: read the devices, plan the waves, and carry them out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from fabricgen.buildfolder.read import Build
from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.patches import Contents
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.access import Access
from fabricgen.deploy.connect.contract import PendingCommitError, driver_of
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.connect.identity import is_new_box
from fabricgen.deploy.connect.session import DeviceSession
from fabricgen.deploy.rollout.drain import hook_words
from fabricgen.deploy.rollout.events import FORMAT_VERSION, Finished, Settled, Started
from fabricgen.deploy.rollout.guards import Guard, RolloutPlan
from fabricgen.deploy.rollout.journal import Journal
from fabricgen.deploy.rollout.ordering import plan_rollout
from fabricgen.deploy.rollout.outcome import ConfigState, DeviceOutcome, Options, Outcome, Step
from fabricgen.deploy.rollout.patch_record import record_patches
from fabricgen.deploy.rollout.runner import Rollout
from fabricgen.errors import FabricgenError, InputError, Problem
from fabricgen.phrases import lowest_of, some_of
from fabricgen.progress import Progress, no_progress
from fabricgen.redact import find_secrets

MakeCandidate = Callable[[Target, DeviceSession, Files], Files]
"""From a device's running config to the one that it should get."""


@dataclass(frozen=True, slots=True)
class Request:
    """What a push or a rollback is asked to do. Making one checks the options."""

    build: Build
    options: Options
    access: Access
    progress: Progress = no_progress
    announce: Callable[[str], None] = lambda line: None

    def __post_init__(self) -> None:
        hook_words(self.options.drain_hook)
        limits = self.options.limits
        if self.options.revert_in_s <= limits.settle_s + limits.watch_s:
            cause = "--revert-in would run out during the checks"
            raise InputError(Problem(cause, "make it longer than --settle and --watch together"))


@dataclass(slots=True)
class Operation:
    """One run. Call its methods in the order in which they stand."""

    request: Request
    fleet: Fleet
    journal: Journal
    outcome: Outcome
    steps: dict[str, Step] = field(default_factory=dict)
    patches: dict[str, Contents] = field(default_factory=dict)
    """What to put on record as the patches that each device gets."""
    _keep_drained: bool = False

    def __post_init__(self) -> None:
        options = self.request.options
        self.fleet.common_options = {
            "reload": options.reload,
            "settle": options.limits.settle_s,
            "verdicts": {},  # Drivers keep slow checks here, so that the commit repeats none.
        }

    def cancel_own_commits(self, journals: Iterable[Journal | None]) -> None:
        """Revert the commits that a crashed run from this folder left unchecked."""
        left_open: dict[str, str | None] = {}
        for journal in filter(None, journals):
            left_open |= journal.unsettled()
        if not (names := [name for name in self.fleet.targets if name in left_open]):
            return
        self.outcome.notes.append(
            f"An earlier run stopped while it was changing {lowest_of(names)}."
        )

        def cancel(target: Target) -> None:
            # Format 1 has no ids, so its commits are left to their timers.
            if commit_id := left_open[target.name]:
                with self.fleet.session(target) as session:
                    session.controls.cancel(commit_id)

        if self.request.options.commit:
            self.fleet.each("resuming", names, cancel)  # Failures show when they are read.

    def read_devices(self, chosen: list[Target], make_candidate: MakeCandidate) -> None:
        """Read each device's config, and work out its step. It changes no device."""
        outcome, known_unsaved = self.outcome, self.journal.unsaved()

        def read(target: Target) -> Step:
            with self.fleet.session(target) as session:
                if pending := session.controls.pending():
                    raise PendingCommitError(pending)
                running = session.running()
                for name, text in running.items():
                    find_secrets(name, text)  # From now on, they are hidden in any output.
                saved = session.controls.is_saved(running)
                candidate = make_candidate(target, session, running)
                change = session.preview(running, candidate)
                if not change and (ignored := session.controls.not_in_effect(running)):
                    cause = f"its config is stored but not in effect: {some_of(ignored)}"
                    raise FabricgenError(cause)
                return Step(
                    running,
                    candidate,
                    change,
                    is_new_box=is_new_box(target, session),
                    attributes=session.controls.attributes(),
                    saved=False if saved is None and target.name in known_unsaved else saved,
                    startup=session.controls.startup() if saved is False else {},
                )

        self.steps, failures = self.fleet.each("comparing", (t.name for t in chosen), read)
        states = self.journal.states()
        for target in chosen:
            if step := self.steps.get(target.name):
                device = DeviceOutcome(outcome.origin if step.change else outcome.goal)
                device.saved = step.saved
                is_checked = outcome.commit or driver_of(target.os).checks_in_dry_run
                if step.change and not is_checked:
                    device.skipped_checks = ("the new config's syntax",)
            else:
                failure = failures[target.name]
                # Of a device that did not answer, only the journal can say which config it is on.
                config = ConfigState(states.get(target.name, outcome.origin))
                device = DeviceOutcome(ConfigState.UNKNOWN if failure.busy else config)
                device.problem = failure.message
            outcome.devices[target.name] = device
        if failures:
            outcome.refusals.append(f"Not every device is ready: {lowest_of(failures)}.")
            outcome.unreachable = any(failure.unreachable for failure in failures.values())

    def plan(self, options: Options, guards: Iterable[Guard]) -> None:
        """Rate the steps as a whole, cut them into waves, and run the guards."""
        build, outcome = self.request.build, self.outcome
        self._keep_drained = plan_rollout(build.topology, self.fleet, self.steps, options, outcome)
        changes = {name: device.change for name, device in outcome.devices.items() if device.change}
        plan = RolloutPlan(
            build=build,
            options=options,
            targets=self.fleet.targets,
            steps=self.steps,
            changes=changes,
            waves=outcome.waves,
            read_running=self._read_running,
        )
        for guard in guards:
            for refusal in guard(plan):
                is_note = refusal.needs_flag and not outcome.commit
                (outcome.notes if is_note else outcome.refusals).append(refusal.message)

    def _read_running(self, names: Sequence[str]) -> dict[str, Files]:
        def read(target: Target) -> Files:
            with self.fleet.session(target) as session:
                return session.running()

        configs, _ = self.fleet.each("reading tenants", names, read)
        return configs

    def carry_out(self, options: Options) -> None:
        """Back up, then roll out. It does nothing in a dry run, or after a refusal."""
        journal, outcome = self.journal, self.outcome
        has_work = any(step.has_work for step in self.steps.values())
        if not (options.commit and outcome.ok and (has_work or journal.events)):
            return
        outcome.push_number = journal.number
        journal.record(
            Started(
                format=FORMAT_VERSION, command=outcome.command, allow_outage=options.allow_outage
            )
        )
        record_patches(journal, self.patches)
        unsettled = journal.unsettled()
        for name, step in self.steps.items():
            if name in unsettled and not step.change:
                journal.record(Settled(device=name, config=outcome.goal.value, saved=step.saved))
            self._back_up(name, step)
        if outcome.command == "rollback" and outcome.waves:
            outcome.notes.append(f"The configs from before this rollback are in {journal.folder}.")
        Rollout(
            topology=self.request.build.topology,
            fleet=self.fleet,
            steps=self.steps,
            options=options,
            journal=journal,
            outcome=outcome,
            announce=self.request.announce,
            keep_drained=self._keep_drained,
        ).run()
        journal.record(Finished(ok=outcome.ok))

    def _back_up(self, name: str, step: Step) -> None:
        if step.startup:
            self.journal.keep(name, "startup", step.startup)
        if not step.change:
            return
        if self.outcome.command == "rollback":
            self.journal.keep(name, "replaced", step.running, step.attributes)
        else:
            self.journal.keep(name, "backup", step.running, step.attributes)
            self.journal.keep(name, "candidate", step.candidate)
