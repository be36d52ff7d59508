"""A scenario file: a bare two-tier Clos, a transport and flows, with no configs behind them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import MIB, read_text
from fabricgen.formats.yamltext import Document, parse_yaml
from fabricgen.intent.scalars import AnyCase, Bytes, Count, Index, Number, Section
from fabricgen.intent.validate import MAX_PROBLEMS, validate
from fabricgen.predict.fabric.failures import FailureSpec, fault_of
from fabricgen.predict.workloads.flows import (
    MOST_FLOWS,
    TrafficMatrix,
    Transfer,
    limit_problems,
    too_many_flows,
)
from fabricgen.sim.clos import Clos
from fabricgen.sim.controls import CongestionControl
from fabricgen.sim.fabric import SimFabric
from fabricgen.sim.memory import within_memory
from fabricgen.sim.routing import shortest_routes
from fabricgen.sim.settings import (
    UNLIMITED,
    Balancing,
    PortSettings,
    Spraying,
    SwitchSettings,
    Transport,
    uec_timeout_ns,
)
from fabricgen.sim.workload import WorkloadBuilder

_MOST_LINKS = 1 << 20
_VALUE = re.compile(r"[\[{]|[^\s,\[\]{}]+")  # near enough to count them before they are parsed
_MOST_VALUES = 4 * MOST_FLOWS + 1000
_SPRAYING = {"spray": Spraying.FEEDBACK, "blind-spray": Spraying.BLIND}

_Speed = Annotated[Number, Field(ge=0.1, le=100_000)]
_Buffer = Annotated[Bytes, Field(le=1 << 40)]


class _Clos(Section):
    leaves: Annotated[Count, Field(le=4096)]
    hosts_per_leaf: Annotated[Count, Field(le=4096)]
    spines: Annotated[Index, Field(le=4096)]
    link_gbps: _Speed
    link_delay_ns: Annotated[Number, Field(le=1e7)]
    payload_bytes: Annotated[Bytes, Field(ge=64, le=15_000)] = 4096
    header_bytes: Annotated[Bytes, Field(ge=1, le=1000)] = 64
    slow_spine_gbps: _Speed | None = None


class _Transport(Section):
    congestion_control: Annotated[Literal["nscc", "rccc", "dcqcn", "none"], AnyCase]
    load_balancing: Annotated[Literal["spray", "blind-spray", "adaptive", "ecmp"], AnyCase]
    queue_bytes: _Buffer | None = None
    ecn_min_bytes: _Buffer | None = None
    ecn_max_bytes: _Buffer | None = None
    pfc_xoff_bytes: _Buffer | None = None
    pfc_xon_bytes: _Buffer | None = None


class _File(Section):
    version: Annotated[Count, Field(le=1)] = 1
    clos: _Clos
    transport: _Transport
    flows: list[tuple[Index, Index, Annotated[Bytes, Field(le=1 << 44)]]]


@within_memory()
def read_scenario(path: Path, failures: Sequence[FailureSpec] = ()) -> TrafficMatrix:
    """Read the file into a fabric and its flows. Raises InputError if it is not valid."""
    # JSON is YAML but for its tabs, and the YAML reader knows the line of every key.
    text = read_text(path, 64 * MIB)
    if next(islice(_VALUE.finditer(text), _MOST_VALUES, None), None):
        raise InputError(too_many_flows(str(path)))
    document = parse_yaml(text.replace("\t", " ") if "{" in text[:64] else text, str(path))
    content = validate(_File, document)
    transfers = tuple(Transfer(str(src), str(dst), size) for src, dst, size in content.flows)
    problems = [*_setting_problems(content, document), *limit_problems(transfers, str(path))]
    problems += islice(_flow_problems(content, document), MAX_PROBLEMS)
    if problems:
        raise InputError(problems[:MAX_PROBLEMS])
    flows = WorkloadBuilder()
    flows.add_flows(*np.array(content.flows).T)
    fabric = _fabric(content.clos, content.transport)
    faults = tuple(fault_of(fabric.wiring, failure) for failure in failures)
    return TrafficMatrix(fabric, faults, transfers, flows.build(), np.arange(len(transfers)))


def _setting_problems(content: _File, document: Document) -> Iterator[Problem]:
    clos, transport = content.clos, content.transport
    if clos.leaves * (clos.hosts_per_leaf + clos.spines) > _MOST_LINKS:
        yield document.problem(("clos",), f"the Clos has more than {_MOST_LINKS:,} links")
    if clos.spines == 0 and clos.leaves > 1:
        yield document.problem(("clos", "spines"), "several leaves need at least one spine")
    is_uec = transport.congestion_control in ("nscc", "rccc")
    for key in ("queue_bytes",) if is_uec else ("pfc_xoff_bytes", "pfc_xon_bytes"):
        if getattr(transport, key) is None and (is_uec or transport.queue_bytes is None):
            cause = f"congestion_control {transport.congestion_control} needs transport.{key}"
            yield document.problem(("transport",), cause, "add it")
    if (transport.queue_bytes or UNLIMITED) < clos.payload_bytes + clos.header_bytes or (
        transport.queue_bytes == 0
    ):
        yield document.problem(("transport", "queue_bytes"), "the queue cannot hold one packet")
    for low, high in (("ecn_min_bytes", "ecn_max_bytes"), ("pfc_xon_bytes", "pfc_xoff_bytes")):
        values = getattr(transport, low), getattr(transport, high)
        if values.count(None) == 1:
            yield document.problem(("transport",), f"{low} and {high} go together", "give both")
        elif None not in values and values[0] > values[1]:
            yield document.problem(("transport", low), f"{low} is above {high}", "swap them")


def _flow_problems(content: _File, document: Document) -> Iterator[Problem]:
    hosts = content.clos.leaves * content.clos.hosts_per_leaf
    if not content.flows:
        yield document.problem(("flows",), "there are no flows", "add [source, destination, bytes]")
    for at, (src, dst, _) in enumerate(content.flows):
        if max(src, dst) >= hosts:
            cause = f"flow {at + 1} names host {max(src, dst)}"
            yield document.problem(("flows", at), cause, f"hosts run from 0 to {hosts - 1}")
        elif src == dst:
            cause = f"flow {at + 1} goes from host {src} to itself"
            yield document.problem(("flows", at), cause, "remove it")


def _port(settings: _Transport, trims: bool) -> PortSettings:
    port = PortSettings(queue_bytes=settings.queue_bytes or UNLIMITED, trims=trims)
    if settings.ecn_min_bytes is not None and settings.ecn_max_bytes is not None:
        port = replace(
            port, ecn_min_bytes=settings.ecn_min_bytes, ecn_max_bytes=settings.ecn_max_bytes
        )
    if settings.pfc_xoff_bytes is not None and settings.pfc_xon_bytes is not None:
        port = replace(
            port,
            sends_pause=True,
            obeys_pause=True,
            xoff_bytes=settings.pfc_xoff_bytes,
            xon_gap_bytes=settings.pfc_xoff_bytes - settings.pfc_xon_bytes,
        )
    return port


def _fabric(shape: _Clos, settings: _Transport) -> SimFabric:
    control = CongestionControl[settings.congestion_control.upper()]
    is_uec = control in (CongestionControl.NSCC, CongestionControl.RCCC)
    port = _port(settings, trims=is_uec)
    is_adaptive = settings.load_balancing == "adaptive"
    # Under RCCC the receiver already knows its own load, so the last hop does not mark.
    unmarked = replace(port, ecn_min_bytes=UNLIMITED, ecn_max_bytes=UNLIMITED)
    wiring = Clos(
        shape.leaves,
        shape.hosts_per_leaf,
        shape.spines,
        shape.link_gbps,
        shape.link_delay_ns,
        switch=SwitchSettings(balancing=Balancing.ADAPTIVE if is_adaptive else Balancing.ECMP),
        port=port,
        host_port=unmarked if control == CongestionControl.RCCC else None,
        slow_spine_gbps=shape.slow_spine_gbps,
    ).wiring()
    transport = Transport(
        congestion_control=control,
        spraying=_SPRAYING.get(settings.load_balancing, Spraying.NONE),
        selective=is_uec or settings.load_balancing != "ecmp",
        payload_bytes=shape.payload_bytes,
        header_bytes=shape.header_bytes,
        control_bytes=shape.header_bytes,
        oversubscription=shape.hosts_per_leaf / shape.spines if shape.spines else 1.0,
    )
    if is_uec:
        timeout_ns = uec_timeout_ns(port.queue_bytes, shape.link_gbps)
        transport = replace(transport, timeout_ns=timeout_ns, timeout_doubles=True, retry_limit=16)
    return SimFabric(wiring, shortest_routes(wiring), transport)
