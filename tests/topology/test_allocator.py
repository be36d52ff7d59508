import pytest
from hypothesis import given
from hypothesis import strategies as st

from fabricgen.errors import InputError
from fabricgen.intent.load import parse_intent
from fabricgen.ip import Prefix
from fabricgen.topology.addressing.allocator import Allocator

INTENT = parse_intent("{gpus: 8, fabric: roce, addressing: {links: 10.128.0.0/22}}")
LINKS = INTENT.addressing.links


def allocator(*taken, reserved=None):
    return Allocator(INTENT, reserved=reserved or {}, taken=taken, taken_asns=[4_200_000_001])


def test_it_steps_over_what_is_pinned_or_reserved():
    pools = allocator(Prefix.parse("10.128.0.2/31"))
    assert [str(pools.take_block("links", 1)) for _ in "12"] == ["10.128.0.0/31", "10.128.0.4/31"]
    assert [pools.take_asn() for _ in "12"] == [4_200_000_000, 4_200_000_002]
    assert str(pools.take_block("loopbacks", 0)) == "10.126.0.1/32"
    assert str(allocator(reserved={"links": 9}).take_block("links", 1)) == "10.128.0.10/31"


@given(
    pins=st.lists(st.tuples(st.integers(0, 255), st.sampled_from([28, 32])), max_size=8),
    sizes=st.lists(st.integers(0, 4), max_size=12),
)
def test_no_block_overlaps_another_or_a_pin(pins, sizes):
    taken = [Prefix(LINKS.address + offset, length).network for offset, length in pins]
    pools = allocator(*taken)
    for host_bits in sizes:
        block = pools.take_block("links", host_bits)
        assert block == block.network and LINKS.covers(block)
        assert not any(block.covers(other) or other.covers(block) for other in taken)
        taken.append(block)


def test_an_address_inside_a_pinned_block_does_not_hide_the_block():
    pins = Prefix.parse("10.128.0.0/24"), Prefix.parse("10.128.0.4/32")
    pools = allocator(*pins, reserved={"links": 16})
    assert str(pools.take_block("links", 1)) == "10.128.1.0/31"


def test_a_full_pool_is_named():
    with pytest.raises(InputError, match=r"addressing\.links is exhausted"):
        allocator(LINKS).take_block("links", 1)
