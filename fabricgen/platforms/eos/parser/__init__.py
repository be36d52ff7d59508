"""Arista EOS: eos.cfg, as built, as typed, or as `show running-config` prints it."""

from fabricgen.network.parsing.parser import Parser, RouterParser
from fabricgen.platforms.eos.parser.switch import parse_eos

PARSER: Parser = RouterParser(parse_eos)
