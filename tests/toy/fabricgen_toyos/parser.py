"""Reads toy.conf into the vendor-neutral Router, on which every check and the simulator work."""

from fabricgen.ip import Prefix, parse_ip
from fabricgen.network.location import Location, Locations, Topic
from fabricgen.network.model import Interface, Router
from fabricgen.network.parsing.parser import RouterParser
from fabricgen.network.parsing.values import bounded
from fabricgen.network.policy import (
    DEFAULT_VRF,
    Bgp,
    Clause,
    Neighbor,
    PeerPolicy,
    PrefixRule,
    RouteMap,
)
from fabricgen.network.qos import Ecn, PortQos, Queue
from fabricgen_toyos.syntax import FILE, SYNTAX


def parse_toy(files):
    """Return the switch's Router, or None if it has no config."""
    text = files.text(FILE)
    if text is None:
        return None
    reader = _Reader(Router(files.name, "toyos", Locations(Location(files.path(FILE)))))
    for statement in SYNTAX.read(FILE, text):
        location = Location(files.path(FILE), statement.line)
        try:
            reader.read(statement.words, location)
        except (ValueError, KeyError):
            # What a parser passed over in silence would count as verified.
            files.not_understood(location, statement.text)
    return reader.finish()


class _Reader:
    def __init__(self, router):
        self.router = router
        self.classes = [0] * 64
        self.lossless = set()
        self.strict = set()
        self.marks = {}
        self.advertised = []

    def read(self, words, location):
        """Raises ValueError or KeyError for a line that ToyOS would refuse."""
        router, places = self.router, self.router.locations.exact
        match words:
            case ("toyos" | "model", _):
                pass
            case ("name", name):
                router.hostname = name
            case ("loopback", address):
                router.loopbacks["lo"] = Interface("lo", addresses=(Prefix.parse(address),))
            case ("class", dscp, priority):
                self.classes[bounded(dscp, 0, 63)] = bounded(priority, 0, 7)
            case ("lossless", priority):
                self.lossless.add(bounded(priority, 0, 7))
            case ("strict", priority):
                self.strict.add(bounded(priority, 0, 7))
            case ("port", name, speed_gbps, mtu, address):
                port = router.interfaces[name] = Interface(name, speed_gbps=int(speed_gbps))
                port.mtu, port.addresses = int(mtu), (Prefix.parse(address),)
                places[Topic.PORT, name] = location
            case ("mark", port, priority, min_bytes, max_bytes, percent):
                self.marks[port, int(priority)] = Ecn(int(min_bytes), int(max_bytes), int(percent))
            case ("bgp", asn, "paths", paths):
                router.bgp[DEFAULT_VRF] = Bgp(
                    int(asn),
                    maximum_paths=int(paths),
                    multipath_relax=True,
                    networks_need_route=False,
                )
                places[Topic.BGP, DEFAULT_VRF] = location
            case ("peer", address, asn):
                neighbor = Neighbor(location, parse_ip(address), remote_as=int(asn))
                router.bgp[DEFAULT_VRF].neighbors.append(neighbor)
            case ("announce", prefix):
                router.bgp[DEFAULT_VRF].networks.append(Prefix.parse(prefix))
            case ("only", prefix):
                self.advertised.append(Prefix.parse(prefix))
            case _:
                raise ValueError("no such setting")

    def finish(self):
        """Give each port its QoS, and each neighbour its policy."""
        for port in self.router.interfaces.values():
            port.qos = PortQos(
                dscp_to_class=tuple(self.classes),
                pfc_priorities=frozenset(self.lossless),
                watchdog_priorities=frozenset(self.lossless),
                queues=tuple(
                    Queue(strict=index in self.strict, ecn=self.marks.get((port.name, index)))
                    for index in range(8)
                ),
            )
        policy = PeerPolicy()
        if self.advertised:
            rules = tuple(PrefixRule(True, p, p.length, p.length) for p in self.advertised)
            policy = PeerPolicy(outbound=(RouteMap((Clause(True, prefixes=rules),)),))
        for bgp in self.router.bgp.values():
            for neighbor in bgp.neighbors:
                neighbor.families["ipv4"] = policy
        return self.router


PARSER = RouterParser(parse_toy)
