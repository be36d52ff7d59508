"""DriveNets DNOS: dnos.cfg, one file for the whole cluster."""

import re
from typing import NamedTuple

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.change import ConfigChange, Impact, ImpactRule, diff_lines, rate
from fabricgen.deploy.changes.dialect import Dialect, UnreadableConfigError
from fabricgen.deploy.changes.losses import InService
from fabricgen.formats.blocks import (
    Tree,
    branch,
    graft,
    overlay,
    select,
    settings,
)
from fabricgen.platforms.dnos import syntax
from fabricgen.platforms.dnos.syntax import FILE

# A replace drops these unless the build has them. The rest belongs to the box.
_FABRIC = re.compile(
    r"interfaces (?!mgmt|ctrl|console|ipmi)|protocols? (bgp|lldp)|qos |routing-policy "
    r"|network-services (?!.*\b(mgmt|management))"
)
_QOS = r"qos |interfaces \S+ (qos|priority-flow-control)\b"
# No public source says what a DNOS commit disturbs, so only the plainest changes count as hitless.
_RULES = (
    ImpactRule(r". .*\bdescription |. system (name|ntp|dns|logging)\b"),
    ImpactRule(r". system nc[pf] ", Impact.OUTAGE, "changes the members of the cluster"),
    ImpactRule(r". interfaces (?P<port>ge[^\s.]+)", Impact.INTERRUPTS, "may flap"),
)
_MARKED = ("interfaces", "lo0")
_MARK = re.compile(r" ?fabricgen-commit-(?P<id>\w+)-until-(?P<expiry>\d{1,12})")


class CommitMark(NamedTuple):
    """DNOS cannot say whether a timer runs, so a timed commit says it in the config itself."""

    commit_id: str
    expiry_s: int
    """Seconds since 1970. By then the timer has run out, so a mark that is left was confirmed."""


def _parse(files: Files) -> Tree:
    return syntax.read_tree(files.get(FILE, ""))


def _files(tree: Tree) -> Files:
    return {FILE: syntax.write(tree)}


def _without_value(setting: str) -> str:
    return re.sub(r' ("[^"]*"|\S+)$', "", setting)


def _in_service(lines: list[str]) -> InService:
    """No public source gives the syntax of routes and peers, so those go by their keywords."""
    service, enabled = InService(), set()
    for line in lines:
        if match := re.fullmatch(r"interfaces (?!mgmt|ctrl|console|ipmi)(\S+) (.*)", line):
            name, setting = match.groups()
            if re.fullmatch(r"ge[^.]+", name):
                service.ports.add(name)
            if setting == "admin-state enabled":
                enabled.add(name)
            elif setting == "admin-state disabled":
                service.disabled.add(name)
            elif address := re.match(r"ipv[46]-address (\S+/\d+)", setting):
                service.add_address(name, address[1])
            elif re.match(r"bundle-id |l2-service enabled", setting):
                service.attached.add(name)
        elif not re.match(r"protocols? |network-services (?!.*\b(mgmt|management))", line):
            continue
        elif match := re.search(r" static .*route (\S+/\d+)(?!.*null0)", line):
            service.routes.add(match[1])
        elif match := re.search(r" bgp .*neighbor (\S+) remote-as ", line):
            service.peers.add(match[1])
    for line in lines:
        if match := re.search(r" bgp .*neighbor (\S+) admin-state disabled$", line):
            service.peers.discard(match[1])
    service.disabled |= service.ports - enabled
    return service


def read_mark(files: Files) -> CommitMark | None:
    """The mark of a timed commit that the config holds, if any."""
    match = _MARK.search(files.get(FILE, ""))
    return CommitMark(match["id"], int(match["expiry"])) if match else None


def mark_lines(files: Files, mark: CommitMark) -> list[str]:
    """The lines that add `mark` to a config. It follows the loopback's own description."""
    own = (line for line in branch(_parse(files), *_MARKED) if line.startswith("description "))
    words = next(own, "").removeprefix("description ").strip('"').split()
    text = " ".join([*words, f"fabricgen-commit-{mark.commit_id}-until-{mark.expiry_s}"])
    return [_MARKED[0], f"  {_MARKED[1]}", f'    description "{text}"', "  !", "!"]


def without_mark(files: Files) -> Files:
    """The config as it was before `mark_lines` were added."""
    if read_mark(files) is None:
        return files
    tree = _parse(files)
    loopback = branch(tree, *_MARKED)
    for line in [line for line in loopback if _MARK.search(line)]:
        del loopback[line]
        if (own := _MARK.sub("", line).strip()) not in ("description", 'description ""'):
            loopback[own] = {}
    if not loopback:
        branch(tree, _MARKED[0]).pop(_MARKED[1], None)
    if not tree.get(_MARKED[0]):
        tree.pop(_MARKED[0], None)
    return _files(tree)


class DnosDialect(Dialect):
    files = (FILE,)

    def complete(self, running: Files, wanted: Files) -> Files:
        new = _parse(wanted)
        given = {_without_value(line) for line in settings(new)}
        kept = select(
            _parse(running), lambda line: not (_FABRIC.match(line) or _without_value(line) in given)
        )
        return _files(overlay(kept, new))

    def merge(self, running: Files, fragment: Files) -> Files:
        return _files(overlay(_parse(running), _parse(fragment)))

    def only_qos(self, running: Files, candidate: Files) -> Files:
        return _files(graft(_parse(running), _parse(candidate), _QOS))

    def compare(self, running: Files, candidate: Files) -> ConfigChange:
        old, new = (
            [line.removesuffix(f" {syntax.EMPTY_BLOCK}") for line in settings(_parse(files))]
            for files in (running, candidate)
        )
        return rate(diff_lines(old, new), _RULES, _in_service(old), _in_service(new))

    def file_as_tree(self, name: str, files: Files) -> Tree:
        return _parse(files)

    def tree_as_text(self, name: str, tree: Tree, running: Files) -> str:
        return _files(tree)[FILE]

    def has_values_in_keys(self, name: str) -> bool:
        return True

    def check_whole(self, files: Files) -> None:
        super().check_whole(files)
        if files[FILE].rstrip().splitlines()[-1].startswith(" "):
            raise UnreadableConfigError(f"{FILE} is cut short: its last block is not closed")


DIALECT: Dialect = DnosDialect()
