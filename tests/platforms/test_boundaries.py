"""Shared code asks a platform for a capability. It never asks which platform it is."""

import ast
import re

import pytest

from fabricgen import registry
from tests.support import ROOT

PACKAGE = ROOT / "fabricgen"
PLATFORMS = PACKAGE / "platforms"
OS_NAMES = {*registry.names_with("profile"), *registry.names_with("secrets")}
# This one tells a server from a switch, and not one OS from another.
ALLOWED_CONSTANTS = {"HOST_OS"}
# It also names a transport and a section of the intent, so it counts only beside an OS.
AMBIGUOUS_NAMES = {"infiniband"}
_ABOUT_AN_OS = re.compile(r"\bos\b|_of\(|\bregistry\.")
_LOOK_UPS = {"startswith", "endswith", "get", "has", "load", "isdisjoint", "issubset", "index"}


def _is_os_name(node, names, aliases=()):
    """A literal name, a constant that holds one, or a collection with one in it."""
    match node:
        case ast.Constant(value):
            return value in names
        case ast.Name(name) | ast.Attribute(_, name):
            return name in aliases
        case ast.Tuple(items) | ast.List(items) | ast.Set(items) | ast.Dict(items):
            return any(_is_os_name(item, names, aliases) for item in items)
    return False


def _operands(node):
    """The values that this expression compares, or looks something up by."""
    match node:
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.MatchValue(value):
            return [value]
        case ast.Subscript(table, key):
            return [table, key]
        case ast.BinOp(left, ast.BitAnd(), right):
            return [left, right]
        case ast.Call(ast.Attribute(table, method), arguments) if method in _LOOK_UPS:
            return [table, *arguments[:1]]
        case ast.Call(ast.Name(function), arguments) if function.endswith("_of"):
            return arguments[:1]
    return []


def _constants(tree, names):
    """The names under which a module keeps an OS's name, or a table of them."""
    return {
        target.id
        for statement in tree.body
        if isinstance(statement, ast.Assign) and _is_os_name(statement.value, names)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }


def comparisons(sources):
    """Return each expression of these modules that tests for an OS by its name."""
    trees = {file: ast.parse(text) for file, text in sources.items()}
    plain = _comparisons(trees, OS_NAMES - AMBIGUOUS_NAMES)
    doubtful = _comparisons(trees, AMBIGUOUS_NAMES)
    return [*plain, *((file, code) for file, code in doubtful if _ABOUT_AN_OS.search(code))]


def _comparisons(trees, names):
    constants = {file: _constants(tree, names) for file, tree in trees.items()}
    public = {name for own in constants.values() for name in own if not name.startswith("_")}
    for file, tree in trees.items():
        aliases = (public | constants[file]) - ALLOWED_CONSTANTS
        for node in ast.walk(tree):
            if any(_is_os_name(operand, names, aliases) for operand in _operands(node)):
                yield file, ast.unparse(node)


@pytest.mark.slow
def test_no_os_name_is_compared_outside_the_platforms():
    files = (path for path in PACKAGE.rglob("*.py") if PLATFORMS not in path.parents)
    found = comparisons({str(path.relative_to(PACKAGE)): path.read_text() for path in files})
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        'if device.os == "eos": pass',
        'x = "sonic" != device.os',
        'x = device.os in ("sonic", "cumulus")',
        'x = systems & {"dnos"}',
        'OS = "dnos"\nx = device.os == OS',
        'match device.os:\n    case "eos": pass',
        'x = device.os.startswith("cumulus")',
        'WIDTHS = {"eos": 2}\nx = WIDTHS[device.os]',
        'x = {"eos": 2}.get(device.os)',
        'x = profile_of("sonic")',
        'x = switch.os == "infiniband"',
        'x = registry.load("eos", "parser")',
    ],
)
def test_each_way_to_compare_a_name_is_seen(code):
    assert comparisons({"shared.py": code})


def test_a_platforms_package_loads_nothing_by_itself():
    assert [path for path in PLATFORMS.glob("*/__init__.py") if path.read_text()] == []
