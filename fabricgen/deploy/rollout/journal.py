"""One push's record: state/pushes/NUMBER/, with journal.jsonl and copies of devices' configs."""

import hashlib
import json
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES, Attributes, Files, to_bytes, to_text
from fabricgen.deploy.changes.dialect import Dialect, UnreadableConfigError
from fabricgen.deploy.rollout.events import (
    BackedUp,
    Committing,
    CopyKind,
    Drain,
    Event,
    Finished,
    Settled,
    Started,
    read_events,
)
from fabricgen.deploy.rollout.statefolder import (
    StateWriteError,
    private_folder,
    read_state_file,
    write_private,
)
from fabricgen.errors import InputError, Problem

E = TypeVar("E")
_UNKNOWN = "unknown"


@dataclass(slots=True)
class Commit:
    """A commit of the push that has not been undone."""

    before: BackedUp | None
    after: BackedUp | None
    """None in format 1."""
    finished: bool = False


def push_numbers(build_folder: Path) -> list[int]:
    """Return the numbers of the pushes on record, oldest first."""
    names = (path.name for path in build_folder.glob("state/pushes/*"))
    return sorted(int(name) for name in names if name.isascii() and name.isdecimal())


class Journal:
    """The events of one push and of its rollbacks, and the copies of configs that they name."""

    def __init__(self, build_folder: Path, number: int) -> None:
        self.number = number
        self.folder = build_folder / "state" / "pushes" / str(number)
        self._path = self.folder / "journal.jsonl"
        self._writing = threading.Lock()
        self._write_error: OSError | None = None
        self.events = read_events(self._path) if self._path.exists() else []

    @classmethod
    def latest(cls, build_folder: Path) -> "Journal | None":
        """Open the journal of the last push. None if nothing was ever pushed from the folder."""
        numbers = push_numbers(build_folder)
        return cls(build_folder, numbers[-1]) if numbers else None

    def record(self, event: Event) -> None:
        """Add an event, which is on disk before this returns. Raises StateWriteError."""
        entry = {"time": datetime.now(UTC).isoformat(timespec="seconds")}
        entry |= event.model_dump(exclude_none=True)
        with self._writing:
            self.events.append(event)
            # After a crash, the last line may lack its end.
            fresh_line = "\n" if isinstance(event, Started) and self._path.exists() else ""
            try:
                if self._write_error is None:  # Nothing may follow a line that is cut short.
                    write_private(self._path, f"{fresh_line}{json.dumps(entry)}\n", "a")
            except OSError as error:
                self._write_error = error
            if self._write_error is not None:
                raise StateWriteError(self._path, self._write_error)

    def _of(self, kind: type[E]) -> Iterator[E]:
        return (event for event in self.events if isinstance(event, kind))

    @property
    def can_continue(self) -> bool:
        """Whether the push failed or was killed. The next goes on, so one rollback undoes all."""
        commands = {event.command for event in self._of(Started)}
        return commands == {"push"} and not any(event.ok for event in self._of(Finished))

    @property
    def allowed_outage(self) -> bool:
        """Whether any run of the push had --allow-outage."""
        return any(event.allow_outage for event in self._of(Started))

    def states(self) -> dict[str, str]:
        """Return which config each touched device was last known to be on: old, new or unknown."""
        states: dict[str, str] = {}
        for event in self.events:
            if isinstance(event, Committing):
                states[event.device] = _UNKNOWN
            elif isinstance(event, Settled):
                states[event.device] = event.config
        return states

    def unsettled(self) -> dict[str, str | None]:
        """Return the devices that may hold a commit which nobody checked, with its id."""
        ids = {event.device: event.commit_id for event in self._of(Committing)}
        return {name: ids.get(name) for name, state in self.states().items() if state == _UNKNOWN}

    def unsaved(self) -> set[str]:
        """Return the devices whose config was last known not to be saved."""
        saved = {event.device: event.saved for event in self._of(Settled)}
        return {name for name, is_saved in saved.items() if is_saved is False}

    def drained(self) -> list[str]:
        """Return the servers that the hook has drained and not undrained."""
        servers: dict[str, bool] = {}
        for event in self._of(Drain):
            servers |= dict.fromkeys(event.servers, event.event == "drain")
        return [server for server, is_drained in servers.items() if is_drained]

    def commits(self) -> dict[str, list[Commit]]:
        """Return each touched device's commits that have not been undone, oldest first."""
        commits: dict[str, list[Commit]] = {}
        copies: dict[tuple[str, CopyKind], BackedUp] = {}
        open_commits: dict[str, Commit] = {}
        is_push = True
        for event in self.events:
            match event:
                case Started(command=command):
                    is_push = command == "push"
                case BackedUp(device=device, kind="applied") if device in open_commits:
                    open_commits[device].after = event
                case BackedUp(device=device, kind=kind):
                    copies[device, kind] = event
                case Committing(device=device) if is_push:
                    commit = Commit(
                        copies.get((device, "backup")), copies.get((device, "candidate"))
                    )
                    open_commits[device] = commit
                    commits.setdefault(device, []).append(commit)
                case Settled(device=device, config="old") if not is_push:
                    commits.get(device, []).clear()
                case Settled(device=device, config=config) if is_push and config != _UNKNOWN:
                    if settled := open_commits.pop(device, None):
                        settled.finished = True
                        if config == "old":
                            commits[device].pop()
        return commits

    def backups(self) -> dict[str, BackedUp]:
        """Return each device's first backup."""
        first: dict[str, BackedUp] = {}
        for event in self._of(BackedUp):
            if event.kind == "backup":
                first.setdefault(event.device, event)
        return first

    def keep(
        self, device: str, kind: CopyKind, files: Files, attributes: Attributes | None = None
    ) -> None:
        """Store a copy of a device's config. It never takes the place of an earlier one."""
        name, count = str(kind), 1
        while (self.folder / name / device).exists():
            count += 1
            name = f"{kind}-{count}"
        folder = self.folder / name / device
        try:
            private_folder(folder)
            for file, text in files.items():
                write_private(folder / file, text)
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise StateWriteError(folder, error) from None
        self.record(
            BackedUp(
                device=device,
                kind=kind,
                folder=name,
                files=list(files),
                sha256={file: _sha256(to_bytes(text)) for file, text in files.items()},
                attributes=dict(attributes or {}),
            )
        )

    def read(self, device: str, copy: BackedUp | None, dialect: Dialect) -> Files:
        """Return a copy exactly as it was stored. Raises InputError if it is damaged."""
        folder = self.folder / (copy.folder if copy else "backup") / device
        try:
            if copy is None:
                raise ValueError("the journal does not list it")
            files = {name: self._read_file(folder, name, copy) for name in copy.files}
            if copy.sha256 is None:
                dialect.check_whole(files)
        except (ValueError, UnreadableConfigError) as error:
            fix = f"restore the folder, or leave {device} out with --limit"
            cause = f"the backup of {device} is damaged: {error}"
            raise InputError(Problem(cause, fix, str(folder))) from None
        return files

    def _read_file(self, folder: Path, name: str, copy: BackedUp) -> str:
        try:
            content = read_state_file(folder / name, self.folder, MAX_CONFIG_BYTES)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
        if copy.sha256 is not None and copy.sha256.get(name) != _sha256(content):
            raise ValueError(f"{name} does not match its hash")
        return to_text(content)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
