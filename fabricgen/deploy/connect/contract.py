"""What a push, a rollback and an audit need of a platform's driver.

A driver is a napalm driver with two more attributes, `change` and `controls`. The `driver` part
of a platform exports a DriverSpec, as `DRIVER`, that says how to make one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from napalm.base.exceptions import CommitError

from fabricgen import registry
from fabricgen.deploy.changes.bundle import Attributes, Files
from fabricgen.deploy.changes.change import ConfigChange, Impact
from fabricgen.deploy.connect.access import Access
from fabricgen.deploy.observers import CounterSource
from fabricgen.errors import FabricgenError
from fabricgen.redact import hide_settings

PENDING = "another commit is waiting for its confirmation"
CHANGED_MEANWHILE = "the running config changed after the candidate was loaded"


class NothingCommittedError(CommitError):  # type: ignore[misc]
    """The commit was refused before it changed anything."""


class PendingCommitError(NothingCommittedError):
    """Another commit awaits its confirmation."""

    def __init__(self, message: str = PENDING) -> None:
        super().__init__(message)


class Controls(NamedTuple):
    """What a push needs of a driver beyond napalm's contract."""

    running: Callable[[], Files]
    startup: Callable[[], Files]
    is_saved: Callable[[Files], bool | None]
    """Whether the device would boot with this, its running config. None if it will not say."""
    save: Callable[[], None]
    stage: Callable[[Files, Files], None]
    """Load exactly the second config, to be committed only while the device runs the first."""
    pending: Callable[[], str]
    """Why no commit may start now, or "" if one may."""
    cancel: Callable[[str], None]
    """Revert the commit with this id if it awaits its confirmation, and never another one."""
    attributes: Callable[[], Attributes] = dict
    not_in_effect: Callable[[Files], list[str]] = lambda config: []
    """Describe each setting of this config that the device stores but does not work by."""
    unread: Callable[[], list[str]] = list
    """Describe what the latest look at the state in effect could not read."""


def rated_diff(change: ConfigChange) -> str:
    """Return what `compare_config` shows: a comment with the rating, then the diff."""
    if not change:
        return ""
    reasons = f": {'; '.join(change.reasons)}" if change.reasons else ""
    return f"# {change.impact.name.lower()}{reasons}\n{hide_settings(change.diff)}"


def refuse_outage(change: ConfigChange, options: Mapping[str, Any]) -> None:
    """Raise NothingCommittedError for an outage, unless the driver's options allow one.

    Nornir and Ansible commit any diff, so the driver itself has to ask.
    """
    if change.impact is Impact.OUTAGE and options.get("allow_outage") is not True:
        raise NothingCommittedError(
            f"this change is an outage ({'; '.join(change.reasons)}); "
            "to accept it, set `allow_outage` to true in the driver's optional_args"
        )


class Driver(CounterSource, Protocol):
    """The methods of napalm's NetworkDriver that fabricgen calls, and its two additions."""

    change: ConfigChange
    """What the loaded candidate would change, and how that affects traffic."""

    @property
    def controls(self) -> Controls:
        """The operations that napalm has no method for."""

    def open(self) -> None:
        """Connect and log in."""

    def close(self) -> None:
        """End the connection."""

    def commit_config(self, message: str = "", revert_in: int | None = None) -> None:
        """Apply the candidate. The device reverts unless it is confirmed within `revert_in` s."""

    def confirm_commit(self) -> None:
        """Stop the revert timer, and save the config."""

    def discard_config(self) -> None:
        """Drop the candidate."""

    def get_facts(self) -> Mapping[str, Any]:
        """Return napalm's facts: the host name, the model, the serial number and others."""

    def get_interfaces(self) -> Mapping[str, Mapping[str, Any]]:
        """Return napalm's record of each interface."""

    def get_bgp_neighbors(self) -> Mapping[str, Mapping[str, Any]]:
        """Return napalm's record of the BGP peers in each VRF."""

    def get_lldp_neighbors(self) -> Mapping[str, list[Any]]:
        """Return the name and the port of each interface's neighbours."""

    def get_lldp_neighbors_detail(self) -> Mapping[str, list[Any]]:
        """Return more of each neighbour, or raise NotImplementedError."""


@dataclass(frozen=True, slots=True)
class DriverSpec:
    """How to reach one platform's devices, and what they can be trusted to tell."""

    driver_class: Callable[[str, str, str, int, dict[str, Any]], Driver]
    """Takes napalm's arguments: address, user name, password, timeout and `optional_args`."""
    login_options: Callable[[Access, str], dict[str, Any]] = Access.ssh_options
    """Gives the `optional_args` for logging in to the named platform."""
    reports_catalogue_model: bool = True
    """The model in its facts holds the model number of its catalogue entry."""
    checks_in_dry_run: bool = True
    """The device can check a config without changing anything."""


def driver_of(os: str) -> DriverSpec:
    """Load the driver of a network OS. Raises FabricgenError if it has none."""
    if not registry.has(os, "driver"):
        raise FabricgenError(f"fabricgen has no driver for {os}, so it cannot reach the device")
    spec: DriverSpec = registry.load(os, "driver")
    return spec
