"""Values in config statements. Each function raises ValueError on a bad one."""

from fabricgen.network.parsing.files import password_digest

HIDDEN_PASSWORD = password_digest("")
"""Stands for a password that the device shows only encrypted or masked."""
LONGEST_LINUX_INTERFACE = 15
"""The most characters in the name of a Linux interface."""
MOST_SERVICE_PORTS = 2
"""The slow ports that a switch may have beyond the cages that the catalogue counts."""


class RefusedValueError(ValueError):
    """A wrong value whose fault is not plain to see. The message says it, and quotes nothing."""


def bounded(text: str, lowest: int = 0, highest: int = 2**63) -> int:
    """The whole number that `text` spells in ASCII digits, if it lies in the range."""
    if not (text.isascii() and text.isdecimal() and lowest <= int(text) <= highest):
        raise ValueError(f"not a number from {lowest} to {highest}")
    return int(text)


def numbers(text: str, highest: int) -> list[int]:
    """`3`, `24-31` or `0,2,4-7`."""
    found: list[int] = []
    for span in text.split(","):
        first, _, last = span.partition("-")
        found += range(bounded(first, 0, highest), bounded(last or first, 0, highest) + 1)
    if not found:
        raise ValueError("an empty range")
    return found
