"""The rate of an InfiniBand link, written as the tools write it: `4xNDR` is four NDR lanes."""

import re
from typing import NamedTuple

LANE_GBPS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50}
LANE_GBPS |= {"NDR": 100, "XDR": 200}
"""What a lane of each generation is sold as, the oldest first."""
GENERATIONS = tuple(LANE_GBPS)
USUAL_WIDTH = 4
RATE_PATTERN = rf"^(1|2|4|8|12)x({'|'.join(GENERATIONS)})$"
# These are sold by their signalling rate, of which the line code (8b/10b or 64b/66b) takes a part.
_LANE_DATA_GBPS = {"SDR": 2, "DDR": 4, "QDR": 8, "FDR": 14.0625 * 64 / 66}


class IbRate(NamedTuple):
    """A number of lanes of one generation."""

    width: int
    generation: str

    @classmethod
    def parse(cls, text: str) -> "IbRate | None":
        """Read a rate such as `4xNDR`. Return None for any other text, such as `4x???`."""
        match = re.fullmatch(RATE_PATTERN, text)
        return cls(int(match[1]), match[2]) if match else None

    @property
    def speed_gbps(self) -> int:
        """What the link is sold as, in whole Gb/s: 40 for 4xQDR."""
        return int(self.width * LANE_GBPS[self.generation])

    @property
    def data_gbps(self) -> float:
        """What is left of that for packets: 32 for 4xQDR."""
        return self.width * _LANE_DATA_GBPS.get(self.generation, LANE_GBPS[self.generation])

    def __str__(self) -> str:
        return f"{self.width}x{self.generation}"
