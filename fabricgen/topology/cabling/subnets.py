"""The InfiniBand subnets of a topology. Planes, and rails with nothing between, each make one."""

from dataclasses import dataclass

from fabricgen.topology.model import Device, Port, Role, Topology

_TIERS = {Role.LEAF: 1, Role.SPINE: 2, Role.CORE: 3}


@dataclass(frozen=True, slots=True)
class PlannedSubnet:
    """Switches that cables join, with their hosts and their two subnet managers."""

    number: int
    """From 1."""
    switches: list[Device]
    host_ports: list[Port]
    manager_ports: list[Port]
    """The master's, then the standby's."""

    @property
    def manager_files(self) -> list[str]:
        """The names of the master's and the standby's option files."""
        stem = "opensm" if self.number == 1 else f"opensm-{self.number}"
        return [f"{stem}.conf", f"{stem}-standby.conf"]

    @property
    def top_tier(self) -> list[Device]:
        """Its switches of the highest tier."""
        top = max(_TIERS[switch.role] for switch in self.switches)
        return [switch for switch in self.switches if _TIERS[switch.role] == top]

    @property
    def roots(self) -> list[Device]:
        """The top-tier switches in service. Up/down routing sends nothing through the others."""
        return [switch for switch in self.top_tier if not switch.drained]


def port_number(port: Port) -> int:
    """Return the number that the subnet manager gives a switch port, from 1."""
    return port.position.number + 1


def planned_subnets(topology: Topology) -> list[PlannedSubnet]:
    """Return the subnets that have a host, in the order of their first switch."""
    subnets: list[PlannedSubnet] = []
    seen: set[str] = set()
    for first in topology.switches():
        if first.name in seen:
            continue
        names = _connected_switches(topology, first)
        seen |= names
        ports = [p for h in topology.hosts() for p in h.ports.values() if p.peer.device in names]
        if ports:
            switches = [switch for switch in topology.switches() if switch.name in names]
            managers = _manager_ports(topology, ports)
            subnets.append(PlannedSubnet(len(subnets) + 1, switches, ports, managers))
    return subnets


def _connected_switches(topology: Topology, first: Device) -> set[str]:
    names, waiting = {first.name}, [first]
    while waiting:
        for port in waiting.pop().ports.values():
            far = topology.peer_device(port)
            if far.name not in names and far.is_switch:
                names.add(far.name)
                waiting.append(far)
    return names


def _manager_ports(topology: Topology, ports: list[Port]) -> list[Port]:
    """Where the chosen managers have no port, the subnet's first hosts stand in."""
    first_port: dict[str, Port] = {}
    for port in ports:
        first_port.setdefault(port.device, port)
    hosts = dict.fromkeys((*topology.subnet_managers, *first_port))
    return [first_port[host] for host in hosts if host in first_port][:2]
