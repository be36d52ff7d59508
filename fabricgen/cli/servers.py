"""`fabricgen nics`."""

from pathlib import Path
from typing import Annotated

import typer

from fabricgen import api
from fabricgen.cli.console import print_lines, progress_bars
from fabricgen.cli.operations import Insecure, KeyFile, KnownHosts, Limit, Timeout
from fabricgen.cli.options import DebugOption, IntentArgument, OverwriteOption


def nics(
    intent: IntentArgument,
    saved: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SAVED...]",
            help="Output of `lspci -DnnPP` as SERVER.txt, or folders of such files. "
            "Default: log in to the servers.",
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The inventory to write.")
    ] = Path("nics.yaml"),
    alike: Annotated[
        bool, typer.Option("--alike", help="Give unread servers the addresses of their model.")
    ] = False,
    limit: Limit = None,
    force: OverwriteOption = False,
    key_file: KeyFile = None,
    known_hosts: KnownHosts = None,
    insecure: Insecure = False,
    timeout: Timeout = 60,
    debug: DebugOption = False,
) -> None:
    """Read the PCI addresses of the servers' NICs, and write them as an inventory."""
    from fabricgen.report.nics import nic_lines

    with progress_bars() as progress:
        result = api.nics(
            intent,
            saved or None,
            output,
            alike=alike,
            limit=limit or None,
            force=force,
            key_file=key_file,
            known_hosts=known_hosts,
            insecure=insecure,
            timeout=timeout,
            progress=progress,
        )
    print_lines(nic_lines(result, output))
    raise typer.Exit(result.exit_code)
