"""napalm's own EOS driver, with a read-back, a rated diff, and commits that can be told apart."""

import http.client
import logging
import uuid
from typing import Any

from napalm.base.exceptions import (
    CommandErrorException,
    CommitError,
    ConnectAuthError,
    ConnectionException,
    SessionLockedException,
)
from napalm.eos.eos import EOSDriver
from pyeapi import eapilib

from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES, Files
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.connect.access import Access
from fabricgen.deploy.connect.contract import (
    CHANGED_MEANWHILE,
    PENDING,
    Controls,
    DriverSpec,
    NothingCommittedError,
    PendingCommitError,
)
from fabricgen.deploy.connect.ssh import TIMEOUT_ADVICE, AnswerTooLongError, last_lines
from fabricgen.log import get_logger
from fabricgen.platforms.eos.dialect import EosDialect
from fabricgen.platforms.eos.interfaces import full_name
from fabricgen.platforms.eos.syntax import FILE
from fabricgen.redact import hide_settings

# Without a handler, Python prints the traceback of every dropped connection.
logging.getLogger("pyeapi").addHandler(logging.NullHandler())
_log = get_logger(__name__)


class RefusedCommandError(eapilib.CommandError, CommandErrorException):  # type: ignore[misc]
    """napalm's driver catches pyeapi's error, but lets it escape from the getters."""


class _LimitedResponse(http.client.HTTPResponse):
    """pyeapi reads an answer of any length."""

    def read(self, amt: int | None = None) -> bytes:
        """Read at most the limit, and raise if the answer is longer."""
        content = super().read(MAX_CONFIG_BYTES + 1 if amt is None else amt)
        if len(content) > MAX_CONFIG_BYTES:
            raise AnswerTooLongError
        return content


def _session_prefix(commit_id: str) -> str:
    return f"fabricgen_{commit_id[:12]}_"


class CheckedEosDriver(EOSDriver):  # type: ignore[misc]
    """Changes EOS through config sessions, whose names hold the option `commit_id`."""

    dialect = EosDialect()
    change = ConfigChange()
    config_session: str | None

    def __init__(
        self, hostname: str, username: str, password: str, timeout: int, options: dict[str, Any]
    ) -> None:
        self._commit_id = options.get("commit_id") or uuid.uuid4().hex
        super().__init__(hostname, username, password, timeout, options)

    @property
    def controls(self) -> Controls:
        """The operations that napalm has no method for."""
        return Controls(
            running=lambda: self._config("running"),
            startup=lambda: self._config("startup"),
            is_saved=self._is_saved,
            save=self._save,
            stage=self._stage,
            pending=lambda: PENDING if self.has_pending_commit() else "",
            cancel=self._cancel,
        )

    def _run_commands(self, commands: list[str], **options: object) -> Any:
        # The commands after the first may be a config, with its secrets.
        _log.debug("%s: %s (%d commands)", self.hostname, hide_settings(commands[0]), len(commands))
        self.device.connection.transport.response_class = _LimitedResponse
        try:
            return super()._run_commands(commands, **options)
        except eapilib.CommandError as error:
            raise RefusedCommandError(
                error.error_code, error.error_text, command_error=error.command_error
            ) from None
        except eapilib.ConnectionError as error:
            if "Unauthorized" in str(error):
                raise ConnectAuthError(f"login refused for {self.username}") from None
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ConnectAuthError(
                    f"the certificate of {self.hostname} is not trusted; give its CA with --ca-file"
                ) from None
            if "timed out" in str(error):
                waited = f"{self.hostname} gave no answer in {self.timeout} s"
                raise ConnectionException(f"{waited}; {TIMEOUT_ADVICE}") from None
            raise ConnectionException(f"cannot reach {self.hostname}: {error}") from None
        except http.client.HTTPException:
            raise ConnectionException(f"lost the connection to {self.hostname}") from None

    def get_bgp_neighbors(self) -> dict[str, dict[str, Any]]:
        """Return the BGP sessions. As on FRR, an unnumbered peer is keyed by its interface.

        napalm's own key for it is a link-local address with a short port name: `fe80::1%Et33/1`.
        """
        vrfs: dict[str, dict[str, Any]] = super().get_bgp_neighbors()
        for vrf in vrfs.values():
            vrf["peers"] = {
                full_name(key.rpartition("%")[2]): peer for key, peer in vrf["peers"].items()
            }
        return vrfs

    def _open_sessions(self) -> list[str]:
        sessions = self._run_commands(["show configuration sessions"])[0]["sessions"]
        return [name for name, session in sessions.items() if session["state"] == "pending"]

    def _config(self, kind: str) -> Files:
        return {FILE: self.get_config(retrieve=kind)[kind]}

    def _is_saved(self, running: Files) -> bool | None:
        try:
            return not self.dialect.compare(self._config("startup"), running)
        except RefusedCommandError:
            return None

    def _save(self) -> None:
        if self.has_pending_commit():
            raise PendingCommitError
        self._run_commands(["write memory"], encoding="text")

    def _cancel(self, commit_id: str) -> None:
        """A push that was killed between loading and committing leaves its session open, too."""
        self.config_session = None
        for name in (*self._get_pending_commits(), *self._open_sessions()):
            if name.startswith(_session_prefix(commit_id)):
                self._run_commands([f"configure session {name} abort"], encoding="text")

    def _stage(self, running: Files, candidate: Files) -> None:
        if open_sessions := [n for n in self._open_sessions() if n != self.config_session]:
            raise SessionLockedException(
                f"the config session {open_sessions[0]} is open; if nobody uses it, "
                f"end it with `configure session {open_sessions[0]} abort`"
            )
        if self.config_session is None:
            self.config_session = _session_prefix(self._commit_id) + uuid.uuid4().hex[:4]
        super().load_replace_candidate(config=candidate[FILE])
        self._rate_session(running)

    def _rate_session(self, running: Files) -> None:
        diff = super().compare_config()
        rated = self.dialect.compare(running, self._config("candidate"))
        self._base = running
        self.change = rated.as_device_shows(diff)

    def commit_config(self, message: str = "", revert_in: int | None = None) -> None:
        """Commit the session, unless the running config has changed, and read it back."""
        if self.has_pending_commit():
            self.discard_config()
            raise PendingCommitError
        if self.dialect.compare(self._base, self._config("running")):
            raise NothingCommittedError(CHANGED_MEANWHILE)
        candidate = self._config("candidate")
        super().commit_config(revert_in=revert_in)
        if missed := self.dialect.compare(self._config("running"), candidate):
            self._cancel(self._commit_id)
            raise CommitError(f"read back, the config differs: {last_lines(missed.diff)}")


DRIVER: DriverSpec = DriverSpec(CheckedEosDriver, login_options=Access.https_options)
