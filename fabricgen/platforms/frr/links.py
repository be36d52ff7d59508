"""The one reader of links.sh: the commands that set up what frr.conf cannot, such as MTUs.

    sh -c "ip addr add 10.0.0.1/31 dev eth1 || true; ip link set eth1 up"

gives two statements, `ip addr add 10.0.0.1/31 dev eth1` and `ip link set eth1 up`.
"""

import re
import shlex
from collections.abc import Iterator

from fabricgen.formats.blocks import Tree
from fabricgen.formats.statements import Statement

FILE = "links.sh"
_HEADER = "#!/bin/sh\n"
_SHELL = re.compile(r"(/usr)?(/bin/)?(ba|a)?sh")
_SEPARATORS = (";", "&&", "||")
_MOST_NESTED_SHELLS = 3


def read(text: str) -> list[Statement]:
    """Return a statement for each command."""
    statements, pending = [], ""
    for number, line in enumerate(text.split("\n"), 1):
        if line.endswith("\\"):
            pending += line[:-1]
            continue
        for words in _commands(pending + line, _MOST_NESTED_SHELLS):
            quoted = tuple(shlex.quote(word) if " " in word else word for word in words)
            statements.append(Statement(quoted, number, " ".join(quoted)))
        pending = ""
    return statements


def _commands(line: str, shells_left: int) -> Iterator[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:  # A quotation that goes on in the next line
        tokens = line.split()
    words: list[str] = []
    for token in (*tokens, ";"):
        if token not in _SEPARATORS:
            words += [token] if words or token != "sudo" else []
            continue
        if shells_left and len(words) == 3 and _SHELL.fullmatch(words[0]) and words[1] == "-c":
            yield from _commands(words[2], shells_left - 1)
        elif words and words != ["true"]:
            yield words
        words = []


def read_tree(text: str) -> Tree:
    """Return the commands, each as a key."""
    return {" ".join(statement.words): {} for statement in read(text)}


def write(tree: Tree) -> str:
    """Return the text of a script that has these commands."""
    return _HEADER + "".join(f"{command}\n" for command in tree)
