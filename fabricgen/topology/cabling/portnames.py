"""The names of switch ports and of NIC interfaces."""

from fabricgen.intent.catalogue.hardware import NicModel, ServerModel, SwitchModel
from fabricgen.intent.profile import PortPosition, profile_of
from fabricgen.topology.model import Device, Port


def switch_port(switch: Device, model: SwitchModel, number: int, split: int, gbps: int) -> Port:
    """Make port `number`, from 0, as if every cage were split this way. It is not yet cabled."""
    position = PortPosition.nth(number, split)
    name = profile_of(switch.os).port_name(switch, model, position, gbps)
    return Port(switch.name, name, gbps, *position, plane=switch.plane)


def port_count(model: SwitchModel, split: int) -> int:
    """Return how many ports the model has if every cage is split this way."""
    if model.lanes_per_cage % split:
        return 0
    if split == 1:
        return model.cages + model.fabric_cages
    return model.cages * split  # The cages that carry cells are never split.


def named_switch_port(
    switch: Device, model: SwitchModel, name: str, split: int, gbps: int
) -> Port | None:
    """Make the port of this name, in any letter case, if a cage with this split has one."""
    position = profile_of(switch.os).port_position(model, name, split)
    if position is None or not 0 <= position.number < port_count(model, split):
        return None
    port = switch_port(switch, model, position.number, split, gbps)
    # A name can say more than the position, such as the speed, and that must be right too.
    return port if port.name.lower() == name.lower() else None


def has_known_ports(server: ServerModel, nic: NicModel, planes: int) -> bool:
    """Return whether the catalogue knows what Linux calls this server's NICs."""
    return bool(server.ports) and planes == 1 and server.nics[:1] in ((), (nic.id,))


def nic_names(
    server: ServerModel, nic: NicModel, position: int, plane: int, planes: int, infiniband: bool
) -> tuple[str, str]:
    """Return the interface and the RDMA device of one port of the NIC at this position."""
    if has_known_ports(server, nic, planes):
        known = server.ports[position]
        if infiniband and known.infiniband_interface:
            return known.infiniband_interface, known.rdma_device
        return known.interface, known.rdma_device
    stem = f"rail{position}" if server.gpus else f"nic{position}"
    interface = stem if planes == 1 else f"{stem}p{plane}"
    return interface, f"{nic.rdma_prefix}{position * planes + plane}"


def nic_cage(server: ServerModel, nic: NicModel, position: int, planes: int) -> int:
    """Return the number of the NIC's cage. NICs that share a twin-port cage get the same one."""
    cage = server.ports[position].cage if has_known_ports(server, nic, planes) else None
    return cage or len(server.ports) + position + 1
