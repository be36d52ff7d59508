"""What an EOS switch reports: its LLDP neighbours, and its drop and pause counters."""

import re
from collections import Counter
from typing import Any

from fabricgen.deploy.observers import Counters, CounterSource, Observer, run_command
from fabricgen.formats.counter_tables import totals_by_port
from fabricgen.formats.lldp import Neighbor, table_rows
from fabricgen.platforms.eos.interfaces import full_name

_HEADING = re.compile(r"^[| \t]*Port[| \t]+Neighbor", re.MULTILINE)


class EosObserver(Observer):
    """Reads `show lldp neighbors`, as text or as JSON, and the counters of each interface."""

    lldp_command = "show lldp neighbors"
    lldp_mark = re.compile(rf'{_HEADING.pattern}|"lldpNeighbors"\s*:', re.MULTILINE)

    def read_lldp_table(self, text: str) -> list[Neighbor] | None:
        """Read the columns Port, Neighbor Device ID and Neighbor Port ID."""
        rows = table_rows(text, _HEADING)
        return None if rows is None else [Neighbor(*cells[:3]) for cells in rows]

    def read_lldp_json(self, document: Any) -> list[Neighbor] | None:
        """Read the output of `show lldp neighbors | json`."""
        if "lldpNeighbors" not in document:
            return None
        rows = document["lldpNeighbors"]
        return [Neighbor(row["port"], row["neighborDevice"], row["neighborPort"]) for row in rows]

    def port_name(self, text: str) -> str:
        """Spell out `Et1/1` and `eth1/1` as Ethernet1/1."""
        return full_name(text)

    def read_counters(self, device: CounterSource) -> Counters:
        """Count each port's discards in both directions, and its PFC frames."""
        ports = device.get_interfaces_counters()
        drops = {port: row["rx_discards"] + row["tx_discards"] for port, row in ports.items()}
        pauses = run_command(device, "show priority-flow-control counters")
        return {"drops": Counter(drops), "pauses": totals_by_port(pauses, r"Et[\w/]+")}


OBSERVATIONS: Observer = EosObserver()
