"""What `nics` found, as an inventory and for the terminal."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from fabricgen.errors import ExitCode
from fabricgen.phrases import amount, some_of
from fabricgen.topology.cabling.nicmatch import NicMatches


@dataclass(frozen=True, slots=True)
class NicResult:
    """The ports that were matched to the plan, and the servers on which that failed."""

    matches: NicMatches
    unreachable: list[str]

    @property
    def ok(self) -> bool:
        """Every server that was asked for was read and matched."""
        return not self.matches.problems

    @property
    def exit_code(self) -> ExitCode:
        """A server that does not match outranks one that could not be reached."""
        if self.matches.problems.keys() - set(self.unreachable):
            return ExitCode.FAILED
        return ExitCode.UNREACHABLE if self.matches.problems else ExitCode.OK

    @property
    def inventory(self) -> str:
        """The text of an inventory file that gives each port its PCI address."""
        lines = ["# The servers' NICs, matched to the plan by `fabricgen nics`.", "ports:"]
        for host, match in self.matches.hosts.items():
            for port in match.ports:
                facts = {key: value for key, value in asdict(port).items() if value}
                lines.append(f"  - {json.dumps({'device': host, **facts})}")
        return "\n".join([*lines, ""])

    @property
    def notes(self) -> tuple[str, ...]:
        """Uncertain matches, and the servers that were not matched, with the reasons."""
        notes = []
        if by_order := [host for host, match in self.matches.hosts.items() if match.is_by_order]:
            notes.append(
                f"On {some_of(by_order)} the cards were taken in the order of their addresses. "
                "`fabricgen audit` shows whether each is cabled to its rail."
            )
        if self.matches.copied:
            notes.append(f"Not read, but taken to be built alike: {some_of(self.matches.copied)}.")
        for problem in dict.fromkeys(self.matches.problems.values()):
            hosts = [host for host, own in self.matches.problems.items() if own == problem]
            notes.append(f"Not matched: {some_of(hosts)}: {problem}.")
        if self.matches.left:
            notes.append(f"Still placeholders: {some_of(self.matches.left, 10)}.")
        return tuple(notes)


def nic_lines(result: NicResult, output: Path) -> Iterator[str]:
    """What `nics` prints after it has written the inventory to `output`."""
    hosts = result.matches.hosts
    if result.matches.read:
        ports = sum(len(match.ports) for match in hosts.values())
        yield (
            f"Wrote {amount(ports, 'port')} of {amount(len(hosts), 'server')} to {output}. "
            "Add it to the intent's `inventory`."
        )
    else:
        yield "No server was matched, so nothing was written."
    yield from result.notes
