"""What the engine must know of each congestion control, outside the compiled kernel."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto


class CongestionControl(IntEnum):
    """The congestion controls that the kernel has."""

    NONE = 0
    DCQCN = 1
    NSCC = 2
    RCCC = 3
    DELAY = 4  # a window that follows the round-trip time


class Throttle(Enum):
    """How a control holds a sender back. Fast-forwarding is safe only until it does."""

    NEVER = auto()
    RATE = auto()
    """It paces the sender, by the connection's row in the table `rates`."""
    WINDOW = auto()
    """It leaves the NIC idle until acknowledgements or pulls come."""


@dataclass(frozen=True, slots=True)
class ControlTraits:
    """One control's needs."""

    throttle: Throttle
    tables: tuple[str, ...] = ()
    """The kernel's tables in which it keeps a row for each connection."""

    @property
    def has_window(self) -> bool:
        """A window needs frequent acknowledgements, and a NIC that resends only what was lost."""
        return self.throttle is Throttle.WINDOW


TRAITS = {
    CongestionControl.NONE: ControlTraits(Throttle.NEVER),
    CongestionControl.DCQCN: ControlTraits(Throttle.RATE, ("rates",)),
    CongestionControl.NSCC: ControlTraits(Throttle.WINDOW, ("windows",)),
    CongestionControl.RCCC: ControlTraits(Throttle.WINDOW, ("pull_credits", "pull_demands")),
    CongestionControl.DELAY: ControlTraits(Throttle.WINDOW, ("windows",)),
}
