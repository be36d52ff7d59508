"""Read a user's text file, whatever editor or spreadsheet saved it."""

import codecs
import os
import stat
import unicodedata
from contextlib import suppress
from pathlib import Path

from fabricgen.errors import InputError, Problem

MIB = 1 << 20

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Characters that come with text pasted from a web page, and the DOS end-of-file mark.
_INVISIBLE = {
    **dict.fromkeys("\u00a0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff\x1a", ""),
}


def read_text(path: Path, max_bytes: int = 64 * MIB) -> str:
    """The file's text with Unix line ends. Raises InputError for what is not a text file."""
    try:
        with path.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            # Only a pipe or a device must be read to learn its size.
            content = stream.read(size or max_bytes + 1) if size <= max_bytes else b""
    except FileNotFoundError:
        raise InputError(Problem("no such file", "check the path", str(path))) from None
    except IsADirectoryError:
        raise InputError(Problem("this is a folder", "name a file", str(path))) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(Problem(f"cannot be read: {reason}", file=str(path))) from None
    if max(size, len(content)) > max_bytes:
        raise too_large(path, max_bytes)
    return decode(content, str(path))


def too_large(path: Path, max_bytes: int) -> InputError:
    cause = f"the file is too large: the limit for its kind is {max_bytes / MIB:,.0f} MiB"
    return InputError(Problem(cause, "check that this is the right file", str(path)))


def read_regular_file(path: Path, max_bytes: int) -> str:
    """Like `read_text`, for a file that another file names, and that a stranger may have chosen.

    A device or a pipe could keep the reader waiting for ever. So could the kernel's own files,
    which claim to be empty.
    """
    with suppress(OSError, ValueError):  # `read_text` says what is wrong.
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size == 0:
            return ""
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise InputError(Problem("this is a device or a pipe", "name a file", str(path)))
    return read_text(path, max_bytes)


def decode(content: bytes, file: str) -> str:
    """Take UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte order mark."""
    if content.startswith(_WORKBOOK_MARKS):
        raise InputError(Problem("this is a workbook or an archive", "save it as CSV", file))
    for encoding in _likely_encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return tidy(text)
    raise InputError(Problem("this is not a text file", "save it as UTF-8 text", file))


def tidy(text: str) -> str:
    """Unix line ends, plain spaces, no invisible marks, and accents in one form."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    for character, replacement in _INVISIBLE.items():
        text = text.replace(character, replacement)
    return unicodedata.normalize("NFC", text)


def _likely_encodings(content: bytes) -> tuple[str, ...]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return (encoding,)
    head = content[:256]
    if head[1::2].count(0) > len(head) // 3:
        return ("utf-16-le",)
    if head[0::2].count(0) > len(head) // 3:
        return ("utf-16-be",)
    return ("utf-8", "cp1252")
