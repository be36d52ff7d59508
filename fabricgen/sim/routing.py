"""Next-hop sets for fabrics that have no routing protocol to read, and what failures do to them."""

import numpy as np

from fabricgen.sim.fabric import NO_ROUTE, Flags, Ints, NextHopSets, Routes, SimWiring

_FAR = np.iinfo(np.int16).max - 1


def shortest_routes(wiring: SimWiring) -> Routes:
    """Every shortest path that does not pass through a third switch with endpoints."""
    attached = wiring.access_switch >= 0
    homes, groups = np.unique(wiring.access_switch[attached], return_inverse=True)
    group_of = np.zeros(len(wiring.node_names), dtype=np.int64)
    group_of[attached] = groups
    home_rows = wiring.row_of[homes]
    neighbours = [wiring.row_of[wiring.peer_node[ports]] for ports in wiring.trunks]

    offered = np.full((len(wiring.switches), len(homes)), _FAR, dtype=np.int16)
    offered[home_rows, np.arange(len(homes))] = 0
    transit = [row for row in np.setdiff1d(range(len(offered)), home_rows) if len(neighbours[row])]
    changed = True
    while changed:
        before = offered.copy()
        for row in transit:
            offered[row] = np.minimum(offered[row], offered[neighbours[row]].min(axis=0) + 1)
        changed = not np.array_equal(before, offered)

    sets = NextHopSets()
    table = np.full(offered.shape, NO_ROUTE, dtype=np.int32)
    for row, ports in enumerate(wiring.trunks[: len(table)]):
        if len(ports):
            distances = offered[neighbours[row]]
            usable = (distances == distances.min(axis=0)) & (distances < _FAR) & (offered[row] != 0)
            table[row] = _number_sets(sets, ports, usable)
    return Routes(group_of, table, sets.all())


def _number_sets(sets: NextHopSets, ports: Ints, usable: Flags) -> Ints:
    """For each column of `usable`, the index of the set of ports that it selects."""
    packed = np.ascontiguousarray(np.packbits(usable, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    indexes = [sets.index(tuple(ports[usable[:, column]].tolist())) for column in firsts]
    return np.array(indexes, dtype=np.int64)[inverse]


def without_ports(routes: Routes, dead: Flags) -> Routes:
    """Local repair: each switch stops using its own dead ports, and tells nobody."""
    sets, gone = NextHopSets(routes.sets), set(np.flatnonzero(dead).tolist())
    renumbered = [
        index if gone.isdisjoint(ports) else sets.index(tuple(p for p in ports if p not in gone))
        for index, ports in enumerate(routes.sets)
    ]
    return Routes(routes.group_of, np.array(renumbered, np.int32)[routes.table], sets.all())


def converged(wiring: SimWiring, routes: Routes, dead: Flags) -> Routes:
    """Withdraws every next hop that no longer leads to the destination. It finds no detours."""
    routes = without_ports(routes, dead)
    sets, table = NextHopSets(routes.sets), routes.table
    attached = np.flatnonzero(wiring.access_switch >= 0)
    is_home = np.zeros(table.shape, dtype=bool)
    is_home[wiring.row_of[wiring.access_switch[attached]], routes.group_of[attached]] = True
    while True:
        reaches, known, before = (table != NO_ROUTE) | is_home, sets.all(), table.copy()
        for row in range(len(table)):
            for index in np.unique(table[row][table[row] != NO_ROUTE]):
                ports, groups = np.array(known[index]), np.flatnonzero(before[row] == index)
                usable = reaches[wiring.row_of[wiring.peer_node[ports]][:, None], groups]
                if not usable.all():
                    table[row, groups] = _number_sets(sets, ports, usable)
        if np.array_equal(before, table):
            return Routes(routes.group_of, table, sets.all())


def have_route(wiring: SimWiring, routes: Routes, src: Ints, dst: Ints) -> Flags:
    """Whether each source's switch knows a way to the destination."""
    first, last = wiring.access_switch[src], wiring.access_switch[dst]
    cabled = (first >= 0) & (last >= 0)
    if not cabled.any():
        return cabled
    known = routes.table[wiring.row_of[first], routes.group_of[dst]] != NO_ROUTE
    found: Flags = cabled & ((first == last) | known)
    return found


def first_path(wiring: SimWiring, routes: Routes, src: int, dst: int) -> list[int]:
    """The ports of one path between two endpoints; empty if there is none."""
    if wiring.access_switch[src] < 0 or wiring.access_switch[dst] < 0:
        return []
    path = [int(wiring.endpoint_port[src])]
    while (switch := wiring.peer_node[path[-1]]) != wiring.access_switch[dst]:
        ports = routes.sets[routes.table[wiring.row_of[switch], routes.group_of[dst]]]
        if not ports or len(path) > len(wiring.switches):
            return []
        path.append(ports[0])
    return [*path, int(wiring.endpoint_port[dst]) ^ 1]
