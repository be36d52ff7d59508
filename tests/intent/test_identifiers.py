import pytest
from pydantic import TypeAdapter, ValidationError

from fabricgen.intent.identifiers import HostAddress

ADDRESS = TypeAdapter(HostAddress)


@pytest.mark.parametrize("suffix", ["/24", " / 24", "/255.255.255.0", " 255.255.255.0"])
def test_a_prefix_length_may_be_a_netmask(suffix):
    assert str(ADDRESS.validate_python(f"10.0.0.5{suffix}")) == "10.0.0.5/24"


@pytest.mark.parametrize(
    "text",
    ["10.0.0", "10.0.0.256", "10.0.0.5/33", "10.0.0.5 255.0.255.0", "10.0.0.5/0.0.0.255", "::1"],
)
def test_what_is_no_ipv4_address_is_refused(text):
    with pytest.raises(ValidationError, match="not an IPv4 address"):
        ADDRESS.validate_python(text)


def test_leading_zeros_are_ambiguous():
    with pytest.raises(ValidationError, match="octal"):
        ADDRESS.validate_python("10.0.010.5")
