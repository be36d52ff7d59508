"""Values in opensm.conf that OpenSM accepts without a word, and that ruin a fabric.

What each option does is from the source of linux-rdma/opensm. Where harm sets in by degrees, the
limit is fabricgen's own, and lies far from OpenSM's default.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from fabricgen.formats.ibrate import LANE_GBPS
from fabricgen.network.model import Link, Network
from fabricgen.platforms.infiniband.parser.options import Options
from fabricgen.platforms.infiniband.parser.partitions import RATE_GBPS

_TIME_UNIT_US = 4.096
"""A time code n stands for this, times 2 to the n."""
_CODE_BITS = 0x1F
_SHORTEST_LIFETIME = 10
"""4 ms. A packet waits a tenth of that when 64 ports with full buffers send to one at 400G."""
_NO_LIFETIME = 0x14
_LONGEST_SUBNET_TIMEOUT = 23  # 34 s
_SHORTEST_ANSWER_MS = 10
_SHORTEST_FAILOVER_S, _LONGEST_FAILOVER_S = 1, 600
_UNICAST_LIDS = 0xBFFF
_VERBOSE_LOGS = 0x08 | 0x10 | 0x20  # debug, function calls and whole packets
# The bits of PortInfo's masks of enabled widths and speeds.
_4X, _2X, _QDR = 2, 16, 4
_EXTENDED_SPEED_BITS = {"FDR": 1, "EDR": 2, "HDR": 4, "NDR": 8}
_NO_EXTENDED_SPEEDS, _ALL_EXTENDED_SPEEDS = 30, 31
_RATE_300G = 18


class Trap(NamedTuple):
    """An option's harm, and its cure."""

    option: str
    harm: str
    fix: str = "remove the line"
    severity: Literal["error", "warning"] = "error"


_WHEN_TRUE = (
    Trap("sm_inactive", "this manager is inactive, so it never brings the subnet up"),
    Trap(
        "ignore_other_sm", "this manager ignores any other, so two can program the subnet at once"
    ),
    Trap("disable_multicast", "there is no multicast, so IPoIB cannot resolve any address"),
    Trap(
        "reassign_lids",
        "each start of the manager renumbers the ports, which breaks running jobs",
        severity="warning",
    ),
    Trap(
        "force_heavy_sweep",
        "every sweep discovers and routes the whole subnet anew",
        severity="warning",
    ),
    Trap(
        "no_clients_rereg",
        "hosts are not told to join IPoIB's groups again after the manager restarts",
        severity="warning",
    ),
)


def find_traps(options: Options, network: Network) -> Iterator[Trap]:
    """Yield the ruinous values among one manager's options."""
    yield from (trap for trap in _WHEN_TRUE if options.is_on(trap.option))
    yield from _sweeps(options)
    yield from _lifetimes(options)
    yield from _timeouts(options)
    yield from _link_limits(options, network)
    yield from _addresses(options, network)
    if options.number("max_op_vls", 5) == 0:
        harm = "0 is no number of lanes, and ports may refuse it"
        yield Trap("max_op_vls", harm, "use 1 to 5, which stand for 1, 2, 4, 8 and 15 lanes")
    if options.number("log_flags") & _VERBOSE_LOGS and not options.number("log_max_size"):
        harm = "the manager logs each step without limit, which slows sweeps and fills the disk"
        yield Trap("log_flags", harm, "use 0x03", "warning")


def _sweeps(options: Options) -> Iterator[Trap]:
    # OpenSM turns sweeps on again if they are needed to renew the M_Key's lease.
    has_lease = options.number("m_key_protection_level") and options.number("m_key_lease_period")
    heeds_traps = options.is_on("sweep_on_trap", default=True)
    if options.number("sweep_interval", 10) == 0 and not has_lease:
        change = "a change whose trap is lost" if heeds_traps else "a failed link"
        harm = f"the manager never sweeps, so {change} is never routed around"
        yield Trap("sweep_interval", harm, "use 10")
    elif not heeds_traps:
        harm = "a failed link drops its traffic until the next periodic sweep"
        yield Trap("sweep_on_trap", harm, severity="warning")


def _duration(code: int) -> str:
    time_us = _TIME_UNIT_US * 2**code
    if time_us < 1000:
        return f"{time_us:.0f} µs"
    return f"{time_us / 1000:.0f} ms" if time_us < 1e6 else f"{time_us / 1e6:.0f} s"


def _lifetimes(options: Options) -> Iterator[Trap]:
    """Each is a time code, of which a port keeps five bits."""
    usual = {
        "packet_life_time": 0x12,
        "head_of_queue_lifetime": 0x12,
        "leaf_head_of_queue_lifetime": 0x10,
    }
    for option, default in usual.items():
        code = options.number(option, default) & _CODE_BITS
        if code < _SHORTEST_LIFETIME:
            harm = f"switches drop a packet that has waited {_duration(code)}, as in any congestion"
            yield Trap(option, harm, f"use {default:#x}")
        elif code >= _NO_LIFETIME and option != "packet_life_time":
            harm = "a blocked queue is never emptied, so one hung port can stall the whole fabric"
            yield Trap(option, harm, f"use {default:#x}", "warning")
    for option in ("vl_stall_count", "leaf_vl_stall_count"):
        if options.number(option, 7) % 8 == 0:
            yield Trap(option, "ports get a count of 0, whose effect is undefined", "use 7")
    code = options.number("subnet_timeout", 0x12) & _CODE_BITS
    harm = f"connections made by path queries take a packet to live {_duration(code)}"
    if code < _SHORTEST_LIFETIME:
        yield Trap("subnet_timeout", f"{harm}, so they time out under load", "use 18")
    elif code > _LONGEST_SUBNET_TIMEOUT:
        yield Trap("subnet_timeout", f"{harm}, so each loss stalls them", "use 18", "warning")


def _timeouts(options: Options) -> Iterator[Trap]:
    if (wait_ms := options.number("transaction_timeout", 200)) < _SHORTEST_ANSWER_MS:
        harm = f"the manager waits {wait_ms} ms for an answer, so it takes busy switches for dead"
        yield Trap("transaction_timeout", harm, "use 200")
    if options.number("transaction_retries", 3) == 0:
        harm = "one lost management packet drops a node from the subnet"
        yield Trap("transaction_retries", harm, "use 3", "warning")
    if options.number("max_wire_smps", 4) == 0:
        harm = "management packets, which have no flow control, are sent without limit and dropped"
        yield Trap("max_wire_smps", harm, "use 4", "warning")
    if 0 < (wait_ms := options.number("max_msg_fifo_timeout")) < _SHORTEST_ANSWER_MS:
        harm = f"path queries are dropped once one has waited {wait_ms} ms, as when a job starts"
        yield Trap("max_msg_fifo_timeout", harm, "use 10000")
    polls = max(options.number("polling_retry_number", 4), 1)
    failover_s = options.number("sminfo_polling_timeout", 10_000) * polls / 1000
    option = "sminfo_polling_timeout"
    option = option if option in options.values else "polling_retry_number"
    harm = f"a standby takes over after {failover_s:g} s of silence"
    if failover_s < _SHORTEST_FAILOVER_S:
        yield Trap(option, f"{harm}, so it displaces a master that is only busy")
    elif failover_s > _LONGEST_FAILOVER_S:
        yield Trap(option, f"{harm}, and until then nobody manages the subnet", severity="warning")


def _link_limits(options: Options, network: Network) -> Iterator[Trap]:
    """Each is a mask of what ports may run. It is harmless if it leaves them their best."""
    models = [box.switch for box in network.boxes.values() if box.switch]
    lanes_gbps = {model.lane_gbps for model in models}
    harm = "it rules out the {} of the links, so they come up slower or not at all"

    speeds = options.number("force_link_speed")
    if speeds and not speeds & _QDR and max(lanes_gbps) >= LANE_GBPS["QDR"]:
        yield Trap("force_link_speed", harm.format("speed"))
    extended = options.number("force_link_speed_ext") or _ALL_EXTENDED_SPEEDS
    allowed = 0 if extended == _NO_EXTENDED_SPEEDS else extended
    bits = {LANE_GBPS[name]: bit for name, bit in _EXTENDED_SPEED_BITS.items()}
    bits[LANE_GBPS["XDR"]] = _EXTENDED_SPEED_BITS["NDR"]
    if any(lane_gbps in bits and not allowed & bits[lane_gbps] for lane_gbps in lanes_gbps):
        yield Trap("force_link_speed_ext", harm.format("speed"))

    widths = options.number("force_link_width")
    needed = (_2X if _is_two_lanes(network, link) else _4X for link in network.links)
    if 0 < widths <= _CODE_BITS and not all(widths & bit for bit in needed):
        yield Trap("force_link_width", harm.format("width"))

    is_capped = options.is_on("use_original_extended_sa_rates_only")
    option = "use_original_extended_sa_rates_only" if is_capped else "max_rate_enum"
    cap_gbps = RATE_GBPS.get(_RATE_300G if is_capped else options.number(option))
    if cap_gbps and any(link.speed_gbps > cap_gbps for link in network.links):
        harm = f"connections made by path queries send at up to {cap_gbps:g}G, on faster links"
        yield Trap(option, harm, severity="warning")


def _is_two_lanes(network: Network, link: Link) -> bool:
    if link.infiniband_rate:
        return link.infiniband_rate.width == 2
    switch, nic = network.boxes[link.b.device].switch, network.boxes[link.a.device].nic
    lane_gbps = min(model.lane_gbps for model in (switch, nic) if model)
    return link.speed_gbps == 2 * lane_gbps


def _addresses(options: Options, network: Network) -> Iterator[Trap]:
    each = 1 << options.number("lmc")
    lids = sum(each * len(box.nic_ports) + bool(box.switch) for box in network.boxes.values())
    if each > 1 and lids > _UNICAST_LIDS:
        harm = f"the ports need {lids:,} addresses, and a subnet has {_UNICAST_LIDS:,}"
        yield Trap("lmc", harm, "use 0")
    elif each > 1 and "ftree" not in options.values.get("routing_engine", ""):
        # With ftree, the check of the routes says that the engine cannot run.
        harm = f"each port gets {each} addresses to route, of which NCCL uses only the first"
        yield Trap("lmc", harm, "use 0", "warning")
