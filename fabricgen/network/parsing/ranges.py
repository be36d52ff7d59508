"""The ranges of numbers in statements, written as FRR's help writes them.

A statement that does not affect forwarding is still refused by the device when a number in it is
out of range, and the rest of the file may be refused with it. With the form
`neighbor * timers (0-65535) (0|3-65535)`, the statement `neighbor FABRIC timers 9 1` is refused.
"""

from collections.abc import Sequence

from fabricgen.network.parsing.values import bounded


class Ranges:
    """Forms whose words are keywords, `*` for any word, or the choices for a value in brackets."""

    def __init__(self, *forms: str) -> None:
        self._by_first_word: dict[str, list[list[str]]] = {}
        for form in map(str.split, forms):
            self._by_first_word.setdefault(form[0], []).append(form)

    def check(self, words: Sequence[str]) -> None:
        """Raise ValueError if the first form with these keywords does not allow these values."""
        for form in self._by_first_word.get(words[0], ()):
            pairs = list(zip(form, words, strict=False))
            keywords = [(part, word) for part, word in pairs if part[0] not in "*("]
            values = [(part, word) for part, word in pairs if part[0] == "("]
            if values and all(part == word for part, word in keywords):
                if not all(_allows(part, word) for part, word in values):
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
