"""Cumulus Linux: NVUE's startup.yaml, `nv config show`, or a list of `nv set` lines."""

from fabricgen.network.parsing.parser import Parser, RouterParser
from fabricgen.platforms.cumulus.parser.switch import parse_cumulus

PARSER: Parser = RouterParser(parse_cumulus)
