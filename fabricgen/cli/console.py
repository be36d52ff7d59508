"""The terminal: output without secrets, exit codes and progress bars."""

import io
import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TextIO

import typer

from fabricgen.errors import ExitCode
from fabricgen.progress import Progress
from fabricgen.redact import hide_known, hide_known_in_json

_LOG_EVERY_S = 30


class _WithoutSecrets:
    """A standard stream that hides the secrets which this command has met."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        if isinstance(text, str):  # Typer tries bytes, to learn what kind of stream this is.
            text = hide_known(text)
        return self.stream.write(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self.stream, name)


def guard_standard_streams() -> None:
    """Make all that anything prints from now on pass through `redact`, a traceback too."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A terminal may know only ASCII.
        if stream is not None and not isinstance(stream, _WithoutSecrets):
            setattr(sys, name, _WithoutSecrets(stream))


def print_json(document: object) -> None:
    """Print a document. Secrets are hidden in its strings alone, so that it stays valid."""
    text = hide_known_in_json(json.dumps(document, indent=2))
    stream = sys.stdout.stream if isinstance(sys.stdout, _WithoutSecrets) else sys.stdout
    print(text, file=stream)


def print_lines(lines: Iterable[str]) -> None:
    """Print text in one write, so that a secret which spans lines is still recognised."""
    print("\n".join(lines))


def print_aside(line: str) -> None:
    """Print an early result beside the progress, so that stdout keeps to its one document."""
    print(line, file=sys.stderr, flush=True)


def exit_unless(ok: bool) -> None:
    """End the command with exit code 1 if a check, a gate or a prediction failed."""
    if not ok:
        raise typer.Exit(ExitCode.FAILED)


class _ProgressLog:
    """A line as each stage starts, and one with the time left every so often while it lasts."""

    def __init__(self) -> None:
        self._started_s: dict[str, float] = {}
        self._printed_s = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now_s = time.monotonic()
        if stage not in self._started_s:
            self._started_s[stage] = self._printed_s = now_s
            print_aside(f"{stage} ...")
        elif 0 < done < total and now_s - self._printed_s >= _LOG_EVERY_S:
            self._printed_s = now_s
            left_s = (now_s - self._started_s[stage]) * (total - done) / done
            print_aside(
                f"{stage}: {done / total:.0%}, about {timedelta(seconds=round(left_s))} left"
            )


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Give a callback that draws bars on a terminal, or in a CI log a line as each stage starts."""
    if not sys.stderr.isatty():
        yield _ProgressLog()
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("left"),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage, total=None)
            display.update(tasks[stage], completed=done, total=total or None)

        yield advance
