"""The JSON Schemas that `fabricgen schema` prints for a server's files, by the kind of file."""

from fabricgen.platforms.linux.parser.uec_schema import uec_schema

SCHEMAS = {"uec": uec_schema}
