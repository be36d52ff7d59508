"""InfiniBand links that came up below their speed."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from fabricgen.formats.ibrate import USUAL_WIDTH, IbRate
from fabricgen.network.location import Location
from fabricgen.topology.model import Cable, Port, Topology
from fabricgen.verify.check import Basis, Observations, Violation, check
from fabricgen.verify.context import CheckContext


def _rates(topology: Topology) -> dict[Cable, IbRate]:
    return {cable: cable.infiniband_rate for cable in topology.cables if cable.infiniband_rate}


def _has_rates(context: CheckContext) -> bool:
    return any(cable.infiniband_rate for cable in context.topology.cables)


@check("link-rates", "no link runs below its speed", applies=_has_rates, basis=Basis.CABLE)
def link_rates(context: CheckContext) -> Observations:
    """With a bad cable or a dirty connector, an InfiniBand link comes up on fewer lanes or at an
    older generation's speed, and every ring through it slows down. A link is a warning if it is
    slower than most links between the same hardware, or than its device's other links of that
    kind, or if it has less than half of what both of its ends can do. The check needs the rates
    that `import` takes from `ibnetdiscover`."""
    topology = context.topology
    rates = _rates(topology)
    kinds = {cable: _kind(topology, cable) for cable in rates}
    of_kind: dict[Hashable, Counter[IbRate]] = defaultdict(Counter)
    of_device: dict[Hashable, set[IbRate]] = defaultdict(set)
    for cable, rate in rates.items():
        of_kind[kinds[cable]][rate] += 1
        of_device[cable.a.device, kinds[cable]].add(rate)
    for cable, rate in rates.items():
        counts = of_kind[kinds[cable]]
        usual = max(counts, key=lambda each: (counts[each], each.data_gbps))
        best = max(usual, *of_device[cable.a.device, kinds[cable]], key=lambda each: each.data_gbps)
        able_gbps = min(_able_gbps(topology, port) for port in (cable.a, cable.b))
        if rate.data_gbps < best.data_gbps:
            message = f"the link runs at {rate} where others like it run at {best}"
        elif 2 * rate.speed_gbps < able_gbps:
            message = f"the link runs at {rate}, though both of its ends can do {able_gbps}G"
        else:
            continue
        yield Violation(
            cable.a.device,
            Location("cabling.csv"),
            f"{message}, so it slows all traffic through it",
            "reseat or replace the cable, and dump the subnet again",
            port=cable.a.name,
            detail=f"cable to {cable.b.device} {cable.b.name}",
            severity="warning",
        )


def _kind(topology: Topology, cable: Cable) -> Hashable:
    """Links of one kind should run alike. A storage NIC or another generation's card need not."""
    lower, upper = (topology.devices[port.device] for port in (cable.a, cable.b))
    return lower.role, lower.nic or lower.model, cable.a.rail is None, upper.model, cable.b.split


def _able_gbps(topology: Topology, port: Port) -> int:
    device = topology.devices[port.device]
    if device.is_host:
        return topology.nic_models[device.nic or ""].speed_gbps
    model = topology.switch_models[device.model]
    return min(model.cage_gbps // port.split, USUAL_WIDTH * model.lane_gbps)
