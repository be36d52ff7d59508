"""Which hosts are near each other, for Slurm and Kubernetes.

A host on rails has eight leaves, but a scheduler's tree gives it one parent. So the hosts that
share their leaves hang from one logical switch: their group.
"""

from collections import defaultdict
from collections.abc import Iterator

from fabricgen.intent.names import compress_names
from fabricgen.topology.model import Device, Role, Topology

_ROOT = "cluster"
_NOTICE = "# Written by fabricgen. A group is the hosts that share their leaves.\n"


def _ancestors(topology: Topology) -> Iterator[tuple[Device, list[str]]]:
    """Each host that runs jobs, with its logical switches from the nearest up."""
    hosts = [host for host in topology.hosts() if host.role in (Role.SERVER, Role.CPU)]
    switches = list(topology.switches())
    has_uplinks = any(cable.a.rdma_device is None for cable in topology.cables)
    has_pods = any(switch.pod or switch.role is Role.CORE for switch in switches)
    has_root = has_uplinks or len({host.group for host in hosts}) > 1
    for host in hosts:
        ancestors = [f"group{host.group + 1:03}"]
        if has_pods:
            ancestors.append(f"pod{host.pod + 1:02}")
        if has_root:
            ancestors.append(_ROOT)
        yield host, ancestors


def render_slurm(topology: Topology) -> Iterator[tuple[str, str]]:
    """Yield Slurm's topology.conf."""
    levels: list[dict[str, dict[str, None]]] = [defaultdict(dict) for _ in range(3)]
    for host, ancestors in _ancestors(topology):
        for level, parent, child in zip(levels, ancestors, [host.name, *ancestors], strict=False):
            level[parent][child] = None
    lines = [
        f"SwitchName={parent} {'Switches' if height else 'Nodes'}={compress_names(children)}\n"
        for height, level in enumerate(levels)
        for parent, children in level.items()
    ]
    yield "topology.conf", _NOTICE + "".join(lines)


def render_kubernetes(topology: Topology) -> Iterator[tuple[str, str]]:
    """Yield the nodes' labels, and the Topology object with which Kueue reads them."""
    prefix, tiers = topology.intent.exports.kubernetes_label, 0
    nodes = [_NOTICE, "# Apply with: kubectl apply --server-side -f node-labels.yaml\n"]
    for host, ancestors in _ancestors(topology):
        tiers = len(ancestors)
        labels = "".join(f"    {prefix}{tier}: {name}\n" for tier, name in enumerate(ancestors))
        nodes.append(
            f'---\napiVersion: v1\nkind: Node\nmetadata:\n  name: "{host.name.lower()}"\n'
            f"  labels:\n{labels}"
        )
    yield "kubernetes/node-labels.yaml", "".join(nodes)
    keys = [*(f"{prefix}{tier}" for tier in reversed(range(tiers))), "kubernetes.io/hostname"]
    levels = "".join(f"    - nodeLabel: {key}\n" for key in keys)
    kueue = (
        "apiVersion: kueue.x-k8s.io/v1beta1\nkind: Topology\nmetadata:\n"
        f'  name: "{topology.intent.name.lower().rstrip("-")}"\nspec:\n  levels:\n{levels}'
    )
    yield "kubernetes/kueue-topology.yaml", kueue
