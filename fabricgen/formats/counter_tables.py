"""Tables of counters, as switches print them: a port's name, and then its numbers."""

import re
from collections import Counter
from collections.abc import Iterable


def total(cells: Iterable[str]) -> int:
    """Add up numbers that may be printed as `1,234`. Other cells, such as `N/A`, count as 0."""
    digits = (cell.replace(",", "") for cell in cells)
    return sum(int(number) for number in digits if number.isdecimal())


def totals_by_port(text: str, port_pattern: str) -> Counter[str]:
    """Add up all the numbers in each port's rows. A port may have a row in several tables."""
    totals: Counter[str] = Counter()
    for port, cells in re.findall(rf"^\s*({port_pattern})\s+(.*)$", text, re.MULTILINE):
        totals[port] += total(cells.split())
    return totals
