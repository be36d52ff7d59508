"""A server's files, read into a Host."""

from fabricgen.network.parsing.parser import HostParser, Parser
from fabricgen.platforms.linux.parser.host import parse_host

PARSER: Parser = HostParser(parse_host)
