"""How long work tells its caller where it is, without printing anything itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all (0 when unknown)."""


def no_progress(stage: str, done: int, total: int) -> None:
    """Do nothing. This is the default for callers that show no progress."""
