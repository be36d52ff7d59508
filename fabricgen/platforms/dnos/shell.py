"""DNOS's interactive command line, over SSH: its prompts, its config mode and its errors."""

import re

import paramiko
from napalm.base.exceptions import CommandErrorException, CommitError

from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES, to_bytes, to_text
from fabricgen.deploy.connect.ssh import AnswerTooLongError, Ssh, last_lines
from fabricgen.log import get_logger
from fabricgen.redact import hide_settings

COMMIT_LIMIT_S = 1800
_PROMPT = re.compile(r"(?:\A|\n)[\w.@-]+(\([^)\n]*\))?# ?\Z")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_log = get_logger(__name__)


class Shell:
    """One terminal session. It logs in again when the connection was lost."""

    def __init__(self, ssh: Ssh, timeout_s: float) -> None:
        self._ssh, self._timeout_s = ssh, timeout_s
        self._channel: paramiko.Channel | None = None
        self._configuring = False

    def open(self) -> paramiko.Channel:
        """Log in, wait for the first prompt, and turn paging off."""
        self._ssh.open()
        with self._ssh.guarded():
            channel = self._channel = self._ssh.channel()
            channel.get_pty(width=4096)
            channel.invoke_shell()
            self._until_prompt(channel)
        self.run("set cli-terminal-length 0")
        return channel

    def run(self, command: str, timeout_s: float | None = None) -> str:
        """Send a command in whichever mode the session is in, and return the reply."""
        _log.debug("%s: %s", self._ssh.host, hide_settings(command))
        return self._send(command, timeout_s)

    def show(self, command: str) -> str:
        """Run a show command. That drops a candidate, which is typed in again to be committed."""
        self.leave_config_mode()
        return self.run(f"{command} | no-more")

    def leave_config_mode(self) -> None:
        """Drop what was typed in and not committed."""
        if self._configuring and self._ssh.is_open():
            self.run("rollback 0")
            self.run("end")

    def type_in(self, lines: list[str]) -> str:
        """Make a new candidate of these lines, and return the device's own diff."""
        self.leave_config_mode()
        self.run("configure")
        # A line apart from its block cannot be told to hold a secret, so none is logged.
        _log.debug("%s: %d lines of config", self._ssh.host, len(lines))
        for line in lines:
            is_comment = re.match(r"\s*(#|!.)", line)
            if line.strip() and not is_comment:
                self._send(line)
        diff = self.run("show config compare | no-more").splitlines()
        return "\n".join(line for line in diff if line.strip() and not line.startswith("#"))

    def commit(self, command: str, *success: str) -> None:
        """Send a commit command. Raises CommitError unless the reply holds one of `success`."""
        try:
            reply = self.run(command, COMMIT_LIMIT_S)
        except CommandErrorException as error:
            raise CommitError(str(error)) from None
        if not any(words.lower() in reply.lower() for words in success):
            raise CommitError(f"`{command}` answered: {last_lines(reply)}")

    def _send(self, line: str, timeout_s: float | None = None) -> str:
        channel = self._channel
        if channel is None or not self._ssh.is_open():
            channel = self.open()
        with self._ssh.guarded(timeout_s):
            channel.settimeout(timeout_s or self._timeout_s)
            channel.sendall(to_bytes(f"{line}\n"))
            # The first line is the echo, and the last one is the prompt.
            reply = "\n".join(self._until_prompt(channel).split("\n")[1:-1])
        if re.search(r"^\s*ERROR:", reply, re.MULTILINE):
            raise CommandErrorException(f"`{last_lines(line)}`: {last_lines(reply)}")
        return reply

    def _until_prompt(self, channel: paramiko.Channel) -> str:
        received = bytearray()
        while True:
            if not (chunk := channel.recv(65536)):
                raise EOFError
            received += chunk
            if len(received) > MAX_CONFIG_BYTES:
                self._ssh.close()
                raise AnswerTooLongError
            tail = _TERMINAL_CODES.sub("", received[-1024:].decode(errors="replace"))
            if prompt := _PROMPT.search(tail):
                self._configuring = (prompt[1] or "").startswith("(cfg")
                return _TERMINAL_CODES.sub("", to_text(bytes(received)))
