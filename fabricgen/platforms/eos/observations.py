"""What an EOS switch reports: its LLDP neighbours, and its drop and pause counters."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from fabricgen.deploy.observers import Counters, CounterSource, Observer, run_command
from fabricgen.formats.counter_tables import totals_by_port
from fabricgen.formats.lldp import Neighbor, table_rows
from fabricgen.platforms.eos.interfaces import full_name

_HEADING = re.compile(r"^[| \t]*Port[| \t]+Neighbor", re.MULTILINE)
_DETAIL = re.compile(r"^[ \t]*Interface (\S+) detected \d+ LLDP neighbors?", re.MULTILINE)


class EosObserver(Observer):
    """Reads `show lldp neighbors [detail]`, as text or as JSON, and each interface's counters."""

    lldp_command = "show lldp neighbors"
    lldp_mark = re.compile(
        rf'{_HEADING.pattern}|{_DETAIL.pattern}|"lldpNeighbors"\s*:', re.MULTILINE
    )

    def read_lldp_table(self, text: str) -> list[Neighbor] | None:
        """Read the columns Port, Neighbor Device ID and Neighbor Port ID, or the details."""
        if _DETAIL.search(text):
            return list(_details(text))
        rows = table_rows(text, _HEADING)
        return None if rows is None else [Neighbor(*cells[:3]) for cells in rows]

    def read_lldp_json(self, document: Any) -> list[Neighbor] | None:
        """Read the output of `show lldp neighbors | json`."""
        if "lldpNeighbors" not in document:
            return None
        rows = document["lldpNeighbors"]
        if isinstance(rows, dict):
            return [
                _json_detail(port, each)
                for port, found in rows.items()
                for each in found["lldpNeighborInfo"]
            ]
        return [Neighbor(row["port"], row["neighborDevice"], row["neighborPort"]) for row in rows]

    def port_name(self, text: str) -> str:
        """Spell out `Et1/1` and `eth1/1` as Ethernet1/1."""
        return full_name(text)

    def port_of_lab(self, text: str) -> str:
        """A Linux interface has no slash, so eth1_1 is Ethernet1/1."""
        return text.replace("_", "/")

    def read_counters(self, device: CounterSource) -> Counters:
        """Count each port's discards in both directions, and its PFC frames."""
        ports = device.get_interfaces_counters()
        drops = {port: row["rx_discards"] + row["tx_discards"] for port, row in ports.items()}
        pauses = run_command(device, "show priority-flow-control counters")
        return {"drops": Counter(drops), "pauses": totals_by_port(pauses, r"Et[\w/]+")}


def _details(text: str) -> Iterator[Neighbor]:
    _, *parts = _DETAIL.split(text)
    for port, of_port in zip(parts[::2], parts[1::2], strict=True):
        for block in re.split(r"^[ \t]*Neighbor ", of_port, flags=re.MULTILINE)[1:]:
            pairs = (line.strip(" \t-").partition(":") for line in block.splitlines())
            fields = {key.strip(): value.strip().strip('"') for key, _, value in pairs}
            keys = ("System Name", "Port ID", "Port Description", "Chassis ID")
            yield Neighbor(port, *(fields.get(key, "") for key in keys))


def _json_detail(port: str, neighbor: Any) -> Neighbor:
    far_port = neighbor["neighborInterfaceInfo"]
    return Neighbor(
        port,
        neighbor.get("systemName", ""),
        (far_port.get("interfaceId_v2") or far_port["interfaceId"]).strip('"'),
        port_description=far_port.get("interfaceDescription", ""),
        chassis_id=neighbor.get("chassisId", ""),
    )


OBSERVATIONS: Observer = EosObserver()
