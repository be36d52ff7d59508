"""napalm driver for DriveNets DNOS, through its interactive command line.

Commands and replies follow DriveNets' Ansible collection (drivenets/ansible-collection-dnos).
One session serves a whole cluster.
"""

import math
import re
import time
from functools import cached_property
from typing import Any

from napalm.base.exceptions import CommandErrorException, CommitError

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.connect.contract import (
    CHANGED_MEANWHILE,
    PENDING,
    DriverSpec,
    NothingCommittedError,
    PendingCommitError,
    refuse_outage,
)
from fabricgen.deploy.connect.driver import SshDriver
from fabricgen.deploy.connect.ssh import last_lines
from fabricgen.platforms.dnos import show
from fabricgen.platforms.dnos.commit_mark import CommitMark, mark_lines, read_mark, without_mark
from fabricgen.platforms.dnos.dialect import DnosDialect
from fabricgen.platforms.dnos.shell import COMMIT_LIMIT_S, Shell
from fabricgen.platforms.dnos.syntax import FILE

_NOTHING_TO_COMMIT = "no configuration changes were made"
_ID_CHARACTERS = 12

UNCONFIRMED_BGP_COMMAND = "show bgp summary"
"""No public source gives DNOS's BGP show command. The option `bgp_command` replaces it."""


def _replacing(config: Files) -> list[str]:
    return ["load override factory-default", *config[FILE].splitlines()]


def _is_live(mark: CommitMark | None) -> bool:
    return mark is not None and time.time() < mark.expiry_s


class DnosDriver(SshDriver):
    """Changes a whole cluster through one session.

    DNOS has no public command that reports a timed commit. So each of ours marks itself in the
    description of lo0, and a second commit takes the mark out once the first is confirmed.
    """

    platform = "dnos"
    dialect = DnosDialect()
    _own_mark: CommitMark | None = None

    @cached_property
    def _shell(self) -> Shell:
        return Shell(self._ssh, self.timeout)

    def open(self) -> None:
        """Log in to the cluster's controller."""
        self._shell.open()

    def _show_config(self) -> Files:
        lines = self._shell.show("show config").splitlines()
        return {FILE: "".join(f"{line}\n" for line in lines if not line.startswith("#"))}

    def _running(self) -> Files:
        return without_mark(self._show_config())

    def _stage(self, running: Files, candidate: Files) -> None:
        self._check(running, candidate, _replacing(candidate))

    def _stage_merge(self, running: Files, fragment: Files) -> None:
        earlier = self._lines if self._candidate else []
        candidate = self.dialect.merge(self._candidate or running, fragment)
        self._check(running, candidate, [*earlier, *fragment[FILE].splitlines()])

    def _check(self, running: Files, candidate: Files, lines: list[str]) -> None:
        diff = self._shell.type_in(lines)
        if diff:
            reply = self._shell.run("commit check", COMMIT_LIMIT_S)
            if "Commit check passed successfully" not in reply:
                raise CommandErrorException(f"`commit check` answered: {last_lines(reply)}")
        rated = self.dialect.compare(running, candidate)
        only_drops_mark = not rated and read_mark({FILE: diff})
        self.change = ConfigChange() if only_drops_mark else rated.as_device_shows(diff)
        self._base, self._candidate, self._lines = running, candidate, lines

    def discard_config(self) -> None:
        """Drop the candidate."""
        super().discard_config()
        self._shell.leave_config_mode()

    def commit_config(self, message: str = "", revert_in: int | None = None) -> None:
        """Commit the candidate and read it back. With `revert_in`, it must then be confirmed."""
        shown = self._show_config()
        if _is_live(read_mark(shown)):
            raise PendingCommitError
        if self._candidate is None or not self.change:
            self.discard_config()
            return
        refuse_outage(self.change, self._options)
        if self.dialect.compare(self._base, without_mark(shown)):
            raise NothingCommittedError(CHANGED_MEANWHILE)
        lines = self._lines
        if revert_in:
            minutes = math.ceil(revert_in / 60)
            # The timer may start only when the commit ends.
            expiry_s = int(time.time()) + COMMIT_LIMIT_S + minutes * 60
            self._own_mark = CommitMark(self._new_commit_id()[:_ID_CHARACTERS], expiry_s)
            lines = [*lines, *mark_lines(self._candidate, self._own_mark)]
            self._shell.type_in(lines)
            self._shell.commit(f"commit confirm {minutes}", "will be automatically rolled back")
        else:
            log = re.sub(r"[^\w .,:/-]", " ", message)
            self._shell.type_in(lines)
            self._shell.commit(f'commit log "{log}"' if log else "commit", "Commit succeeded")
        # Read back: typing the same lines again must leave nothing to change.
        missed = self._shell.type_in(lines)
        self.discard_config()
        if missed:
            self.rollback()
            raise CommitError(f"read back, the config differs: {last_lines(missed)}")

    def _pending(self) -> str:
        if not _is_live(read_mark(self._show_config())):
            return ""
        return f"{PENDING}, as the description of lo0 says; if it was confirmed, remove that mark"

    def confirm_commit(self) -> None:
        """Stop the revert timer, and take the commit's mark out of the config."""
        mark = read_mark(self._show_config())
        if not _is_live(mark):
            raise CommitError("no commit is waiting for its confirmation")
        if self._own_mark not in (None, mark):
            raise PendingCommitError
        self._in_config_mode("commit", "Commit confirmed")
        self._remove_mark()

    def _remove_mark(self) -> None:
        shown = self._show_config()
        if read_mark(shown):
            self._shell.type_in(_replacing(without_mark(shown)))
            self._shell.commit("commit", "Commit succeeded")
            self._shell.leave_config_mode()
        self._own_mark = None

    def _is_saved(self, running: Files) -> bool:
        """DNOS saves each commit. One is unfinished for as long as its mark is there."""
        return read_mark(self._show_config()) is None

    def _save(self) -> None:
        if self._pending():
            raise PendingCommitError
        self._remove_mark()

    def _cancel(self, commit_id: str) -> None:
        mark = read_mark(self._show_config())
        if mark and _is_live(mark) and mark.commit_id == commit_id[:_ID_CHARACTERS]:
            self._in_config_mode("clear system commit", "rollbacked")

    def rollback(self) -> None:
        """Revert the latest commit, even a confirmed one."""
        if self._pending():
            self._in_config_mode("clear system commit", "rollbacked")
            return
        # A confirmed timed commit is two commits: the change, and the removal of its mark.
        steps = 2 if read_mark({FILE: self._shell.type_in(["rollback 1"])}) else 1
        self._shell.type_in([f"rollback {steps}"])
        self._shell.commit("commit", "Commit succeeded", _NOTHING_TO_COMMIT)
        self._shell.leave_config_mode()

    def _in_config_mode(self, command: str, *success: str) -> None:
        self.discard_config()
        self._shell.run("configure")
        self._shell.commit(command, *success)
        self._shell.leave_config_mode()

    def cli(self, commands: list[str], encoding: str = "text") -> dict[str, Any]:
        """Run operational commands, and return the output of each."""
        if encoding != "text":
            raise NotImplementedError(f"{encoding} is not a supported encoding")
        self._shell.leave_config_mode()
        return {command: self._shell.run(command) for command in commands}

    def get_facts(self) -> dict[str, Any]:
        """Return the cluster's name, hardware, release, uptime and interfaces."""
        facts = show.facts(self._shell.show("show system"))
        return facts | {"interface_list": list(self.get_interfaces())}

    def get_interfaces(self) -> dict[str, dict[str, Any]]:
        """Return the state, MTU and speed of each interface."""
        return show.interfaces(self._shell.show("show interfaces"))

    def get_lldp_neighbors(self) -> dict[str, list[dict[str, str]]]:
        """Return the name and the port of each interface's neighbours."""
        return show.lldp_neighbors(self._shell.show("show lldp neighbors"))

    def get_bgp_neighbors(self) -> dict[str, dict[str, Any]]:
        """Return the BGP sessions. The command and the form of its output are unconfirmed."""
        command = self._options.get("bgp_command", UNCONFIRMED_BGP_COMMAND)
        return show.bgp_neighbors(self._shell.show(command))


DRIVER: DriverSpec = DriverSpec(DnosDriver, reports_catalogue_model=False)
