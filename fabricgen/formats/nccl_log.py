"""Reads what nccl-tests and rccl-tests print, in old and new layouts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from fabricgen.errors import InputError, Problem
from fabricgen.formats.collectives import MAX_MESSAGE_BYTES, collective_named
from fabricgen.formats.text import MIB, read_text

MOST_LOG_BYTES = 256 * MIB
MOST_LOG_LINES = 2_000_000
MOST_LOG_ROWS = 10_000
_LONGEST_LINE = 2000  # what is read of one; nothing that matters stands further right

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# What mpirun --tag-output, srun --label and kubectl logs --timestamps put before each line.
_PREFIX = re.compile(r"(?m)^(?:[ \t]*\d+: |\[[\w,@.:-]+\](?:\[\d+,\d+\])?<stdout>:|\d{4}-\S+Z )")
# NCCL_DEBUG's messages land in the middle of rows.
_DEBUG = re.compile(r"(?:\[[\d :-]{19}\] )?[A-Za-z][\w.-]{0,99}:\d+:\d+ \[\d+\] .*?NCCL [A-Z]+ ")
_NAME = re.compile(r"Collective test starting:\s*(\S+)", re.IGNORECASE)
_RANK = re.compile(r"\bRank\s+(\d{1,7})\s.*?\bon\s+(\S+)\s+device\s+\d+\s*(?:\[\S*\])?(.*)")
_ROW = re.compile(r"\s*(\d{1,15})\s+(\d{1,15})\s+([A-Za-z]\w*)(?:\s+([a-z]\w*))?(\s.*|)")
_ELEMENT_TYPE = re.compile(r"int|float|half|double|char|f8|fp8", re.IGNORECASE)
_SWEEP = re.compile(r"\bminBytes (\d{1,15}) maxBytes (\d{1,15}) step: (\d{1,15})\((factor|bytes)\)")
_REDUCED = re.compile(r"Reducing maxBytes to (\d{1,15})")
_OUT_OF_BOUNDS = re.compile(r"Out of bounds values\s*:\s*0*[1-9]")
_FOOTER = re.compile(r"Out of bounds values|Avg bus bandwidth|Collective test concluded")
_TEST_FAILURE = re.compile(r"Test (?:\w+ )?(?:failure|timeout)\b")
# What the test, its launcher, the shell or the scheduler prints when a rank ends badly.
_FAILURE = re.compile(
    rf"{_TEST_FAILURE.pattern}|Avg bus bandwidth\s*:\s*\S+ FAILED"
    r"|exited on signal|exited with non-zero status|non-zero exit code|MPI_ABORT was invoked"
    r"|Process received signal|Caught signal \d|BAD TERMINATION|lost communication with"
    r"|Segmentation fault|core dumped|^(?:Killed|Terminated)\s*$"
    r"|CANCELLED AT|CANCELLED.* DUE TO |Job step aborted|srun: error: \S+ tasks? \d|oom[-_]kill"
    r"|PBS: job killed|TERM_(?:RUNLIMIT|MEMLIMIT|OWNER|ADMIN)"
)
_NUMBER = re.compile(r"-?\d{1,15}(?:[.,]\d{1,9})?(?:[eE][+-]?\d{1,2})?")


@dataclass(frozen=True, slots=True)
class ResultRow:
    """The out-of-place half of a line."""

    line: int
    size_bytes: int
    elements: int
    element_type: str
    operation: str | None
    root: int | None
    time_us: float
    algbw_gb_s: float
    busbw_gb_s: float
    checks: tuple[str, ...]
    """The #wrong or error column of each half."""


@dataclass(frozen=True, slots=True)
class Sweep:
    """The sizes that a test's header announces."""

    min_bytes: int
    max_bytes: int
    step: int
    multiplies: bool

    def sizes(self) -> list[int]:
        """Every size if each is a multiple of the one before, and otherwise only the last."""
        first = min(self.min_bytes, self.max_bytes)
        if not self.multiplies:
            return [self.max_bytes - (self.max_bytes - first) % max(self.step, 1)]
        sizes = [first]
        while sizes[-1] < sizes[-1] * self.step <= self.max_bytes:
            sizes.append(sizes[-1] * self.step)
        return sizes


@dataclass
class LoggedTest:
    """One run of an nccl-tests program, as far as the log shows it."""

    line: int = 1
    """Where it starts."""
    collective: str | None = None
    sweep: Sweep | None = None
    hosts: dict[int, str] = field(default_factory=dict)
    """By rank."""
    gpu: str = ""
    headings: list[str] = field(default_factory=list)
    rows: list[ResultRow] = field(default_factory=list)
    has_wrong_values: bool = False
    has_footer: bool = False
    failure: str | None = None
    """The first that the test or its launcher reported, with its line."""

    @property
    def has_begun(self) -> bool:
        """Whether any line of the run has been seen."""
        return bool(self.collective or self.sweep or self.hosts or self.headings or self.rows)


def read_log(path: Path) -> list[LoggedTest]:
    """The tests in a log, finished or not. Raises InputError if it holds none."""
    file = str(path)
    text = read_text(path, MOST_LOG_BYTES)
    if text.count("\n") > MOST_LOG_LINES:
        cause = f"the log has more than {MOST_LOG_LINES:,} lines"
        raise InputError(Problem(cause, "leave out NCCL_DEBUG's messages", file))
    reader = _Reader(file)
    for number, line in _lines(text):
        reader.read(number, line)
    tests = [test for test in reader.tests if test.has_begun or test.failure]
    if not tests:
        cause = "there are no rows of nccl-tests results in this file"
        raise InputError(Problem(cause, "save what all_reduce_perf prints, as text", file))
    return tests


class _Reader:
    """Sorts a log's lines into its tests."""

    def __init__(self, file: str) -> None:
        self.tests = [LoggedTest()]
        self._file = file
        self._row_count = 0
        self._cut_line: int | None = None
        """A row without its figures. That is how a test ends if it hangs."""

    def read(self, number: int, line: str) -> None:
        test = self.tests[-1]
        if _FAILURE.search(line):  # also in the middle of a row
            test.failure = test.failure or f"line {number}: {line.strip()[:160]!r}"
        elif row := _ROW.fullmatch(line):
            self._read_row(number, row)
        elif _FOOTER.search(line):
            self._refuse_cut_row()
            test.has_footer = True
            test.has_wrong_values |= bool(_OUT_OF_BOUNDS.search(line))
        else:
            self._read_header(number, line)

    def _read_row(self, number: int, match: re.Match[str]) -> None:
        if not int(match[1]) or not _ELEMENT_TYPE.search(match[3]):
            return
        self._refuse_cut_row()
        self._row_count += 1
        if self._row_count > MOST_LOG_ROWS:
            cause = f"the log has more than {MOST_LOG_ROWS:,} rows of results"
            fix = "run the test with -f 2, or split the log"
            raise InputError(Problem(cause, fix, self._file, number))
        row = _row(match, number)
        if row is None:
            self._cut_line = number
            return
        if self.tests[-1].has_footer:  # so they belong to a test whose header is missing
            self.tests.append(LoggedTest(number))
        test = self.tests[-1]
        test.rows.append(row)
        test.has_wrong_values |= any(map(_counts_wrong_values, row.checks))

    def _read_header(self, number: int, line: str) -> None:
        test = self.tests[-1]
        if name := _NAME.search(line):
            test = self._opened(number, is_repeated=test.has_begun)
            test.collective = collective_named(name[1].rpartition("/")[2])
        elif sweep := _SWEEP.search(line):
            test = self._opened(number, is_repeated=test.sweep is not None)
            least, most, step = map(int, sweep.groups()[:3])
            test.sweep = Sweep(least, most, step, multiplies=sweep[4] == "factor")
        elif (reduced := _REDUCED.search(line)) and test.sweep:
            test.sweep = replace(test.sweep, max_bytes=int(reduced[1]))
        elif rank := _RANK.search(line[:300]):
            test = self._opened(number, is_repeated=int(rank[1]) in test.hosts)
            test.hosts[int(rank[1])] = rank[2]
            test.gpu = rank[3].strip()
        elif {"size", "busbw"} <= set(words := line.lower().split()):
            self._opened(number, is_repeated=bool(test.headings)).headings = words

    def _opened(self, number: int, is_repeated: bool) -> LoggedTest:
        """A header's line starts the next test if it follows rows, or repeats an earlier one."""
        if is_repeated or self.tests[-1].rows or self.tests[-1].has_footer:
            self.tests.append(LoggedTest(number))
            self._cut_line = None
        return self.tests[-1]

    def _refuse_cut_row(self) -> None:
        """The test went on, so that row was damaged afterwards."""
        if self._cut_line is not None:
            cause = "this row is cut short, or its size, time and algbw do not agree"
            fix = "use the log as the test printed it"
            raise InputError(Problem(cause, fix, self._file, self._cut_line))


def _counts_wrong_values(check: str) -> bool:
    return "*" in check or (check.isdecimal() and bool(check.strip("0")))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """A row that a debug message has split is joined again, under its first line's number."""
    begun: tuple[int, str] | None = None
    for number, whole in enumerate(_PREFIX.sub("", _COLOUR.sub("", text)).split("\n"), 1):
        line = whole[:_LONGEST_LINE]
        debug = _DEBUG.search(line[:400]) if "NCCL " in line else None
        if debug and _TEST_FAILURE.search(line):
            debug = None
        first, start = begun or (number, "")
        start += line[: debug.start()] if debug else line
        if debug:
            begun = (first, start[:_LONGEST_LINE]) if start.strip() else None
        elif line.strip():
            yield first, start
            begun = None
    if begun:
        yield begun


def _row(match: re.Match[str], line: int) -> ResultRow | None:
    """Only some layouts have a root column, so the time is the figure that fits the size."""
    size_bytes, cells = int(match[1]), match[5].split()
    for start in (0, 1):
        if len(cells) < start + 3 or not all(map(_NUMBER.fullmatch, cells[: start + 3])):
            continue
        *root, time_us, algbw, busbw = (float(c.replace(",", ".")) for c in cells[: start + 3])
        fits = time_us > 0 and abs(size_bytes / time_us / 1000 - algbw) <= 0.011 + 0.02 * algbw
        if fits and size_bytes <= MAX_MESSAGE_BYTES:
            return ResultRow(
                line=line,
                size_bytes=size_bytes,
                elements=int(match[2]),
                element_type=match[3],
                operation=match[4],
                root=int(root[0]) if root else None,
                time_us=time_us,
                algbw_gb_s=algbw,
                busbw_gb_s=busbw,
                checks=tuple(cells[start + 3 : start + 8 : 4]),
            )
    return None
