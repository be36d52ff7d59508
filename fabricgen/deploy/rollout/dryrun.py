"""The record of a build's dry run, to which `push --commit` then keeps.

It is state/dry-runs/KEY.json. For each device, it holds a hash of the config that the device ran
and of the config that it would have got.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from fabricgen.buildfolder.read import Build
from fabricgen.deploy.changes.bundle import MAX_CONFIG_BYTES, Files
from fabricgen.deploy.changes.dialect import Dialect
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.rollout.outcome import Step
from fabricgen.deploy.rollout.statefolder import read_state_file, write_private
from fabricgen.errors import InputError, Problem
from fabricgen.phrases import lowest_of

_AGAIN = "Run it without --commit, read the new diff, and then commit."


class _Shown(BaseModel):
    running: str
    candidate: str
    work: Literal["commit", "save", "none"]


class _Record(BaseModel):
    devices: dict[str, _Shown] = {}


class DryRuns:
    """The dry runs of one build. One that has a `name` is also kept apart from later ones."""

    def __init__(self, build: Build, targets: Mapping[str, Target], name: str | None) -> None:
        self._targets, self._name = targets, name
        self._folder = build.folder / "state" / "dry-runs"
        # A hand edit leaves the manifest as it was, so it shows as a change to the same build.
        self._latest = self._path(build.manifest.files)
        self._named = None if name is None else self._path([build.manifest.files, name])

    def _path(self, key: object) -> Path:
        return self._folder / f"{_digest(key)[:16]}.json"

    def remember(self, steps: Mapping[str, Step]) -> None:
        """Record what a dry run showed. Devices that it left out keep their earlier entries."""
        shown = {name: self._shown(name, step) for name, step in steps.items()}
        try:
            earlier = self._read(self._latest) or {}
        except InputError:
            earlier = {}  # A new dry run is the cure for a damaged record.
        self._write(self._latest, earlier | shown)
        if self._named:
            self._write(self._named, shown)

    def refusals(self, steps: Mapping[str, Step]) -> Iterator[str]:
        """Say why a commit of these steps would not be the one that was shown."""
        shown = self._read(self._named or self._latest)
        if shown is None:
            if self._named:
                yield f"This build has had no dry run named {self._name!r} in this folder. {_AGAIN}"
            return
        now = {}
        for name, step in steps.items():
            # What is left of a change that was shown and confirmed is only to save it.
            is_unfinished = not step.change and name in shown and shown[name].work == "commit"
            if step.has_work and not is_unfinished:
                now[name] = self._shown(name, step)
        if not_shown := now.keys() - shown.keys():
            yield f"The dry run did not show {lowest_of(not_shown)}. {_AGAIN}"
        seen = now.keys() & shown.keys()
        if changed_since := {name for name in seen if now[name].running != shown[name].running}:
            names = lowest_of(changed_since)
            yield f"The config of {names} has changed since the dry run. {_AGAIN}"
        if other := [n for n in seen - changed_since if now[n].candidate != shown[n].candidate]:
            yield (
                f"The dry run showed another change for {lowest_of(other)}: a file, a secret or "
                f"--qos-only differs. {_AGAIN}"
            )

    def mark_done(self, done: Iterable[str]) -> None:
        """Note the devices that are done. Once all are, the dry run binds no later commit."""
        names = set(done)
        for path in filter(None, (self._named, self._latest)):
            try:
                shown = self._read(path) or {}
            except InputError:
                continue
            for name in names & shown.keys():
                shown[name].work = "none"
            if any(entry.work != "none" for entry in shown.values()):
                self._write(path, shown)
            else:
                path.unlink(missing_ok=True)

    def _shown(self, name: str, step: Step) -> _Shown:
        dialect = self._targets[name].dialect
        work: Literal["commit", "save", "none"] = "none"
        if step.has_work:
            work = "commit" if step.change else "save"
        return _Shown(
            running=_fingerprint(dialect, step.running),
            candidate=_fingerprint(dialect, step.candidate),
            work=work,
        )

    def _read(self, path: Path) -> dict[str, _Shown] | None:
        if not path.exists():
            return None
        try:
            content = read_state_file(path, self._folder, MAX_CONFIG_BYTES)
            return _Record.model_validate_json(content).devices
        except ValueError:
            fix = "run `fabricgen push` without --commit again"
            raise InputError(
                Problem("the record of the dry run is damaged", fix, str(path))
            ) from None

    def _write(self, path: Path, devices: dict[str, _Shown]) -> None:
        write_private(path, _Record(devices=devices).model_dump_json())


def _fingerprint(dialect: Dialect, files: Files) -> str:
    """Of the settings alone, since devices print the time in their comments."""
    trees = {name: dialect.file_as_tree(name, files) for name in files}
    return _digest({name: tree for name, tree in trees.items() if tree})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
