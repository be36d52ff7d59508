"""How people write the ports of an InfiniBand switch. `ibnetdiscover` is read in `formats`."""

import re

from fabricgen.deploy.observers import Observer

_PORT = re.compile(r"P?(\d{1,9})", re.IGNORECASE)


class InfinibandObserver(Observer):
    """InfiniBand has no LLDP, so this only spells the ports of cable lists."""

    def port_name(self, text: str) -> str:
        """Write `7`, `p7` and `P07` as P7."""
        match = _PORT.fullmatch(text)
        return f"P{int(match[1])}" if match else text


OBSERVATIONS: Observer = InfinibandObserver()
