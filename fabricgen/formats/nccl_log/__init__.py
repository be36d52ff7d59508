"""Reads the results of nccl-tests and rccl-tests, as they print them or write them with -J."""

from pathlib import Path

from fabricgen.errors import InputError, Problem
from fabricgen.formats.nccl_log.json_report import is_json_report, read_json_report
from fabricgen.formats.nccl_log.records import LoggedTest, ResultRow
from fabricgen.formats.nccl_log.text import read_printed_tests
from fabricgen.formats.text import MIB, read_text

__all__ = ["LoggedTest", "ResultRow", "read_log"]

MOST_LOG_BYTES = 256 * MIB
MOST_LOG_LINES = 2_000_000


def read_log(path: Path) -> list[LoggedTest]:
    """Return the tests in a log, finished or not. Raises InputError if it holds none."""
    file = str(path)
    text = read_text(path, MOST_LOG_BYTES)
    if text.count("\n") > MOST_LOG_LINES:
        cause = f"the log has more than {MOST_LOG_LINES:,} lines"
        raise InputError(Problem(cause, "leave out NCCL_DEBUG's messages", file))
    read = read_json_report if is_json_report(text) else read_printed_tests
    if tests := read(text, file):
        return tests
    cause = "there are no rows of nccl-tests results in this file"
    raise InputError(Problem(cause, "save what all_reduce_perf prints, or writes with -J", file))
