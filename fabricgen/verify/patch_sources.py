"""Points a finding at the line of the intent's `patches` that is its likeliest cause.

That is the line which changes the very setting at fault. Where a patch does its harm from
elsewhere, as a changed DSCP map does to a port, it is the line that shares most of its place and
its words with the finding.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from fabricgen.buildfolder.read import Build
from fabricgen.formats.blocks import UnreadableConfigError
from fabricgen.formats.patches.edits import Edit, PatchError
from fabricgen.intent.load import load
from fabricgen.topology.patches import FilePatches, label_of, patches_by_file, problem_at
from fabricgen.verify.verdict import Finding, PatchPlace

_MAX_FINDINGS = 200
"""Each takes another reading of its device's files."""
_NAME = re.compile(r"[\w-]+")
_WORD = re.compile(r"[a-z0-9]+(?:[./:][a-z0-9]+)*")
_COMMON_WORDS = frozenset({"to", "on", "no", "ip", "in", "up", "set", "global", "state", "default"})
_SAME_SETTING, _SAME_LEVEL = 100, 3
"""What these add to an edit's score. Each shared word adds 1."""


def with_patch_places(build: Build, findings: list[Finding]) -> list[Finding]:
    """Return the findings, each with the part of a patch that bears on it, if there is one."""
    is_patched = (build.intent.patches or build.intent.as_found) and not build.is_imported
    if not (findings and is_patched):
        return findings
    # Only an intent that was read from its file knows its lines.
    intent = load(build.folder / "intent.yaml") if build.texts is None else build.intent
    by_owner: dict[str, dict[str, FilePatches]] = {}
    for path, patches in patches_by_file(build.topology).items():
        # A device's folder is named after it. A file that no device owns stands for itself.
        by_owner.setdefault(path.split("/")[1] if path.count("/") > 1 else path, {})[path] = patches
    placed = list(findings)
    for index, finding in enumerate(findings[:_MAX_FINDINGS]):
        if edit := _likeliest_edit(build, finding, by_owner):
            problem = problem_at(intent, edit.source, "")
            key = label_of(edit.source)
            placed[index] = replace(finding, patch=PatchPlace(key, problem.file, problem.line))
    return placed


def _likeliest_edit(
    build: Build, finding: Finding, by_owner: dict[str, dict[str, FilePatches]]
) -> Edit | None:
    # A fault may show at the far end of a link, and then the message names the near end.
    devices = build.topology.devices
    named = [devices[name] for name in _NAME.findall(finding.message) if name in devices]
    owners = [*(device.cluster or device.name for device in named), finding.device]
    if finding.device in devices:
        owners.append(devices[finding.device].cluster or finding.device)
    owners.append(finding.file)
    best_score, best = 1, None
    for owner in owners:
        for path, patches in by_owner.get(owner, {}).items():
            try:
                scores = list(_scores(finding, path, patches, build.read(path) or ""))
            except (PatchError, UnreadableConfigError):
                continue  # The file was edited by hand, and has a finding of its own.
            for score, edit in scores:
                if score >= best_score:  # Of equals, the last is the one that took effect.
                    best_score, best = score, edit
    return best


def _scores(
    finding: Finding, path: str, patches: FilePatches, config: str
) -> Iterator[tuple[int, Edit]]:
    place: tuple[str, ...] = ()
    text = f"{finding.message} {finding.fix} {finding.key or ''}"
    if path == finding.file and finding.key:
        place = tuple(finding.key.split("/"))
    elif path == finding.file and finding.line:
        place = patches.format.path_at(config, finding.line)
        text += " " + _block_at(config, finding.line)
    words = _words(text)
    edits = patches.edits(config)
    headings = {edit.parents for edit in edits}
    for edit in edits:
        # The heading of a block is there to lead to its lines, and changes nothing itself.
        is_heading = isinstance(edit.value, str) and (*edit.parents, edit.value) in headings
        if is_heading and finding.check != "syntax":
            continue
        edited = patches.format.path_of(edit)
        if finding.key:  # An address in a key has a slash of its own.
            edited = tuple("/".join(edited).split("/"))
        pairs = zip(edited, place, strict=False)
        levels = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        score = _SAME_LEVEL * levels + len(words & _words(" ".join(edited)))
        if edited == place:
            score += _SAME_SETTING
        yield score, edit


def _block_at(config: str, line: int) -> str:
    """The text of this line, and of those that are indented under it."""
    first, *rest = config.split("\n")[line - 1 :] or [""]
    margin = first.removesuffix(first.lstrip()) + " "
    return " ".join([first, *takewhile(lambda each: each.startswith(margin), rest)])


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower())) - _COMMON_WORDS
