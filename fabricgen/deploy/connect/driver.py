"""The part of napalm's contract that is the same on every platform: loading and comparing."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napalm.base import NetworkDriver
from napalm.base.exceptions import (
    CommandErrorException,
    MergeConfigException,
    ReplaceConfigException,
)

from fabricgen.deploy.changes.bundle import Files, pack, unpack
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.dialect import Dialect, UnreadableConfigError
from fabricgen.deploy.changes.references import check_references
from fabricgen.deploy.connect.contract import Controls, rated_diff
from fabricgen.deploy.connect.secrets import read_secrets
from fabricgen.deploy.connect.ssh import Ssh
from fabricgen.errors import FabricgenError


class SshDriver(NetworkDriver):  # type: ignore[misc]
    """The base of the drivers that work over SSH.

    napalm's test kit allows no public method of our own, so extras are attributes: `change` rates
    the loaded candidate, and `controls` holds the rest. The option `commit_id` names the commit, so
    that a later run can tell it from other people's.
    """

    dialect: Dialect

    def __init__(
        self,
        hostname: str,
        username: str,
        password: str,
        timeout: int = 60,
        optional_args: dict[str, Any] | None = None,
    ) -> None:
        self.hostname, self.username, self.timeout = hostname, username, timeout
        self.change = ConfigChange()
        self._options = dict(optional_args or {})
        self._ssh = Ssh(hostname, username, password, timeout, self._options)
        self._candidate: Files | None = None

    @property
    def controls(self) -> Controls:
        """The operations that napalm has no method for."""
        return Controls(
            running=self._running,
            startup=self._startup,
            is_saved=self._is_saved,
            save=self._save,
            stage=self._stage,
            pending=self._pending,
            cancel=self._cancel,
            not_in_effect=self._not_in_effect,
        )

    def open(self) -> None:
        """Connect and log in."""
        self._ssh.open()

    def close(self) -> None:
        """End the connection."""
        self._ssh.close()

    def is_alive(self) -> dict[str, bool]:
        """Say whether the connection is open."""
        return {"is_alive": self._ssh.is_open()}

    def load_replace_candidate(
        self, filename: str | None = None, config: str | None = None
    ) -> None:
        """Load a config that replaces the fabric's settings. The box keeps its users and so on."""
        with self._loading(ReplaceConfigException):
            running, wanted = self._running(), self._with_secrets(self._read(filename, config))
            self._stage(running, self.dialect.complete(running, wanted))

    def load_merge_candidate(self, filename: str | None = None, config: str | None = None) -> None:
        """Load settings that are laid over the running config, or over an earlier candidate."""
        with self._loading(MergeConfigException):
            self._stage_merge(self._running(), self._with_secrets(self._read(filename, config)))

    def compare_config(self) -> str:
        """Return the candidate's rating and what it would change, without secrets."""
        return rated_diff(self.change)

    def has_pending_commit(self) -> bool:
        """Whether any commit, ours or another's, awaits its confirmation."""
        return bool(self._pending())

    def discard_config(self) -> None:
        """Drop the candidate."""
        self._candidate, self.change = None, ConfigChange()

    def get_config(
        self,
        retrieve: str = "all",
        full: bool = False,
        sanitized: bool = False,
        format: str = "text",
    ) -> dict[str, str]:
        """Return the running, startup and candidate configs. Several files are packed as one."""
        readers: dict[str, Callable[[], Files]] = {
            "running": self._running,
            "startup": self._startup,
            "candidate": lambda: self._candidate or {},
        }
        configs = dict.fromkeys(readers, "")
        for kind, read in readers.items():
            if retrieve in ("all", kind) and (files := read()):
                files = self.dialect.without_secrets(files) if sanitized else files
                configs[kind] = pack(files, self.dialect.main_file)
        return configs

    @contextmanager
    def _loading(self, failure: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (FabricgenError, CommandErrorException, OSError, UnicodeError) as error:
            self.discard_config()
            raise failure(str(error)) from None

    def _read(self, filename: str | None, config: str | None) -> Files:
        """`filename` may be a device's folder in a build."""
        if filename is not None and Path(filename).is_dir():
            paths = sorted(path for path in Path(filename).iterdir() if path.is_file())
            return {path.name: path.read_text(encoding="utf-8-sig") for path in paths}
        text = config if filename is None else Path(filename).read_text(encoding="utf-8-sig")
        if text is None or not text.strip():
            raise UnreadableConfigError("give a filename or a config that is not empty")
        return unpack(text, self.dialect.main_file)

    def _with_secrets(self, files: Files) -> Files:
        check_references(files)
        secrets = read_secrets(files.values())
        return self.dialect.with_secrets(files, secrets) if secrets else files

    def _stage_merge(self, running: Files, fragment: Files) -> None:
        self._stage(running, self.dialect.merge(self._candidate or running, fragment))

    def _stage(self, running: Files, candidate: Files) -> None:
        """Have the device check `candidate`, then set `_candidate` and `change`."""
        raise NotImplementedError

    def _running(self) -> Files:
        raise NotImplementedError

    def _startup(self) -> Files:
        return self._running()

    def _is_saved(self, running: Files) -> bool | None:
        raise NotImplementedError

    def _not_in_effect(self, config: Files) -> list[str]:
        """Describe each setting of `config` that the kernel or the hardware does not have.

        A daemon can store a setting and then ignore it. So a commit fails unless this comes out
        empty, and `audit` reports what it says. It must change nothing on the device.
        """
        return []

    def _save(self) -> None:
        raise NotImplementedError

    def _pending(self) -> str:
        raise NotImplementedError

    def _cancel(self, commit_id: str) -> None:
        raise NotImplementedError

    def _new_commit_id(self) -> str:
        return str(self._options.get("commit_id") or uuid.uuid4().hex)
