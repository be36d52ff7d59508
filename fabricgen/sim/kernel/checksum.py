"""A checksum over numba's cache, which runs whatever machine code it finds there."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CACHED = "*.nb[ic]"
_CHECKSUM_FILE = "kernel.sha256"


@contextmanager
def checksummed(folder: Path) -> Iterator[None]:
    """Empties the cache in `folder` if it is not as it was left, and seals what the block adds."""
    checksum_file = folder / _CHECKSUM_FILE
    stated = checksum_file.read_bytes() if checksum_file.exists() else b""
    if stated != _digest(folder):
        for path in folder.glob(_CACHED):
            path.unlink(missing_ok=True)
    yield
    if (digest := _digest(folder)) != stated:
        checksum_file.write_bytes(digest)


def _digest(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.glob(_CACHED)):
        digest.update(path.read_bytes())
    return digest.hexdigest().encode()
