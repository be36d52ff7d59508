"""A Batfish server through pybatfish, held to a deadline and left as it was found."""

import logging
import tempfile
import threading
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import urlsplit

from fabricgen.errors import InputError, Problem, ServiceError
from fabricgen.log import get_logger

DEFAULT_DEADLINE_S = 900
REFERENCE_BOOK = "fabricgen"
"""Batfish's name for a collection of named interface groups and address groups."""
IMAGE = "batfish/batfish:2026.08.27.3685"
"""Unnumbered BGP and EVPN on EOS need a release of August 2026 or later."""
_PORT = 9996
_CONNECT_S = 20
_CLEAN_UP_S = 5
_HOW_TO_START = (
    f"start one with `docker run -d -p 127.0.0.1:9996:9996 {IMAGE}` "
    "(`fabricgen init --ci batfish` writes a Compose file), "
    "or leave out --batfish to run the built-in checks alone"
)

_log = get_logger(__name__)
T = TypeVar("T")
AnswerRow = dict[str, Any]
"""One row of the table that answers a question, by its column names."""


class NodePort(NamedTuple):
    """An interface, by Batfish's names."""

    node: str
    port: str


class EndpointGroup(NamedTuple):
    """Interfaces and their addresses, under a name that questions can use."""

    interfaces: Sequence[NodePort]
    addresses: Sequence[str]


class Service(Protocol):
    """What the checks need of Batfish. Tests replace it by recorded answers."""

    def version(self) -> str:
        """Return the server's release."""

    def load(self, snapshot: str, files: Mapping[str, str]) -> None:
        """Upload the files as a new snapshot."""

    def fork(self, snapshot: str, base: str, dead_ports: Sequence[NodePort]) -> None:
        """Make a copy of the snapshot `base` in which some ports are down."""

    def define(self, groups: Mapping[str, EndpointGroup]) -> None:
        """Make groups of interfaces and addresses known by name, for questions to use."""

    def ask(
        self,
        question: str,
        snapshot: str,
        parameters: Mapping[str, object],
        reference: str | None = None,
    ) -> list[AnswerRow]:
        """Ask a question. A differential one compares `snapshot` with `reference`."""


@contextmanager
def batfish_at(
    address: str | None, deadline_s: float = DEFAULT_DEADLINE_S
) -> Iterator[Service | None]:
    """Yield the Batfish at `address`, or None without one, and delete our snapshots afterwards."""
    if address is None:
        yield None
        return
    server = Server(address, deadline_s)
    try:
        yield server
    finally:
        server.close()


class Server:
    """Connects at its first use, and keeps its snapshots in a network of its own."""

    def __init__(self, address: str, deadline_s: float) -> None:
        self._host, self._port, self._tls = _parse_address(address)
        self._deadline_s = self._left_s = deadline_s
        self._network = f"fabricgen-{uuid.uuid4().hex}"
        self._session: Any = None

    def version(self) -> str:
        """Return the server's release."""
        versions = self._call("telling its version", self._connected().get_component_versions)
        return " ".join(str(versions.get("Batfish", "unknown")).split())[:40]

    def load(self, snapshot: str, files: Mapping[str, str]) -> None:
        """Upload the files as a new snapshot."""
        session = self._connected()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "snapshot.zip"
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in files.items():
                    archive.writestr(f"snapshot/{name}", text)
            self._call("reading the configs", lambda: session.init_snapshot(str(path), snapshot))

    def fork(self, snapshot: str, base: str, dead_ports: Sequence[NodePort]) -> None:
        """Make a copy of the snapshot `base` in which some ports are down."""
        from pybatfish.datamodel import Interface

        session, dead = self._connected(), [Interface(*port) for port in dead_ports]
        self._call(
            "failing links",
            lambda: session.fork_snapshot(base, snapshot, deactivate_interfaces=dead),
        )

    def define(self, groups: Mapping[str, EndpointGroup]) -> None:
        """Make groups of interfaces and addresses known by name, for questions to use."""
        from pybatfish.datamodel import AddressGroup, Interface, InterfaceGroup, ReferenceBook

        book = ReferenceBook(
            REFERENCE_BOOK,
            addressGroups=[AddressGroup(name, list(g.addresses)) for name, g in groups.items()],
            interfaceGroups=[
                InterfaceGroup(name, [Interface(*port) for port in group.interfaces])
                for name, group in groups.items()
            ],
        )
        session = self._connected()
        self._call("naming the hosts", lambda: session.put_reference_book(book))

    def ask(
        self,
        question: str,
        snapshot: str,
        parameters: Mapping[str, object],
        reference: str | None = None,
    ) -> list[AnswerRow]:
        """Ask a question. A differential one compares `snapshot` with `reference`."""
        session = self._connected()

        def answer() -> list[AnswerRow]:
            asked = getattr(session.q, question)(**parameters)
            found = asked.answer(snapshot=snapshot, reference_snapshot=reference)
            table = found["answerElements"][0]
            if "metadata" not in table:  # Without a table, no rows would read as no faults.
                raise ValueError(table.get("answer") or table)
            return list(table.get("rows", ()))

        return self._call(f"answering {question}", answer)

    def close(self) -> None:
        """Delete this run's network from the server, if the server still answers."""
        if self._session is not None:
            self._left_s = _CLEAN_UP_S
            with suppress(ServiceError):
                self._call("cleaning up", lambda: self._session.delete_network(self._network))

    def _connected(self) -> Any:
        if self._session is None:
            from pybatfish.client.session import Session

            logging.getLogger("pybatfish").setLevel(logging.CRITICAL)
            # Configs go to this server alone: through no proxy, and after no redirect.
            direct = {"proxies": {"http": "", "https": ""}, "allow_redirects": False}
            host = f"[{self._host}]" if ":" in self._host else self._host
            options = {"ssl": self._tls, "timeout": self._deadline_s, "request_kwargs": direct}
            try:
                self._session = self._call(
                    "connecting", lambda: Session(host, self._port, **options), _CONNECT_S
                )
            except _FailedError as failure:
                raise _connection_error(f"{host}:{self._port}", failure.error) from None
            except ServiceError:
                raise _connection_error(f"{host}:{self._port}", None) from None
            self._call("making a network", lambda: self._session.set_network(self._network))
        return self._session

    def _call(self, doing: str, work: Callable[[], T], limit_s: float = float("inf")) -> T:
        """pybatfish retries for minutes and polls for ever, so it runs where it can be left."""
        _log.debug("Batfish is %s", doing)
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        worker, start = threading.Thread(target=run, daemon=True), time.monotonic()
        worker.start()
        worker.join(max(min(self._left_s, limit_s), 0))
        self._left_s -= time.monotonic() - start
        if not outcome.done():
            raise ServiceError(
                f"Batfish was still {doing} after {self._deadline_s:g} s\n"
                f"  fix: raise --batfish-timeout; if the server is stuck, {_HOW_TO_START}"
            )
        if error := outcome.exception():
            raise _FailedError(doing, error) from None
        return outcome.result()


class _FailedError(ServiceError):
    """pybatfish raised an error."""

    def __init__(self, doing: str, error: BaseException) -> None:
        super().__init__(f"Batfish failed while {doing}: {_one_line(error)}")
        self.error = error


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:300]


def _connection_error(where: str, error: BaseException | None) -> ServiceError:
    """Advise starting a server only if none answered. `error` is None if the time ran out."""
    from requests import exceptions

    is_refused = isinstance(error, exceptions.ConnectionError | exceptions.Timeout)
    if error is None or (is_refused and not isinstance(error, exceptions.SSLError)):
        return ServiceError(f"no Batfish answers at {where}\n  fix: {_HOW_TO_START}")
    if isinstance(error, OSError | ValueError):  # An HTTP or TLS error, or an answer in no JSON
        fix = "check that this is Batfish's own port, with no login in front of it"
    else:
        fix = "install the release of pybatfish that fabricgen requires"
    return ServiceError(f"cannot use the server at {where}: {_one_line(error)}\n  fix: {fix}")


def _parse_address(address: str) -> tuple[str, int, bool]:
    text = address.strip()
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        plain = not (parts.username or parts.path.strip("/") or parts.query or " " in text)
        if parts.hostname and plain and parts.scheme in ("http", "https"):
            return parts.hostname, parts.port or _PORT, parts.scheme == "https"
    except ValueError:
        pass
    fix = "write it like localhost, localhost:9996 or https://batfish.example:443"
    raise InputError(Problem("--batfish needs a host name or address", fix))
