"""Reach many devices at once, through Nornir."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from napalm.base.exceptions import ConnectAuthError, ConnectionException, NapalmException
from nornir.core import Nornir
from nornir.core.inventory import Host, Hosts, Inventory
from nornir.core.task import Task
from nornir.plugins.runners import ThreadedRunner

from fabricgen.deploy.audit.lldp import Neighbor, parse_napalm
from fabricgen.deploy.changes.bundle import Files, printable
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.access import Access, credential_variables, setting
from fabricgen.deploy.connect.driver import Controls, PendingCommitError
from fabricgen.deploy.connect.ssh import HostKeyError
from fabricgen.deploy.platforms import PLATFORMS
from fabricgen.errors import FabricgenError, InputError
from fabricgen.progress import Progress
from fabricgen.redact import hide_known, hide_settings, hide_values, remember

T = TypeVar("T")
_WORKERS = 32
_MESSAGE_CHARACTERS = 3000


@dataclass(frozen=True, slots=True)
class DeviceFailure:
    message: str
    """Free of secrets."""
    unreachable: bool = False
    busy: bool = False
    """Somebody else is changing the device, or has changed it."""


class MovedOnError(FabricgenError):
    """The device runs neither the config that a push left nor the one before it."""


class DeviceSession:
    """A napalm driver, spoken to in files rather than strings."""

    def __init__(self, target: Target, access: Access, driver_options: dict[str, Any]) -> None:
        if target.address is None:
            raise FabricgenError("it has no management address; give one in the inventory")
        self.dialect = target.dialect
        options = PLATFORMS[target.os].options(access, target.os)
        options |= driver_options | {"files": tuple(target.sources)}
        login = setting(target.os, "USERNAME"), setting(target.os, "PASSWORD")
        self.driver: Any = PLATFORMS[target.os].driver(
            target.address, *login, access.timeout_s, options
        )
        self.controls: Controls = self.driver.controls
        self.driver.open()

    @cached_property
    def facts(self) -> dict[str, Any]:
        return dict(self.driver.get_facts())

    def running(self) -> Files:
        return self.controls.running()

    def stage(self, running: Files, candidate: Files) -> ConfigChange:
        """Load `candidate`, for a commit that goes ahead only if the device still has `running`."""
        self.controls.stage(running, candidate)
        change: ConfigChange = self.driver.change
        return change

    def preview(self, running: Files, candidate: Files) -> ConfigChange:
        """Have the device check `candidate`, and drop it again."""
        change = self.stage(running, candidate)
        self.driver.discard_config()
        return change

    def neighbors(self) -> list[Neighbor]:
        try:
            return parse_napalm(self.driver.get_lldp_neighbors_detail())
        except NotImplementedError:
            return parse_napalm(self.driver.get_lldp_neighbors())

    def close(self) -> None:
        with suppress(NapalmException):
            self.driver.close()


class Fleet:
    def __init__(
        self, targets: Iterable[Target], access: Access, secrets: Iterable[str], progress: Progress
    ) -> None:
        self._access, self._progress = access, progress
        self._secrets = [*secrets, *credential_variables().values()]
        remember(self._secrets)
        self.commit_id = uuid.uuid4().hex
        """Names this run's commit on each device."""
        self.read_only = False
        self.driver_options: dict[str, dict[str, Any]] = {}
        """By device, beyond those of the login."""
        self.targets = {target.name: target for target in targets}
        self._hosts = {
            name: Host(name, hostname=target.address, platform=target.os)
            for name, target in self.targets.items()
        }

    def scrub(self, text: str) -> str:
        """A diff or a device's answer, fit to be shown."""
        return self._scrub_prose(hide_settings(text))

    def _scrub_prose(self, text: str) -> str:
        return printable(hide_values(hide_known(text), self._secrets))

    def open(self, target: Target) -> DeviceSession:
        options = {"commit_id": self.commit_id, "read_only": self.read_only}
        return DeviceSession(
            target, self._access, options | self.driver_options.get(target.name, {})
        )

    @contextmanager
    def session(self, target: Target) -> Iterator[DeviceSession]:
        session = self.open(target)
        try:
            yield session
        finally:
            session.close()

    def each(
        self, stage: str, names: Iterable[str], work: Callable[[Target], T], workers: int = _WORKERS
    ) -> tuple[dict[str, T], dict[str, DeviceFailure]]:
        """Run `work` for every name. One device's failure never hides another's result."""
        hosts = Hosts({name: self._hosts[name] for name in names})
        if not hosts:
            return {}, {}
        done = count(1)

        def task(task: Task) -> T | Exception:
            # Nornir would log the traceback, with whatever secrets its message holds.
            try:
                return work(self.targets[task.host.name])
            except Exception as error:
                return error
            finally:
                self._progress(stage, next(done), len(hosts))

        self._progress(stage, 0, len(hosts))
        results = Nornir(Inventory(hosts), runner=ThreadedRunner(workers)).run(task)
        outcomes = {name: results[name].result for name in hosts}
        errors = {name: o for name, o in outcomes.items() if isinstance(o, Exception)}
        for error in errors.values():
            if isinstance(error, InputError):
                raise error
        return (
            {name: outcome for name, outcome in outcomes.items() if name not in errors},
            {name: self.failure(error) for name, error in errors.items()},
        )

    def failure(self, error: Exception) -> DeviceFailure:
        lost = isinstance(error, ConnectionException) and not isinstance(error, ConnectAuthError)
        busy = isinstance(error, PendingCommitError | MovedOnError)
        # In our own sentences, a word such as "key" starts no secret.
        if isinstance(error, FabricgenError | HostKeyError):
            return DeviceFailure(self._scrub_prose(str(error)), lost, busy)
        message = self.scrub(str(error))[:_MESSAGE_CHARACTERS]
        if not isinstance(error, NapalmException):
            message = f"its answer was not understood ({type(error).__name__}: {message[:200]})"
        return DeviceFailure(message or type(error).__name__, lost, busy)
