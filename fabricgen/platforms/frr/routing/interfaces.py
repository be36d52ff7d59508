"""The `interface` blocks of frr.conf. zebra gives their addresses and their state to Linux."""

import re
from functools import partial

from fabricgen.ip import Prefix
from fabricgen.network.location import Location, Topic
from fabricgen.network.model import Interface, Router
from fabricgen.network.parsing.blocks import BlockReader
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.network.parsing.unknowns import LAYER_2
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.platforms.frr.routing.static import MANAGEMENT_PORT

_LOOPBACK = re.compile(r"(lo|Loopback|dummy)\d*")
_HARMLESS = re.compile(r"(no )?(description|link-detect|ipv6 nd)( .*)?")


class FrrInterfaces:
    """Adds what frr.conf says of the interfaces to a router that already has its ports."""

    def __init__(self, files: DeviceFiles, router: Router, *, kernel_forwards: bool) -> None:
        """Unless `kernel_forwards`, a chip does, and that never learns of zebra's addresses."""
        self._files, self._router, self._kernel_forwards = files, router, kernel_forwards
        self._ipv6: dict[str, tuple[str, Location]] = {}

    def open(self, name: str, heading: list[str], location: Location) -> BlockReader:
        """Return the reader of the lines under `interface NAME`, which may go on with a VRF."""
        port = self._router.interfaces.get(name)
        if port and heading[2:] and heading[3] != port.vrf and self._kernel_forwards:
            self._files.not_modelled(location, " ".join(heading), LAYER_2, name)
        is_of_the_switch = _LOOPBACK.fullmatch(name)
        scope = () if is_of_the_switch else (name.partition(".")[0],)
        return BlockReader(partial(self._read, name), ports=scope)

    def add_address(self, name: str, text: str, statement: str, location: Location) -> bool:
        """Give an interface an address. Returns False if that is not modelled on this one."""
        router = self._router
        if ":" in text:
            self._ipv6.setdefault(name, (statement, location))
            return True
        address = Prefix.parse(text)
        if _LOOPBACK.fullmatch(name):
            interface = router.loopbacks.setdefault(name, Interface(name))
            router.locations.exact.setdefault((Topic.LOOPBACK, name), location)
        elif name in router.interfaces:
            interface = router.interfaces[name]
            if not self._kernel_forwards:
                return address in interface.addresses
            router.locations.exact[Topic.ADDRESS, name] = location
        else:
            return name == MANAGEMENT_PORT
        if address not in interface.addresses:
            interface.addresses += (address,)
        return True

    def set_state(self, name: str, location: Location, *, up: bool) -> None:
        """Enable or shut an interface."""
        router = self._router
        if interface := router.interfaces.get(name) or router.loopbacks.get(name):
            interface.up = up
            router.locations.exact[Topic.ADMIN_STATE, name] = location

    def finish(self) -> None:
        """Report the ports that have only IPv6 addresses, and no unnumbered BGP neighbor."""
        bgp = self._router.bgp.get(DEFAULT_VRF)
        unnumbered = {neighbor.interface for neighbor in bgp.neighbors} if bgp else set()
        for name, (statement, location) in self._ipv6.items():
            port = self._router.interfaces.get(name)
            if port is None or port.addresses:
                continue
            port.link_local = True
            if name not in unnumbered:
                self._files.not_modelled(location, statement, LAYER_2, name)

    def _read(self, name: str, words: list[str], location: Location) -> bool:
        statement = " ".join(words)
        match words:
            case ["ip" | "ipv6", "address", text] | ["ip", "address", text, "label", _]:
                return self.add_address(name, text, statement, location)
            case ["shutdown"]:
                self.set_state(name, location, up=False)
            case ["no", "shutdown"]:
                if self._kernel_forwards:
                    self.set_state(name, location, up=True)
            case _:
                return bool(_HARMLESS.fullmatch(statement))
        return True
