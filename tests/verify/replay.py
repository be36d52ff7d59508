"""Answers of a real Batfish server, kept so that tests run without one.

To record them again: BATFISH_HOST=localhost BATFISH_RECORD=1 pytest tests/verify/test_batfish.py
"""

import json
from hashlib import sha256
from pathlib import Path

FOLDER = Path(__file__).parent / "batfish_answers"
_VERSION = json.dumps(["version"])
_UNREAD = ("steps", "Parser_Context", "Address_Families", "id")


def _digest(value):
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _trimmed(value):
    if isinstance(value, dict):
        kept = (item for item in value.items() if item[0] not in _UNREAD)
        return {key: _trimmed(inner) for key, inner in kept}
    return [_trimmed(inner) for inner in value] if isinstance(value, list) else value


class _Inputs:
    """An answer is kept under the digests of all that the server had been given."""

    def __init__(self):
        self.snapshots, self.groups = {}, None

    def load(self, snapshot, files):
        self.snapshots[snapshot] = _digest(dict(files))

    def fork(self, snapshot, base, dead_ports):
        self.snapshots[snapshot] = _digest([self.snapshots[base], sorted(dead_ports)])

    def define(self, groups):
        self.groups = _digest(dict(groups))

    def key(self, question, snapshot, parameters, reference):
        inputs = [self.snapshots[snapshot], self.snapshots.get(reference), self.groups]
        return json.dumps([question, parameters, *inputs], sort_keys=True)


class Recorder(_Inputs):
    def __init__(self, service):
        super().__init__()
        self.service, self.answers = service, {}

    def version(self):
        self.answers[_VERSION] = self.service.version()
        return self.answers[_VERSION]

    def load(self, snapshot, files):
        super().load(snapshot, files)
        self.service.load(snapshot, files)

    def fork(self, snapshot, base, dead_ports):
        super().fork(snapshot, base, dead_ports)
        self.service.fork(snapshot, base, dead_ports)

    def define(self, groups):
        super().define(groups)
        self.service.define(groups)

    def ask(self, question, snapshot, parameters, reference=None):
        rows = self.service.ask(question, snapshot, parameters, reference)
        self.answers[self.key(question, snapshot, parameters, reference)] = _trimmed(rows)
        return rows

    def save(self, name):
        lines = (
            f"{json.dumps(key)}: {json.dumps(rows, separators=(',', ':'))}"
            for key, rows in self.answers.items()
        )
        (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


class Replay(_Inputs):
    def __init__(self, name):
        super().__init__()
        self.answers = json.loads((FOLDER / f"{name}.json").read_text())

    def version(self):
        return self.answers[_VERSION]

    def ask(self, question, snapshot, parameters, reference=None):
        key = self.key(question, snapshot, parameters, reference)
        if key not in self.answers:
            raise LookupError(f"Batfish was never asked {question} of these files; record again")
        return self.answers[key]
