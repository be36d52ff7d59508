"""What a switch's config says about the box itself, and helpers to find it in the statements."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

IPV4 = r"\d+\.\d+\.\d+\.\d+"
BGP_KEEPALIVE = r"timers (?:bgp )?(\d{1,9}) \d+"
"""Finds the keepalive time in the statements of EOS and of FRR."""


@dataclass(slots=True, kw_only=True)
class Identity:
    """What a config says about its box, beyond what the verifier's model holds."""

    hostname: str = ""
    hardware: str = ""
    """The model or the SKU, as the OS spells it."""
    release: str = ""
    management: str | None = None
    """The management port's address, with its prefix length."""
    gateway: str | None = None
    mac: str | None = None
    """The chassis's, as LLDP gives it. It need not be the management port's."""
    management_vrf: bool = False
    watchdog_ms: int | None = None
    keepalive_s: int | None = None
    services: dict[str, list[str]] = field(default_factory=dict)
    """The `ntp`, `dns` and `syslog` servers."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Port names, by their aliases in lower case."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """By port: what the config says is at the far end."""
    planned_neighbors: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By port: the device and the port at the far end, where the config lists them."""
    states_cable_lengths: bool = False
    """The site wrote the lengths that the config sizes headroom for. They are no OS default."""


def first_match(pattern: str, text: str) -> str | None:
    """Return the pattern's first group where it first matches. `^` and `$` work on each line."""
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else None


def whole_number(text: object, scale: int = 1) -> int | None:
    """Return a written number times `scale`, rounded. None if the text is no number."""
    with suppress(ValueError, OverflowError):
        return round(float(str(text)) * scale)
    return None
