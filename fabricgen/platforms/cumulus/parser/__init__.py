"""Cumulus Linux: NVUE's startup.yaml, `nv config show`, or a list of `nv set` lines."""
