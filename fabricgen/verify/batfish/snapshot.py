"""A build as Batfish wants it: configs, a host for each NIC, and every cable."""

import json
from collections.abc import Iterator
from functools import cached_property

from fabricgen.ip import format_ip
from fabricgen.network.model import End, Router
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.network.routing.prefixes import bits
from fabricgen.verify.batfish.native import (
    SnapshotFile,
    SnapshotFiles,
    native_files,
    reads_overlay,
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
        self.underlay_only: list[str] = []
        """The routers whose real files it gets, but without their VRFs and EVPN."""
        self.nics: dict[End, str] = {}
        """The NICs that are nodes, with their addresses. Tenants' are if it sees the overlay."""
        self.vrf_of_nic: dict[str, str] = {}
        """By the NIC's node: the VRF of its gateway."""
        for name, router in self._network.routers.items():
            if (files := native_files(context.build, router)) is None:
                files = standin_writer().files(router)
                self.stand_ins.append(name)
            elif _has_overlay(router) and not reads_overlay(router.os):
                self.underlay_only.append(name)
            self._add(name.lower(), name, files)
        for link in self._network.links:
            if link.a.device in self._network.hosts:
                self._add_nic(link.a, link.b)
        edges = [{"node1": a, "node2": b} for a, b in self._cables()]
        self.files["batfish/layer1_topology.json"] = SnapshotFile(json.dumps({"edges": edges}))

    @cached_property
    def sees_overlay(self) -> bool:
        """Whether Batfish has every VRF and every EVPN session of the fabric."""
        routers = self._network.routers
        return not any(_has_overlay(routers[name]) for name in self.stand_ins + self.underlay_only)

    def port(self, end: End) -> NodePort:
        """Return what Batfish calls one end of a cable."""
        if end.device in self._network.hosts:
            # Batfish gives a host one gateway, so each NIC is a host of its own.
            return NodePort(f"{end.device}--{end.port}".lower(), _NIC_PORT)
        return NodePort(self._context.owner(end.device).lower(), end.port)

    def domains(self) -> dict[str, EndpointGroup]:
        """Return the sets of NICs that should all reach each other: a tenant, a plane or a rail."""
        planned, destinations = self._context.planned, self._context.forwarding.destinations
        # By their cables, so that a NIC whose port is down counts as one that should be reached.
        # Each value is a mask of destinations.
        wanted: dict[End, int] = {}
        for nic, far, *_ in self._network.links:
            router = self._context.owner(far.device)
            host = self._context.topology.devices[nic.device]
            if nic in self.nics and not host.drained and router not in planned.drained:
                wanted[nic] = planned.reach[router] & planned.of_tenant.get(host.tenant, 0)
        # One for each tenant of each router. Its NICs reach no other tenant's.
        masks = dict.fromkeys(
            planned.reach[router] & planned.of_tenant[tenant]
            for router, tenants in planned.tenants_at.items()
            for tenant in sorted(tenants, key=str)
        )
        groups: dict[str, EndpointGroup] = {}
        for mask in masks:
            nics = {self.port(nic): self.nics[nic] for nic in wanted if wanted[nic] & mask}
            # Batfish hands a tunnelled packet straight to the far switch, so the underlay between
            # the tunnels' ends is a domain of its own.
            tunnel_ends: dict[NodePort, str] = {}
            for destination in (destinations[index] for index in bits(mask)):
                if destination.vrf != DEFAULT_VRF:
                    tunnel_ends |= self._tunnel_end(destination.router)
            for ends in filter(None, (nics, tunnel_ends)):
                group = EndpointGroup(list(ends), list(ends.values()))
                if group not in groups.values():
                    groups[f"domain{len(groups)}"] = group
        return groups

    def tenant_groups(self) -> dict[str | None, EndpointGroup]:
        """Return the NICs of each tenant. Those of servers without one are under None."""
        nics: dict[str | None, dict[NodePort, str]] = {}
        for nic, address in self.nics.items():
            tenant = self._context.topology.devices[nic.device].tenant
            nics.setdefault(tenant, {})[self.port(nic)] = address
        return {name: EndpointGroup(list(own), list(own.values())) for name, own in nics.items()}

    def _tunnel_end(self, name: str) -> dict[NodePort, str]:
        """The loopback that tenants' packets travel to, with its address."""
        router = self._network.routers[name]
        own = (each for each in router.loopbacks.values() if each.up and each.vrf == DEFAULT_VRF)
        for number, loopback in enumerate(own):
            if router.vtep and any(each.address == router.vtep for each in loopback.addresses):
                is_real = name not in self.stand_ins
                port = loopback.name if is_real else standin_writer().loopback_name(number)
                return {NodePort(name.lower(), port): format_ip(router.vtep)}
        return {}

    def _add(self, node: str, device: str, files: SnapshotFiles) -> None:
        self.files |= files
        self.device_of_file |= dict.fromkeys(files, device)
        self.device_of_node[node] = device

    def _add_nic(self, nic: End, far: End) -> None:
        host = self._network.hosts[nic.device]
        own, gateway = self._network.interface(nic), self._network.interface(far)
        if gateway is None or (gateway.vrf != DEFAULT_VRF and not self.sees_overlay):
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
        self.vrf_of_nic[node] = gateway.vrf
        self.nics[nic] = format_ip(address.address)

    def _cables(self) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
        for link in self._network.links:
            a, b = (self.port(end) for end in link.ends)
            if a.node != b.node and {a.node, b.node} <= self.device_of_node.keys():
                near, far = ({"hostname": node, "interfaceName": port} for node, port in (a, b))
                yield from ((near, far), (far, near))


def _has_overlay(router: Router) -> bool:
    neighbors = (neighbor for bgp in router.bgp.values() for neighbor in bgp.neighbors)
    has_vrfs = any(port.vrf != DEFAULT_VRF for port in router.interfaces.values())
    return has_vrfs or any("evpn" in neighbor.families for neighbor in neighbors)
