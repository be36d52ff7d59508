"""InfiniBand switches. A subnet manager runs them, so they take no config."""

import re

from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.intent.profile import NumberedSwitch, PortPosition, Profile

_PORT = re.compile(r"P([1-9][0-9]{0,8})", re.IGNORECASE)


class InfinibandProfile(Profile):
    """Ports are named by the number that the subnet manager gives them: P1, P2 and so on."""

    name = "infiniband"
    title = "InfiniBand"
    fabric_types = ("infiniband",)
    preference = 5
    release_pattern = ""
    slower_speeds_gbps = (56, 40, 20, 10)  # Four lanes of FDR, QDR, DDR and SDR

    def port_name(
        self, switch: NumberedSwitch, model: SwitchModel, position: PortPosition, speed_gbps: int
    ) -> str:
        """Return `P` and the port's number, from 1."""
        return f"P{position.number + 1}"

    def port_position(self, model: SwitchModel, name: str, split: int) -> PortPosition | None:
        """Return where the port of this name is, or None if it is no such name."""
        match = _PORT.fullmatch(name)
        return PortPosition.nth(int(match[1]) - 1, split) if match else None


PROFILE: Profile = InfinibandProfile()
