"""Render the user's templates in a process of their own, with limits on time and memory.

No sandbox inside Python can stop `9 ** 9 ** 9` or a string that doubles forty times; the kernel
can. The process is a fork, so the topology need not be copied. Windows has no fork, and so neither
limit.
"""

import gc
import mmap
import os
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from time import process_time
from typing import NoReturn

from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import MIB

# Each limit is the first figure, plus the second for every port of the fabric.
FILE_SECONDS = (5.0, 0.0001)
BUILD_SECONDS = (30.0, 0.001)
MEMORY_BYTES = (1024 * MIB, 4096)
_GRACE_SECONDS = 1.0
_PATH_BYTES = 4096

Files = Iterator[tuple[str, str]]


class OutOfTimeError(Exception):
    """Raised inside the template that is running, so that Jinja gives its line."""


class Confinement:
    """The limits for one build's templates, which grow with the fabric's number of ports."""

    def __init__(self, ports: int) -> None:
        self.memory_bytes = MEMORY_BYTES[0] + MEMORY_BYTES[1] * ports
        self._file_seconds = FILE_SECONDS[0] + FILE_SECONDS[1] * ports
        self._build_seconds = BUILD_SECONDS[0] + BUILD_SECONDS[1] * ports
        self._is_child = False
        # Shared with the child, so that the template can be named after the kernel has ended it.
        self._running = mmap.mmap(-1, _PATH_BYTES)

    @property
    def time_limit(self) -> str:
        """The limits on time, in words for an error."""
        return f"{self._file_seconds:.0f} s for a file, and {self._build_seconds:.0f} s for a build"

    def run(self, render: Callable[[], Files]) -> Files:
        """Yield the files of `render`, run in a child process. Raises InputError past a limit."""
        if not hasattr(os, "fork"):
            yield from render()
            return
        receiver, sender = Pipe(duplex=False)
        child = os.fork()
        if child == 0:
            receiver.close()
            self._serve(render, sender)
        sender.close()
        try:
            while (message := receiver.recv()) is not None:
                if isinstance(message, Exception):
                    raise message
                yield message
        except EOFError:
            file = self._running[:].rstrip(b"\0").decode(errors="replace")
            cause = "the template was stopped, as it took too much time or memory"
            fix = f"the limits are {self.time_limit}, and {self.memory_bytes // MIB:,} MiB"
            raise InputError(Problem(cause, fix, file or None)) from None
        finally:
            receiver.close()
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)

    @contextmanager
    def timed(self, file: str) -> Iterator[None]:
        """Limit one template's processor time, which does not depend on the machine's load."""
        if not self._is_child:
            yield
            return
        self._running[:] = os.fsencode(file)[:_PATH_BYTES].ljust(_PATH_BYTES, b"\0")
        seconds = max(min(self._file_seconds, self._build_seconds - process_time()), 1e-6)
        # The first timer raises, which gives the line. The second ends what does not stop at that.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds + _GRACE_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if process_time() > self._build_seconds:
            raise OutOfTimeError

    def _serve(self, render: Callable[[], Files], sender: Connection) -> NoReturn:
        try:
            self._limit_this_process()
            for file in render():
                sender.send(file)
            sender.send(None)
        except InputError as error:
            sender.send(InputError(error.problems))
        except MemoryError:
            pass  # The parent says so when the pipe closes.
        except Exception:
            sender.send(RuntimeError(traceback.format_exc()))
        finally:
            os._exit(0)

    def _limit_this_process(self) -> None:
        import resource

        def out_of_time(number: int, frame: object) -> None:
            raise OutOfTimeError

        self._is_child = True
        gc.freeze()
        gc.enable()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
        signal.signal(signal.SIGPROF, out_of_time)
        signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
        # Only Linux enforces this limit. A lower one that is already set stays.
        with suppress(OSError):
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            wanted = pages * mmap.PAGESIZE + self.memory_bytes
            soft, hard = resource.getrlimit(resource.RLIMIT_AS)
            if soft == resource.RLIM_INFINITY or wanted < soft:
                resource.setrlimit(resource.RLIMIT_AS, (wanted, hard))
