"""`fabricgen guids`."""

from pathlib import Path
from typing import Annotated

import typer

from fabricgen.cli.build import IntentArgument
from fabricgen.cli.init import write_new_file
from fabricgen.errors import ExitCode, InputError, Problem


def guids(
    intent: IntentArgument,
    dumps: Annotated[
        list[Path],
        typer.Argument(metavar="DUMP...", help="Output of ibnetdiscover, one for each subnet."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The inventory to write.")
    ] = Path("guids.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Overwrite an existing file.")] = False,
) -> None:
    """Match InfiniBand GUIDs to the plan by cabling, and write them as an inventory."""
    from fabricgen.formats.ibnetdiscover import read_ibnetdiscover
    from fabricgen.render.source import topology_of
    from fabricgen.report.guids import discovery_lines, guid_inventory
    from fabricgen.topology.cabling.guids import discover_guids

    topology = topology_of(intent)
    if topology.intent.fabric.is_ethernet:
        cause = "only an InfiniBand fabric has GUIDs"
        raise InputError(topology.intent.problem(cause, "name another intent", "fabric.type"))
    nodes = {id: node for dump in dumps for id, node in read_ibnetdiscover(dump).items()}
    found = discover_guids(topology, nodes)
    if not (found.switches or found.ports):
        cause = "no node has a planned name, and no switch is cabled as only one of the plan is"
        fix = "give one switch of each subnet its `guid` in the inventory"
        raise InputError(Problem(cause, fix, str(dumps[0])))
    write_new_file(output, guid_inventory(found), force=force)
    print("\n".join(discovery_lines(found, output)))
    if found.miscabled or found.missing:
        raise typer.Exit(ExitCode.FAILED)
