"""InfiniBand: the files of the subnet manager, which exits 0 on nearly every mistake."""

from fabricgen.buildfolder.read import Build
from fabricgen.network.model import Box, Network
from fabricgen.network.parsing.parser import Parser, Scope
from fabricgen.platforms.infiniband.parser.manager import parse_infiniband


class SubnetParser:
    """Reads `infiniband/`. The switches themselves take no config."""

    scope = Scope.SUBNET

    def parse(self, build: Build, boxes: list[Box], network: Network) -> None:
        """Set `network.subnet`, if the build has the files of a subnet manager."""
        parse_infiniband(build, network)


PARSER: Parser = SubnetParser()
