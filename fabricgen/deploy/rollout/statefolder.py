"""A build folder's `state/`: its lock, and files that only their owner can read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor

from fabricgen.deploy.changes.bundle import to_bytes
from fabricgen.errors import FabricgenError, InputError, Problem


class StateWriteError(FabricgenError):
    """The journal or a backup could not be written."""

    def __init__(self, path: Path, error: OSError) -> None:
        super().__init__(f"cannot write {path}: {error.strerror}")


def private_folder(path: Path) -> Path:
    """Make the folder, and those above it that are missing, for their owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, text: str, mode: str = "w") -> None:
    """Write a file that only its owner can read, and that is on disk when this returns."""
    private_folder(path.parent)

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)

    with open(path, f"{mode}b", opener=opener) as file:
        file.write(to_bytes(text))
        file.flush()
        os.fsync(file.fileno())


def read_state_file(path: Path, inside: Path, max_bytes: int) -> bytes:
    """Read a plain file under the folder `inside`. Otherwise, raise ValueError with the cause."""
    try:
        if not path.exists():
            raise ValueError("is missing")
        if not (path.is_file() and path.resolve().is_relative_to(inside.resolve())):
            raise ValueError("is not a plain file in this folder")
        if path.stat().st_size > max_bytes:
            raise ValueError(f"is larger than the limit of {max_bytes >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot be read ({error.strerror})") from None


@contextmanager
def locked(folder: Path, must_write: bool) -> Iterator[None]:
    """Keep other pushes and rollbacks out of a build folder. Raises if one is running.

    The kernel holds the lock, so a crash leaves none behind. Unless it `must_write`, a run goes on
    without the lock in a folder that is read-only.
    """
    path = folder / "state" / "lock"
    try:
        write_private(path.with_name(".gitignore"), "*\n")
        write_private(path, "", "a")
        file = path.open("r+", errors="replace")
    except OSError as error:
        if must_write:
            cause = f"cannot keep the journal and backups here: {error.strerror}"
            raise InputError(Problem(cause, "make it writable", str(path.parent))) from None
        file = None
    if file is None:
        yield
        return
    with file:
        if not lock_descriptor(file.fileno(), blocking=False):
            raise FabricgenError(
                f"another push or rollback of {folder} is running (process {file.read(10)}); "
                "this one changed nothing"
            )
        file.truncate()
        file.write(str(os.getpid()))
        file.flush()
        yield
