"""The line of a key in a JSON or YAML file. Only findings need it, so parsers do not keep it."""

from fabricgen.buildfolder.read import Build
from fabricgen.errors import InputError
from fabricgen.formats.yamltext import Document, KeyPath, parse_yaml
from fabricgen.network.location import Location

_MAX_FILES = 200
"""Reading a file again takes a tenth of a second; further findings keep only their key."""


class Locator:
    """Finds the lines of findings, and reads each file at most once for that."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._documents: dict[str, Document | None] = {}

    def line(self, location: Location) -> int | None:
        """Where the key is missing, the line of what should hold it."""
        if location.line is not None or not location.key:
            return location.line
        document = self._document(location.file)
        if document is None:
            return None
        data, path = document.data, KeyPath()
        for part in location.key:
            if not isinstance(data, dict) or (key := _closest_key(data, part)) is None:
                break
            data, path = data[key], (*path, key)
        return document.lines.get(path) if path else None

    def _document(self, file: str) -> Document | None:
        if file not in self._documents and len(self._documents) < _MAX_FILES:
            try:
                self._documents[file] = parse_yaml(self._build.read(file) or "", file)
            except InputError:
                self._documents[file] = None
        return self._documents.get(file)


def _closest_key(data: dict[str, object], wanted: str) -> str | None:
    """SONiC joins a port and an index, or a range of them, with a bar."""
    if wanted in data:
        return wanted
    port, _, index = wanted.partition("|")
    of_port = [key for key in data if key.startswith(f"{port}|")]
    return max((k for k in of_port if k <= f"{port}|{index}~"), default=next(iter(of_port), None))
