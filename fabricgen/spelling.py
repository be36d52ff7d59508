"""Words as people spell them, and the word that was meant by one that is misspelt."""

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_COMPARED = 80
"""Comparing takes quadratic time, and the word may come from a stranger's file."""
_MOST_LISTED = 32


def key_of(text: str) -> str:
    """Return the one spelling of a key: `Max-GPUs` and `max gpus` both give `max_gpus`."""
    return text.strip().lower().replace("-", "_").replace(" ", "_")


def closest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """Return the choice that is most like the word, or None if none is alike enough.

    Letter case, and `-` for `_`, do not count. `likeness` runs from 0 to 1: the default suits a
    word that is certainly wrong, and about 0.85 one that may simply be unknown to fabricgen.
    """
    by_key = {key_of(choice): choice for choice in choices}
    matches = get_close_matches(key_of(word[:_LONGEST_COMPARED]), by_key, n=1, cutoff=likeness)
    return by_key[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return the fix for a word that is none of the choices: the closest one, or else a list."""
    distinct = list({key_of(choice): choice for choice in choices}.values())
    if meant := closest(word, distinct):
        return f"did you mean {meant!r}?"
    more = ", ..." if len(distinct) > _MOST_LISTED else ""
    return f"use one of: {', '.join(distinct[:_MOST_LISTED])}{more}"


def is_typo_of(word: str, meant: str) -> bool:
    """Return whether one letter is missing, extra or wrong in the word, or two are swapped."""
    if word == meant or abs(len(word) - len(meant)) > 1:
        return False
    shorter = min(len(word), len(meant))
    same = next((at for at in range(shorter) if word[at] != meant[at]), shorter)
    word, meant = word[same:], meant[same:]
    is_swap = word[:2] == meant[1::-1] and word[2:] == meant[2:]
    return is_swap or word[1:] in (meant, meant[1:]) or word == meant[1:]
