"""Importing a server's files. Its parser reads all that is needed of them."""

import re
from pathlib import Path, PurePosixPath

from fabricgen.adopt.importer import Importer
from fabricgen.adopt.saved import Evidence, Recognition

_KNOWN_BY_NAME = ("uec.yaml", "nccl.conf")
_MARKS = {
    Recognition("netplan.yaml", Evidence.STRUCTURE): r"^network:\s*$",
    Recognition("nic.conf", Evidence.KEYWORD): r"^transport (roce|uec|infiniband)$",
    Recognition("nccl.conf", Evidence.KEYWORD): r"\A(?:(?:#.*|\w+=.*|)\n)*?NCCL_\w+=",
}


class LinuxImporter(Importer):
    """Recognises netplan, nic.conf, uec.yaml and nccl.conf."""

    name_words = ("netplan", "nccl", "nic", "uec")

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Know each of a server's files by its name, or by a line that it always has."""
        if path.name in _KNOWN_BY_NAME:
            return Recognition(path.name, Evidence.NAME)
        for recognition, mark in _MARKS.items():
            if re.search(mark, text, re.MULTILINE):
                return recognition
        return None

    def clean(self, name: str, text: str, location: Path) -> str:
        """Keep the text as it is."""
        return text


IMPORTER: Importer = LinuxImporter()
