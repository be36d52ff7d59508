"""The names by which every command takes a host's NIC.

    gpu003:2  gpu003:rail2    the NIC on that rail, with its port on each plane
    gpu003:enp79s0np0         one port, by its interface
    gpu003:mlx5_4             one port, by its RDMA device
    100.64.0.37               one port, by its address
    gpu003                    the host's first NIC
    18                        the NIC of the GPU with that rank in the cluster

Letter case does not matter, and a slash may stand for the colon. So may a space, except in a
failure, where `leaf01 spine01` could also mean two devices.
"""

import re

from fabricgen.errors import InputError, Problem
from fabricgen.ip import format_ip
from fabricgen.network.model import End, Network, NicPort
from fabricgen.spelling import did_you_mean
from fabricgen.topology.model import Role

_RANK = re.compile(r"([0-9]{1,9})(?:[.,]0)?")  # A spreadsheet may have made it `18.0`.
_SEPARATOR = re.compile(r"\s*[:/]\s*|\s+")
_LONGEST_QUOTE = 60


class NicNames:
    """Finds NICs by name. It keeps no reference to the Network, so it is cheap to send."""

    def __init__(self, network: Network) -> None:
        hosts = [box for box in network.boxes.values() if box.nic_ports]
        self._hosts = {box.name.casefold(): box.name for box in hosts}
        self._ports = {box.name: box.nic_ports for box in hosts}
        self._gpus = [
            (box.name, rail)
            for box in hosts
            if box.role == Role.SERVER
            for rail in sorted({port.rail for port in box.nic_ports if port.rail is not None})
        ]
        self._addresses = {
            format_ip(address.address): End(host.name, interface.name)
            for host in network.hosts.values()
            for interface in (host.interfaces or {}).values()
            for address in interface.addresses
        }

    def is_host(self, name: str) -> bool:
        """Whether this is the name of a host with a cabled NIC."""
        return name.casefold() in self._hosts

    def find(self, text: str) -> tuple[End, ...]:
        """Return the ports that the name stands for, in order of plane, or raise InputError."""
        text = text.strip()
        if not self._hosts:
            fix = "list the servers' cables too, and import again"
            raise InputError(Problem("this fabric has no servers, and so no NIC to name", fix))
        if rank := _RANK.fullmatch(text):
            return self._of_rank(int(rank[1]))
        if end := self._addresses.get(text):
            return self._on_host(end.device, end.port)
        name, *rest = _SEPARATOR.split(text, maxsplit=1)
        if not self.is_host(name):
            cause = f"there is no GPU or NIC {text[:_LONGEST_QUOTE]!r}: no host has that name"
            raise InputError(Problem(cause, did_you_mean(name, self._ports)))
        return self._on_host(self._hosts[name.casefold()], rest[0] if rest else "")

    def _of_rank(self, rank: int) -> tuple[End, ...]:
        if rank >= len(self._gpus):
            fix = f"GPUs run from 0 to {len(self._gpus) - 1}"
            raise InputError(Problem(f"there is no GPU {rank}", fix))
        host, rail = self._gpus[rank]
        return self._on_host(host, str(rail))

    def _on_host(self, host: str, nic: str) -> tuple[End, ...]:
        ports = self._ports.get(host, ())
        rails = sorted({port.rail for port in ports if port.rail is not None})
        if not nic:
            nic = str(rails[0]) if rails else ports[0].name
        named = [port for port in ports if nic.casefold() in _names_of(port)]
        if not named:
            fix = f"give one of its interfaces: {', '.join(port.name for port in ports)}"
            if rails:
                fix += f"; or a rail from {rails[0]} to {rails[-1]}"
            raise InputError(Problem(f"{host} has no cabled NIC {nic[:_LONGEST_QUOTE]!r}", fix))
        named.sort(key=lambda port: port.plane)
        return tuple(End(host, port.name) for port in named)


def _names_of(port: NicPort) -> list[str]:
    names = [port.name.casefold()]
    if port.rdma_device:
        names.append(port.rdma_device.casefold())
    if port.rail is not None:
        names += [str(port.rail), f"rail{port.rail}"]
    return names
