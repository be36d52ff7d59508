"""Statements drawn from FRR's own list of commands, and judged by `vtysh --dryrun`."""

import random
import re
import subprocess
from tempfile import NamedTemporaryFile

_TOKEN = re.compile(r"\(-?\d+--?\d+\)(?:\.\.\.)?|[<>\[\]{}|]|[^\s<>\[\]{}|]+")
_CLOSERS = {"<": ">", "[": "]", "{": "}"}
# The first pattern that matches a placeholder gives its value.
_VALUES = {
    r"A\.B\.C\.D/M": "10.9.0.0/16",
    r"A\.B\.C\.D": "10.9.0.1",
    r"X:X::X:X/M": "2001:db8::/32",
    r"X:X::X:X": "2001:db8::1",
    r"X:X:X:X:X:X(/M)?": "02:00:00:00:00:01",
    r"AA:BB:CC": "65000:1:2",
    r"AA:NN|ASN:NN\S*|RTLIST|RT": "65000:7",
    r"ASNUM|ASN": "65009",
    r"IFNAME|INTERFACE": "eth9",
    r"Null0|remove-private-AS|replace-AS": None,
    r".*[A-Z].*": "NAME",
}


def _dry_run(text):
    with NamedTemporaryFile("w", suffix=".conf") as file:
        file.write(text)
        file.flush()
        command = ["vtysh", "--dryrun", "--inputfile", file.name]
        return subprocess.run(command, capture_output=True, text=True, check=False).stderr


def _value(token, rng):
    token = token.removesuffix("...")
    if bounds := re.fullmatch(r"\((-?\d+)-(-?\d+)\)", token):
        lowest, highest = map(int, bounds.groups())
        # The daemon asks more than the grammar of a hold time, and of a prefix's lengths.
        return str(24 if highest == 32 else rng.choice([min(max(lowest, 3), highest), highest]))
    known = (value for pattern, value in _VALUES.items() if re.fullmatch(pattern, token))
    return next(known, None) or token


def _choices(tokens, closer, rng):
    """One drawn sequence of words for each alternative before `closer`."""
    choices = [[]]
    for token in tokens:
        if token == closer:
            break
        if token == "|":
            choices.append([])
        elif token in _CLOSERS:
            inner = _choices(tokens, _CLOSERS[token], rng)
            count = {"<": 1, "[": rng.randint(0, 1), "{": rng.randint(1, len(inner))}[token]
            choices[-1] += [word for choice in rng.sample(inner, count) for word in choice]
        else:
            choices[-1].append(_value(token, rng))
    return choices


def accepted(headings, statements):
    """Those of the statements that vtysh accepts under these headings."""
    size = len(headings) + 1
    text = "".join("\n".join([*headings, statement, ""]) for statement in statements)
    refused = {(int(n) - 1) // size for n in re.findall(r"^line (\d+):", _dry_run(text), re.M)}
    return [statement for index, statement in enumerate(statements) if index not in refused]


def statements(headings, draws=12):
    """Valid statements of the mode that these headings enter, drawn from each of its commands."""
    rng = random.Random(1)
    drawn = {}
    for command in _dry_run("\n".join([*headings, "list", ""])).splitlines():
        if re.match(r"\s*(list|find|show|output|no output|end|exit\S*|quit)\b", command):
            continue
        for _ in range(draws):
            drawn[" ".join(_choices(iter(_TOKEN.findall(command)), None, rng)[0])] = None
    # `hostname` stands at the top level, so it leaves the mode that the last statement entered.
    return accepted(["hostname leaf01", *headings], [each for each in drawn if each])
