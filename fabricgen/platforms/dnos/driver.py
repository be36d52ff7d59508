"""napalm driver for DriveNets DNOS, through its interactive command line.

Commands and replies follow DriveNets' Ansible collection (drivenets/ansible-collection-dnos).
One session serves a whole cluster.
"""

import math
import re
import time
from dataclasses import replace
from typing import Any

import paramiko
from napalm.base.exceptions import CommandErrorException, CommitError

from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES, Files, to_bytes, to_text
from fabricgen.deploy.changes.change import ConfigChange, Impact
from fabricgen.deploy.connect.driver import (
    CHANGED_MEANWHILE,
    PENDING,
    NothingCommittedError,
    PendingCommitError,
    SshDriver,
)
from fabricgen.deploy.connect.ssh import AnswerTooLongError, last_lines
from fabricgen.platforms.dnos.dialect import (
    CommitMark,
    DnosDialect,
    mark_lines,
    read_mark,
    without_mark,
)
from fabricgen.platforms.dnos.syntax import FILE

_PROMPT = re.compile(r"(?:\A|\n)[\w.@-]+(\([^)\n]*\))?# ?\Z")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_NOTHING_TO_COMMIT = "no configuration changes were made"
_COMMIT_LIMIT_S = 1800
_ID_CHARACTERS = 12
_SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}

UNCONFIRMED_BGP_COMMAND = "show bgp summary"
"""No public source gives DNOS's BGP show command. The option `bgp_command` replaces it."""


def _rows(table: str) -> list[list[str]]:
    """The cells of a pipe-delimited table, without its heading."""
    lines = [line.strip() for line in table.splitlines() if line.lstrip().startswith("|")]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    return [row for row in rows[1:] if row[0].strip("-+")]


def _field(text: str, pattern: str) -> str:
    match = re.search(pattern, text)
    return match[1].strip() if match else ""


def _uptime_s(text: str) -> float:
    seconds = sum(
        int(n) * _SECONDS[unit] for n, unit in re.findall(r"(\d+) (day|hour|minute|second)", text)
    )
    if clock := re.search(r"(\d+):(\d\d):(\d\d)", text):
        seconds += int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    return float(seconds)


def _replacing(config: Files) -> list[str]:
    return ["load override factory-default", *config[FILE].splitlines()]


def _is_live(mark: CommitMark | None) -> bool:
    return mark is not None and time.time() < mark.expiry_s


class DnosDriver(SshDriver):
    """DNOS has no public command that reports a timed commit. So each of ours marks itself in the
    description of lo0, and a second commit takes the mark out once the first is confirmed."""

    platform = "dnos"
    dialect = DnosDialect()
    _shell: paramiko.Channel | None = None
    _configuring = False
    _own_mark: CommitMark | None = None

    def open(self) -> None:
        super().open()
        with self._ssh.guarded():
            self._shell = self._ssh.channel()
            self._shell.get_pty(width=4096)
            self._shell.invoke_shell()
            self._until_prompt(self._shell)
        self._send("set cli-terminal-length 0")

    def _until_prompt(self, shell: paramiko.Channel) -> str:
        received = bytearray()
        while True:
            if not (chunk := shell.recv(65536)):
                raise EOFError
            received += chunk
            if len(received) > MAX_CONFIG_BYTES:
                self._ssh.close()
                raise AnswerTooLongError
            tail = _TERMINAL_CODES.sub("", received[-1024:].decode(errors="replace"))
            if prompt := _PROMPT.search(tail):
                self._configuring = (prompt[1] or "").startswith("(cfg")
                return _TERMINAL_CODES.sub("", to_text(bytes(received)))

    def _send(self, command: str, timeout_s: float | None = None) -> str:
        if self._shell is None or not self._ssh.is_open():
            self.open()
        assert self._shell is not None
        with self._ssh.guarded(timeout_s):
            self._shell.settimeout(timeout_s or self.timeout)
            self._shell.sendall(to_bytes(f"{command}\n"))
            reply = "\n".join(self._until_prompt(self._shell).split("\n")[1:-1])
        if re.search(r"^\s*ERROR:", reply, re.MULTILINE):
            raise CommandErrorException(f"`{last_lines(command)}`: {last_lines(reply)}")
        return reply

    def _show(self, command: str) -> str:
        """Run a show command. A loaded candidate is typed in again when it is committed."""
        self._leave()
        return self._send(f"{command} | no-more")

    def _leave(self) -> None:
        if self._configuring and self._ssh.is_open():
            self._send("rollback 0")
            self._send("end")

    def _commit(self, command: str, *success: str) -> None:
        """Look for the words of success: an unknown reply is a failure."""
        try:
            reply = self._send(command, _COMMIT_LIMIT_S)
        except CommandErrorException as error:
            raise CommitError(str(error)) from None
        if not any(words.lower() in reply.lower() for words in success):
            raise CommitError(f"`{command}` answered: {last_lines(reply)}")

    def _type_in(self, lines: list[str]) -> str:
        """Returns the device's own diff."""
        self._leave()
        self._send("configure")
        for line in lines:
            if line.strip() and not re.match(r"\s*(#|!.)", line):
                self._send(line)
        diff = self._send("show config compare | no-more").splitlines()
        return "\n".join(line for line in diff if line.strip() and not line.startswith("#"))

    def _show_config(self) -> Files:
        lines = self._show("show config").splitlines()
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
        diff = self._type_in(lines)
        if diff and "Commit check passed successfully" not in (
            reply := self._send("commit check", _COMMIT_LIMIT_S)
        ):
            raise CommandErrorException(f"`commit check` answered: {last_lines(reply)}")
        rated = self.dialect.compare(running, candidate)
        if not diff or (not rated and read_mark({FILE: diff})):
            self.change = ConfigChange()
        else:
            self.change = replace(rated or ConfigChange(impact=Impact.INTERRUPTS), diff=diff)
        self._base, self._candidate, self._lines = running, candidate, lines

    def discard_config(self) -> None:
        super().discard_config()
        self._leave()

    def commit_config(self, message: str = "", revert_in: int | None = None) -> None:
        shown = self._show_config()
        if _is_live(read_mark(shown)):
            raise PendingCommitError
        if self._candidate is None or not self.change:
            self.discard_config()
            return
        if self.dialect.compare(self._base, without_mark(shown)):
            raise NothingCommittedError(CHANGED_MEANWHILE)
        lines = self._lines
        if revert_in:
            minutes = math.ceil(revert_in / 60)
            # The timer may start only when the commit ends.
            expiry_s = int(time.time()) + _COMMIT_LIMIT_S + minutes * 60
            self._own_mark = CommitMark(self._new_commit_id()[:_ID_CHARACTERS], expiry_s)
            lines = [*lines, *mark_lines(self._candidate, self._own_mark)]
            self._type_in(lines)
            self._commit(f"commit confirm {minutes}", "will be automatically rolled back")
        else:
            log = re.sub(r"[^\w .,:/-]", " ", message)
            self._type_in(lines)
            self._commit(f'commit log "{log}"' if log else "commit", "Commit succeeded")
        # Read back: typing the same lines again must leave nothing to change.
        missed = self._type_in(lines)
        self.discard_config()
        if missed:
            self.rollback()
            raise CommitError(f"read back, the config differs: {last_lines(missed)}")

    def _pending(self) -> str:
        if not _is_live(read_mark(self._show_config())):
            return ""
        return f"{PENDING}, as the description of lo0 says; if it was confirmed, remove that mark"

    def confirm_commit(self) -> None:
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
            self._type_in(_replacing(without_mark(shown)))
            self._commit("commit", "Commit succeeded")
            self._leave()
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
        if self._pending():
            self._in_config_mode("clear system commit", "rollbacked")
            return
        # A confirmed timed commit is two commits: the change, and the removal of its mark.
        steps = 2 if read_mark({FILE: self._type_in(["rollback 1"])}) else 1
        self._type_in([f"rollback {steps}"])
        self._commit("commit", "Commit succeeded", _NOTHING_TO_COMMIT)
        self._leave()

    def _in_config_mode(self, command: str, *success: str) -> None:
        self.discard_config()
        self._send("configure")
        self._commit(command, *success)
        self._leave()

    def cli(self, commands: list[str], encoding: str = "text") -> dict[str, Any]:
        if encoding != "text":
            raise NotImplementedError(f"{encoding} is not a supported encoding")
        self._leave()
        return {command: self._send(command) for command in commands}

    def get_facts(self) -> dict[str, Any]:
        """The model is that of the first NCP, and the serial number that of the first member."""
        system = self._show("show system")
        members = [row for row in _rows(system) if len(row) >= 8]
        name = _field(system, r"System Name: ([^,\n]+)")
        return {
            "hostname": name,
            "fqdn": name,
            "vendor": "DriveNets",
            "model": next((row[4] for row in members if row[0] == "NCP"), ""),
            "serial_number": next((row[7] for row in members if row[7]), ""),
            "os_version": _field(system, r"Version: DNOS \[(.*?)\]"),
            "uptime": _uptime_s(_field(system, r"System Uptime: (.*)")),
            "interface_list": list(self.get_interfaces()),
        }

    def get_interfaces(self) -> dict[str, dict[str, Any]]:
        return {
            row[0]: {
                "is_up": row[2] == "up",
                "is_enabled": row[1] == "enabled",
                "description": "",
                "last_flapped": -1.0,
                "mtu": int(row[6]) if row[6].isdigit() else 0,
                "speed": float(_field(row[0], r"^ge(\d+)-") or 0) * 1000,
                "mac_address": "",
            }
            for row in _rows(self._show("show interfaces"))
            if len(row) > 6
        }

    def get_lldp_neighbors(self) -> dict[str, list[dict[str, str]]]:
        neighbors: dict[str, list[dict[str, str]]] = {}
        for row in _rows(self._show("show lldp neighbors")):
            if len(row) > 2 and row[1]:
                neighbors.setdefault(row[0], []).append({"hostname": row[1], "port": row[2]})
        return neighbors

    def get_bgp_neighbors(self) -> dict[str, dict[str, Any]]:
        """Unconfirmed: expects the customary summary, a row a peer, ending in State/PfxRcd."""
        summary = self._show(self._options.get("bgp_command", UNCONFIRMED_BGP_COMMAND))
        local_as = int(_field(summary, r"local AS number (\d+)") or 0)
        rows = re.findall(r"^\W*(\d+(?:\.\d+){3})\W+4\W+(\d+)\b.*?(\S+)[ |]*$", summary, re.M)
        peers = {
            address: {
                "local_as": local_as,
                "remote_as": int(remote_as),
                "remote_id": "",
                "is_up": state.isdigit(),
                "is_enabled": "admin" not in state.lower(),
                "description": "",
                "uptime": -1,
                "address_family": {
                    "ipv4": {
                        "received_prefixes": -1,
                        "accepted_prefixes": int(state) if state.isdigit() else 0,
                        "sent_prefixes": -1,
                    }
                },
            }
            for address, remote_as, state in rows
        }
        router_id = _field(summary, r"router identifier ([\d.]+)")
        return {"global": {"router_id": router_id, "peers": peers}} if peers else {}
