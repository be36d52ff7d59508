"""The EOS driver for Nornir, Ansible and scripts, with the guards that a push has.

napalm's own replace starts from an empty config. A built eos.cfg holds no accounts and may not
enable eAPI, so that replace would lock everybody out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napalm.base.exceptions import MergeConfigException, ReplaceConfigException

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.references import check_references
from fabricgen.deploy.connect.contract import NothingCommittedError, rated_diff, refuse_outage
from fabricgen.deploy.connect.secrets import read_secrets
from fabricgen.errors import FabricgenError
from fabricgen.formats.blocks import UnreadableConfigError
from fabricgen.formats.text import read_text
from fabricgen.platforms.eos.driver import CheckedEosDriver
from fabricgen.platforms.eos.syntax import FILE
from fabricgen.redact import hide_known, hide_settings


class AccessKeepingEosDriver(CheckedEosDriver):
    """A replace keeps what the switch owns, a diff is rated, and an outage must be allowed."""

    def __init__(
        self,
        hostname: str,
        username: str,
        password: str,
        timeout: int = 60,
        optional_args: dict[str, Any] | None = None,
    ) -> None:
        self._options = dict(optional_args or {})
        super().__init__(hostname, username, password, timeout, self._options)

    def load_replace_candidate(
        self, filename: str | None = None, config: str | list[str] | None = None
    ) -> None:
        """Load a config that replaces the fabric's settings. The box keeps its users and so on."""
        with self._loading(ReplaceConfigException):
            wanted = self._read(filename, config)
            running = self._config("running")
            self._stage(running, self.dialect.complete(running, wanted))

    def load_merge_candidate(
        self, filename: str | None = None, config: str | list[str] | None = None
    ) -> None:
        """Load commands that are laid over the running config, or over an earlier candidate."""
        with self._loading(MergeConfigException):
            commands = self._read(filename, config)[FILE]
            running = self._config("running")
            super().load_merge_candidate(config=commands)
            self._rate_session(running)

    def compare_config(self) -> str:
        """Return the candidate's rating and what it would change, without secrets."""
        return rated_diff(self.change)

    def discard_config(self) -> None:
        """Drop the candidate."""
        self.change = ConfigChange()
        super().discard_config()

    def commit_config(self, message: str = "", revert_in: int | None = None) -> None:
        """Commit the candidate, unless it is an outage that the option `allow_outage` lacks."""
        if self.config_session is None:
            raise NothingCommittedError("no candidate is loaded")
        try:
            refuse_outage(self.change, self._options)
            super().commit_config(message, revert_in)
        except NothingCommittedError:
            self.discard_config()  # A session that is left open would block the next push.
            raise
        self.change = ConfigChange()

    @contextmanager
    def _loading(self, failure: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (FabricgenError, failure) as error:
            self.discard_config()
            # EOS quotes the line that it refuses, which may hold a secret.
            raise failure(hide_known(hide_settings(str(error)))) from None

    def _read(self, filename: str | None, config: str | list[str] | None) -> Files:
        """The config, with its secrets filled in. `filename` may be a switch's folder."""
        if filename is not None:
            path = Path(filename)
            config = read_text(path / FILE if path.is_dir() else path)
        text = "\n".join(config) if isinstance(config, list) else config
        if text is None or not text.strip():
            raise UnreadableConfigError("give a filename or a config that is not empty")
        files = {FILE: text}
        check_references(files)
        return self.dialect.with_secrets(files, read_secrets([text]))
