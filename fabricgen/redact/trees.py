"""Replace the secrets in JSON or YAML, which stays valid and keeps each line where it was."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

from fabricgen.redact import rules
from fabricgen.redact.grammars import any_os_grammar
from fabricgen.redact.leaves import Leaf, Word
from fabricgen.redact.lines import rewrite_lines
from fabricgen.redact.rules import SecretGrammar
from fabricgen.redact.secret import NO_SECRET, Replace, Secret

_WORD_CHARACTERS = 100
_COMMENT = re.compile(r"#.*")
# A value that may hold settings of its own: a snippet of a config, a command or a URL.
_COMPOSITE = re.compile(rf"[\s=$]|://|{rules.LONG_WORD.pattern}")


def rewrite_tree(text: str, leaves: list[Leaf], grammar: SecretGrammar, replace: Replace) -> str:
    """Return the text with its secrets replaced, in keys, values and comments."""
    return _Rewriter(text, leaves, grammar, replace).rewritten()


class _Rewriter:
    def __init__(
        self, text: str, leaves: list[Leaf], grammar: SecretGrammar, replace: Replace
    ) -> None:
        self._text, self._replace = text, replace
        self._line_ends = [match.start() for match in re.finditer("\n", text)]
        self._words = sorted({word.start: word for leaf in leaves for word in leaf}.items())
        # By the start of each word that is a secret: whether that is certain.
        self._secrets: dict[int, bool] = {}
        self._parents: dict[int, Leaf] = {}
        self._keys: dict[tuple[Leaf, str], list[str]] = {}
        for leaf in leaves:
            for index, certain in _secret_words(tuple(word.text for word in leaf), grammar):
                start = leaf[index].start
                self._secrets[start] = certain or self._secrets.get(start, False)
                self._parents[start] = leaf[:index]

    def rewritten(self) -> str:
        pieces, position = [], 0
        for _, word in self._words:
            pieces += [self._gap(position, word.start), self._word(word)]
            position = word.end
        return "".join(pieces) + self._gap(position, len(self._text))

    def _line(self, position: int) -> int:
        return bisect_left(self._line_ends, position) + 1

    def _as_lines(self, text: str, position: int) -> str:
        return rewrite_lines(text, any_os_grammar(), self._replace, first_line=self._line(position))

    def _gap(self, start: int, end: int) -> str:
        """What stands between two words: punctuation and comments."""
        gap = self._text[start:end]
        if "#" not in gap:
            return gap
        return _COMMENT.sub(lambda match: self._as_lines(match[0], start + match.start()), gap)

    def _word(self, word: Word) -> str:
        raw = self._text[word.start : word.end]
        if word.start in self._secrets:
            secret = Secret(word.text, self._line(word.start), self._secrets[word.start])
            new = self._replace(secret)
            if word.is_key:
                new = self._unique_key(word, new)
        elif not _COMPOSITE.search(word.text):
            return raw
        elif word.style == "|":
            return self._as_lines(raw, word.start)
        else:
            new = self._as_lines(word.text, word.start)
        if new == word.text:
            return raw
        anchor = f"&{word.anchor} " if word.anchor else ""
        return anchor + _spelled(new, word.style) + "\n" * raw.count("\n")

    def _unique_key(self, word: Word, new: str) -> str:
        """Two secrets in one map must not become the same key."""
        siblings = self._keys.setdefault((self._parents[word.start], new), [])
        siblings.append(word.text)
        return new if len(siblings) == 1 else f"{new}-{len(siblings)}"


def _spelled(value: str, style: str) -> str:
    """Quoted as it was, where the new value allows that."""
    if style == "" and re.fullmatch(rf"{rules.HIDDEN}(-\d+)?", value):
        return value
    if style == "'" and value.isprintable() and "'" not in value:
        return f"'{value}'"
    return json.dumps(value)


@lru_cache(maxsize=16384)
def _secret_words(path: tuple[str, ...], grammar: SecretGrammar) -> list[tuple[int, bool]]:
    """The index of each word of a leaf that is a secret, and whether that is certain."""
    if not rules.may_hold_secret(" ".join(path)):
        return []
    # Patterns see each key or value as one word, whatever it holds.
    words = [re.sub(r"""[\s"']""", "_", word[:_WORD_CHARACTERS]) or "_" for word in path]
    statement = " ".join(words)
    starts = list(_starts(words))
    spans, understood = rules.known_places(statement, grammar)
    found = [
        (index, True)
        for span in spans
        for index, start in enumerate(starts)
        if span.start <= start < span.end
    ]
    # Under an unknown key the value is hidden, and the keys between are kept.
    last = len(words) - 1
    keys = statement[: starts[last]] + "_"
    if rules.announced(keys, understood):
        found.append((last, True))
    doubtful = rules.doubtful_places(statement, grammar, understood)
    if any(span.start == starts[last] for span in doubtful):
        found.append((last, False))
    return [(index, certain) for index, certain in found if not NO_SECRET.fullmatch(path[index])]


def _starts(words: list[str]) -> Iterator[int]:
    position = 0
    for word in words:
        yield position
        position += len(word) + 1
