"""SONiC's PORT table, which lists every front-panel port whether or not it has a cable."""

from string import ascii_lowercase

from fabricgen.errors import InputError, Problem
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.profile import PortPosition
from fabricgen.platforms.sonic.catalogue import SonicSku, Table, sku_for_split
from fabricgen.platforms.sonic.profile import port_name
from fabricgen.render.bgp import port_description
from fabricgen.topology.model import Device, Port, Topology


def sku_of(topology: Topology, switch: Device) -> SonicSku:
    """Return the HWSKU that the switch runs. Raises InputError if none has its split."""
    model = topology.switch_models[switch.model]
    sku = sku_for_split(model, switch.split)
    if sku is None:
        cause = f"no SONiC SKU of {model.id} splits a cage into {switch.split} ({switch.name})"
        raise InputError(Problem(cause, "add one to your catalogue, or choose another switch"))
    return sku


def resplit_is_unconfirmed(switch: Device, sku: SonicSku) -> bool:
    """Return whether the switch needs a split that no public source confirms for its SKU."""
    splits = {switch.split, *(port.split for port in switch.ports.values())}
    return not sku.resplit_confirmed and splits != {sku.splits[0]}


def port_tables(topology: Topology, switch: Device, sku: SonicSku, mtu: int) -> dict[str, Table]:
    """Return the tables PORT, BREAKOUT_CFG and DEVICE_NEIGHBOR."""
    model = topology.switch_models[switch.model]
    cabled = {(port.cage, port.subport): port for port in switch.ports.values()}
    splits = {port.cage: port.split for port in switch.ports.values()}
    ports: Table = {}
    breakouts: Table = {}
    for cage in range(1, model.cages + 1):
        split = splits.get(cage, switch.split)
        positions = [PortPosition(cage, split, subport) for subport in range(split)]
        names = [port_name(model, position) for position in positions]
        for subport, name in enumerate(names):
            row = _idle_port(model, sku, cage, split, subport, mtu)
            if port := cabled.get((cage, subport)):
                row |= _in_use(
                    port, topology.port_mtu(port) if topology.tenants else port.mtu or mtu
                )
            ports[name] = row
        if split in sku.breakout_modes:
            breakouts[names[0]] = {"brkout_mode": sku.breakout_modes[split]}
    for name, row in sku.service_ports.items():
        ports[name] = row | {"admin_status": "down"}
    neighbors = {
        port.name: {"name": port.peer.device, "port": port.peer.name}
        for port in switch.ports.values()
    }
    return {"PORT": ports, "BREAKOUT_CFG": breakouts, "DEVICE_NEIGHBOR": neighbors}


def _idle_port(
    model: SwitchModel, sku: SonicSku, cage: int, split: int, subport: int, mtu: int
) -> dict[str, str]:
    lanes = model.lanes_per_cage // split
    first_lane = sku.first_lanes[cage - 1] + subport * lanes
    return {
        "alias": sku.alias.format(cage=cage, letter=ascii_lowercase[subport] if split > 1 else ""),
        "index": str(cage),
        "subport": str(subport + 1 if split > 1 else 0),
        "lanes": ",".join(map(str, range(first_lane, first_lane + lanes))),
        "speed": str(model.cage_gbps // split * 1000),
        "fec": "rs",
        **sku.port_fields,
        "mtu": str(mtu),
        "admin_status": "down",
    }


def _in_use(port: Port, mtu: int) -> dict[str, str]:
    return {
        "speed": str(port.speed_gbps * 1000),
        "mtu": str(mtu),
        "admin_status": "up",
        "description": port_description(port),
    }
