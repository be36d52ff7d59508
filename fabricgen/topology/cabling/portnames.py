"""What each OS calls its ports."""

from collections.abc import Callable

from fabricgen.intent.catalogue.hardware import NicModel, ServerModel, SwitchModel
from fabricgen.topology.cabling.subnets import port_number
from fabricgen.topology.model import Device, Port, Role

_Namer = Callable[[Device, SwitchModel, Port], str]


def _first_lane(model: SwitchModel, port: Port) -> int:
    return port.subport * model.lanes_per_cage // port.split


def _sonic(device: Device, model: SwitchModel, port: Port) -> str:
    return f"Ethernet{(port.cage - 1) * model.lanes_per_cage + _first_lane(model, port)}"


def _eos(device: Device, model: SwitchModel, port: Port) -> str:
    return f"Ethernet{port.cage}/{_first_lane(model, port) + 1}"


def _cumulus(device: Device, model: SwitchModel, port: Port) -> str:
    return f"swp{port.cage}" if port.split == 1 else f"swp{port.cage}s{port.subport}"


def _infiniband(device: Device, model: SwitchModel, port: Port) -> str:
    return f"P{port_number(port)}"


def _dnos(device: Device, model: SwitchModel, port: Port) -> str:
    """Only `ge<speed>-0/0/<port>` is public; the box number, breakouts and `fab-` are inferred."""
    if device.role is Role.NCF:
        return f"fab-ncf{model.cage_gbps}-{device.index}/0/{port.cage - 1}"
    if port.cage > model.cages:
        return f"fab-ncp{model.cage_gbps}-{device.index}/0/{port.cage - model.cages - 1}"
    child = f"/{port.subport}" if port.split > 1 else ""
    return f"ge{port.speed_gbps}-{device.index}/0/{port.cage - 1}{child}"


_NAMERS: dict[str, _Namer] = {
    "sonic": _sonic,
    "eos": _eos,
    "cumulus": _cumulus,
    "infiniband": _infiniband,
    "dnos": _dnos,
}


def switch_port(device: Device, model: SwitchModel, position: int, split: int, gbps: int) -> Port:
    """The port at `position`, from 0, were every cage split this way. It is not yet cabled."""
    port = Port(device.name, "", gbps, position // split + 1, split, position % split)
    port.plane = device.plane
    port.name = _NAMERS[device.os](device, model, port)
    return port


def has_known_ports(server: ServerModel, nic: NicModel, planes: int) -> bool:
    """Whether the catalogue knows what Linux calls this server's NICs."""
    return bool(server.ports) and planes == 1 and server.nics[:1] in ((), (nic.id,))


def nic_names(
    server: ServerModel, nic: NicModel, position: int, plane: int, planes: int, infiniband: bool
) -> tuple[str, str]:
    """The interface and the RDMA device of one NIC port."""
    if has_known_ports(server, nic, planes):
        known = server.ports[position]
        return (infiniband and known.infiniband_interface) or known.interface, known.rdma_device
    stem = f"rail{position}" if server.gpus else f"nic{position}"
    interface = stem if planes == 1 else f"{stem}p{plane}"
    return interface, f"{nic.rdma_prefix}{position * planes + plane}"


def nic_cage(server: ServerModel, nic: NicModel, position: int, planes: int) -> int:
    """NICs that share a twin-port cage get the same number."""
    cage = server.ports[position].cage if has_known_ports(server, nic, planes) else None
    return cage or len(server.ports) + position + 1
