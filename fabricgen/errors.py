"""The errors that fabricgen raises on purpose, each with the exit code it maps to."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum


class ExitCode(IntEnum):
    """What a command exits with. Scripts and pipelines rely on these numbers."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNREACHABLE = 3


class FabricgenError(Exception):
    """Base of every error that is reported to the user without a traceback."""

    exit_code = ExitCode.FAILED


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing wrong with the user's input: what, where, and how to mend it."""

    cause: str
    fix: str = ""
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        text = f"{place}: {self.cause}" if place else self.cause
        return f"{text}\n  fix: {self.fix}" if self.fix else text


class InputError(FabricgenError):
    """Bad input or usage. Holds every problem found, so that one run reports them all."""

    exit_code = ExitCode.BAD_INPUT

    def __init__(self, problems: Problem | Iterable[Problem]) -> None:
        self.problems = (problems,) if isinstance(problems, Problem) else tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(str(problem) for problem in self.problems)


class ServiceError(FabricgenError):
    """A service that the command needs was unreachable or stalled."""

    exit_code = ExitCode.UNREACHABLE
