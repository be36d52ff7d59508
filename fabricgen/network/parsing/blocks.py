"""Hands each statement of an EOS or FRR config to the reader of the block that it stands in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fabricgen.formats.statements import Statement
from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles, quoted
from fabricgen.network.parsing.ranges import Ranges
from fabricgen.network.parsing.unknowns import Unknowns
from fabricgen.network.parsing.values import RefusedValueError


@dataclass(slots=True)
class BlockReader:
    """Reads the lines of one block, such as an interface or a route-map."""

    read: Callable[[list[str], Location], "bool | BlockReader"]
    """Returns whether it knew the line or, for a heading, the reader of that block. It raises
    ValueError for a known line with a wrong value."""
    port: str | None = None
    """The port that a wrong line in this block affects."""
    ports: Sequence[str] = ()
    """Those of a block that configures several."""
    ignores_indented: bool = False
    """Nothing that is indented under the heading matters to the fabric."""


def read_blocks(
    files: DeviceFiles,
    statements: Iterable[tuple[Statement, Location]],
    top: BlockReader,
    ranges: Ranges,
    unknowns: Unknowns | None = None,
) -> None:
    """Read each statement, and report those with a wrong value and those that no reader knows.

    `unknowns` sorts the latter. Without it, each is an error.
    """
    readers: dict[Statement, BlockReader] = {}
    # Typed without indentation, the lines of a block that nothing reads look like any others.
    may_be_in_unread_block = False
    for statement, location in statements:
        headings = [heading for heading in statement.headings() if heading in readers]
        if any(readers[h].ignores_indented and statement.indent > h.indent for h in headings):
            may_be_in_unread_block = False
            continue
        around = [*(readers[heading] for heading in headings), top]
        outermost_first = [" ".join(heading.words) for heading in statement.headings()][::-1]
        try:
            ranges.check(statement.words)
            outcome = _read_statement(list(statement.words), location, around)
        except RefusedValueError as error:
            message = f"{quoted(statement.text, outermost_first)} is refused: {error}"
            files.report("syntax", location, message, "correct it", port=around[0].port)
            continue
        except ValueError:
            files.not_understood(location, statement.text, around[0].port, outermost_first)
            continue
        if isinstance(outcome, BlockReader):
            readers[statement] = outcome
            may_be_in_unread_block = outcome.ignores_indented
        elif outcome:
            may_be_in_unread_block = False
        elif unknowns is None or (
            not may_be_in_unread_block
            and unknowns.is_no_command(files, statement.words, in_block=bool(outermost_first))
        ):
            files.not_understood(location, statement.text, around[0].port, outermost_first)
        else:
            ports: Sequence[str | None] = around[0].ports
            for port in ports or [around[0].port]:
                unknowns.report(files, location, " ".join(statement.words), port, outermost_first)
            # What is indented under it belongs to it, and is not the enclosing block's.
            readers[statement] = BlockReader(lambda _, __: False, ignores_indented=True)
            may_be_in_unread_block = True


def _read_statement(
    words: list[str], location: Location, around: list[BlockReader]
) -> bool | BlockReader:
    """As on the switch, a line that its block does not know is tried in the blocks around it."""
    for reader in around:
        if outcome := reader.read(words, location):
            return outcome
    return False
