"""The one reader of toy.conf, which has one setting on each line, and comments after `#`."""

from fabricgen.formats.statements import Statement

FILE = "toy.conf"


class ToySyntax:
    """The parser, the dialect and the importer all read through this."""

    def read(self, file, text):
        statements = []
        for number, line in enumerate(text.split("\n"), 1):
            if words := tuple(line.partition("#")[0].split()):
                statements.append(Statement(words, number, line))
        return statements

    def read_tree(self, file, text):
        return {" ".join(statement.words): {} for statement in self.read(file, text)}

    def write_tree(self, file, tree):
        return "".join(f"{line}\n" for line in tree)


SYNTAX = ToySyntax()
