"""What a push or rollback is asked to do, and what came of it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from fabricgen.deploy.changes.bundle import Attributes, Files
from fabricgen.deploy.changes.change import RESTART_FACTOR, ConfigChange
from fabricgen.deploy.changes.waves import Wave
from fabricgen.errors import ExitCode


@dataclass(frozen=True, slots=True)
class Limits:
    """When a device counts as healthy after its commit."""

    settle_s: float = 180
    """How long BGP and LLDP may take to come back."""
    watch_s: float = 10
    """How long the counters are watched, before the commit and after it."""
    drops_per_s: float = 10
    pauses_per_s: float = 10_000


@dataclass(frozen=True, slots=True)
class Options:
    """The flags of `push` and `rollback`."""

    commit: bool = False
    limit: tuple[str, ...] = ()
    qos_only: bool = False
    allow_outage: bool = False
    allow_unconfirmed: bool = False
    reload: bool = False
    """Load each changed config whole, on the platforms that would otherwise edit it in place."""
    force: bool = False
    """Roll back even a device that has moved on."""
    review: str | None = None
    """The name of the dry run."""
    drain_hook: str | None = None
    wave_size: int = 16
    revert_in_s: int = 900
    limits: Limits = field(default_factory=Limits)

    def settle_s_after(self, change: ConfigChange) -> float:
        """Return how long BGP and LLDP may take to come back after this change."""
        if change.restarts_services:
            return self.limits.settle_s * RESTART_FACTOR
        return self.limits.settle_s

    def revert_in_s_after(self, change: ConfigChange) -> int:
        """Return the revert timer for this change. It grows by any extra time to settle."""
        return self.revert_in_s + int(self.settle_s_after(change) - self.limits.settle_s)


@dataclass(frozen=True, slots=True)
class Step:
    """One device's way from the config that it runs to the one that it should."""

    running: Files
    candidate: Files
    change: ConfigChange
    is_new_box: bool = False
    """It runs its factory config, so it carries no traffic yet."""
    attributes: Attributes = field(default_factory=dict)
    saved: bool | None = True
    """Whether it would boot with the config that it runs. None if it would not say."""
    startup: Files = field(default_factory=dict)
    """The config that it would boot with, if that is another."""

    @property
    def has_work(self) -> bool:
        """Whether it needs a commit, or at least a save."""
        return bool(self.change) or self.saved is False


class ConfigState(StrEnum):
    """Which config a device is on. After a rollback, `old` is the backup."""

    OLD = "old"
    NEW = "new"
    UNKNOWN = "unknown"


@dataclass(slots=True)
class DeviceOutcome:
    """What became of one device."""

    config: ConfigState
    change: ConfigChange = field(default_factory=ConfigChange)
    """Its diff is free of secrets."""
    committed: bool = False
    saved: bool | None = None
    """Whether it would boot with the config that it runs. None if that is not known."""
    problem: str = ""
    skipped_checks: tuple[str, ...] = ()


@dataclass(slots=True)
class Outcome:
    """What a push or a rollback found, planned and did."""

    command: Literal["push", "rollback"]
    commit: bool
    devices: dict[str, DeviceOutcome] = field(default_factory=dict)
    waves: list[Wave] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """Why nothing was started."""
    failures: list[str] = field(default_factory=list)
    """What went wrong after the start, apart from the devices' own problems."""
    notes: list[str] = field(default_factory=list)
    unreachable: bool = False
    only_saved: list[str] = field(default_factory=list)
    """Devices that ran their config already, and that this run has saved."""
    push_number: int | None = None

    @property
    def origin(self) -> ConfigState:
        """The config that the command takes devices from."""
        return ConfigState.NEW if self.command == "rollback" else ConfigState.OLD

    @property
    def goal(self) -> ConfigState:
        """The config that it takes them to."""
        return ConfigState.OLD if self.command == "rollback" else ConfigState.NEW

    @property
    def ok(self) -> bool:
        """Whether nothing was refused and nothing failed."""
        return not (self.refusals or self.failures or any(d.problem for d in self.devices.values()))

    @property
    def exit_code(self) -> ExitCode:
        """The command's exit code."""
        if self.ok:
            return ExitCode.OK
        return ExitCode.UNREACHABLE if self.unreachable else ExitCode.FAILED
