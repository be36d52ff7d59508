"""The ranges of numbers in statements, written as FRR's help writes them.

A statement that does not affect forwarding is still refused by the device when a number in it is
out of range, and the rest of the file may be refused with it. With the form
`neighbor * timers (0-65535) (0|3-65535)`, the statement `neighbor FABRIC timers 9 1` is refused.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fabricgen.network.parsing.values import bounded


class _Form(NamedTuple):
    """A form's keywords, and the choices for its values, each with its position."""

    keywords: list[tuple[int, str]]
    values: list[tuple[int, str]]


class Ranges:
    """Forms whose words are keywords, `*` for any word, or the choices for a value in brackets."""

    def __init__(self, *forms: str) -> None:
        self._by_first_word: dict[str, list[_Form]] = {}
        for parts in map(str.split, forms):
            keywords = [(at, part) for at, part in enumerate(parts) if part[0] not in "*("]
            values = [(at, part) for at, part in enumerate(parts) if part[0] == "("]
            self._by_first_word.setdefault(parts[0], []).append(_Form(keywords, values))

    def check(self, words: Sequence[str]) -> None:
        """Raise ValueError if the first form with these keywords does not allow these values."""
        count = len(words)
        for keywords, values in self._by_first_word.get(words[0], ()):
            has_value = values and values[0][0] < count
            if has_value and all(words[at] == keyword for at, keyword in keywords if at < count):
                if not all(_allows(choices, words[at]) for at, choices in values if at < count):
                    raise ValueError("a value is out of range")
                return


def _allows(choices: str, word: str) -> bool:
    for choice in choices.strip("()").split("|"):
        lowest, is_range, highest = choice.partition("-")
        if not (is_range and lowest.isdecimal()):
            if word == choice:
                return True
            continue
        try:
            bounded(word, int(lowest), int(highest))
        except ValueError:
            continue
        return True
    return False
