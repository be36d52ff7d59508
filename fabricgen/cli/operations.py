"""The commands for a fabric that runs: `push`, `rollback`, `audit` and `import`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fabricgen import api
from fabricgen.api.operations import DAY_S, MOST_WAVE_SIZE
from fabricgen.cli.console import print_json, print_lines, progress_bars
from fabricgen.cli.options import (
    DebugOption,
    ForceOption,
    JsonOption,
)

Option = typer.Option
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A build folder.")]
Limit = Annotated[
    list[str] | None,
    Option(help="Only these: names, patterns such as 'leaf*', roles, 'switches' or 'hosts'."),
]
AllowOutage = Annotated[
    bool, Option("--allow-outage", help="Accept that devices, links or routes go down.")
]
Reload = Annotated[
    bool, Option("--reload", help="Change SONiC switches by `config reload`. It is an outage.")
]
DrainHook = Annotated[
    str | None,
    Option(metavar="COMMAND", help="Run as COMMAND drain|undrain SERVER... around each wave."),
]
WaveSize = Annotated[int, Option(min=1, max=MOST_WAVE_SIZE, help="Most devices in one wave.")]
RevertIn = Annotated[
    int, Option(min=2, max=DAY_S - 1, help="Seconds after which an unconfirmed commit reverts.")
]
Settle = Annotated[int, Option(min=0, help="Seconds that BGP and LLDP get to come back.")]
Watch = Annotated[int, Option(min=0, help="Seconds to watch the counters, before and after.")]
KeyFile = Annotated[Path | None, Option(help="SSH private key. Default: the agent, then ~/.ssh.")]
KnownHosts = Annotated[Path | None, Option(help="Host keys. Default: ~/.ssh/known_hosts.")]
CaFile = Annotated[Path | None, Option(help="CA that signed the certificates of EOS's API.")]
Insecure = Annotated[bool, Option("--insecure", help="Accept any host key or certificate.")]
Timeout = Annotated[int, Option(min=1, max=DAY_S, help="Seconds to wait for a device's answer.")]


def push(
    folder: Folder,
    commit: Annotated[bool, Option("--commit", help="Make the changes.")] = False,
    limit: Limit = None,
    qos_only: Annotated[bool, Option("--qos-only", help="Push only the QoS settings.")] = False,
    allow_outage: AllowOutage = False,
    allow_unconfirmed: Annotated[
        bool, Option("--allow-unconfirmed", help="Push lines that are marked UNCONFIRMED.")
    ] = False,
    reload: Reload = False,
    review: Annotated[
        str | None,
        Option(metavar="NAME", help="Name this dry run; with --commit, insist on that one."),
    ] = None,
    drain_hook: DrainHook = None,
    wave_size: WaveSize = 16,
    revert_in: RevertIn = 900,
    settle: Settle = 180,
    watch: Watch = 10,
    max_drops: Annotated[int, Option(min=0, help="Drops a second that fail a port.")] = 10,
    max_pauses: Annotated[int, Option(min=0, help="Pauses a second that fail a port.")] = 10_000,
    key_file: KeyFile = None,
    known_hosts: KnownHosts = None,
    ca_file: CaFile = None,
    insecure: Insecure = False,
    timeout: Timeout = 60,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Show what a build would change on the devices; with --commit, roll it out.

    After a dry run, --commit refuses any other change than the one that it showed.
    Logins come from FABRICGEN_USERNAME and FABRICGEN_PASSWORD, an SSH agent or a key file.
    """
    with _explaining_interrupts(), progress_bars() as progress:
        outcome = api.push(
            folder,
            commit=commit,
            limit=limit or None,
            qos_only=qos_only,
            allow_outage=allow_outage,
            allow_unconfirmed=allow_unconfirmed,
            reload=reload,
            review=review,
            drain_hook=drain_hook,
            wave_size=wave_size,
            revert_in=revert_in,
            settle=settle,
            watch=watch,
            max_drops=max_drops,
            max_pauses=max_pauses,
            key_file=key_file,
            known_hosts=known_hosts,
            ca_file=ca_file,
            insecure=insecure,
            timeout=timeout,
            progress=progress,
            announce=_announce,
        )
    _finish(outcome, as_json)


def rollback(
    folder: Folder,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the changes.")] = False,
    number: Annotated[
        int | None, Option("--push", min=1, help="Undo this push. Default: the latest.")
    ] = None,
    limit: Limit = None,
    allow_outage: AllowOutage = False,
    force: Annotated[
        bool, Option("--force", help="Undo it even where others have changed the same settings.")
    ] = False,
    reload: Reload = False,
    drain_hook: DrainHook = None,
    wave_size: WaveSize = 16,
    revert_in: RevertIn = 900,
    settle: Settle = 180,
    watch: Watch = 10,
    key_file: KeyFile = None,
    known_hosts: KnownHosts = None,
    ca_file: CaFile = None,
    insecure: Insecure = False,
    timeout: Timeout = 60,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Undo a push, and keep what else has changed on the devices since."""
    with _explaining_interrupts(), progress_bars() as progress:
        outcome = api.rollback(
            folder,
            dry_run=dry_run,
            push=number,
            limit=limit or None,
            allow_outage=allow_outage,
            force=force,
            reload=reload,
            drain_hook=drain_hook,
            wave_size=wave_size,
            revert_in=revert_in,
            settle=settle,
            watch=watch,
            key_file=key_file,
            known_hosts=known_hosts,
            ca_file=ca_file,
            insecure=insecure,
            timeout=timeout,
            progress=progress,
            announce=_announce,
        )
    _finish(outcome, as_json)


def audit(
    folder: Folder,
    saved: Annotated[
        Path | None, Option("--from", help="Audit this saved folder, not the devices.")
    ] = None,
    lldp: Annotated[
        Path | None, Option(help="Saved LLDP output: DEVICE.txt, or a folder of such files.")
    ] = None,
    ibnetdiscover: Annotated[Path | None, Option(help="Saved output of ibnetdiscover.")] = None,
    save: Annotated[
        Path | None, Option(help="Save running configs and cabling here, for verify or --from.")
    ] = None,
    limit: Limit = None,
    key_file: KeyFile = None,
    known_hosts: KnownHosts = None,
    ca_file: CaFile = None,
    insecure: Insecure = False,
    timeout: Timeout = 60,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Report config drift and miscabling, from the devices or from saved files."""
    from fabricgen.report.audit import audit_json, audit_lines

    with progress_bars() as progress:
        result = api.audit(
            folder,
            from_=saved,
            limit=limit or None,
            lldp=lldp,
            ibnetdiscover=ibnetdiscover,
            save=save,
            key_file=key_file,
            known_hosts=known_hosts,
            ca_file=ca_file,
            insecure=insecure,
            timeout=timeout,
            progress=progress,
        )
    if as_json:
        print_json(audit_json(result))
    else:
        print_lines(audit_lines(result))
    raise typer.Exit(result.exit_code)


def import_fabric(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="Saved configs, and LLDP output or a cable list."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the import goes.")
    ] = Path("imported"),
    server: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The GPU servers' catalogue id.")
    ] = None,
    switch: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The switches' catalogue id.")
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """Adopt a fabric that already runs, without renumbering or recabling it."""
    from fabricgen.report.adoption import import_json, import_lines

    with progress_bars() as progress:
        imported = api.import_fabric(
            folder, output, server=server, switch=switch, force=force, progress=progress
        )
    if as_json:
        print_json(import_json(imported, output))
    else:
        print_lines(import_lines(imported, output))


@contextmanager
def _explaining_interrupts() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        _announce("Interrupted. Unconfirmed commits revert by themselves; run it again to go on.")
        raise


def _announce(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _finish(outcome: "api.Outcome", as_json: bool) -> None:
    from fabricgen.report.push import push_json, push_lines

    if as_json:
        print_json(push_json(outcome))
    else:
        print_lines(push_lines(outcome))
    raise typer.Exit(outcome.exit_code)
