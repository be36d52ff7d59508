"""Importing a server's files. Its parser reads all that is needed of them."""

import re
from pathlib import Path, PurePosixPath

from fabricgen.adopt.importer import Importer
from fabricgen.adopt.saved import Evidence, Recognition
from fabricgen.platforms.linux.files import RULES

_KNOWN_BY_NAME = ("uec.yaml", "nccl.conf", "rccl.conf", RULES)
_INSTALLED_RULES = "70-fabricgen.rules"
_MARKS = {
    Recognition("netplan.yaml", Evidence.STRUCTURE): r"^network:\s*$",
    Recognition("nic.conf", Evidence.KEYWORD): r"^transport (roce|uec|infiniband)$",
    Recognition("nccl.conf", Evidence.KEYWORD): r"\A(?:(?:#.*|\w+=.*|)\n)*?NCCL_\w+=",
}


class LinuxImporter(Importer):
    """Recognises netplan, nic.conf, uec.yaml, nccl.conf, rccl.conf and the udev rules."""

    name_words = ("netplan", "nccl", "rccl", "nic", "uec")

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Know each of a server's files by its name, or by a line that it always has."""
        if path.name in _KNOWN_BY_NAME:
            return Recognition(path.name, Evidence.NAME)
        if path.name == _INSTALLED_RULES:
            return Recognition(RULES, Evidence.NAME)
        for recognition, mark in _MARKS.items():
            if not re.search(mark, text, re.MULTILINE):
                continue
            if recognition.name == "nccl.conf" and "rccl" in path.name:  # Both hold NCCL_ lines.
                return Recognition("rccl.conf", recognition.evidence)
            return recognition
        return None

    def clean(self, name: str, text: str, location: Path) -> str:
        """Keep the text as it is."""
        return text


IMPORTER: Importer = LinuxImporter()
