"""One item stands for a list of one, wherever a user's file has a list."""

from typing import get_args, get_origin

import jsonschema
import pytest
import yaml

from fabricgen import api
from fabricgen.errors import InputError
from fabricgen.intent.load import parse_intent
from fabricgen.intent.scalars import OneOrMany
from fabricgen.intent.schema.reference import intent_schema
from fabricgen.intent.schema.root import Intent
from fabricgen.intent.validate import section_in

ONE = """
servers: {model: dgx-h200, count: 4}
fabric: roce
nodes: {role: storage, count: 2}
tenants:
  name: red
  servers: "gpu[001-004]"
system: {ntp: ntp.example.net, dns: 192.0.2.2, syslog: 192.0.2.3}
extra_lines: NCCL_DEBUG=WARN
waivers: {check: mtu, reason: known}
inventory:
  devices: {name: leaf01, serial: EX1}
"""
MANY = """
servers: [{model: dgx-h200, count: 4}]
fabric: roce
nodes: [{role: storage, count: 2}]
tenants: [{name: red, servers: ["gpu[001-004]"]}]
system: {ntp: [ntp.example.net], dns: [192.0.2.2], syslog: [192.0.2.3]}
extra_lines: [NCCL_DEBUG=WARN]
waivers: [{check: mtu, reason: known}]
inventory:
  devices: [{name: leaf01, serial: EX1}]
"""


def test_single_items_give_the_same_intent_and_meet_the_schema():
    assert parse_intent(ONE).model_dump() == parse_intent(MANY).model_dump()
    jsonschema.validate(yaml.safe_load(ONE), intent_schema())


def test_a_single_tenant_can_be_pinned(tmp_path):
    (tmp_path / "pod.yaml").write_text(ONE)
    assert api.pin(tmp_path / "pod.yaml") == {"red": 1}


@pytest.mark.parametrize(
    ("old", "new", "line"), [("count: 2", "count: two", 4), ("name: leaf01", "name: leaf99", 12)]
)
def test_a_mistake_in_a_single_item_has_its_line(old, new, line):
    with pytest.raises(InputError) as error:
        api.expand(parse_intent(ONE.replace(old, new)))
    assert error.value.problems[0].line == line


def lists_without_it(model, seen):
    seen.add(model)
    for name, field in model.model_fields.items():
        is_list = get_origin(field.annotation) is tuple and ... in get_args(field.annotation)
        if is_list and OneOrMany not in field.metadata:
            yield f"{model.__name__}.{name}"
        if (inner := section_in(field.annotation)) and inner not in seen:
            yield from lists_without_it(inner, seen)


def test_no_list_of_an_intent_is_left_out():
    assert list(lists_without_it(Intent, set())) == []
