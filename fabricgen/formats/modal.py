"""Finds the block that each line of an EOS or FRR config belongs to.

A saved config shows its blocks by indentation, but the switch ignores that. It keeps a stack of
configuration modes, and runs each line in the innermost mode that has such a command. People
rely on this when they type a config, so these two are the same:

    interface Ethernet1          interface Ethernet1
       tx-queue 3                tx-queue 3
          no priority            no priority
       no shutdown               no shutdown
    ip routing                   ip routing

A Grammar lists the commands of the modes that fabricgen models. It can never list them all, so
indentation decides where a line is unknown. A grammar only places lines. Whether a line is valid
is for the parser to say.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from fabricgen.formats.blocks import MAX_DEPTH, UnreadableConfigError
from fabricgen.formats.statements import Statement

Words = tuple[str, ...]
_NEGATION = re.compile(r"^(?:no|default) ")


@dataclass(frozen=True, eq=False)
class Mode:
    """A configuration mode. Its patterns are regular expressions for a line's first words."""

    heading: str
    """The line that enters it."""
    commands: str
    """The lines that it runs, with or without `no`."""
    submodes: tuple["Mode", ...] = ()
    exit_word: str = "exit"
    """A word of its own that leaves it, as `exit` leaves any mode."""


@dataclass(frozen=True)
class Grammar:
    """The modes of one command line."""

    top: Mode
    other: Mode
    """Stands for every block that is not listed."""
    trusts_indentation: bool
    """An indented line stays under its heading, even if an outer mode has such a command too."""
    spell_out: Callable[[Words], Words] = lambda words: words
    """Replaces abbreviations. The result is used only if the line's mode has that command."""


@dataclass(slots=True)
class _OpenBlock:
    mode: Mode
    heading: Statement | None
    indent: int
    is_indented: bool = False
    """It has a line that is indented further than its heading."""
    is_flat: bool = False
    """It has a line that is not."""


class ModeStack:
    """Turns the lines of one file into statements. Give it each line that is no comment."""

    def __init__(self, grammar: Grammar, text: str) -> None:
        self._grammar = grammar
        self._blocks = [_OpenBlock(grammar.top, heading=None, indent=-1)]
        self._file_is_indented = re.search(r"^[ \t]+[^\s!#]", text, re.MULTILINE) is not None

    def read(self, line: str, number: int) -> Statement | None:
        """Return the statement on this line, or None if the line only leaves a mode."""
        statement = Statement(tuple(line.split()), number, line)
        if len(statement.words) == 1 and self._leave(statement.words[0]):
            return None
        spelled_out = self._grammar.spell_out(statement.words)
        command, indent = " ".join(spelled_out), statement.indent
        self._close_dedented(indent, command)
        del self._blocks[self._depth_of(indent, command) + 1 :]
        block = self._blocks[-1]
        statement.parent = block.heading
        if _takes(block.mode, command):
            statement.words = spelled_out
        if indent > block.indent:
            block.is_indented = True
        else:
            block.is_flat = True
        self._open(statement, command)
        return statement

    def heading_above(self, indent: int) -> Statement | None:
        """The heading of the innermost open block that is indented less than `indent`."""
        return self._blocks[self._indented_under(indent)].heading

    def _leave(self, word: str) -> bool:
        """Leave the modes that this word leaves. False if it is another word."""
        blocks = self._blocks
        if word == "end":
            del blocks[1:]
            return True
        for depth in reversed(range(1, len(blocks))):
            block = blocks[depth]
            # Any unknown line is kept open in case a block follows, but this one had none.
            is_one_line = block.mode is self._grammar.other and not block.is_indented
            if word in ("exit", block.mode.exit_word) and not (is_one_line and depth > 1):
                del blocks[depth:]
                return True
        return word == "exit"

    def _close_dedented(self, indent: int, command: str) -> None:
        """Close the blocks whose indentation ends at this line."""
        for depth in range(len(self._blocks) - 1, 0, -1):
            block = self._blocks[depth]
            if not block.is_indented or indent > block.indent:
                continue
            is_listed = block.mode is not self._grammar.other
            if is_listed and not self._grammar.trusts_indentation and _takes(block.mode, command):
                return
            del self._blocks[depth:]

    def _indented_under(self, indent: int) -> int:
        return max(depth for depth, block in enumerate(self._blocks) if indent > block.indent)

    def _depth_of(self, indent: int, command: str) -> int:
        """The position, among the open blocks, of the one that this line belongs to."""
        blocks, grammar = self._blocks, self._grammar
        by_indentation = self._indented_under(indent)
        deeper = range(len(blocks) - 1, by_indentation, -1)
        for depth in deeper:
            if self._takes_unindented(depth, command):
                return depth
        mode = blocks[by_indentation].mode
        if mode is grammar.other or _takes(mode, command):
            return by_indentation
        for depth in reversed(range(by_indentation)):
            outer = blocks[depth].mode
            if _submode(outer, command) or (
                not grammar.trusts_indentation and _takes(outer, command)
            ):
                return depth
        # No mode knows the line. Like the switch, stay in the mode that is being typed in.
        for depth in deeper:
            is_typed = blocks[depth].is_flat or not self._file_is_indented
            if is_typed and blocks[depth].mode is not grammar.other:
                return depth
        return by_indentation

    def _takes_unindented(self, depth: int, command: str) -> bool:
        """Whether an open block takes a line that is not indented under its heading."""
        block, grammar = self._blocks[depth], self._grammar
        if not _takes(block.mode, command):
            return False
        is_unlisted = block.mode is grammar.other
        if depth > 1:
            return not is_unlisted
        may_be_empty = self._file_is_indented and not block.is_flat
        if may_be_empty and (grammar.trusts_indentation or is_unlisted):
            # A saved config has empty blocks. `ptp mode boundary` after one is not a part of it.
            return not _takes(grammar.top, command)
        return True

    def _open(self, statement: Statement, command: str) -> None:
        """Open a block if the statement is a heading, or may be one."""
        mode, grammar = self._blocks[-1].mode, self._grammar
        entered = _submode(mode, command)
        if entered is None and mode not in (grammar.top, grammar.other) and _takes(mode, command):
            return
        self._blocks.append(_OpenBlock(entered or grammar.other, statement, statement.indent))
        if len(self._blocks) > MAX_DEPTH:
            raise UnreadableConfigError(f"blocks are nested more than {MAX_DEPTH} deep")


def starts_with(pattern: str, command: str) -> bool:
    """Whether the first whole words of a command match a pattern."""
    return re.match(f"(?:{pattern})(?: |$)", command) is not None


# The switches of a fabric have mostly the same lines, so these two are cached.
@lru_cache(maxsize=1 << 14)
def _submode(mode: Mode, command: str) -> Mode | None:
    return next((inner for inner in mode.submodes if starts_with(inner.heading, command)), None)


@lru_cache(maxsize=1 << 14)
def _takes(mode: Mode, command: str) -> bool:
    is_command = starts_with(mode.commands, _NEGATION.sub("", command))
    return is_command or _submode(mode, command) is not None
