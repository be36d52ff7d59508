"""A bare two-tier Clos, for scenarios, tests and benchmarks."""

from dataclasses import dataclass, field, replace

from fabricgen.sim.fabric import SimWiring, WiringBuilder
from fabricgen.sim.settings import UNLIMITED, PortSettings, SwitchSettings


@dataclass(frozen=True)
class Clos:
    """Host `h` is node `h`, on leaf `h // hosts_per_leaf`. The leaves follow, then the spines."""

    leaves: int
    hosts_per_leaf: int
    spines: int
    link_gbps: float = 400.0
    link_delay_ns: float = 1000.0
    switch: SwitchSettings = field(default_factory=SwitchSettings)
    port: PortSettings = field(default_factory=PortSettings)
    host_port: PortSettings | None = None  # both ends of the hosts' links, if they differ
    slow_spine_gbps: float | None = None  # the first spine's; its queues shrink in proportion

    @property
    def hosts(self) -> int:
        """The number of hosts."""
        return self.leaves * self.hosts_per_leaf

    def wiring(self) -> SimWiring:
        """Build the nodes and links. Host h is node h."""
        builder, edge = WiringBuilder(), self.host_port or self.port
        hosts = [builder.add_endpoint(f"host{n}") for n in range(self.hosts)]
        leaves = [builder.add_switch(f"leaf{n}", self.switch) for n in range(self.leaves)]
        spines = [builder.add_switch(f"spine{n}", self.switch) for n in range(self.spines)]
        for host in hosts:
            ends = (host, leaves[host // self.hosts_per_leaf])
            builder.connect(ends, self.link_gbps, self.link_delay_ns, (edge, edge))
        for spine in spines:
            gbps, port = self.link_gbps, self.port
            if spine == spines[0] and self.slow_spine_gbps:
                gbps, port = self.slow_spine_gbps, _shrunk(port, self.slow_spine_gbps / gbps)
            for leaf in leaves:
                builder.connect((leaf, spine), gbps, self.link_delay_ns, (port, port))
        return builder.build()


def _shrunk(port: PortSettings, share: float) -> PortSettings:
    def scaled(size: int) -> int:
        return size if size == UNLIMITED else int(size * share)

    return replace(
        port,
        queue_bytes=scaled(port.queue_bytes),
        ecn_min_bytes=scaled(port.ecn_min_bytes),
        ecn_max_bytes=scaled(port.ecn_max_bytes),
    )
