"""The virtual lanes that a manager with QoS turned on gives the ports."""

from collections import Counter

from fabricgen.network.subnet import DROP_LANE, Arbitration, Subnet
from fabricgen.platforms.infiniband.parser.options import Options, c_number, split_list

_LANES_OF_CODE = {1: 1, 2: 2, 3: 4, 4: 8}
_MOST_LANES, _LEVELS = 15, 16
_DEFAULTS = {
    "sl2vl": "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7",
    "vlarb_high": "0:4",
    "vlarb_low": ",".join(f"{lane}:4" for lane in range(1, 15)),
    "high_limit": "0",
}


def read_lanes(options: Options, subnet: Subnet) -> None:
    """Fill in the subnet's lanes, their service levels and their arbitration."""
    subnet.qos_options = {
        name: value
        for name, value in options.values.items()
        if name.startswith("qos_") and name != "qos_policy_file"
    }
    subnet.data_lanes = _LANES_OF_CODE.get(options.number("max_op_vls"), _MOST_LANES)

    def items(ports: str, name: str) -> list[str]:
        return split_list(options.of_ports(ports, name) or _DEFAULTS[name])

    def running(written: str) -> int:
        """OpenSM folds a lane that the port does not run onto one that it does."""
        lane = c_number(written) or 0
        return lane if lane == DROP_LANE else lane % subnet.data_lanes

    def lanes(ports: str) -> tuple[int, ...]:
        """A level that the list leaves out gets lane 0."""
        return (*map(running, items(ports, "sl2vl")), *[0] * _LEVELS)[:_LEVELS]

    def weights(ports: str, table: str) -> dict[int, int]:
        totals = Counter[int]()
        for lane, _, weight in (entry.partition(":") for entry in items(ports, table)):
            totals[running(lane)] += c_number(weight) or 0
        return dict(totals)

    subnet.sl_to_vl, subnet.host_sl_to_vl = lanes("swe"), lanes("ca")
    subnet.arbitration = {
        ports: Arbitration(
            weights(ports, "vlarb_high"),
            weights(ports, "vlarb_low"),
            c_number(items(ports, "high_limit")[0]) or 0,
        )
        for ports in ("swe", "ca")
    }
