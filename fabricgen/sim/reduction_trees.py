"""Builds the tree of switches for each in-switch reduction."""

from dataclasses import dataclass

import numpy as np

from fabricgen.errors import InputError, Problem
from fabricgen.sim.fabric import Flags, Ints, SimWiring
from fabricgen.sim.kernel.codes import NONE
from fabricgen.sim.memory import Memory
from fabricgen.sim.workload import Workload


@dataclass
class _Tree:
    """Switches in order from the root, each with its port towards the root."""

    switches: list[int]
    up_port: dict[int, int]


def lay_out_reductions(memory: Memory, wiring: SimWiring, workload: Workload) -> None:
    """Add a tree of switches for each in-switch reduction of the workload."""
    flows = np.flatnonzero(workload.reduction >= 0)
    if not len(flows):
        return
    alive = wiring.between_switches & ~memory["ports"]["down"]
    groups = np.split(flows, np.flatnonzero(np.diff(workload.reduction[flows])) + 1)
    vertices: list[tuple[int, ...]] = []
    branches: list[tuple[int, ...]] = []
    roots: dict[bytes, Ints] = {}
    for number, members in enumerate(groups):
        leaves = np.unique(wiring.access_switch[workload.src[members]])
        if leaves.tobytes() not in roots:
            roots[leaves.tobytes()] = _nearest_common_switches(wiring, alive, leaves)
        tree = _grow(wiring, alive, leaves, roots[leaves.tobytes()], number)
        _append(
            wiring, tree, dict(zip(members, workload.src[members], strict=True)), vertices, branches
        )

    names = ("first_branch", "branches", "up_port", "up_branch", "tree_branches")
    memory.add("vertices", len(vertices), **dict(zip(names, np.array(vertices).T, strict=True)))
    vertex, port, child, flow = np.array(branches).T
    memory.add("branches", len(branches), vertex=vertex, port=port, child=child, flow=flow)
    ends = np.flatnonzero(flow != NONE)
    memory["senders"]["tag"][memory["flows"]["connection"][flow[ends]]] = ends


def _nearest_common_switches(wiring: SimWiring, alive: Flags, leaves: Ints) -> Ints:
    count = len(wiring.switches)
    step = np.eye(count, dtype=np.float32)
    step[wiring.row_of[wiring.port_node[alive]], wiring.row_of[wiring.peer_node[alive]]] = 1
    reached = np.eye(count, dtype=bool)[wiring.row_of[leaves]]
    while not reached.all(axis=0).any():
        before, reached = reached, reached @ step > 0
        if np.array_equal(before, reached):
            raise InputError(Problem("no switch reaches every member of an in-switch reduction"))
    return wiring.switches[reached.all(axis=0)]


def _grow(wiring: SimWiring, alive: Flags, leaves: Ints, roots: Ints, number: int) -> _Tree:
    """Successive reductions take successive roots, and then successive parallel links."""
    root, turn = int(roots[number % len(roots)]), number // len(roots)
    depth = np.full(len(wiring.node_names), -1)
    depth[root] = level = 0
    while (depth[leaves] < 0).any():
        found = wiring.peer_node[alive & (depth[wiring.port_node] == level)]
        level += 1
        depth[found[depth[found] < 0]] = level
    up_port = {root: NONE}
    for switch in leaves.tolist():
        while switch not in up_port:
            ports = wiring.trunks[wiring.row_of[switch]]
            ports = ports[alive[ports] & (depth[wiring.peer_node[ports]] == depth[switch] - 1)]
            up_port[switch] = int(ports[turn % len(ports)])
            switch = int(wiring.peer_node[up_port[switch]])
    return _Tree(sorted(up_port, key=lambda switch: depth[switch]), up_port)


def _append(
    wiring: SimWiring,
    tree: _Tree,
    members: dict[int, int],
    vertices: list[tuple[int, ...]],
    branches: list[tuple[int, ...]],
) -> None:
    vertex_of = {switch: len(vertices) + at for at, switch in enumerate(tree.switches)}
    below: dict[int, list[tuple[int, int, int]]] = {switch: [] for switch in tree.switches}
    for switch in tree.switches[1:]:
        port = tree.up_port[switch]
        below[wiring.peer_node[port]].append((port ^ 1, vertex_of[switch], NONE))
    for flow, endpoint in members.items():
        below[wiring.access_switch[endpoint]].append(
            (wiring.endpoint_port[endpoint] ^ 1, NONE, flow)
        )
    total = sum(map(len, below.values()))
    branch_to: dict[int, int] = {}
    for switch, vertex in vertex_of.items():
        up_branch = branch_to.get(vertex, NONE)
        vertices.append((len(branches), len(below[switch]), tree.up_port[switch], up_branch, total))
        for port, child, flow in below[switch]:
            branch_to[child] = len(branches)
            branches.append((vertex, port, child, flow))
