"""What sizing, cabling and validation need to know of ToyOS."""

import re

from fabricgen.intent.profile import PortPosition, Profile, Unsupported

_PORT = re.compile(r"t([0-9]{1,4})([a-h])", re.IGNORECASE)
_LETTERS = "abcdefgh"


class ToyProfile(Profile):
    """A port is named by its cage and a letter: t1a, t1b, t2a."""

    name = "toyos"
    title = "ToyOS"
    fabric_types = ("roce",)
    files = ("toy.conf",)

    def port_name(self, switch, model, position, speed_gbps):
        return f"t{position.cage}{_LETTERS[position.subport]}"

    def port_position(self, model, name, split):
        match = _PORT.fullmatch(name)
        if match is None:
            return None
        subport = _LETTERS.index(match[2].lower())
        return PortPosition(int(match[1]), split, subport) if subport < split else None

    def refusals(self, intent):
        if intent.tenants:
            yield Unsupported("tenants", "ToyOS has no VRFs", "remove `tenants`")
        if intent.routing.links == "unnumbered":
            yield Unsupported("routing.links", "ToyOS peers only by address", "use numbered")


PROFILE = ToyProfile()
