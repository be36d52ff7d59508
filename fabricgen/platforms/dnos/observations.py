"""What a DriveNets cluster reports. No public source gives the commands for its counters."""

import re

from fabricgen.deploy.observers import Observer
from fabricgen.formats.lldp import Neighbor, table_rows

_HEADING = re.compile(r"^[| \t]*Interface[| \t]+Neighbor", re.MULTILINE)


class DnosObserver(Observer):
    """Reads `show lldp neighbors`."""

    lldp_command = "show lldp neighbors"
    lldp_mark = _HEADING

    def read_lldp_table(self, text: str) -> list[Neighbor] | None:
        """Read the first three columns: the interface, the neighbour, and its interface."""
        rows = table_rows(text, _HEADING)
        return None if rows is None else [Neighbor(*cells[:3]) for cells in rows]

    def port_name(self, text: str) -> str:
        """Every name, such as ge400-0/0/1, is in lower case."""
        return text.lower()


OBSERVATIONS: Observer = DnosObserver()
