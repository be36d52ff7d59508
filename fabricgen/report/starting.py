"""What `init` wrote, and what it says about that."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class InitResult:
    """What `init` gives."""

    text: str
    """The intent, or with `example="list"` the examples' names and titles."""
    written: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """What was written, and what to do next."""


def init_text(result: InitResult) -> str:
    """What the terminal shows: the notes on the files, or the text itself if none was written."""
    if not result.written:
        return result.text
    return "".join(f"{note}\n" for note in result.notes)
