"""The commands that reach devices: push, rollback and audit."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fabricgen.cli.console import JsonOption, print_json, progress_bars
from fabricgen.errors import InputError, Problem

if TYPE_CHECKING:
    from fabricgen.deploy.rollout.outcome import Outcome

Option = typer.Option
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A build folder.")]
Limit = Annotated[
    list[str] | None,
    Option(help="Only these: names, patterns such as 'leaf*', roles, 'switches' or 'hosts'."),
]
AllowOutage = Annotated[
    bool, Option("--allow-outage", help="Accept that devices, links or routes go down.")
]
DrainHook = Annotated[
    str | None,
    Option(metavar="COMMAND", help="Run as COMMAND drain|undrain SERVER... around each wave."),
]
WaveSize = Annotated[int, Option(min=1, max=512, help="Most devices in one wave.")]
RevertIn = Annotated[
    int, Option(min=2, max=86_399, help="Seconds after which an unconfirmed commit reverts.")
]
Settle = Annotated[int, Option(min=0, help="Seconds that BGP and LLDP get to come back.")]
Watch = Annotated[int, Option(min=0, help="Seconds to watch the counters, before and after.")]
KeyFile = Annotated[Path | None, Option(help="SSH private key. Default: the agent, then ~/.ssh.")]
KnownHosts = Annotated[Path | None, Option(help="Host keys. Default: ~/.ssh/known_hosts.")]
CaFile = Annotated[Path | None, Option(help="CA that signed the certificates of EOS's API.")]
Insecure = Annotated[bool, Option("--insecure", help="Accept any host key or certificate.")]
Timeout = Annotated[int, Option(min=1, max=86_400, help="Seconds to wait for a device's answer.")]


def push(
    folder: Folder,
    commit: Annotated[bool, Option("--commit", help="Make the changes.")] = False,
    limit: Limit = None,
    qos_only: Annotated[bool, Option("--qos-only", help="Push only the QoS settings.")] = False,
    allow_outage: AllowOutage = False,
    allow_unconfirmed: Annotated[
        bool, Option("--allow-unconfirmed", help="Push lines that are marked UNCONFIRMED.")
    ] = False,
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
) -> None:
    """Show what a build would change on the devices; with --commit, roll it out.

    After a dry run, --commit refuses any other change than the one that it showed.
    Logins come from FABRICGEN_USERNAME and FABRICGEN_PASSWORD, an SSH agent or a key file.
    """
    from fabricgen.buildfolder.read import open_build
    from fabricgen.deploy.connect.access import Access
    from fabricgen.deploy.rollout import push as pushing
    from fabricgen.deploy.rollout.operation import Request
    from fabricgen.deploy.rollout.outcome import Limits, Options

    options = Options(
        commit=commit,
        limit=tuple(limit or ()),
        qos_only=qos_only,
        allow_outage=allow_outage,
        allow_unconfirmed=allow_unconfirmed,
        review=review,
        drain_hook=drain_hook,
        wave_size=wave_size,
        revert_in_s=revert_in,
        limits=Limits(settle, watch, max_drops, max_pauses),
    )
    access = Access(key_file, known_hosts, ca_file, insecure, timeout)
    with _explaining_interrupts(), progress_bars() as progress:
        request = Request(open_build(folder), options, access, progress, _announce)
        outcome = pushing.push(request)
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
) -> None:
    """Undo a push, and keep what else has changed on the devices since."""
    from fabricgen.buildfolder.read import open_build
    from fabricgen.deploy.connect.access import Access
    from fabricgen.deploy.rollout import rollback as undoing
    from fabricgen.deploy.rollout.operation import Request
    from fabricgen.deploy.rollout.outcome import Limits, Options

    options = Options(
        commit=not dry_run,
        limit=tuple(limit or ()),
        allow_outage=allow_outage,
        force=force,
        drain_hook=drain_hook,
        wave_size=wave_size,
        revert_in_s=revert_in,
        limits=Limits(settle, watch),
    )
    access = Access(key_file, known_hosts, ca_file, insecure, timeout)
    with _explaining_interrupts(), progress_bars() as progress:
        request = Request(open_build(folder), options, access, progress, _announce)
        outcome = undoing.rollback(request, number)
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
) -> None:
    """Report config drift and miscabling, from the devices or from saved files."""
    from fabricgen.buildfolder.read import open_build
    from fabricgen.deploy.audit import observations
    from fabricgen.deploy.audit import run as auditing
    from fabricgen.deploy.changes.targets import build_targets
    from fabricgen.deploy.connect.access import Access
    from fabricgen.report.audit import audit_document, audit_lines

    build = open_build(folder)
    targets = build_targets(build, tuple(limit or ()))
    if saved or lldp or ibnetdiscover:
        if save:
            raise InputError(Problem("--save stores what a live audit reads", "leave it out"))
        seen = observations.observe_saved(targets, saved, lldp, ibnetdiscover)
    else:
        if save:
            observations.check_save_folder(save)
        access = Access(key_file, known_hosts, ca_file, insecure, timeout)
        with progress_bars() as progress:
            seen = observations.observe_live(build, targets, access, progress)
        if save:
            observations.save(build, targets, seen, save)
    result = auditing.audit(build, targets, seen)
    if as_json:
        print_json(audit_document(result))
    else:
        print("\n".join(audit_lines(result)))
    raise typer.Exit(result.exit_code)


@contextmanager
def _explaining_interrupts() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        _announce("Interrupted. Unconfirmed commits revert by themselves; run it again to go on.")
        raise


def _announce(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _finish(outcome: "Outcome", as_json: bool) -> None:
    from fabricgen.report.push import push_document, push_lines

    if as_json:
        print_json(push_document(outcome))
    else:
        print("\n".join(push_lines(outcome)))
    raise typer.Exit(outcome.exit_code)
