"""Reaches many devices at once, and keeps secrets out of what they answer."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

from napalm.base.exceptions import ConnectAuthError, ConnectionException, NapalmException

from fabricgen.deploy.changes.bundle import printable
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.access import Access, credential_variables
from fabricgen.deploy.connect.contract import PendingCommitError
from fabricgen.deploy.connect.session import DeviceSession
from fabricgen.deploy.connect.ssh import HostKeyError
from fabricgen.errors import FabricgenError, InputError
from fabricgen.progress import Progress
from fabricgen.redact import hide_known, hide_settings, hide_values, remember

T = TypeVar("T")
_WORKERS = 32
_MESSAGE_CHARACTERS = 3000


@dataclass(frozen=True, slots=True)
class DeviceFailure:
    """Why the work on one device stopped."""

    message: str
    """Free of secrets."""
    unreachable: bool = False
    busy: bool = False
    """Somebody else is changing the device, or has changed it."""


class ChangedSinceError(FabricgenError):
    """The device runs neither the config that a push left nor the one before it."""


class Fleet:
    """The devices of one run, with the login and the secrets that go with them."""

    def __init__(
        self, targets: Iterable[Target], access: Access, secrets: Iterable[str], progress: Progress
    ) -> None:
        self._access, self._progress = access, progress
        self._secrets = [*secrets, *credential_variables().values()]
        remember(self._secrets)
        self.commit_id = uuid.uuid4().hex
        """Names this run's commit on each device."""
        self.read_only = False
        self.common_options: dict[str, Any] = {}
        """The options of every device's driver."""
        self.driver_options: dict[str, dict[str, Any]] = {}
        """By device, beyond those of the login."""
        self.targets = {target.name: target for target in targets}

    def scrub(self, text: str) -> str:
        """Return a diff or a device's answer without secrets and control characters."""
        return self._scrub_prose(hide_settings(text))

    def _scrub_prose(self, text: str) -> str:
        return printable(hide_values(hide_known(text), self._secrets))

    def open(self, target: Target) -> DeviceSession:
        """Log in to a device. The caller closes the session."""
        options: dict[str, Any] = {"commit_id": self.commit_id, "read_only": self.read_only}
        # A run has its own guard against outages, which sees the whole fabric.
        options |= {"allow_outage": True, **self.common_options}
        return DeviceSession(
            target, self._access, options | self.driver_options.get(target.name, {})
        )

    @contextmanager
    def session(self, target: Target) -> Iterator[DeviceSession]:
        """Log in to a device for the length of a `with` block."""
        session = self.open(target)
        try:
            yield session
        finally:
            session.close()

    def each(
        self, stage: str, names: Iterable[str], work: Callable[[Target], T], workers: int = _WORKERS
    ) -> tuple[dict[str, T], dict[str, DeviceFailure]]:
        """Run `work` for each named device, several at once. Return the results and the failures.

        One device's failure never hides another's result. Only an InputError is raised, since it
        is about the user's files and not about a device.
        """
        targets = {name: self.targets[name] for name in names}
        if not targets:
            return {}, {}
        done = count(1)

        def work_and_count(target: Target) -> T:
            try:
                return work(target)
            finally:
                self._progress(stage, next(done), len(targets))

        self._progress(stage, 0, len(targets))
        with ThreadPoolExecutor(workers) as pool:
            futures = {
                name: pool.submit(work_and_count, target) for name, target in targets.items()
            }
        results, failures = {}, {}
        for name, future in futures.items():
            try:
                results[name] = future.result()
            except InputError:
                raise
            except Exception as error:
                failures[name] = self._failure(error)
        return results, failures

    def _failure(self, error: Exception) -> DeviceFailure:
        lost = isinstance(error, ConnectionException) and not isinstance(error, ConnectAuthError)
        busy = isinstance(error, PendingCommitError | ChangedSinceError)
        # In our own sentences, a word such as "key" starts no secret.
        if isinstance(error, FabricgenError | HostKeyError):
            return DeviceFailure(self._scrub_prose(str(error)), lost, busy)
        message = self.scrub(str(error))[:_MESSAGE_CHARACTERS]
        if not isinstance(error, NapalmException):
            message = f"its answer was not understood ({type(error).__name__}: {message[:200]})"
        return DeviceFailure(message or type(error).__name__, lost, busy)
