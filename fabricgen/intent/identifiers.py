"""Addresses, ASNs, MACs, GUIDs and port names, in the spellings that people use."""

import re
from contextlib import suppress
from typing import Annotated

from netaddr import AddrFormatError, IPNetwork
from pydantic import (
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    WithJsonSchema,
)

from fabricgen.ip import Prefix, format_ip

MAX_ASN = 4_294_967_294
PORT_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_./-]{0,47}$"
TAG_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9 _.:/#+-]{0,62}$"

_IPV4 = re.compile(
    r"(?P<address>[0-9]{1,3}(?:\.[0-9]{1,3}){3})"
    r"(?: ?/ ?(?P<length>[0-9]{1,2})|(?: ?/ ?| )(?P<netmask>255\.[0-9.]+))?"
)
_LEADING_ZERO = re.compile(r"\b0[0-9]")
_ASN = re.compile(r"(?:as ?)?([0-9]{1,10})(?:\.([0-9]{1,5}))?")
_PCI = re.compile(
    r"(?:pci@)?(?:(?P<domain>[0-9a-f]{1,8}):)?(?P<function>[0-9a-f]{2}:[01][0-9a-f]\.[0-7])"
)
_SCIENTIFIC = re.compile(r"[0-9][.,][0-9]+e\+?[0-9]+|[0-9]e\+[0-9]+")
_TEXT = WithJsonSchema({"type": "string"})
_TEXT_OR_NUMBER = WithJsonSchema({"type": ["string", "number"]})


def _prefix(value: object, default_length: int) -> Prefix:
    """Read `10.0.0.1`, `10.0.0.1/24` or `10.0.0.1 255.255.255.0`."""
    match = _IPV4.fullmatch(str(value).strip())
    if match and _LEADING_ZERO.search(match["address"]):
        raise ValueError(f"{value!r} is ambiguous, as leading zeros can mean octal; remove them")
    if match:
        suffix = match["length"] or match["netmask"] or default_length
        with suppress(AddrFormatError):
            network = IPNetwork(f"{match['address']}/{suffix}", version=4)
            return Prefix(int(network.ip), network.prefixlen)
    raise ValueError(f"{str(value)[:48]!r} is not an IPv4 address; write it like 10.0.0.1/24")


def _network(value: object) -> Prefix:
    prefix = _prefix(value, 32)
    if prefix != prefix.network:
        raise ValueError(f"{value} has host bits set; write {prefix.network}")
    return prefix


def _asn(value: object) -> int:
    match = _ASN.fullmatch(re.sub("[,_]", "", str(value).strip().lower()))
    if match is None or (match[2] and max(int(match[1]), int(match[2])) > 0xFFFF):
        raise ValueError(f"{str(value)[:24]!r} is not an ASN; write it like 65001 or 65000.100")
    asn = (int(match[1]) << 16) | int(match[2]) if match[2] else int(match[1])
    if not 1 <= asn <= MAX_ASN:
        raise ValueError(f"an ASN lies between 1 and {MAX_ASN}")
    return asn


def _asn_range(value: object) -> range:
    first, _, last = str(value).partition("-")
    asns = range(_asn(first), (_asn(last) if last else MAX_ASN) + 1)
    if not asns:
        raise ValueError(f"the range {value} is empty; put the lower ASN first")
    return asns


def _hex_digits(value: object, count: int, what: str, example: str) -> str:
    text = str(value).strip().lower()
    if _SCIENTIFIC.fullmatch(text):
        raise ValueError(
            f"a spreadsheet has rounded the {what} to {value}; format the column as text "
            "and enter it again"
        )
    digits = re.sub(r"[-:. ]", "", text.removeprefix("0x"))
    if text.startswith("0x"):
        digits = digits.zfill(count)
    if not re.fullmatch(f"[0-9a-f]{{{count}}}", digits) or not int(digits, 16):
        raise ValueError(
            f"{text[:40]!r} is not a {what}; write {count} hex digits, as in {example}"
        )
    return digits


def _mac(value: object) -> str:
    return bytes.fromhex(_hex_digits(value, 12, "MAC", "02:00:00:00:00:01")).hex(":")


def pci_address(value: object) -> str:
    """Return a PCI address as sysfs writes it, given with or without its domain."""
    match = _PCI.fullmatch(str(value).strip().lower())
    if match is None:
        text = str(value)[:24]
        raise ValueError(f"{text!r} is not a PCI address; write it like 0000:18:00.0")
    return f"{int(match['domain'] or '0', 16):04x}:{match['function']}"


def _guid(value: object) -> int:
    if isinstance(value, int):
        return value
    return int(_hex_digits(value, 16, "GUID", "0x0002c90300000001"), 16)


def _unrounded(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"[0-9][.,][0-9]+E\+[0-9]+", value):
        raise ValueError(f"a spreadsheet has rounded this to {value}; format the column as text")
    return value


_AS_TEXT = PlainSerializer(lambda prefix: str(prefix), return_type=str)

Address = Annotated[
    int,
    PlainValidator(lambda value: _prefix(value, 32).address),
    PlainSerializer(format_ip, return_type=str),
    _TEXT,
]
LinkAddress = Annotated[Prefix, PlainValidator(lambda value: _prefix(value, 31)), _AS_TEXT, _TEXT]
HostAddress = Annotated[Prefix, PlainValidator(lambda value: _prefix(value, 32)), _AS_TEXT, _TEXT]
Network = Annotated[Prefix, PlainValidator(_network), _AS_TEXT, _TEXT]
Asn = Annotated[int, PlainValidator(_asn), _TEXT_OR_NUMBER]
AsnRange = Annotated[
    range,
    PlainValidator(_asn_range),
    PlainSerializer(lambda asns: f"{asns[0]}-{asns[-1]}", return_type=str),
    _TEXT_OR_NUMBER,
]
Mac = Annotated[str, PlainValidator(_mac), _TEXT]
PciAddress = Annotated[str, PlainValidator(pci_address), _TEXT]
Guid = Annotated[
    int,
    PlainValidator(_guid),
    PlainSerializer(lambda guid: f"0x{guid:016x}", return_type=str),
    _TEXT_OR_NUMBER,
]
PortName = Annotated[str, StringConstraints(pattern=PORT_NAME_PATTERN)]
Tag = Annotated[str, StringConstraints(pattern=TAG_PATTERN), BeforeValidator(_unrounded)]
"""A serial number, rack name or label: safe in a config, a shell word in quotes and a CSV cell."""
