"""The hosts' half of the lossless chain: NIC settings and nccl.conf."""

from collections.abc import Iterator

from fabricgen.network.location import Topic
from fabricgen.network.model import Box, NicSettings
from fabricgen.phrases import some_of
from fabricgen.topology.model import Role
from fabricgen.verify.check import Observations, check, unread
from fabricgen.verify.context import CheckContext
from fabricgen.verify.verdict import Severity

Mistake = tuple[str, str, str]
"""The setting, what is wrong with it, and the fix."""
_MAX_QUEUE_PAIRS = 128
# GID 0 is always a link-local address.
_UNROUTABLE = {
    "NCCL_IB_ROCE_VERSION_NUM": "1",
    "NCCL_IB_ADDR_FAMILY": "AF_INET6",
    "NCCL_IB_GID_INDEX": "0",
}


@check("nic-qos", "the NICs use the switches' classes")
def nic_qos(context: CheckContext) -> Observations:
    """Every NIC gets its settings, sends data and CNPs with the DSCPs that the switches protect,
    pauses on the same priority, runs the planned congestion control, and takes packets out of
    order wherever the fabric reorders them."""
    unknown = []
    for host in context.network.hosts.values():
        box = context.network.boxes[host.name]
        if host.nic is None:
            unknown += [host.name] if box.nic_ports else []
            continue
        for setting, message, fix in _nic_mistakes(context, host.nic, box):
            yield context.violation(host.name, Topic.NIC_SETTING, message, fix, subject=setting)
    if unknown:
        yield unread(f"there is no readable nic.conf for {some_of(unknown)}", unknown)


def _nic_mistakes(context: CheckContext, nic: NicSettings, box: Box) -> Iterator[Mistake]:
    fabric = context.intent.fabric
    transport = fabric.transport
    if nic.transport != transport:
        message = f"the NICs are set up for {nic.transport}, so they cannot use this fabric"
        yield "transport", message, f"set {transport}"
        return
    listed = dict(nic.rdma_devices)
    for port in box.nic_ports:
        if port.name not in listed or port.rdma_device not in (None, listed[port.name]):
            message = f"{port.name} is not listed with its RDMA device, so it gets no settings"
            yield "rdma_devices", message, f"add `port {port.name} {port.rdma_device or '-'}`"
    if not context.is_ethernet:
        return
    yield from _class_mistakes(context, nic)
    plan = context.classes
    if plan.marks and nic.congestion_control == "none":
        message = "congestion control is off, so the NIC ignores ECN and leans on PFC"
        yield "congestion_control", message, "turn it on, as on the other hosts"
    elif plan.uec and nic.congestion_control != fabric.congestion_control:
        message = f"the NIC runs {nic.congestion_control}, which its peers do not answer"
        yield "congestion_control", message, f"set {fabric.congestion_control}"
    sprays = plan.uec and fabric.load_balancing == "spray"
    if (sprays or fabric.load_balancing == "adaptive") and not nic.accepts_reordering:
        message = "the NIC takes reordered packets for loss, and this fabric reorders"
        yield "accepts_reordering", message, "turn on adaptive routing, or unordered delivery"
    elif sprays and not nic.sprays:
        yield "sprays", "the NIC does not spray, so its flows collide by hash", "turn spraying on"


def _class_mistakes(context: CheckContext, nic: NicSettings) -> Iterator[Mistake]:
    plan = context.classes
    if not nic.trusts_dscp:
        yield "trusts_dscp", "the NIC does not trust DSCP, so data gets priority 0", "trust dscp"
    expected = {
        "data_dscp": (plan.data.dscp, "so the switches do not protect its data"),
        "data_priority": (plan.data.priority, "so pauses and data use different priorities"),
        "control_dscp": (plan.control.dscp, "so its control packets wait behind other traffic"),
        "trimmed_dscp": (plan.trimmed and plan.trimmed.dscp, "so it misses trimmed packets"),
    }
    for setting, (wanted, effect) in expected.items():
        if wanted is not None and (found := getattr(nic, setting)) != wanted:
            yield setting, f"{setting} is {found}, not {wanted}, {effect}", f"set {wanted}"
    if plan.marks and nic.control_priority in (0, nic.data_priority):
        message = "control packets have no priority of their own, so they wait behind others"
        yield "control_priority", message, f"set {plan.control.priority}"
    if plan.lossless and plan.data.priority not in nic.pfc_priorities:
        message = f"PFC is off for priority {plan.data.priority}, so the NIC ignores pauses"
        yield "pfc_priorities", message, f"set {plan.data.priority}"


@check("nccl", "NCCL's settings match the fabric")
def nccl(context: CheckContext) -> Observations:
    """nccl.conf selects exactly the fabric's NICs, leaves RDMA and GPUDirect on, marks traffic with
    the DSCP that the switches protect, and keeps rings on their rail where rails are not joined."""
    unknown = []
    for host in context.network.hosts.values():
        box = context.network.boxes[host.name]
        if host.nccl is None:
            unknown += [host.name] if box.role is Role.SERVER else []
            continue
        for severity, (variable, message, fix) in _nccl_mistakes(context, host.nccl, box):
            yield context.violation(
                host.name, Topic.NCCL, message, fix, subject=variable, severity=severity
            )
    if unknown:
        yield unread(f"there is no nccl.conf for {some_of(unknown)}", unknown)


def _number(text: str) -> int | None:
    try:
        return int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        return None


def _nccl_mistakes(
    context: CheckContext, settings: dict[str, str], box: Box
) -> Iterator[tuple[Severity, Mistake]]:
    if (
        settings.get("NCCL_IB_DISABLE", "0") != "0"
        or settings.get("NCCL_NET", "").lower() == "socket"
    ):
        variable = "NCCL_NET" if "NCCL_NET" in settings else "NCCL_IB_DISABLE"
        yield (
            "error",
            (variable, "NCCL is told to use TCP, so it bypasses RDMA", f"remove {variable}"),
        )
    if settings.get("NCCL_NET_GDR_LEVEL") in ("0", "LOC"):
        message = "GPUDirect RDMA is off, so all traffic is copied through host memory"
        yield "warning", ("NCCL_NET_GDR_LEVEL", message, "remove NCCL_NET_GDR_LEVEL")
    for variable, value in _UNROUTABLE.items():
        if context.is_ethernet and settings.get(variable) == value:
            message = "NCCL is told not to use RoCE v2 over IPv4, and nothing else is routed"
            yield "error", (variable, message, f"remove {variable}")
    dscp = context.classes.data.dscp
    marked = (_number(settings.get("NCCL_IB_TC", "0")) or 0) >> 2
    if context.is_ethernet and marked != dscp:
        message = f"NCCL marks its traffic DSCP {marked}, not {dscp}, so it is unprotected"
        yield (
            "error",
            ("NCCL_IB_TC", message, f"set NCCL_IB_TC={dscp << 2 | 2}, the whole ToS byte"),
        )
    if not 1 <= (_number(settings.get("NCCL_IB_QPS_PER_CONNECTION", "1")) or 0) <= _MAX_QUEUE_PAIRS:
        message = f"NCCL takes 1 to {_MAX_QUEUE_PAIRS} queue pairs for a connection"
        yield "error", ("NCCL_IB_QPS_PER_CONNECTION", message, "correct the value")
    if context.intent.wiring == "rail-only" and settings.get("NCCL_CROSS_NIC") != "0":
        message = "NCCL may join different rails, which this fabric does not connect"
        yield "error", ("NCCL_CROSS_NIC", message, "set NCCL_CROSS_NIC=0")
    devices = list(dict.fromkeys(port.rdma_device for port in box.nic_ports if port.rdma_device))
    if devices and (cause := _selection_mistake(settings.get("NCCL_IB_HCA"), devices)):
        yield "error", ("NCCL_IB_HCA", cause, f"set NCCL_IB_HCA=={','.join(devices)}")


def _selection_mistake(selection: str | None, devices: list[str]) -> str | None:
    """`^` excludes, `=` asks for exact names, and otherwise each entry is a prefix."""
    if not selection:
        return "NCCL_IB_HCA is unset, so NCCL may also use storage and management NICs"
    excludes = selection.startswith("^")
    exact = selection.removeprefix("^").startswith("=")
    entries = [entry.partition(":")[0] for entry in selection.lstrip("^=").split(",")]

    def matches(entry: str, device: str) -> bool:
        return device == entry if exact else device.startswith(entry)

    if unused := [d for d in devices if any(matches(e, d) for e in entries) == excludes]:
        return f"NCCL_IB_HCA leaves out {some_of(unused)}, so GPUs share the other NICs"
    if not excludes and (foreign := [entry for entry in entries if entry not in devices]):
        return f"NCCL_IB_HCA also selects {some_of(foreign)}, which may not be on this fabric"
    return None
