"""Hands each statement of an EOS or FRR config to the reader of the block that it stands in."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fabricgen.formats.statements import Statement
from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.network.parsing.ranges import Ranges


@dataclass(slots=True)
class BlockReader:
    """Reads the lines of one block, such as an interface or a route-map."""

    read: Callable[[list[str], Location], "bool | BlockReader"]
    """Returns whether it knew the line or, for a heading, the reader of that block. It raises
    ValueError for a known line with a wrong value."""
    port: str | None = None
    """The port that a wrong line in this block affects."""
    ignores_indented: bool = False
    """Nothing that is indented under the heading matters to the fabric."""


def read_blocks(
    files: DeviceFiles,
    statements: Iterable[tuple[Statement, Location]],
    top: BlockReader,
    ranges: Ranges,
) -> None:
    """Read each statement, and report those that no reader knows or that `ranges` refuses."""
    readers: dict[Statement, BlockReader] = {}
    for statement, location in statements:
        headings = [heading for heading in statement.headings() if heading in readers]
        if any(readers[h].ignores_indented and statement.indent > h.indent for h in headings):
            continue
        around = [*(readers[heading] for heading in headings), top]
        outcome = _read_statement(list(statement.words), location, around, ranges)
        if isinstance(outcome, BlockReader):
            readers[statement] = outcome
        elif not outcome:
            outermost_first = [heading.text for heading in statement.headings()][::-1]
            files.not_understood(location, statement.text, around[0].port, outermost_first)


def _read_statement(
    words: list[str], location: Location, around: list[BlockReader], ranges: Ranges
) -> bool | BlockReader:
    """As on the switch, a line that its block does not know is tried in the blocks around it."""
    try:
        ranges.check(words)
        for reader in around:
            if outcome := reader.read(words, location):
                return outcome
    except ValueError:
        pass
    return False
