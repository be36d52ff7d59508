"""What the `observations` part of a platform exports, as `OBSERVATIONS`.

It reads what a device reports about itself: LLDP neighbours, and drop and pause counters. It
opens no connection and loads no napalm, so it also serves saved files and `import`.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Protocol

from fabricgen import registry
from fabricgen.formats.lldp import VendorFormat

Counters = dict[str, Counter[str]]
"""By `drops` or `pauses`, then by port. A platform leaves out what it cannot count."""


class CounterSource(Protocol):
    """The two methods of a napalm driver that counters are read with."""

    def cli(self, commands: list[str]) -> Mapping[str, str]:
        """Run commands, and return the output of each."""

    def get_interfaces_counters(self) -> Mapping[str, Mapping[str, int]]:
        """Return napalm's counters of each interface."""


class Observer(VendorFormat, Protocol):
    """Reads one OS's reports. A platform subclasses it, and overrides what it has."""

    def port_name(self, text: str) -> str:
        """Return a port's name as the config has it, given as LLDP or a cable list writes it."""
        return text

    def port_of_lab(self, text: str) -> str:
        """Return the port that a name in a containerlab file, such as eth1, stands for."""
        return text

    def read_counters(self, device: CounterSource) -> Counters:
        """Count dropped packets and PFC frames, for which napalm has no getter."""
        return {}


class _NoReports(Observer):
    """Stands for an OS that has no `observations` part."""


def observer_of(os: str) -> Observer:
    """Load the observer of a network OS."""
    if not registry.has(os, "observations"):
        return _NoReports()
    observer: Observer = registry.load(os, "observations")
    return observer


def all_observers() -> list[Observer]:
    """Load every OS's observer, to read a file that does not say where it comes from."""
    return [observer_of(os) for os in registry.names_with("observations")]


def switch_port_name(os: str, text: str, aliases: Mapping[str, str]) -> str:
    """Return the config's name for a switch's port. `audit` and `import` both ask here.

    `text` may be an abbreviation such as `Eth1/1`, or one of `aliases`, whose keys are in lower
    case.
    """
    text = text.replace(" ", "")
    return aliases.get(text.lower()) or observer_of(os).port_name(text)


def run_command(device: CounterSource, command: str) -> str:
    """Return the output of one command."""
    return device.cli([command])[command]
