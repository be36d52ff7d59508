"""fabricgen's own log, from which secrets are removed before any handler sees a record.

    _log = get_logger(__name__)
    _log.debug("read %s: %d bytes", path, size)

`--debug` shows it on stderr. A program shows it as it would any library's log, for example with
`logging.basicConfig()` and `logging.getLogger("fabricgen").setLevel(logging.DEBUG)`.
"""

import logging
import sys
import traceback

from fabricgen.progress import Progress
from fabricgen.redact import hide_settings

_ROOT = logging.getLogger("fabricgen")
_ROOT.addHandler(logging.NullHandler())


def _hide_secrets(record: logging.LogRecord) -> bool:
    """Replace a record's message, arguments and traceback by one text without secrets."""
    text = record.getMessage()
    if record.exc_info and record.exc_info[1]:
        text += "\n" + _where_raised(record.exc_info[1])
    record.msg = hide_settings(text)
    record.args = None
    record.exc_info = None
    return True


def _where_raised(error: BaseException) -> str:
    """The tracebacks of an error and its causes, without their messages.

    A parser's own error quotes its input, which may be a secret or a stranger's file.
    """
    lines: list[str] = []
    seen: list[BaseException] = []
    current: BaseException | None = error
    while current is not None and current not in seen:
        heading = "after" if seen else "Traceback of"
        lines.append(f"{heading} {type(current).__name__}:\n")
        lines += traceback.format_tb(current.__traceback__)
        seen.append(current)
        current = current.__cause__ or current.__context__
    return "".join(lines).rstrip()


def get_logger(name: str) -> logging.Logger:
    """Return the logger of a module. Use this and not `logging.getLogger`, which hides nothing."""
    logger = logging.getLogger(name)
    logger.addFilter(_hide_secrets)
    return logger


_log = get_logger("fabricgen.progress")


def with_logged_stages(progress: Progress) -> Progress:
    """Wrap a progress callback so that the start of each stage is also logged."""
    current = None

    def report(stage: str, done: int, total: int) -> None:
        nonlocal current
        if stage != current:
            current = stage
            _log.info("%s", stage)
        progress(stage, done, total)

    return report


class _Stderr(logging.Handler):
    """Looks up `sys.stderr` for each record, because progress bars replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")
        sys.stderr.flush()


_STDERR = _Stderr()
_STDERR.setFormatter(logging.Formatter("%(relativeCreated)7.0f ms %(name)s: %(message)s"))


def start_debug() -> None:
    """Show the log on stderr. Those of paramiko, napalm and pyeapi stay off: they hold logins."""
    _ROOT.setLevel(logging.DEBUG)
    _ROOT.addHandler(_STDERR)


def stop_debug() -> None:
    """Undo `start_debug`, if it was called."""
    if _STDERR in _ROOT.handlers:
        _ROOT.removeHandler(_STDERR)
        _ROOT.setLevel(logging.NOTSET)
