"""A tenant's id, which gives its VLAN, VNI and P_Key, and how a missing one is chosen."""

from collections.abc import Sequence
from itertools import chain

VLAN_BASE = 3000
VNI_BASE = 50000
PKEY_BASE = 0x100

HIGHEST_ETHERNET_ID = 4094 - VLAN_BASE
"""802.1Q's VLAN ids end at 4094."""
HIGHEST_INFINIBAND_ID = 0x7FFE - PKEY_BASE
"""A P_Key has 15 bits, and 0x7FFF is the default partition."""


def highest_id(is_ethernet: bool) -> int:
    """Return the highest id that gives a valid VLAN, or on InfiniBand a valid P_Key."""
    return HIGHEST_ETHERNET_ID if is_ethernet else HIGHEST_INFINIBAND_ID


def missing_ids(stated: Sequence[int | None], highest: int) -> dict[int, int]:
    """Choose an id for each tenant that states none, and return them by index in the list.

    A tenant gets its position, counted from 1, which is what a fabric built without ids has.
    Where another tenant states that number, it gets the next free one. A tenant for which no id
    is left is not in the result.
    """
    taken = {id for id in stated if id is not None}
    without_id = [index for index, id in enumerate(stated) if id is None]
    chosen = {
        index: index + 1 for index in without_id if index + 1 not in taken and index < highest
    }
    taken.update(chosen.values())
    for index in without_id:
        if index in chosen or len(taken) >= highest:
            continue
        candidates = chain(range(index + 1, highest + 1), range(1, highest + 1))
        chosen[index] = next(id for id in candidates if id not in taken)
        taken.add(chosen[index])
    return dict(sorted(chosen.items()))
