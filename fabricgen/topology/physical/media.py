"""Kinds of cable, with the reach and power of NVIDIA's LinkX parts (docs/design.md)."""

from bisect import bisect_left
from dataclasses import dataclass

STOCK_LENGTHS_M = (
    *(1.0, 1.5, 2.0, 2.5, 3.0, 5.0, 7.0, 10.0, 15.0, 20.0, 25.0, 30.0, 40.0, 50.0),
    *(75.0, 100.0, 125.0, 150.0, 200.0, 250.0, 300.0, 400.0, 500.0, 1000.0, 1500.0, 2000.0),
)


@dataclass(frozen=True, slots=True)
class Medium:
    name: str
    reach_m: float
    """To a NIC."""
    switch_reach_m: float
    """Between switches."""
    max_lane_gbps: int
    optical: bool
    single_port_w: int = 0
    twin_port_w: int = 0


MEDIA = {
    medium.name: medium
    for medium in (
        Medium("copper", 3, 2, 100, False),
        Medium("active-copper", 3, 2, 200, False),
        Medium("multimode", 50, 50, 100, True, 9, 15),
        Medium("single-mode", 500, 500, 200, True, 9, 17),
        Medium("single-mode-fr4", 2000, 2000, 200, True, 9, 17),
    )
}
CAGE_ALLOWANCE_W = max(medium.twin_port_w for medium in MEDIA.values())


def stock_length_m(run_m: float) -> float:
    position = bisect_left(STOCK_LENGTHS_M, run_m)
    return STOCK_LENGTHS_M[position] if position < len(STOCK_LENGTHS_M) else run_m


def choose_medium(length_m: float, lane_gbps: int, to_host: bool, copper_fits: bool) -> Medium:
    """The cheapest that reaches; else the one that reaches furthest."""
    for medium in MEDIA.values():
        reach_m = medium.reach_m if to_host else medium.switch_reach_m
        fast_enough = lane_gbps <= medium.max_lane_gbps
        if length_m <= reach_m and fast_enough and (medium.optical or copper_fits):
            break
    return medium
