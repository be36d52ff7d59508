"""NVUE changes a config by patches: one that unsets settings, and one that sets them."""

from fabricgen.formats.blocks import Tree


def removals(old: Tree, new: Tree) -> Tree:
    """Return the tree of the `unset` patch that leads from `old` to `new`."""
    unset: Tree = {}
    for key, value in old.items():
        if key not in new:
            unset[key] = None
            continue
        both_maps = isinstance(value, dict) and isinstance(new[key], dict)
        if both_maps and (inner := removals(value, new[key])):
            unset[key] = inner
    return unset


def additions(old: Tree, new: Tree) -> Tree:
    """Return the tree of the `set` patch: only what differs, so that nothing is sent unseen."""
    added: Tree = {}
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            if inner := additions(old[key], value):
                added[key] = inner
        elif key not in old or old[key] != value:
            added[key] = value
    return added
