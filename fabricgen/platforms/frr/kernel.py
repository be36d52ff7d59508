"""What the commands of links.sh do to a Linux router's ports, routes and hashing."""

import re

from fabricgen.formats.statements import Statement
from fabricgen.network.location import Location, Topic
from fabricgen.network.model import Router
from fabricgen.network.parsing.files import DeviceFiles
from fabricgen.network.parsing.unknowns import FILTER, HARMLESS, LAYER_2, ROUTES, Unknowns
from fabricgen.network.parsing.values import bounded
from fabricgen.platforms.frr import links
from fabricgen.platforms.frr.routing.interfaces import FrrInterfaces

_HASH_POLICY = "net.ipv4.fib_multipath_hash_policy"
_FORWARDING = ("net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding")
_REDIRECTION = re.compile(r"[12&]?>.*")

UNKNOWNS = Unknowns(
    effects=(
        (r"(echo|printf)(?!.*/proc/sys)|sleep|set|exit|touch|chown|chmod|mkdir|modprobe", HARMLESS),
        (r"apk|apt(-get)?|hostname|lldp\w+|\S*sshd|(/usr/lib/frr/)?frrinit.sh", HARMLESS),
        (r"(service|systemctl)(?!.*(network|tables|firewall))|vtysh -b$", HARMLESS),
        (r"sysctl(?!.*(forward|multipath_hash))", HARMLESS),
        (
            r"sysctl( -\w+)* net.ipv6\S+|ip -6|ip \S+ (show|list)|ip route del(ete)? default",
            HARMLESS,
        ),
        (r"ip route \S+ .*dev eth0|ip route flush cache", HARMLESS),
        # Their checks are skipped on every Linux router.
        (r"tc|dcb|mlnx_qos|devlink|ethtool", HARMLESS),
        # A bridge, a bond, a VRF or a tunnel acts through the ports that are put into it.
        (r"ip link (add|del(ete)?)|brctl (addbr|stp)|bridge", HARMLESS),
        (r"(ip6?|eb|arp)tables\S*|nft|ip (rule|neigh\w*)", FILTER),
        (r"ip route", ROUTES),
        (r"ip (address|link)|brctl", LAYER_2),
    ),
    keywords="address dev down link mtu replace route sysctl",
    lookalikes="del addr links",
    before_names="dev master name set add link",
)


class KernelSettings:
    """Reads links.sh into a router, and knows afterwards what the script left unsaid."""

    def __init__(self, files: DeviceFiles, router: Router, interfaces: FrrInterfaces) -> None:
        self._files, self._router, self._interfaces = files, router, interfaces
        self.ports_with_mtu: set[str] = set()
        self.sets_hash = False

    def read(self, text: str) -> None:
        """Read the whole script."""
        for statement in links.read(text):
            location = Location(self._files.path(links.FILE), statement.line)
            words = _spelled_out(statement)
            try:
                # The value of a variable is not known.
                is_modelled = not re.search(r"[$`]", statement.text) and self._read(words, location)
            except ValueError:
                self._files.not_understood(location, statement.text)
                continue
            if not is_modelled:
                UNKNOWNS.report(self._files, location, " ".join(words), self._scope(words))

    def _scope(self, words: list[str]) -> str | None:
        """The interface that a command configures. None stands for the whole router."""
        match words:
            case ["ip", "address", *_, "dev", name] | ["brctl", "addif", _, name]:
                pass
            case ["ip", "link", "set", "dev", name, *_] | ["ip", "link", "set", name, *_]:
                pass
            case _:
                return None
        return None if re.search(r"[$`]", name) else name.partition(".")[0]

    def _read(self, words: list[str], location: Location) -> bool:
        match words:
            case ["ip", "address", "add" | "replace", address, *options] if "dev" in options[:-1]:
                name = options[options.index("dev") + 1]
                with_length = address if "/" in address else f"{address}/32"
                is_read = self._interfaces.add_address(name, with_length, " ".join(words), location)
                return is_read and "peer" not in options
            case ["ip", "address", "flush", "dev", name] if name in self._router.interfaces:
                self._router.interfaces[name].addresses = ()
                return True
            case ["ip", "link", "set", "up" | "down" as state, *rest] if rest:
                return self._read_link(rest[-1], [state], location)
            case ["ip", "link", "set", "dev", name, *rest] | ["ip", "link", "set", name, *rest]:
                return self._read_link(name, rest, location)
            case ["ip", "link", "add", *options] if "link" in options[:-1]:
                parent = options[options.index("link") + 1]
                self._files.not_modelled(location, " ".join(words), LAYER_2, parent)
                return True
            case ["sysctl", *settings] if assigned := [s for s in settings if "=" in s]:
                return all([self._read_sysctl(each, location) for each in assigned])  # noqa: C419
        return False

    def _read_link(self, name: str, options: list[str], location: Location) -> bool:
        while options:
            match options:
                case ["up" | "down" as state, *options]:
                    self._interfaces.set_state(name, location, up=state == "up")
                case ["mtu", text, *options]:
                    mtu = bounded(text, 68, 65536)
                    if port := self._router.interfaces.get(name):
                        port.mtu = mtu
                        self.ports_with_mtu.add(name)
                        self._router.locations.exact[Topic.MTU, name] = location
                case ["address" | "addr" | "alias" | "txqueuelen" | "promisc", _, *options]:
                    pass
                case _:
                    return False
        return True

    def _read_sysctl(self, setting: str, location: Location) -> bool:
        key, _, value = setting.partition("=")
        if key in _FORWARDING:
            self._router.forwards = bounded(value, 0, 1) == 1
            self._router.locations.patterns[Topic.DEVICE] = location
        elif key == _HASH_POLICY and value in ("0", "1"):  # Addresses alone, or with the ports
            self._router.hashes_source_port, self.sets_hash = value == "1", True
            self._router.locations.patterns[Topic.LOAD_BALANCING] = location
        else:
            return UNKNOWNS.topics_of(f"sysctl {setting}") == HARMLESS
        return True


def _spelled_out(statement: Statement) -> list[str]:
    """`ip -4 a add ... 2>/dev/null` becomes `ip address add ...`."""
    program, *words = statement.words
    program = re.sub(r"^(/usr)?/s?bin/", "", program)
    if program != "ip":
        return [program, *words]
    words = [word for word in words if word != "-4" and not _REDIRECTION.fullmatch(word)]
    if words[:3] in (["-6", "addr", "add"], ["-6", "address", "add"]):
        del words[0]
    for at, choices in enumerate((("address", "link", "route"), ("add", "set", "replace"))):
        if words[at:]:
            words[at] = next((full for full in choices if full.startswith(words[at])), words[at])
    return [program, *words]
