"""Input past a limit, or with a number that could be read two ways, is refused by its line."""

import pytest

from fabricgen.errors import InputError
from fabricgen.intent.load import dump_intent, parse_intent

BASE = "gpus: 16\nfabric: roce\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            f"description: &a {'x' * 100_000}\nextra_lines: [{'*a,' * 200}]",
            "aliases expand to more than 16 MiB",
        ),
        (f"inventory: [{'a.csv,' * 10_001}]", "10,000 files"),
        (f"drained: {['gpu[1-100000]'] * 11}", "1,048,576 names"),
        (f"racks: {{power_kw: {'9' * 24}}}", "too large"),
        (f"servers: [{{model: dgx-h200, count: {'9' * 400}}}]", "too large"),
        ("materials: {prices: {sn5600: 1e308}}", "too large"),
        ("materials: {currency: EUR, prices: {sn5600: 45.000}}", "write 45000 if"),
        ("qos: {ecn_min_bytes: 150.000 bytes, ecn_max_bytes: 1 MB}", "write 150000 if"),
    ],
    ids=lambda value: value[:20],
)
def test_refused(text, said):
    with pytest.raises(InputError, match=said) as raised:
        parse_intent(BASE + text)
    assert raised.value.problems[0].line


@pytest.mark.parametrize(
    ("typed", "price"),
    [("45000", 45000), ("'45,000'", 45000), ("45.00", 45), ("0.125", 0.125), ("1.1250", 1.125)],
)
def test_a_plain_price_is_read_and_survives_a_build(typed, price):
    intent = parse_intent(f"{BASE}materials: {{prices: {{sn5600: {typed}}}}}")
    for each in (intent, parse_intent(dump_intent(intent))):
        assert each.materials.prices == {"sn5600": price}
