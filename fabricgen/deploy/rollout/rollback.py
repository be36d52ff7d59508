"""`rollback`: take one push's change off the devices, and leave all else as it is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fabricgen.buildfolder.read import Build
from fabricgen.deploy.changes.bundle import Attributes, FileAttributes, Files
from fabricgen.deploy.changes.dialect import Dialect
from fabricgen.deploy.changes.targets import Target, find_targets, limited
from fabricgen.deploy.changes.undo import Undone, undo, undo_from_backup
from fabricgen.deploy.connect.fleet import ChangedSinceError, Fleet
from fabricgen.deploy.connect.identity import check_identity
from fabricgen.deploy.connect.session import DeviceSession
from fabricgen.deploy.rollout.guards import Refusal, RolloutPlan, outage
from fabricgen.deploy.rollout.journal import Commit, Journal, push_numbers
from fabricgen.deploy.rollout.midway import states_between_waves
from fabricgen.deploy.rollout.operation import Operation, Request
from fabricgen.deploy.rollout.outcome import Outcome
from fabricgen.deploy.rollout.statefolder import locked
from fabricgen.errors import InputError, Problem
from fabricgen.phrases import lowest_of, some_of
from fabricgen.redact import hide_settings

_SETTING_CHARACTERS = 120


@dataclass(frozen=True, slots=True)
class _StoredCommit:
    before: Files
    attributes: Attributes
    after: Files
    is_exact: bool
    """`after` is what the commit left. Format 1 kept none, so there it is a guess."""
    finished: bool


def rollback(request: Request, number: int | None = None) -> Outcome:
    """Undo push `number`, or else the latest that changed a device."""
    build, options = request.build, request.options
    outcome = Outcome("rollback", options.commit)
    targets = find_targets(build.topology, list(build.manifest.files))
    chosen = limited(targets, options.limit)
    if not push_numbers(build.folder):
        raise _no_push(build, number)
    with locked(build.folder, must_write=options.commit):
        journal = _journal_to_undo(build, number)
        commits = journal.commits()
        if gone := commits.keys() - targets.keys():
            outcome.notes.append(f"No longer in the build, so left alone: {lowest_of(gone)}.")
        chosen = [target for target in chosen if target.name in commits]
        stored = _read_commits(build, journal, chosen, commits)
        fleet = Fleet(targets.values(), request.access, (), request.progress)
        fleet.read_only = not options.commit
        for target in chosen:
            fleet.driver_options[target.name] = {"attributes": _attributes(stored[target.name])}
            for commit in stored[target.name]:
                target.sources = dict.fromkeys(commit.before | commit.after, "") | target.sources

        def make_candidate(target: Target, session: DeviceSession, running: Files) -> Files:
            own = stored[target.name]
            check_identity(target, session, running, own[0].before if own else running)
            undone = _undo_all(session.dialect, own, running)
            if undone.conflicts and not options.force:
                raise _changed_since(journal.number, undone.conflicts, own[0].is_exact)
            return undone.files

        operation = Operation(request, fleet, journal, outcome)
        operation.cancel_own_commits([Journal.latest(build.folder), journal])
        operation.read_devices(chosen, make_candidate)
        if journal.allowed_outage:
            options = replace(options, allow_outage=True)  # Undoing an outage takes one too.
        operation.plan(options, [_outage, states_between_waves])
        operation.carry_out(options)
    return outcome


def _no_push(build: Build, number: int | None) -> InputError:
    cause = f"there is no push {number or 'on record'}, so there are no backups"
    return InputError(Problem(cause, "", str(build.folder / "state")))


def _journal_to_undo(build: Build, number: int | None) -> Journal:
    numbers = push_numbers(build.folder)
    if number is not None and number not in numbers:
        raise _no_push(build, number)
    candidates = [number] if number else numbers[::-1]
    for each in candidates:
        journal = Journal(build.folder, each)
        if not journal.events:
            cause = f"the journal of push {each} is empty or missing"
            raise InputError(Problem(cause, "restore it", str(journal.folder)))
        if journal.backups():  # A push that only saved has none.
            break
    return journal


def _read_commits(
    build: Build, journal: Journal, chosen: list[Target], commits: dict[str, list[Commit]]
) -> dict[str, list[_StoredCommit]]:
    """All backups are checked before any device is touched."""
    unsettled = journal.unsettled()
    stored: dict[str, list[_StoredCommit]] = {}
    later: list[Journal] | None = None
    for target in chosen:
        name, dialect = target.name, target.dialect
        own = stored[name] = []
        following: Files | None = None
        for commit in reversed(commits[name]):
            if own and not own[0].is_exact:
                break  # In format 1, all of a device's commits share one backup.
            before = journal.read(name, commit.before, dialect)
            if commit.after is not None:
                after = journal.read(name, commit.after, dialect)
            else:
                later = _later_journals(build, journal) if later is None else later
                after = following or _next_backup(later, target) or target.built_files(build)
            attributes = commit.before.attributes if commit.before else {}
            kept = _StoredCommit(
                before,
                {file: FileAttributes(*fields) for file, fields in attributes.items()},
                after,
                is_exact=commit.after is not None,
                finished=commit.finished and name not in unsettled,
            )
            own.insert(0, kept)
            following = before
    return stored


def _later_journals(build: Build, journal: Journal) -> list[Journal]:
    return [Journal(build.folder, n) for n in push_numbers(build.folder) if n > journal.number]


def _next_backup(later: list[Journal], target: Target) -> Files | None:
    """What the device ran when the next push came."""
    for journal in later:
        if backup := journal.backups().get(target.name):
            return journal.read(target.name, backup, target.dialect)
    return None


def _attributes(commits: list[_StoredCommit]) -> Attributes:
    """Each file's from before the first commit."""
    attributes: Attributes = {}
    for commit in reversed(commits):
        attributes |= commit.attributes
    return attributes


def _undo_all(dialect: Dialect, commits: list[_StoredCommit], running: Files) -> Undone:
    """The latest commit first. A push that was continued may have made several."""
    result = Undone(running, [])
    if not commits or not dialect.compare(running, commits[0].before):
        return result
    for commit in reversed(commits):
        if commit.is_exact:
            undone = undo(
                dialect, commit.before, commit.after, result.files, finished=commit.finished
            )
        else:
            undone = undo_from_backup(dialect, commit.before, commit.after, result.files)
        # Such a commit was reverted, and the next one started from somebody else's config.
        was_reverted = undone.conflicts and not commit.finished and commit is not commits[-1]
        if not was_reverted:
            result = Undone(undone.files, result.conflicts + undone.conflicts)
    return result


def _changed_since(number: int, conflicts: list[str], is_exact: bool) -> ChangedSinceError:
    shown = some_of([f"`{hide_settings(line)[:_SETTING_CHARACTERS]}`" for line in conflicts])
    cause = f"it has moved on since push {number}, in {shown}"
    if not is_exact:
        cause += " (or the folder holds another build than the one that was pushed)"
    return ChangedSinceError(f"{cause}; --force undoes the push all the same")


def _outage(plan: RolloutPlan) -> Iterator[Refusal]:
    """A server that goes back to having no network from fabricgen needs no flag, as it needed
    none to get its first."""
    changes = dict(plan.changes)
    for name in plan.changes:
        if plan.targets[name].dialect.is_unmanaged(plan.steps[name].candidate):
            del changes[name]
    return outage(replace(plan, changes=changes))
