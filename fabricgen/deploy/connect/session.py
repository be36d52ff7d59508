"""One open connection to a device, with napalm's answers turned into records."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from napalm.base.exceptions import NapalmException

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.access import Access, setting
from fabricgen.deploy.connect.contract import driver_of
from fabricgen.deploy.observers import Counters, observer_of, run_command
from fabricgen.errors import FabricgenError
from fabricgen.formats.lldp import Neighbor, parse_napalm
from fabricgen.log import get_logger

_log = get_logger(__name__)


class DeviceFacts(NamedTuple):
    """What a device says that it is."""

    hostname: str
    model: str
    serial_number: str


class BgpPeer(NamedTuple):
    """The state of one BGP session."""

    is_up: bool
    accepted_prefixes: int


class DeviceSession:
    """A napalm driver that is spoken to in files and records. Making one logs in."""

    def __init__(self, target: Target, access: Access, driver_options: dict[str, Any]) -> None:
        if target.address is None:
            raise FabricgenError("it has no management address; give one in the inventory")
        self.dialect = target.dialect
        self._observer = observer_of(target.os)
        spec = driver_of(target.os)
        options = spec.login_options(access, target.os)
        options |= driver_options | {"files": tuple(target.sources)}
        username, password = setting(target.os, "USERNAME"), setting(target.os, "PASSWORD")
        self.driver = spec.driver_class(
            target.address, username, password, access.timeout_s, options
        )
        self.controls = self.driver.controls
        _log.debug("connecting to %s (%s) at %s", target.name, target.os, target.address)
        self.driver.open()

    @cached_property
    def facts(self) -> DeviceFacts:
        """The device's name, model and serial number."""
        facts = self.driver.get_facts()
        return DeviceFacts(facts["hostname"], facts["model"], facts["serial_number"])

    def running(self) -> Files:
        """Read the config that the device runs."""
        return self.controls.running()

    def stage(self, running: Files, candidate: Files) -> ConfigChange:
        """Load `candidate`, for a commit that goes ahead only if the device still has `running`."""
        self.controls.stage(running, candidate)
        return self.driver.change

    def preview(self, running: Files, candidate: Files) -> ConfigChange:
        """Have the device check `candidate`, and drop it again."""
        change = self.stage(running, candidate)
        self.driver.discard_config()
        return change

    def run(self, command: str) -> str:
        """Run one command, and return its output."""
        return run_command(self.driver, command)

    def mac_addresses(self) -> list[str]:
        """Read the MAC address of each interface."""
        return [interface["mac_address"] for interface in self.driver.get_interfaces().values()]

    def neighbors(self) -> list[Neighbor]:
        """Read the LLDP neighbours, in as much detail as the driver has."""
        try:
            return parse_napalm(self.driver.get_lldp_neighbors_detail())
        except NotImplementedError:
            return parse_napalm(self.driver.get_lldp_neighbors())

    def bgp_peers(self) -> dict[str, BgpPeer]:
        """Read the BGP sessions that are not shut, in all VRFs, by address or by interface."""
        peers = {}
        for vrf in self.driver.get_bgp_neighbors().values():
            for name, peer in vrf["peers"].items():
                if peer["is_enabled"]:
                    families = peer["address_family"].values()
                    accepted = sum(family["accepted_prefixes"] for family in families)
                    peers[name] = BgpPeer(peer["is_up"], accepted)
        return peers

    def counters(self) -> Counters:
        """Read the drop and pause counters of each port."""
        return self._observer.read_counters(self.driver)

    def close(self) -> None:
        """End the connection, which may be broken already."""
        with suppress(NapalmException):
            self.driver.close()
