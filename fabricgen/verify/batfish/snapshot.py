"""A build as Batfish wants it: configs, a host for each NIC, and every cable."""

import json
from collections.abc import Iterator

from fabricgen.ip import format_ip
from fabricgen.network.model import End
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.network.routing.prefixes import bits
from fabricgen.verify.batfish.native import (
    SnapshotFile,
    SnapshotFiles,
    native_files,
    standin_writer,
)
from fabricgen.verify.batfish.service import EndpointGroup, NodePort
from fabricgen.verify.context import CheckContext

_NIC_PORT = "eth0"


class Snapshot:
    """The files that Batfish is given, and which device each of its files and nodes is."""

    def __init__(self, context: CheckContext) -> None:
        self._context, self._network = context, context.network
        self.files: SnapshotFiles = {}
        self.device_of_file: dict[str, str] = {}
        self.device_of_node: dict[str, str] = {}
        self.stand_ins: list[str] = []
        self.nics: dict[End, str] = {}
        """The NICs that are nodes, with their addresses. Those of tenants are not."""
        for name, router in self._network.routers.items():
            if (files := native_files(context.build, router)) is None:
                files = standin_writer().files(router)
                self.stand_ins.append(name)
            self._add(name.lower(), name, files)
        for link in self._network.links:
            if link.a.device in self._network.hosts:
                self._add_nic(link.a, link.b)
        edges = [{"node1": a, "node2": b} for a, b in self._cables()]
        self.files["batfish/layer1_topology.json"] = SnapshotFile(json.dumps({"edges": edges}))

    def port(self, end: End) -> NodePort:
        """Return what Batfish calls one end of a cable."""
        if end.device in self._network.hosts:
            # Batfish gives a host one gateway, so each NIC is a host of its own.
            return NodePort(f"{end.device}--{end.port}".lower(), _NIC_PORT)
        return NodePort(self._context.owner(end.device).lower(), end.port)

    def domains(self) -> dict[str, EndpointGroup]:
        """Return the sets of NICs that should all reach each other: a fabric, a plane or a rail."""
        planned, destinations = self._context.planned, self._context.forwarding.destinations
        # By their cables, so that a NIC whose port is down counts as one that should be reached.
        # Each value is a mask of destinations.
        wanted: dict[End, int] = {}
        for nic, far, *_ in self._network.links:
            router = self._context.owner(far.device)
            host = self._context.topology.devices[nic.device]
            if nic in self.nics and not host.drained and router not in planned.drained:
                wanted[nic] = planned.reach[router] & planned.of_tenant.get(host.tenant, 0)
        groups: dict[str, EndpointGroup] = {}
        for mask in dict.fromkeys(planned.wanted(name) for name in planned.tenants_at):
            ends = {self.port(nic): self.nics[nic] for nic in wanted if wanted[nic] & mask}
            for destination in (destinations[index] for index in bits(mask)):
                if destination.vrf != DEFAULT_VRF:
                    ends |= self._tunnel_end(destination.router)
            if ends:
                groups[f"domain{len(groups)}"] = EndpointGroup(list(ends), list(ends.values()))
        return groups

    def _tunnel_end(self, name: str) -> dict[NodePort, str]:
        """The loopback that tenants' packets travel to. Only stand-ins have one."""
        router = self._network.routers[name]
        own = (each for each in router.loopbacks.values() if each.up and each.vrf == DEFAULT_VRF)
        return {
            NodePort(name.lower(), standin_writer().loopback_name(number)): format_ip(
                address.address
            )
            for number, loopback in enumerate(own)
            for address in loopback.addresses
            if address.address == router.vtep
        }

    def _add(self, node: str, device: str, files: SnapshotFiles) -> None:
        self.files |= files
        self.device_of_file |= dict.fromkeys(files, device)
        self.device_of_node[node] = device

    def _add_nic(self, nic: End, far: End) -> None:
        host = self._network.hosts[nic.device]
        own, gateway = self._network.interface(nic), self._network.interface(far)
        if gateway is None or gateway.vrf != DEFAULT_VRF:
            return
        if own and own.addresses:
            address = own.addresses[0]
            via = next((r.via for r in host.routes if r.interface == nic.port and r.via), None)
        elif gateway.addresses:  # No host file says, so the other end of the subnet stands in.
            via = gateway.addresses[0].address
            address = gateway.addresses[0]._replace(address=via ^ 1)
        else:
            return
        interface = {"name": _NIC_PORT, "prefix": str(address)}
        if via:
            interface["gateway"] = format_ip(via)
        node = self.port(nic).node
        text = json.dumps({"hostname": node, "hostInterfaces": [interface]})
        self._add(node, nic.device, {f"hosts/{node}.json": SnapshotFile(text, "HOST")})
        self.nics[nic] = format_ip(address.address)

    def _cables(self) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
        for link in self._network.links:
            a, b = (self.port(end) for end in link.ends)
            if a.node != b.node and {a.node, b.node} <= self.device_of_node.keys():
                near, far = ({"hostname": node, "interfaceName": port} for node, port in (a, b))
                yield from ((near, far), (far, near))
