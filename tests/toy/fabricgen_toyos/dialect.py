"""Compares two toy.conf files, and rates what the change does to traffic."""

from fabricgen.deploy.changes.change import Impact, ImpactRule, diff_lines, rate
from fabricgen.deploy.changes.dialect import Dialect
from fabricgen.deploy.changes.losses import InService
from fabricgen_toyos.syntax import FILE, SYNTAX

_QOS = ("class ", "lossless ", "strict ", "mark ")
_RULES = (
    ImpactRule(r". (mark|announce|only) "),
    ImpactRule(r". port (?P<port>\S+)", Impact.INTERRUPTS, "flaps"),
)


def _lines(files):
    return SYNTAX.read_tree(FILE, files.get(FILE, ""))


def _files(lines):
    return {FILE: SYNTAX.write_tree(FILE, lines)}


def _in_service(files):
    """What is in service in the old config and not in the new one makes an outage."""
    service = InService()
    for statement in SYNTAX.read(FILE, files.get(FILE, "")):
        match statement.words:
            case ("port", name, _, _, address):
                service.ports.add(name)
                service.add_address(name, address)
            case ("peer", address, _):
                service.peers.add(address)
            case ("announce", prefix):
                service.announced.add(prefix)
    return service


class ToyDialect(Dialect):
    """A ToyOS switch has no settings of its own, such as users, that a push must keep."""

    files = (FILE,)

    def compare(self, running, candidate):
        lines = diff_lines(_lines(running), _lines(candidate))
        return rate(lines, _RULES, _in_service(running), _in_service(candidate))

    def complete(self, running, wanted):
        return wanted

    def merge(self, running, fragment):
        return _files(_lines(running) | _lines(fragment))

    def only_qos(self, running, candidate):
        kept = {line: {} for line in _lines(running) if not line.startswith(_QOS)}
        return _files(kept | {line: {} for line in _lines(candidate) if line.startswith(_QOS)})

    def file_as_tree(self, name, files):
        return _lines(files)

    def tree_as_text(self, name, tree, running):
        return SYNTAX.write_tree(name, tree)

    def has_values_in_keys(self, name):
        return True


DIALECT = ToyDialect()
