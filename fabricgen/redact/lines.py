"""Replace the secrets in text that has one setting on each line, under indented headings."""

import re
from functools import lru_cache

from fabricgen.redact import rules
from fabricgen.redact.rules import SecretGrammar, Span
from fabricgen.redact.secret import NO_SECRET, Replace, Secret

_LONGEST_STATEMENT = 2000
"""Patterns can take quadratic time, so what goes past this length is hidden unread."""
_HEADINGS_KEPT = 6
_HEADING_CHARACTERS = 200
_QUOTED = re.compile(r"""(["'])((?:(?!\1)[^\\]|\\.)*)\1[,:]?""")
# In a device's own diff, the sign stands right before the setting or its indent.
_INDENT = re.compile(r"(?:[-+](?!-| \S))?\s*")
_BANNER_START = re.compile(r"banner \w+")
_PRIVATE_KEY = rules.SHAPES[1]


def rewrite_lines(
    text: str,
    grammar: SecretGrammar,
    replace: Replace,
    *,
    first_line: int = 1,
    nested: bool = False,
) -> str:
    """Return the text with its secrets replaced, and each line where it was.

    `nested` is for YAML or JSON that does not parse: all that stands under a secret's key is one.
    """
    lines = _without_private_keys(text, replace, first_line).split("\n")
    headings: list[tuple[int, str]] = []
    in_banner = False
    for index, line in enumerate(lines):
        indent = len(line) - len(_INDENT.sub("", line, count=1))
        setting = line[indent:].rstrip()
        if not setting:
            continue
        context = ""
        if in_banner:
            context = rules.BANNER
            in_banner = setting != "EOF"
        elif not setting.startswith(("!", "#")):
            in_banner = _BANNER_START.fullmatch(setting) is not None
            while headings and headings[-1][0] >= indent:
                headings.pop()
            context = "".join(f"{heading} " for _, heading in headings[-_HEADINGS_KEPT:])
            headings.append((indent, setting[:_HEADING_CHARACTERS]))
        spans = _secrets_in(context, setting, grammar, nested)
        pieces, position = [], 0
        for span in spans:
            secret = Secret(setting[span.start : span.end], first_line + index, span.certain)
            pieces += [line[position : indent + span.start], replace(secret)]
            position = indent + span.end
        lines[index] = "".join(pieces) + line[position:]
    return "\n".join(lines)


def _without_private_keys(text: str, replace: Replace, first_line: int) -> str:
    """A key in PEM form is the one secret that spans lines."""
    pieces, position, line = [], 0, first_line
    for match in _PRIVATE_KEY.finditer(text):
        before, key = text[position : match.start(1)], match[1]
        line += before.count("\n")
        new = replace(Secret(key.strip(), line))
        # The indent of the last line matters inside YAML.
        indent = key[len(key.rstrip(" ")) :]
        pieces += [before, new, "\n" * key.count("\n"), indent]
        line += key.count("\n")
        position = match.end(1)
    return "".join(pieces) + text[position:]


def _secrets_in(context: str, setting: str, grammar: SecretGrammar, nested: bool) -> list[Span]:
    """The secrets of one line, in order. `context` is its headings."""
    if len(setting) > _LONGEST_STATEMENT:
        spans = _secrets_in(context, setting[:_LONGEST_STATEMENT], grammar, nested)
        unread = setting[_LONGEST_STATEMENT // 2 :]
        if spans or rules.may_hold_secret(unread):
            last_word = setting.rfind(" ", 0, _LONGEST_STATEMENT // 2) + 1
            first = spans[0] if spans else Span(last_word, 0, certain=False)
            return [first._replace(end=len(setting))]
        return []
    if not rules.may_hold_secret(context + setting):
        return []
    return _search(context, setting, grammar, nested)


@lru_cache(maxsize=4096)
def _search(context: str, setting: str, grammar: SecretGrammar, nested: bool) -> list[Span]:
    statement, start = context + setting, len(context)
    spans, understood = rules.known_places(statement, grammar, start)
    in_commands, commands = rules.inside_commands(statement)
    spans += in_commands
    understood += commands
    for rest in rules.announced(statement, understood, 0 if nested else start):
        spans.append(rest._replace(start=max(rest.start, start)))
    spans += rules.doubtful_places(statement, grammar, understood)
    own = [Span(s.start - start, s.end - start, s.certain) for s in spans if s.start >= start]
    bare = (_without_quotes(setting, span) for span in _joined(own))
    return [span for span in bare if not NO_SECRET.fullmatch(setting[span.start : span.end])]


def _joined(spans: list[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start < joined[-1].end:
            last = joined.pop()
            span = Span(last.start, max(last.end, span.end), last.certain or span.certain)
        joined.append(span)
    return joined


def _without_quotes(setting: str, span: Span) -> Span:
    quoted = _QUOTED.fullmatch(setting, span.start, span.end)
    return Span(*quoted.span(2), span.certain) if quoted else span
