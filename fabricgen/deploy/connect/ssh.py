"""One SSH connection, with host keys checked and failures raised as napalm's exceptions."""

import logging
import shlex
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import paramiko
from napalm.base.exceptions import (
    CommandErrorException,
    ConnectAuthError,
    ConnectionClosedException,
    ConnectionException,
)

from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES, to_text
from fabricgen.deploy.connect.known_hosts import KnownKeys, known_keys
from fabricgen.log import get_logger
from fabricgen.redact import hide_settings

# Without a handler, Python prints the traceback of every dropped connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_log = get_logger(__name__)
_ERROR_LINES = 6
_ERROR_LINE_CHARACTERS = 400
_LOGGED_CHARACTERS = 200
TIMEOUT_ADVICE = "if it is only slow, raise --timeout"


class HostKeyError(ConnectAuthError):  # type: ignore[misc]
    """The device's host key is unknown, revoked or has changed."""


class AnswerTooLongError(CommandErrorException):  # type: ignore[misc]
    """A device sent more than fabricgen is willing to hold."""

    def __init__(self) -> None:
        super().__init__(f"its answer is longer than the limit of {MAX_CONFIG_BYTES >> 20} MiB")


class CommandResult(NamedTuple):
    """How a command on a device ended."""

    status: int
    output: str
    errors: str


class _CheckHostKey(paramiko.MissingHostKeyPolicy):
    """paramiko is given no keys of its own, so it asks here for every host."""

    def __init__(self, known: KnownKeys, path: Path) -> None:
        self._known, self._path = known, path

    def missing_host_key(
        self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey
    ) -> None:
        """Raise HostKeyError unless known_hosts trusts this key for this host."""
        known, subject = self._known, f"the host key of {hostname}"
        if key.get_base64() in known.revoked:
            raise HostKeyError(f"{subject} is revoked in {self._path}")
        if key.get_base64() in known.trusted:
            return
        if known.trusted:
            raise HostKeyError(f"{subject} has changed: {self._path} has another")
        advice = "check it and add it, for example with ssh-keyscan"
        if known.has_authority:
            advice = f"fabricgen does not check host certificates, so {advice}"
        raise HostKeyError(
            f"{subject} ({key.fingerprint}) is not in known_hosts ({self._path}); {advice}"
        )

    def make_transport(self, sock: Any, /, *_: Any, **options: Any) -> paramiko.Transport:
        """Of a host's several keys, ask first for one of a type that the file has."""
        transport = paramiko.Transport(sock, **options)
        known_types = set(self._known.trusted.values())
        if "ssh-rsa" in known_types:
            known_types |= {"rsa-sha2-512", "rsa-sha2-256"}
        security = transport.get_security_options()
        security.key_types = sorted(security.key_types, key=lambda kind: kind not in known_types)
        return transport


def last_lines(output: str) -> str:
    """Return the end of a device's answer as one line, with the secrets of each line hidden."""
    lines = [line.strip() for line in output.splitlines() if line.strip()][-_ERROR_LINES:]
    return "; ".join(hide_settings(line)[:_ERROR_LINE_CHARACTERS] for line in lines)


def _is_timeout(error: Exception) -> bool:
    return isinstance(error, TimeoutError) or "timeout" in str(error).lower()


def _read_whole(stream: paramiko.ChannelFile) -> str:
    content = bytearray()
    while chunk := stream.read(1 << 16):
        content += chunk
        if len(content) > MAX_CONFIG_BYTES:
            raise AnswerTooLongError
    return to_text(bytes(content))


class Ssh:
    """A connection that reopens itself when it is needed, and runs commands as root.

    Options carry netmiko's names: port, key_file, passphrase, allow_agent, use_keys, ssh_strict and
    alt_key_file. Unlike there, ssh_strict is on by default.
    """

    def __init__(
        self, host: str, username: str, password: str, timeout_s: float, options: Mapping[str, Any]
    ) -> None:
        self.host = host
        self._username, self._password = username, password
        self._timeout_s = timeout_s
        self._options = options
        self._client: paramiko.SSHClient | None = None
        self._sudo: tuple[str, bytes] | None = None

    def open(self) -> None:
        """Connect and log in, ending any earlier connection."""
        self.close()
        client = paramiko.SSHClient()
        try:
            self._log_in(client)
        except BaseException:
            client.close()
            raise
        self._client = client
        # Each command is several small packets, which Nagle's algorithm would delay.
        if (transport := client.get_transport()) and isinstance(transport.sock, socket.socket):
            transport.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _log_in(self, client: paramiko.SSHClient) -> None:
        options, timeout_s = self._options, self._timeout_s
        port = int(options.get("port") or 22)
        make_transport = None
        if options.get("ssh_strict", True):
            known_hosts = Path(options.get("alt_key_file") or "~/.ssh/known_hosts").expanduser()
            policy = _CheckHostKey(known_keys(known_hosts, self.host, port), known_hosts)
            client.set_missing_host_key_policy(policy)
            make_transport = policy.make_transport
        else:
            client.set_missing_host_key_policy(paramiko.AutoAddPolicy())
        given = bool(options.get("key_file") or self._password)
        try:
            client.connect(
                self.host,
                port=port,
                username=self._username or None,
                password=self._password or None,
                key_filename=options.get("key_file"),
                passphrase=options.get("passphrase"),
                allow_agent=options.get("allow_agent", not given),
                look_for_keys=options.get("use_keys", not given),
                timeout=timeout_s,
                banner_timeout=timeout_s,
                auth_timeout=timeout_s,
                transport_factory=make_transport,
            )
        except (paramiko.SSHException, OSError, EOFError, ValueError) as error:
            transport = client.get_transport()
            reached_login = transport is not None and transport.initial_kex_done
            if reached_login and not _is_timeout(error):
                raise ConnectAuthError(f"login refused for {self._username or 'you'}") from None
            cause = getattr(error, "strerror", None) or str(error) or "connection closed"
            if isinstance(error.__context__, TimeoutError) or _is_timeout(error):
                cause = f"no answer in {timeout_s:g} s; {TIMEOUT_ADVICE}"
            raise ConnectionException(f"cannot reach {self.host}: {cause}") from None

    def close(self) -> None:
        """End the connection, if there is one."""
        if self._client is not None:
            self._client.close()
            self._client = None

    def is_open(self) -> bool:
        """Whether the connection is up."""
        transport = self._client.get_transport() if self._client else None
        return transport is not None and transport.is_active()

    @contextmanager
    def guarded(self, timeout_s: float | None = None) -> Iterator[None]:
        """Turn paramiko's errors into napalm's. `timeout_s` is a step's own, longer limit."""
        try:
            yield
        except (paramiko.SSHException, OSError, EOFError) as error:
            self.close()
            if _is_timeout(error):
                waited = f"{self.host} gave no answer in {timeout_s or self._timeout_s:g} s"
                message = waited if timeout_s else f"{waited}; {TIMEOUT_ADVICE}"
                raise ConnectionClosedException(message) from None
            raise ConnectionClosedException(f"lost the connection to {self.host}") from None

    def channel(self, timeout_s: float | None = None) -> paramiko.Channel:
        """Open a channel, after logging in again if the connection was lost."""
        if not self.is_open():
            self.open()
        transport = self._client.get_transport() if self._client else None
        if transport is None:
            raise EOFError
        channel = transport.open_session(timeout=self._timeout_s)
        channel.settimeout(timeout_s or self._timeout_s)
        return channel

    def _execute(
        self, command: str, stdin: bytes = b"", timeout_s: float | None = None
    ) -> CommandResult:
        with self.guarded(timeout_s), self.channel(timeout_s) as channel:
            channel.exec_command(command)
            channel.sendall(stdin)
            channel.shutdown_write()
            output = _read_whole(channel.makefile("rb"))
            errors = _read_whole(channel.makefile_stderr("rb"))
            if (status := channel.recv_exit_status()) == -1:
                raise EOFError
        return CommandResult(status, output, errors)

    def _become_root(self) -> tuple[str, bytes]:
        """The prefix that runs a command as root, and what it reads from stdin first."""
        ways = [("sudo -n ", b""), ("", b"")]
        if self._password:
            ways.append(("sudo -k -S -p '' ", f"{self._password}\n".encode()))
        for prefix, answer in ways:
            if self._execute(f"{prefix}id -u", answer).output.strip() == "0":
                return prefix, answer
        raise ConnectAuthError(f"{self._username} may not use sudo")

    def try_run(
        self, script: str, stdin: bytes = b"", timeout_s: float | None = None
    ) -> CommandResult:
        """Run a shell script as root, and return how it ended."""
        # Configs and passwords travel on stdin, which is never logged.
        _log.debug(
            "%s: %s", self.host, hide_settings(" ".join(script.split()))[:_LOGGED_CHARACTERS]
        )
        self._sudo = self._sudo or self._become_root()
        prefix, answer = self._sudo
        return self._execute(f"{prefix}sh -ec {shlex.quote(script)}", answer + stdin, timeout_s)

    def run(self, script: str, stdin: bytes = b"", timeout_s: float | None = None) -> str:
        """Run a shell script as root, and return its output. Raises if it fails."""
        status, output, errors = self.try_run(script, stdin, timeout_s)
        if status:
            raise CommandErrorException(last_lines(output + errors) or f"exit status {status}")
        return output
