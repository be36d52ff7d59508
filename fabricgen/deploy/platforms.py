"""What a rollout needs of each platform, beyond napalm's contract. A new platform is one entry."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fabricgen.deploy import counters
from fabricgen.deploy.changes.dialect import Dialect
from fabricgen.deploy.connect.access import Access
from fabricgen.platforms.cumulus.driver import CumulusDriver
from fabricgen.platforms.dnos.driver import DnosDriver
from fabricgen.platforms.eos.driver import CheckedEosDriver
from fabricgen.platforms.linux.driver import HostDriver
from fabricgen.platforms.sonic.driver import SonicDriver


@dataclass(frozen=True, slots=True)
class Platform:
    driver: Any
    read_counters: Callable[[Any], counters.Counters]
    factory_names: tuple[str, ...]
    """Host names of a box that nobody has configured."""
    options: Callable[[Access, str], dict[str, Any]] = Access.ssh_options
    reports_catalogue_model: bool = True
    checks_in_dry_run: bool = True
    """The device can check a config without changing anything."""

    @property
    def dialect(self) -> Dialect:
        dialect: Dialect = self.driver.dialect
        return dialect


PLATFORMS = {
    "sonic": Platform(SonicDriver, counters.sonic_counters, ("sonic",)),
    "cumulus": Platform(
        CumulusDriver,
        counters.cumulus_counters,
        ("cumulus",),
        checks_in_dry_run=False,
    ),
    "eos": Platform(
        CheckedEosDriver,
        counters.eos_counters,
        ("localhost",),
        Access.https_options,
    ),
    "dnos": Platform(
        DnosDriver,
        counters.no_counters,
        (),
        reports_catalogue_model=False,
    ),
    "linux": Platform(HostDriver, counters.no_counters, (), reports_catalogue_model=False),
}
