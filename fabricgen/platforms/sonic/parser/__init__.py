"""SONiC: config_db.json and frr.conf."""

from fabricgen.network.parsing.parser import Parser, RouterParser
from fabricgen.platforms.sonic.parser.switch import parse_sonic

PARSER: Parser = RouterParser(parse_sonic)
