"""Lets `import` recognise a saved toy.conf, whatever the file is called."""

from fabricgen.adopt.identity import Identity
from fabricgen.adopt.importer import Importer
from fabricgen.adopt.saved import Evidence, Recognition
from fabricgen_toyos.syntax import FILE, SYNTAX


class ToyImporter(Importer):
    """Reads the switch's name and model. The parser reads the rest."""

    what_to_save = "ToyOS's toy.conf"
    name_words = ("toy",)

    def recognise(self, path, text):
        return Recognition(FILE, Evidence.KEYWORD) if text.startswith("toyos ") else None

    def identity(self, files):
        values = {each.words[0]: each.words[-1] for each in SYNTAX.read(FILE, files[FILE])}
        return Identity(hostname=values.get("name", ""), hardware=values.get("model", ""))


IMPORTER = ToyImporter()
