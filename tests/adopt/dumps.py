"""Made-up subnets, printed in the two forms of ibnetdiscover."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    description: str
    guid: int
    ports: int
    is_switch: bool
    device_id: int = 0
    links: dict = field(default_factory=dict)
    """Port -> (the far node, its port, the rate)."""

    @property
    def id(self):
        return f'"{"S" if self.is_switch else "H"}-{self.guid:016x}"'

    def port_guid(self, port):
        return self.guid if self.is_switch else self.guid + port


class Subnet:
    def __init__(self, rate="4xNDR", ports=64):
        self.rate, self.ports, self.nodes = rate, ports, {}

    def _add(self, description, ports, is_switch, device_id=0):
        guid = 0x0277000000000000 + 16 * (len(self.nodes) + 1)
        node = Node(description, guid, ports, is_switch, device_id)
        self.nodes[description if description not in self.nodes else guid] = node
        return node

    def switch(self, description, uplinks=()):
        node = self._add(description, self.ports, True)
        for upper in uplinks:
            self.join(node, upper, port=self.ports - len(node.links) - 1)
        return node

    def adapter(self, description, leaf, rate=None, device_id=0):
        node = self._add(description, 1, False, device_id)
        self.join(node, leaf, rate)
        return node

    def join(self, lower, upper, rate=None, port=None):
        def free(node):
            return next(n for n in range(1, 999) if n not in node.links)

        near, far = port or free(lower), free(upper)
        lower.links[near] = upper, far, rate or self.rate
        upper.links[far] = lower, near, rate or self.rate

    def slow(self, description, rate):
        """The node's first link."""
        node = self.nodes[description]
        port, (far, far_port, _) = next(iter(node.links.items()))
        node.links[port], far.links[far_port] = (far, far_port, rate), (node, port, rate)

    def dump(self):
        lines = []
        for node in sorted(self.nodes.values(), key=lambda node: not node.is_switch):
            kind = "Switch" if node.is_switch else "Ca"
            lines += ["", f"devid={node.device_id:#x}", f"{kind.lower()}guid={node.guid:#x}"]
            lines.append(f'{kind}\t{node.ports} {node.id}\t\t# "{node.description}"')
            for port, (far, far_port, rate) in sorted(node.links.items()):
                own = "" if node.is_switch else f"({node.port_guid(port):x}) "
                comment = f'# "{far.description}" lid 7 {rate}'
                lines.append(f"[{port}]{own}\t{far.id}[{far_port}]\t\t{comment}")
        return "\n".join(lines) + "\n"

    def report(self):
        def end(node, port):
            return f"{'SW' if node.is_switch else 'CA'} {7:5} {port:2} {node.port_guid(port):#018x}"

        lines = []
        for node in self.nodes.values():
            for port in range(max((node.ports, *node.links)), 0, -1):
                if port not in node.links:
                    lines.append(f"{end(node, port)} 4x ???{'':36}'{node.description}'")
                    continue
                far, far_port, rate = node.links[port]
                names = f"( '{node.description}' - '{far.description}' )"
                lines.append(
                    f"{end(node, port)} {rate.replace('x', 'x ')} - {end(far, far_port)} {names}"
                )
        return "\n".join(lines) + "\n"


def on_rails(labels=("mlx5_0", "mlx5_1"), servers=3, named=None, **options):
    """Servers `cn1` and on, with a leaf for each label, under two spines.

    `named` gives some adapters other descriptions.
    """
    subnet = Subnet(**options)
    subnet.spines = [subnet.switch(f"top{n}") for n in (1, 2)]
    subnet.leaves = [subnet.switch(f"edge{n + 1}", subnet.spines) for n in range(len(labels))]
    for server in range(1, servers + 1):
        for label, leaf in zip(labels, subnet.leaves, strict=True):
            description = f"cn{server} {label}"
            subnet.adapter((named or {}).get(description, description), leaf)
    return subnet
