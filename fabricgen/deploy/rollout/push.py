"""`push`: refuse what is unsafe, work out each device's step, then roll out."""

from collections.abc import Iterator
from contextlib import suppress

from fabricgen import registry
from fabricgen.buildfolder.read import Build
from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.imported_secrets import with_own_secrets, without_imported
from fabricgen.deploy.changes.patches import main_file_patches, without_patched
from fabricgen.deploy.changes.references import check_references
from fabricgen.deploy.changes.targets import Target, find_targets, limited
from fabricgen.deploy.connect.access import login_variables
from fabricgen.deploy.connect.fleet import Fleet
from fabricgen.deploy.connect.identity import check_identity
from fabricgen.deploy.connect.secrets import read_secrets
from fabricgen.deploy.connect.session import DeviceSession
from fabricgen.deploy.rollout.dryrun import DryRuns
from fabricgen.deploy.rollout.guards import Guard, outage, unconfirmed_lines
from fabricgen.deploy.rollout.journal import Journal
from fabricgen.deploy.rollout.midway import states_between_waves
from fabricgen.deploy.rollout.operation import Operation, Request
from fabricgen.deploy.rollout.outcome import ConfigState, Outcome
from fabricgen.deploy.rollout.patch_record import pushed_patches
from fabricgen.deploy.rollout.statefolder import locked
from fabricgen.errors import InputError, Problem
from fabricgen.phrases import lowest_of
from fabricgen.progress import Progress
from fabricgen.redact import HIDDEN

GUARDS: tuple[Guard, ...] = (unconfirmed_lines, outage, states_between_waves)


def push(request: Request) -> Outcome:
    """Show what the build would change on the devices, and with `commit` roll it out."""
    build, options = request.build, request.options
    outcome = Outcome("push", options.commit)
    targets = find_targets(build.topology, list(build.manifest.files))
    chosen = limited(targets, options.limit)
    with locked(build.folder, must_write=options.commit):
        wanted = {target.name: _whole_config(target, build) for target in chosen}
        outcome.refusals += _build_refusals(build, chosen, wanted, request.progress)
        if outcome.refusals:
            return outcome
        secrets = _secrets(build, chosen, wanted)
        if secrets:
            outcome.notes.append(f"The configs take the value of {', '.join(secrets)}.")
        fleet = Fleet(targets.values(), request.access, secrets.values(), request.progress)
        fleet.read_only = not options.commit

        patches = main_file_patches(build.topology, chosen)
        earlier_patches = pushed_patches(build.folder)

        def make_candidate(target: Target, session: DeviceSession, running: Files) -> Files:
            files = with_own_secrets(session.dialect, wanted[target.name], running, secrets)
            check_identity(target, session, running, files)
            own = without_patched(
                target, running, patches.get(target.name, ()), earlier_patches.get(target.name, ())
            )
            files = session.dialect.complete(own, files)
            return session.dialect.only_qos(running, files) if options.qos_only else files

        journal = latest = Journal.latest(build.folder)
        if journal is None or not journal.can_continue:
            journal = Journal(build.folder, latest.number + 1 if latest else 1)
        operation = Operation(request, fleet, journal, outcome)
        if not options.qos_only:
            names = (patches.keys() | earlier_patches.keys()) & wanted.keys()
            operation.patches = {name: patches.get(name, ()) for name in sorted(names)}
        operation.cancel_own_commits([latest])
        operation.read_devices(chosen, make_candidate)
        operation.plan(options, GUARDS)
        dry_runs = DryRuns(build, targets, options.review)
        if options.commit:
            _commit(operation, dry_runs)
        elif operation.steps:
            _remember(operation, dry_runs)
    return outcome


def _commit(operation: Operation, dry_runs: DryRuns) -> None:
    outcome = operation.outcome
    outcome.refusals += dry_runs.refusals(operation.steps)
    if outcome.refusals:
        return
    operation.carry_out(operation.request.options)
    devices = outcome.devices.items()
    done = [
        name for name, device in devices if device.config is ConfigState.NEW and not device.problem
    ]
    with suppress(OSError):  # The record then only asks for a new dry run.
        dry_runs.mark_done(done)


def _remember(operation: Operation, dry_runs: DryRuns) -> None:
    try:
        dry_runs.remember(operation.steps)
    except OSError as error:
        operation.outcome.notes.append(
            f"This dry run could not be recorded ({error.strerror}), so --commit cannot keep to it."
        )


def _whole_config(target: Target, build: Build) -> Files:
    files = target.built_files(build)
    if missing := [path for name, path in target.sources.items() if name not in files]:
        fix = "run `fabricgen build` again"
        raise InputError(
            Problem("the file is missing", fix, str(build.folder / p)) for p in missing
        )
    return files


def _secrets(build: Build, chosen: list[Target], wanted: dict[str, Files]) -> dict[str, str]:
    """The values of the build's references, once it is clear that none of them would be shown."""
    advice: dict[str, str] = {}
    for target in chosen:
        paths = {name: str(build.folder / path) for name, path in target.sources.items()}
        check_references(wanted[target.name], paths)
        advice |= target.dialect.secret_advice(wanted[target.name])
    texts = (without_imported(text) for files in wanted.values() for text in files.values())
    secrets = read_secrets(texts, advice)
    if logins := secrets.keys() & login_variables(registry.names_with("driver")):
        cause = f"a config asks for {min(logins)}, which is fabricgen's own login"
        raise InputError(Problem(cause, "give that secret a variable of its own"))
    return secrets


def _build_refusals(
    build: Build, chosen: list[Target], wanted: dict[str, Files], progress: Progress
) -> Iterator[str]:
    from fabricgen.verify.run import verify_build

    if unreachable := [target for target in chosen if not registry.has(target.os, "driver")]:
        names = lowest_of(target.name for target in unreachable)
        yield (
            f"fabricgen has no driver for {unreachable[0].os}, so it cannot push to {names}. "
            "Copy their files from configs/ yourself, and leave them out with --limit."
        )
        return
    if build.guessed_guids:
        yield (
            f"The build holds placeholders for the GUIDs of {lowest_of(build.guessed_guids)}. "
            "Read the real ones into the inventory with `fabricgen guids`, and build again."
        )
    # A server's names are in no other device's config, so the others can go ahead.
    if guessed := [name for name in build.guessed_names if name in wanted]:
        yield (
            f"The build holds placeholders for the NICs' names on {lowest_of(guessed)}. "
            "Run `fabricgen nics` and build again, or leave those servers out with --limit."
        )
    if unaddressed := [target.name for target in chosen if target.address is None]:
        yield (
            f"There is no management address for {lowest_of(unaddressed)}. "
            "Give them in the inventory, or leave those devices out with --limit."
        )
    if masked := [name for name, files in wanted.items() if HIDDEN in "".join(files.values())]:
        yield (
            f"The config of {lowest_of(masked)} holds {HIDDEN} in place of a secret, as those that "
            "`audit` saves do. Write ${secret:NAME} there."
        )
    verdict = verify_build(build, progress=progress)
    if not verdict.ok:
        yield f"The build fails its checks. `fabricgen verify {build.folder}` says why."
    elif verdict.unverified:
        yield (
            f"The build is not verified: {', '.join(check.id for check in verdict.unverified)} "
            "could not read its configs. Waive each of these checks in the intent to push it."
        )
