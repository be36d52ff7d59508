"""What a Cumulus switch reports. Its LLDP comes from `lldpctl`, which needs no reader here."""

import re
from collections import Counter

from fabricgen.deploy.observers import Counters, CounterSource, Observer, run_command
from fabricgen.formats.counter_tables import total

_ETHTOOL = 'cd /sys/class/net; for p in swp*; do echo "= $p"; ethtool -S "$p"; done'
_COUNTER_NAMES = {
    "drops": r"HwIf(?:InDiscards|OutDiscards|OutQDrops)",
    "pauses": r"HwIf\w+Pfc\dPkt",
}


class CumulusObserver(Observer):
    """Reads the chip's counters through `ethtool`."""

    def port_name(self, text: str) -> str:
        """Every name, such as swp1s0, is in lower case."""
        return text.lower()

    def port_of_lab(self, text: str) -> str:
        """In a virtual machine, eth1 is swp1."""
        return re.sub(r"^eth(?=[1-9]\d*$)", "swp", text)

    def read_counters(self, device: CounterSource) -> Counters:
        """Count each port's discards and its PFC frames, in both directions."""
        output = run_command(device, _ETHTOOL)
        counters: Counters = {}
        for port, statistics in re.findall(r"^= (\S+)\n([^=]*)", output, re.MULTILINE):
            for kind, names in _COUNTER_NAMES.items():
                if numbers := re.findall(rf"\b{names}: (\d+)", statistics):
                    counters.setdefault(kind, Counter())[port] = total(numbers)
        return counters


OBSERVATIONS: Observer = CumulusObserver()
