"""`audit`: compares what the devices run, and how they are cabled, with a build."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fabricgen.buildfolder.read import Build
from fabricgen.deploy.audit.cabling import CablingReport, check_cabling
from fabricgen.deploy.audit.lldp_files import two_files_error
from fabricgen.deploy.audit.observations import Observations
from fabricgen.deploy.audit.observed_links import ObservedLinks, add_infiniband, add_lldp
from fabricgen.deploy.changes.bundle import Files, printable
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.dialect import UnreadableConfigError
from fabricgen.deploy.changes.patches import main_file_patches, without_patched
from fabricgen.deploy.changes.targets import Target, find_targets
from fabricgen.deploy.connect.fleet import DeviceFailure
from fabricgen.deploy.rollout.patch_record import pushed_patches
from fabricgen.errors import ExitCode, InputError, Problem
from fabricgen.formats.ibnetdiscover import parse_ibnetdiscover
from fabricgen.phrases import lowest_of
from fabricgen.redact import hide_known


@dataclass(slots=True)
class Audit:
    """How the running fabric differs from a build."""

    drift: dict[str, ConfigChange]
    """For each device that was read, what a push would change."""
    cabling: CablingReport
    failures: dict[str, DeviceFailure]
    notes: list[str]
    pending: list[str]
    """Devices whose config will revert unless its commit is confirmed."""
    unsaved: list[str]
    """Devices that would boot with another config than they run."""
    not_in_effect: dict[str, list[str]]
    """The devices that store settings which they do not work by, each with those settings."""

    @property
    def ok(self) -> bool:
        """Every device was read, runs its build's config, and is cabled as planned."""
        return self.exit_code is ExitCode.OK

    @property
    def exit_code(self) -> ExitCode:
        """A difference outranks a device that could not be reached."""
        if any(self.drift.values()) or self.cabling.faults:
            return ExitCode.FAILED
        if self.pending or self.unsaved or self.not_in_effect:
            return ExitCode.FAILED
        if any(failure.unreachable for failure in self.failures.values()):
            return ExitCode.UNREACHABLE
        return ExitCode.FAILED if self.failures else ExitCode.OK


def audit(build: Build, targets: list[Target], seen: Observations) -> Audit:
    """Compare what was observed with the build. It contacts no device."""
    drift, notes = {}, []
    patches = main_file_patches(build.topology, targets)
    earlier_patches = pushed_patches(build.folder)
    failures = dict(seen.failures)
    for target in targets:
        if target.name in seen.configs:
            try:
                running = seen.configs[target.name]
                own = without_patched(
                    target,
                    running,
                    patches.get(target.name, ()),
                    earlier_patches.get(target.name, ()),
                )
                drift[target.name] = _drift(target, running, own, build)
            except UnreadableConfigError as error:
                failures[target.name] = DeviceFailure(str(error))
    if unread := [t.name for t in targets if t.name not in drift and t.name not in failures]:
        notes.append(f"Drift was not checked on {lowest_of(unread)}: no running config was given.")
    links = ObservedLinks()
    add_lldp(links, build.topology, seen.neighbors, _alias_reader(build))
    if seen.subnet_dump:
        add_infiniband(links, build.topology, parse_ibnetdiscover(*seen.subnet_dump))
    if links.duplicate_reports:
        device, *names = links.duplicate_reports[0]
        raise two_files_error(device, *(seen.lldp_files.get(name, Path(name)) for name in names))
    if links.unknown_reporters:
        fix = "name each file after the device that it came from, as in leaf1.txt"
        cause = (
            f"LLDP was given for {lowest_of(links.unknown_reporters)}, which the plan does not have"
        )
        raise InputError(Problem(cause, fix))
    if seen.subnet_dump and not links.reporting & build.topology.devices.keys():
        cause = "no switch of the dump has a planned name or GUID"
        raise InputError(Problem(cause, "put the GUIDs in the inventory", seen.subnet_dump[1]))
    if unknown := [name for name in drift if seen.saved.get(name, True) is None]:
        notes.append(f"Skipped: the check of the boot config on {lowest_of(unknown)}.")
    if unasked := [name for name in drift if name not in seen.not_in_effect]:
        notes.append(f"Skipped: the check that the config is in effect on {lowest_of(unasked)}.")
    for what in dict.fromkeys(what for name in drift for what in seen.unread.get(name, ())):
        names = [name for name in drift if what in seen.unread.get(name, ())]
        notes.append(f"Skipped on {lowest_of(names)}: {printable(what)}.")
    ignored = {name: seen.not_in_effect.get(name, []) for name in drift}
    return Audit(
        drift,
        check_cabling(build.topology, links),
        failures,
        notes,
        pending=[name for name in drift if name in seen.pending],
        unsaved=[name for name in drift if seen.saved.get(name) is False],
        not_in_effect={name: [*map(printable, found)] for name, found in ignored.items() if found},
    )


def _drift(target: Target, running: Files, own: Files, build: Build) -> ConfigChange:
    """Secrets are hidden on both sides, so an audit needs none and cannot see one change."""
    dialect = target.dialect
    running, own = dialect.without_secrets(running), dialect.without_secrets(own)
    wanted = dialect.complete(own, dialect.without_secrets(target.built_files(build)))
    change = dialect.compare(running, wanted)
    return replace(change, diff=printable(hide_known(change.diff)))


def _alias_reader(build: Build) -> Callable[[str], dict[str, str]]:
    switches = find_targets(build.topology, ())

    def aliases(name: str) -> dict[str, str]:
        switch = switches.get(name)
        return switch.dialect.aliases(switch.built_files(build)) if switch else {}

    return aliases
